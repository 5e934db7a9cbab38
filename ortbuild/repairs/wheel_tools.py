"""Handing a wheel to an external repair tool, and taking its result back."""

import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.binary.archives.pack import FIXED_TIME
from ortbuild.binary.archives.wheel import WheelTree, unpack_wheel
from ortbuild.binary.contents import Contents


def run_on_wheel(
    contents: Contents,
    module: str,
    arguments: Sequence[str],
    *,
    env: process.Environment,
    withheld: Collection[Path] = (),
) -> Contents:
    """Run `python -m module` on the unpacked wheel, and replace the wheel's folder with the tool's result.

    The tool does not see the `withheld` files. They are put back afterwards.
    """
    with tempfile.TemporaryDirectory(dir=contents.root.parent) as temporary:
        scratch = Path(temporary)
        output_folder = scratch / "out"
        # Uncompressed, because zlib would take most of the tool's run time.
        wheel = WheelTree(contents.root).pack(scratch, compress=False, skipped=withheld)

        command = [*process.python_module(module), *arguments, "--wheel-dir", str(output_folder), str(wheel)]
        process.run(command, env={"TMPDIR": temporary, "SOURCE_DATE_EPOCH": str(FIXED_TIME), **env})
        repaired_wheels = list(output_folder.glob("*.whl"))
        if not repaired_wheels:
            return contents

        original_root = contents.root.rename(scratch / "before")
        tree = unpack_wheel(repaired_wheels[0], contents.root, check_hashes=False)
        for file in withheld:
            original = original_root / file.relative_to(contents.root)
            file.parent.mkdir(parents=True, exist_ok=True)
            original.rename(file)
    return Contents(contents.root, tree.filename, contents.target)
