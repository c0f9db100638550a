"""The zips that labelling tools export. Their formats refer from file to file, so they are unpacked, into the cache."""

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
from edgeinfer.datasets.file_tree import FileTree, fold, without_upload_prefix
from edgeinfer.machine import cache_folder

log = logging.getLogger(__name__)

_LABEL_FILES = re.compile(
    r"(^|/)(data\.yaml|obj\.names|_classes\.csv|labels/.+\.txt|annotations(/.+\.(xml|json)|\.xml)|result\.json)$"
    r"|coco\.json$|\.rf\.\w+\.xml$",
    re.IGNORECASE,
)


def unpacked(path: Path) -> Path | None:
    """None for a zip with no label files. Tools leave the pictures out unless asked, so `images` beside it serves."""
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
    return folder


def _unpack(archive: zipfile.ZipFile, path: Path, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    if (size := sum(each.file_size for each in archive.infolist())) > shutil.disk_usage(folder.parent).free / 2:
        raise InputError(f"{path} unpacks to {size / 1e9:.1f} GB, and {folder.parent} has no room; unpack it elsewhere")
    log.info("unpacking %s into %s", path, folder)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".unpacking-") as scratch:
        archive.extractall(staged := Path(scratch, "data"))
        if not (tree := FileTree(staged)).pictures:
            _link_pictures(tree, path)
        staged.rename(folder)


def _link_pictures(tree: FileTree, archive: Path) -> None:
    beside = archive.absolute().with_name("images")
    pictures = {fold(each.stem): each for each in FileTree(beside).pictures} if beside.is_dir() else {}
    if not pictures:
        raise InputError(
            f"{archive} holds labels and no pictures; export it with them, or put it beside their `images`"
        )
    texts = [each for each in tree.with_suffix(".txt") if tree.parts(each)[0] == "labels"]
    if texts:  # YOLO finds a label by its picture's place and name.
        found = {
            each: pictures.get(fold(each.stem)) or pictures.get(without_upload_prefix(fold(each.stem)))
            for each in texts
        }
        links = {Path(*tree.parts(each)[1:]).with_suffix(own.suffix): own for each, own in found.items() if own}
    else:
        links = {Path(each.name): each for each in pictures.values()}
    for place, picture in links.items():
        (link := tree.root / "images" / place).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(picture)
