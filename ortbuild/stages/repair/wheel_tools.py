"""Handing a wheel to an outside repair tool, and taking its result back."""

import sys
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.binary.contents import Contents
from ortbuild.binary.wheel import WheelTree, unpack_wheel


def run_on_wheel(
    contents: Contents, module: str, arguments: Sequence[str], env: process.Environment, withheld: Collection[Path] = ()
) -> Contents:
    """The tool sees a wheel that we wrote: uncompressed, as zlib is most of its run time, and without `withheld`."""
    with tempfile.TemporaryDirectory(dir=contents.root.parent) as temporary:
        wheel = WheelTree(contents.root).pack(Path(temporary), compress=False, skipped=withheld)
        command = [sys.executable, "-m", module, *arguments, "--wheel-dir", f"{temporary}/out", str(wheel)]
        process.run(command, env={"TMPDIR": temporary, "SOURCE_DATE_EPOCH": "315532800", **env})
        if (repaired := next(Path(temporary, "out").glob("*.whl"), None)) is None:
            return contents
        before = contents.root.rename(Path(temporary, "before"))
        tree = unpack_wheel(repaired, contents.root, check_hashes=False)
        for file in withheld:
            file.parent.mkdir(parents=True, exist_ok=True)
            (before / file.relative_to(contents.root)).rename(file)
    return Contents(contents.root, tree.filename, contents.target)
