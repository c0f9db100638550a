"""Reading from a zip without trusting it. Nothing is ever unpacked to disk."""

from __future__ import annotations

import zipfile
import zlib

from edgeinfer.api import EdgeInferError, ModelError

MAX_ATTACHMENT_BYTES = 16 << 20


def read_member(
    archive: zipfile.ZipFile, name: str, limit: int = MAX_ATTACHMENT_BYTES, fault: type[EdgeInferError] = ModelError
) -> bytes:
    member = archive.getinfo(name)
    if member.file_size > limit:
        raise fault(f"the zipped file {name} unpacks to more than the limit of {limit >> 20} MiB")
    # zipfile bounds its output only for these two, and the stated size may be a lie.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise fault(f"the zipped file {name} is compressed in an unusual way; zip it again with deflate")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise fault(f"the zipped file {name} can't be read ({error}); copy it again") from None
