"""Which of the fetched dependencies CMake really took."""

import re
from pathlib import Path

from ortbuild.compiler.tree.staging import MIRROR_HOST

# When CMake unpacks an archive, it notes the address in one of these. Which one depends on its version and policies.
_DOWNLOAD_RECORDS = ("*-urlinfo.txt", "download.cmake")
_ENTRY_IN_ADDRESS = re.compile(rf"{re.escape(MIRROR_HOST)}/(?P<name>[\w-]+)/")


def used_dependencies(build: Path) -> tuple[str, ...]:
    """Return the names of the entries of deps.txt that were unpacked into this build folder."""
    names = set()
    for pattern in _DOWNLOAD_RECORDS:
        for record in build.rglob(pattern):
            names.update(_ENTRY_IN_ADDRESS.findall(record.read_text(encoding="utf-8", errors="replace")))
    return tuple(sorted(names))
