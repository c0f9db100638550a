"""Labelled data in each published layout, written byte by byte and with none of the readers' code."""

import gzip
import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from tests.support.commands import write
from tests.support.media import save

CIFAR_NAMES = "airplane automobile bird cat deer dog frog horse ship truck".split()


def cifar_pictures(assets, split, each=None):
    """Pairs of a class id and an RGB array, with the classes in turn."""
    with zipfile.ZipFile(assets / "data/cifar10-jpeg.zip") as archive:
        files = sorted(name for name in archive.namelist() if name.endswith(".jpg"))
        by_class = [[name for name in files if f"{split}/{kind}/" in name][:each] for kind in CIFAR_NAMES]
        return [
            (class_id, np.asarray(Image.open(io.BytesIO(archive.read(name))).convert("RGB")))
            for names in zip(*by_class, strict=True)
            for class_id, name in enumerate(names)
        ]


def planar(rgb):
    return b"".join(rgb[:, :, channel].tobytes() for channel in range(3))


def write_cifar(folder, train, test, batches=5):
    write(f"{folder}/batches.meta.txt", "\n".join(CIFAR_NAMES) + "\n\n")
    size = -(-len(train) // batches)
    parts = {f"data_batch_{n + 1}": train[n * size :][:size] for n in range(batches)} | {"test_batch": test}
    for name, pairs in parts.items():
        Path(folder, f"{name}.bin").write_bytes(b"".join(bytes([label]) + planar(rgb) for label, rgb in pairs))
    return Path(folder)


def write_idx(folder, prefix, pictures, labels, *, zipped=False):
    Path(folder).mkdir(parents=True, exist_ok=True)
    files = {
        "images-idx3": struct.pack(">IIII", 2051, *np.shape(pictures)) + np.asarray(pictures, np.uint8).tobytes(),
        "labels-idx1": struct.pack(">II", 2049, len(labels)) + bytes(list(labels)),
    }
    for name, data in files.items():
        Path(folder, f"{prefix}-{name}-ubyte{'.gz' * zipped}").write_bytes(gzip.compress(data) if zipped else data)
    return Path(folder)


def mnist(assets, prefix, count):
    pictures, labels = (
        gzip.decompress((assets / f"data/mnist/{prefix}-{name}-ubyte.gz").read_bytes())[header:][: count * size]
        for name, header, size in (("images-idx3", 16, 784), ("labels-idx1", 8, 1))
    )
    return np.frombuffer(pictures, np.uint8).reshape(-1, 28, 28), list(labels)


def npz(pairs, compression=zipfile.ZIP_STORED):
    """A batch of downsampled ImageNet, from pairs of a label and an RGB array."""

    def npy(kind, shape, data):
        header = f"{{'descr': '{kind}', 'fortran_order': False, 'shape': {shape}, }}".ljust(117) + "\n"
        return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data

    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        rows = b"".join(planar(rgb) for _, rgb in pairs)
        archive.writestr("data.npy", npy("|u1", (len(pairs), pairs[0][1].size), rows))
        labels = struct.pack(f"<{len(pairs)}q", *(label for label, _ in pairs))
        archive.writestr("labels.npy", npy("<i8", (len(pairs),), labels))
    return file.getvalue()


def tagged_jpeg(path, rgb, tags, encoding="ascii"):
    """With JSON in the UserComment of its EXIF. `encoding` may also be utf-16-le or utf-16-be."""
    code, order = b"ASCII\0\0\0" if encoding == "ascii" else b"UNICODE\0", ">" if encoding.endswith("be") else "<"
    comment = code + json.dumps(tags, ensure_ascii=encoding == "ascii").encode(encoding)
    tiff = (b"MM" if order == ">" else b"II") + struct.pack(f"{order}HI", 42, 8)
    tiff += struct.pack(f"{order}HHHIII", 1, 0x8769, 4, 1, 26, 0)
    tiff += struct.pack(f"{order}HHHIII", 1, 0x9286, 7, len(comment), 44, 0) + comment
    jpeg = save(path, rgb, quality=95).read_bytes()
    Path(path).write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(tiff) + 8) + b"Exif\0\0" + tiff + jpeg[2:])
    return Path(path)


def write_plants(folder, alike, other, tested=0.3):
    """`short` and `tall` are pictures of one kind, which only their length tells apart. `other` has any length."""
    random, lists = np.random.default_rng(0), {"train": [], "test": []}
    plants = [(("short", "tall")[n % 2], rgb) for n, rgb in enumerate(alike)] + [("other", rgb) for rgb in other]
    for number, (name, rgb) in enumerate(plants):
        length = random.uniform(*{"short": (5, 12), "tall": (15, 25), "other": (5, 25)}[name])
        tags = {
            "plantName": name,
            "lengthInCentiMeter": round(length, 1),
            "lengthInPixel": int(random.integers(500, 900)),
        }
        tagged_jpeg(f"{folder}/{number}.jpg", rgb, tags, ("ascii", "utf-16-le", "utf-16-be")[number % 3])
        lists["test" if random.random() < tested else "train"].append(f"{number}.jpg")
    for split, names in lists.items():
        write(f"{folder}/{split}", "\n".join(names))
    return Path(folder)


def speckled(rgb, seed, side=32):
    return (np.random.default_rng(seed).integers(-30, 30, (side, side, 3)) + rgb).clip(0, 255).astype(np.uint8)


def write_colours(folder, each=20, side=32, names=("red", "blue")):
    for class_id, name in enumerate(names):
        for number in range(each):
            rgb = np.roll((200, 60, 60), -class_id)
            save(f"{folder}/{name}/{number}.png", speckled(rgb, hash((class_id, number)) % 2**32, side))
    return Path(folder)


def write_shapes(folder, count, size=(96, 64)):
    """In YOLO's layout: red and green squares, and some pictures with nothing."""
    random = np.random.default_rng(0)
    write(f"{folder}/classes.txt", "red\ngreen\n")
    for number in range(count):
        rgb, lines = random.integers(20, 50, (*size[::-1], 3)).astype(np.uint8), []
        for half in range(2 if number % 8 else 0):
            side, class_id = int(random.integers(16, 32)), int(random.integers(2))
            x, y = half * size[0] // 2 + random.integers(size[0] // 2 - side), random.integers(size[1] - side)
            rgb[y : y + side, x : x + side, class_id] = 230
            lines.append(
                f"{class_id} {(x + side / 2) / size[0]} {(y + side / 2) / size[1]} {side / size[0]} {side / size[1]}"
            )
        save(f"{folder}/{number}.png", rgb)
        write(f"{folder}/{number}.txt", "\n".join(lines))
    return Path(folder)
