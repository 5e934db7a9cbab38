"""Taking the large files that a repair leaves unchanged from the original zip, without compressing them again."""

import zipfile
from pathlib import Path

from ortbuild.binary.archives.portable_files import archive_name
from ortbuild.binary.archives.zip_deflate import DeflatedMember
from ortbuild.files import file_hash, file_state, files_under

_SMALLEST_WORTH_REUSING = 2**20
# A member that is hardly smaller than its content may have been written with compression turned off.
_WORST_REUSED_RATIO = 0.95


class OriginalZip:
    def __init__(self, archive: Path, unpacked: Path) -> None:
        """`unpacked` is the folder that holds the archive's files, before anything has changed them."""
        self._archive = archive
        self._state = file_state(archive)
        with zipfile.ZipFile(archive) as opened:
            reusable = {info.filename: info for info in opened.infolist() if _is_worth_reusing(info)}

        self._members_by_hash = {}
        for file in files_under(unpacked):
            info = reusable.get(archive_name(file.relative_to(unpacked)))
            if info:
                self._members_by_hash[file_hash(file)] = DeflatedMember(archive, info)

    def member_like(self, file: Path) -> DeflatedMember | None:
        """Return the original's member that has the same content as the file, if it is worth reusing."""
        was_replaced = file_state(self._archive) != self._state
        if was_replaced or file.stat().st_size < _SMALLEST_WORTH_REUSING:
            return None
        return self._members_by_hash.get(file_hash(file))


def _is_worth_reusing(info: zipfile.ZipInfo) -> bool:
    if info.compress_type != zipfile.ZIP_DEFLATED or info.file_size < _SMALLEST_WORTH_REUSING:
        return False
    return info.compress_size < _WORST_REUSED_RATIO * info.file_size
