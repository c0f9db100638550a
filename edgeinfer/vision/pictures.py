"""Reading pictures: from files, from bytes, and from what a caller in Python holds."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from edgeinfer.api import Array, InputError, Picture, Size, how_to_install
from edgeinfer.vision.bit_depth import is_deep_colour, with_colours_stretched
from edgeinfer.vision.limits import HEADER_BYTES, MAX_PIXELS, Cost, cost_before_opening, cost_of, too_large
from edgeinfer.vision.stretching import WHITE, Band, stretch, to_levels
from edgeinfer.vision.upright import TURNS, from_pillow, orientation
from edgeinfer.vision.user_comment import comment_tags

# Pillow reads many more, and runs Ghostscript for one of them.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM....\0\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(avi[fs]|mif1.{4,16}avif)",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cx]|mif1|msf1)",
    "PPM": rb"P[1-6]\s+[#\d]",
}
SIGNATURE_BYTES = 32

AnyImage = str | os.PathLike[str] | bytes | bytearray | memoryview | Image.Image | Array

_SIDEWAYS = (5, 6, 7, 8)
_LARGE_PIXELS = 1_500_000
_HUGE_PIXELS = 32_000_000


def picture_format(start: bytes) -> str | None:
    """Pillow's name for the format of a file that begins with these bytes, whatever the file is called."""
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, start, re.DOTALL)), None)


class TaggedPicture(Picture):
    """Pixels that are in memory, with the tags of the file that they came from."""

    def __init__(self, rgb: Array, read_tags: Callable[[], Mapping[str, Any]]) -> None:
        super().__init__(lambda: rgb)
        self._read_tags = read_tags

    def tags(self) -> Mapping[str, Any]:
        return self._read_tags()


class _Reader:
    """Reads a picture, and fails if its file has changed since the first read.

    A camera may overwrite its file, and results and blurring apply only to the pixels that were read first.
    """

    def __init__(self, file: Path | bytes, value_range: Band | None) -> None:
        self._file, self._value_range = file, value_range
        self._version: tuple[int, ...] | None = None

    def __call__(self, reduction: int = 1) -> Array:
        pixels, version = read_picture(self._file, reduction, self._value_range), None
        with suppress(OSError):
            if isinstance(self._file, Path):
                version = (now := self._file.stat()).st_ino, now.st_size, now.st_mtime_ns
        self._version = self._version or version
        if version != self._version:
            raise InputError("the file has changed since it was first read")
        return pixels


class StoredPicture(Picture):
    """A picture file, or its bytes. A large JPEG is decoded at a half, a quarter or an eighth where that will do.

    So is a huge picture of any format. `value_range` is as for `read_picture`.
    """

    def __init__(self, file: Path | bytes, value_range: Band | None = None) -> None:
        self._read = _Reader(file, value_range)
        super().__init__(self._read)
        self._file = file
        self._reductions: dict[int, Array] = {}

    @property
    def size(self) -> Size:
        return self._reducible_size or super().size

    def reduced(self, least: Size) -> Array:
        size = self._reducible_size
        if size is None:
            return self.rgb()
        factor = next((n for n in (8, 4, 2) if size.width >= least.width * n and size.height >= least.height * n), 1)
        if factor not in self._reductions:
            if self._rgb is not None and size.width * size.height >= _HUGE_PIXELS:
                return self._rgb  # The decoder's copy wouldn't fit beside it.
            self._reductions[factor] = self._read(factor) if factor > 1 else self.rgb()
        return self._reductions[factor]

    def tags(self) -> dict[str, Any]:
        with _reading(), _opened(self._file) as stream:
            return comment_tags(_open(stream))

    def taken_at(self) -> datetime | None:
        """By its EXIF, on the camera's own clock."""
        with suppress(InputError), _reading(), _opened(self._file) as stream:
            image = _open(stream)
            exif = image.getexif() if image.format != "PNG" or "exif" in image.info else Image.Exif()
            text = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal) or exif.get(
                ExifTags.Base.DateTime
            )
            return datetime(*map(int, re.findall(r"\d+", text)[:6])) if text else None  # type: ignore[arg-type]
        return None

    def stored_pixels(self) -> int:
        """By its header alone. Raises `InputError`."""
        with _reading(), _opened(self._file) as stream:
            image = _open(stream)
            return image.width * image.height

    def is_turned(self) -> bool:
        """Whether its EXIF says that it is stored rotated or mirrored."""
        with _reading(), _opened(self._file) as stream:
            return orientation(_open(stream)) in TURNS

    @cached_property
    def _reducible_size(self) -> Size | None:
        try:
            with _opened(self._file) as stream:
                image = _open(stream)
                if image.width * image.height < (_LARGE_PIXELS if _is_jpeg(image) else _HUGE_PIXELS):
                    return None
                if image.format == "PNG":  # Its EXIF may follow its pixels, and Pillow would decode those to see.
                    return self._size_of_png(image)
                # Pillow gives a TIFF's size as it will be once turned.
                is_sideways = image.format != "TIFF" and orientation(image) in _SIDEWAYS
                return Size(*image.size[:: -1 if is_sideways else 1])
        except Exception:  # Reading it whole gives the reason.
            return None

    def _size_of_png(self, image: Image.Image) -> Size | None:
        small = self._reductions[8] = self._read(8)
        width, height = image.size
        if width != height and small.shape[0] == small.shape[1]:
            return None
        return Size(width, height) if (small.shape[1] > small.shape[0]) == (width > height) else Size(height, width)


def read_picture(file: Path | bytes, reduction: int = 1, value_range: Band | None = None) -> Array:
    """uint8 [height, width, 3]. Raises `InputError`, also for a file that is cut short.

    Only a JPEG or a huge picture is reduced. `value_range` gives black and white for one of more than 8 bits.
    """
    with _reading(), _opened(file) as stream, ExitStack() as held:
        image = _open(stream, held)
        cost = cost_of(image, reduction)
        cost.check()
        if image.format != "WEBP":
            cost.make_room(held)
        held.callback(image.close)  # Before the next worker has its turn.
        if _is_jpeg(image) and reduction > 1:
            image.draft(None, (max(image.width // reduction, 1), max(image.height // reduction, 1)))
        if _is_jpeg(image) or cost.pixels < _HUGE_PIXELS:
            reduction = 1
        try:
            if is_deep_colour(image):
                image = with_colours_stretched(image, lambda: _open(held.enter_context(_opened(file))), value_range)
                held.callback(image.close)
            return from_pillow(image, value_range, reduction, may_close=True)
        except InputError:
            raise
        except Exception:
            image.close()
            _blame_memory(cost)
            raise


def cut_out(rgb: Array, box: Array, corners: Array | None = None) -> Array:
    """A copy of the pixels that a model with `of` is given for this box."""
    from edgeinfer.vision.crops import Crop  # It imports OpenCV, which commands such as `status` don't need.

    return Crop.of_box(rgb, box, corners).pixels.copy()


def stock_photo() -> Array:
    """A person, for trying a model where there is no other picture."""
    return read_picture(Path(__file__).with_name("astronaut.jpg"))


@contextmanager
def as_picture(image: AnyImage, *, bgr: bool = False) -> Iterator[Picture]:
    """An `InputError` in this block is given the file's name. `bgr` concerns only arrays."""
    if isinstance(image, bytes | bytearray | memoryview):
        yield StoredPicture(bytes(image))
        return
    if bgr and isinstance(image, np.ndarray) and image.shape[2:] in ((3,), (4,)):
        image = np.take(image, [2, 1, 0, 3][: image.shape[2]], axis=2)
    if not isinstance(image, str | os.PathLike):
        rgb = _as_rgb(image)
        yield TaggedPicture(rgb, partial(comment_tags, image)) if isinstance(image, Image.Image) else Picture.of(rgb)
        return
    try:
        yield StoredPicture(Path(image))
    except InputError as error:
        raise InputError(f"{image}: {error}") from None


def _as_rgb(image: object) -> Array:
    if isinstance(image, Image.Image):
        return from_pillow(image)
    if not isinstance(image, np.ndarray):
        raise InputError(f"expected a path, bytes, a Pillow image or an array, not {type(image).__name__}")
    if (
        image.dtype.newbyteorder("=") == np.uint16
        and image.size
        and image.shape[2:] in ((), (1,), (3,))
        and image.ndim > 1
    ):
        levels = stretch(image)
        image = to_levels(np.arange(WHITE + 1), (0, WHITE))[image] if levels is None else levels
        image = image[..., 0] if image.shape[2:] == (1,) else image
    if image.dtype != np.uint8 or not image.size or image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"expected an array of uint8 [height, width, 3], not {image.dtype} {list(image.shape)}")
    return np.ascontiguousarray(image) if image.shape[2:] == (3,) else from_pillow(Image.fromarray(image))


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise too_large() from None
    except MemoryError:
        raise InputError(
            "there is not enough memory to read the picture; scale it down, use fewer workers, or allow more memory"
        ) from None
    except InputError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds of error for damaged data.
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"the file can't be read: {error.strerror}") from None
        reason = "its header is unreadable" if isinstance(error, UnidentifiedImageError) else str(error)
        raise InputError(f"the picture is damaged or cut short ({reason}); copy or save it again") from None


def _opened(file: Path | bytes) -> BinaryIO:
    return io.BytesIO(file) if isinstance(file, bytes) else file.open("rb")


def _blame_memory(cost: Cost | None) -> None:
    if cost and not cost.fits_now():
        raise MemoryError


def _is_jpeg(image: Image.Image) -> bool:
    return image.format in ("JPEG", "MPO")


def _open(stream: BinaryIO, held: ExitStack | None = None) -> Image.Image:
    """`held` is given where it will be decoded, since a WebP takes its memory as it is opened."""
    stream.seek(0)
    start = stream.read(HEADER_BYTES)
    if not start:
        raise InputError("the file is empty")
    if (name := picture_format(start[:SIGNATURE_BYTES])) is None:
        raise InputError("this is not a JPEG, PNG, WebP, BMP, TIFF, GIF, AVIF, HEIC or PNM picture")
    if name == "HEIF":
        _enable_heic()
    if cost := cost_before_opening(name, start):
        cost.check()
        if held and name == "WEBP":
            cost.make_room(held)
    stream.seek(0)
    try:
        image = Image.open(stream, formats=[name])
    except (OSError, RuntimeError):
        _blame_memory(cost)
        if name == "JPEG" and _is_12_bit_jpeg(stream):
            raise InputError("this is a 12-bit JPEG, which can't be read; save it as 8-bit or as PNG") from None
        raise
    if image.width * image.height > MAX_PIXELS:
        raise too_large()
    return image


def _enable_heic() -> None:
    try:
        import pillow_heif
    except ImportError:
        raise InputError(f"HEIC pictures need the heic extra: {how_to_install('heic')}") from None
    pillow_heif.register_heif_opener()


def _is_12_bit_jpeg(stream: BinaryIO) -> bool:
    stream.seek(0)
    return re.search(rb"\xff[\xc1\xc2]\0[\x0b\x11]\x0c", stream.read(1 << 17)) is not None
