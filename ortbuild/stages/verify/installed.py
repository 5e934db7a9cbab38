"""An artifact laid out in a job folder, the way its users would install it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.binary.contents import Contents, share_tree
from ortbuild.binary.layout import custom_ops_in, extension_python
from ortbuild.binary.wheel import WheelTree, tagged_pythons
from ortbuild.errors import BadInput
from ortbuild.models.session import Installation

APP = "app"


@dataclass(frozen=True)
class InstalledArtifact:
    name: str
    python: str
    job: Path
    installation: Installation


def python_of(contents: Contents) -> str | None:
    """The Python version that the artifact is tied to."""
    from_tag = next(iter(tagged_pythons(contents.name)), None) if contents.wheel else None
    from_name = extension_python(contents.modules[0]) if contents.modules else None
    return contents.own_python or from_name or from_tag


def require_runtime(contents: Contents) -> Path:
    if contents.runtime is None:
        raise BadInput(f"{contents.name} holds no ONNX Runtime.", "Give an ORT wheel, an SDK or an app with one.")
    return contents.runtime.path


def install(
    contents: Contents, python: str, packages: Sequence[WheelTree], job: Path, probe_program: str | None = None
) -> InstalledArtifact:
    """Install the artifact and `packages`, and nothing else."""
    runtime = require_runtime(contents)
    job.mkdir()
    for package in packages:
        package.install_into(job / "site")
    home = "site" if contents.wheel else APP
    if contents.wheel:
        contents.wheel.install_into(job / home)
    else:
        share_tree(contents.root, job / home)

    def placed(path: Path) -> str:
        return Path(home, re.sub(r"^[^/]+\.data/(plat|pure)lib/", "", contents.relative(path))).as_posix()

    is_package = bool(contents.modules) and not contents.frozen_folder and (runtime.parents[1] / "__init__.py").exists()
    installation = Installation(
        site=(*([placed(runtime.parents[2])] if is_package else []), "site"),
        library=None if contents.modules else placed(runtime),
        extension=placed(runtime) if contents.modules and not is_package else None,
        custom_ops=tuple(map(placed, custom_ops_in(contents))),
        interpreter=placed(contents.interpreter.path) if contents.interpreter else None,
        system_site=not contents.target.architecture.has_published_packages,
    )
    if probe_program:
        installation = replace(installation, interpreter=f"{APP}/{probe_program}", extension=None)
    return InstalledArtifact(contents.name, python, job, installation)
