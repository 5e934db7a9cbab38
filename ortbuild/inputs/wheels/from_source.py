"""Building wheels from Python source: a dependency's sdist, or the team's own project."""

import sys
from pathlib import Path

import uv

from ortbuild import process
from ortbuild.binary.archives.wheel import filename_tags
from ortbuild.errors import BadInput
from ortbuild.files import link_or_copy
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.network.settings import uv_settings
from ortbuild.store import fingerprint

FOR_DEPENDENCIES: process.Environment = {
    # A package whose compiled part is optional then leaves it out, and any other fails at once.
    **dict.fromkeys(("CC", "CXX", "CARGO", "RUSTC"), "false"),
    # These are meant for the team's own project, and would give a dependency its version too.
    **dict.fromkeys(("SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION", "PBR_VERSION")),
}
NATIVE_PACKAGE_FIX = (
    "ortbuild builds only pure Python. Build its wheel for the target, and list that file in the requirements."
)
_FIXED_TIME = {"SOURCE_DATE_EPOCH": "315532800"}


def build_wheel(fetcher: Fetcher, source: Path, out: Path, subject: str, *, may_compile: bool) -> Path:
    """Build a folder or an sdist with its own backend, on this machine. `subject` names it in a message."""
    settings = uv_settings(fetcher.store.area("indexes") / "uv")
    command = [uv.find_uv_bin(), "build", "--wheel", "--no-sources", "--no-create-gitignore"]
    command += ["--python", sys.executable, "--out-dir", str(out), *settings.arguments, str(source)]
    command.append("--offline" if fetcher.offline else "--refresh")

    env = {**settings.env, **_FIXED_TIME, **({} if may_compile else FOR_DEPENDENCIES)}
    result = process.run(command, cwd=source.parent, env=env, check=False)
    if result.returncode != 0:
        process.check_disk_space(result.stderr)
        fix = "`pip wheel --no-deps` on it shows the whole log." if may_compile else NATIVE_PACKAGE_FIX
        raise BadInput(f"Cannot build {subject}:\n{process.last_lines(result.stderr)}", fix)
    return next(out.glob("*.whl"))


def wheel_from_sdist(fetcher: Fetcher, sdist: Path, file_name: str, project: str) -> Path:
    """Return the wheel of an sdist in the store. It is refused unless it suits every machine."""

    def fill(folder: Path) -> None:
        with fetcher.store.scratch() as scratch:
            link_or_copy(sdist, scratch / file_name)
            subject = f"{project}, which is published as source only"
            wheel = build_wheel(fetcher, scratch / file_name, folder, subject, may_compile=False)
        if any(tag.platform != "any" for tag in filename_tags(wheel.name)):
            raise BadInput(f"{project} is published as source only, and has native code.", NATIVE_PACKAGE_FIX)

    folder = fetcher.store.tree(f"sdist-{fingerprint(sdist.name)}", fill)
    return next(folder.glob("*.whl"))
