"""Unpacking a labelling tool's zip into the cache, because the files in it refer to each other by path."""

from __future__ import annotations

import hashlib
import logging
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from edgeinfer.api import InputError
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.machine import cache_folder

log = logging.getLogger(__name__)

_LABEL_FILES = re.compile(
    r"(^|/)(data\.yaml|obj\.names|_classes\.csv|labels/.+\.txt|annotations(/.+\.(xml|json)|\.xml)|result\.json)$"
    r"|coco\.json$|\.rf\.\w+\.xml$",
    re.IGNORECASE,
)


def unpacked(path: Path) -> Path | None:
    """Returns the unpacked folder, or None for a zip with no label files.

    Tools often export no pictures. Those in an `images` folder beside the zip are then linked in.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            if not any(map(_LABEL_FILES.search, archive.namelist())):
                return None
            contents = repr((str(path.absolute()), [(each.filename, each.CRC) for each in archive.infolist()]))
            folder = cache_folder() / "data" / hashlib.sha256(contents.encode(errors="replace")).hexdigest()[:16]
            if not folder.exists():
                _unpack(archive, path, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
        raise InputError(f"{path} is damaged ({error}); copy or download it again") from None
    tree = FileTree(folder)
    if all(each.is_symlink() for each in tree.pictures):
        _link_pictures(tree, path)
    return folder


def _unpack(archive: zipfile.ZipFile, path: Path, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    if (size := sum(each.file_size for each in archive.infolist())) > shutil.disk_usage(folder.parent).free / 2:
        raise InputError(f"{path} unpacks to {size / 1e9:.1f} GB, and {folder.parent} has no room; unpack it elsewhere")
    log.info("unpacking %s into %s", path, folder)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".unpacking-") as scratch:
        archive.extractall(staged := Path(scratch, "data"))
        staged.rename(folder)


def _link_pictures(tree: FileTree, archive: Path) -> None:
    """Renews the links on every call, since pictures may have been added or removed."""
    folder = archive.absolute().with_name("images")
    if not (folder.is_dir() and (beside := FileTree(folder)).pictures):
        raise InputError(
            f"{archive} holds labels and no pictures; export it with them, or put it beside their `images`"
        )
    links = {}
    for label in tree.with_suffix(".txt"):  # YOLO finds a label by its picture's place and name.
        top, *rest = tree.parts(label)
        is_label = rest and (top == "labels" or top.startswith("obj_"))
        if is_label and (picture := beside.picture_for("/".join(rest), folder / archive.name)):
            links[Path("images" if top == "labels" else top, *rest).with_suffix(picture.suffix)] = picture
    links = links or {Path("images", *beside.parts(each)): each for each in beside.pictures}
    for link in tree.root.rglob("*"):
        if link.is_symlink() and link.readlink() != links.get(link.relative_to(tree.root)):
            link.unlink()
    for place, picture in links.items():
        if not (link := tree.root / place).is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(picture)
