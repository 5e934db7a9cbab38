"""What a bundle is made of besides ONNX Runtime and the app, fetched for the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.inputs import lock_keys
from ortbuild.inputs.debian_wheels import DebianWheels, debian_names, fetch_debian_wheels
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.locations import fetch_location
from ortbuild.inputs.python import conda_python, host_python
from ortbuild.inputs.resolver import NoWheel, resolve_wheels
from ortbuild.inputs.wheels import StoredWheel, fetch_wheels, pinned_wheels
from ortbuild.providers import all_providers
from ortbuild.recipe import Location
from ortbuild.stages.bundle.app import App
from ortbuild.stages.bundle.interpreter import check_prefix
from ortbuild.stages.bundle.requirements import check_hashes, requirements_identity
from ortbuild.stages.bundle.settings import BundleSettings
from ortbuild.store import fingerprint
from ortbuild.targets.compatibility import release_standing_in

_OTHER_FLAVOURS = ("migraphx", "qnn", "rocm", "silicon", "training", "webgpu")
_ORT_TOOLS = ("backend", "quantization", "tools", "transformers")


@dataclass(frozen=True)
class BundleInputs:
    settings: BundleSettings
    prefix: Path | None
    """A CPython for the target; None if the bundle uses the system's."""
    prefix_identity: str | None
    compiler: Path
    """The same Python version for this machine, to write bytecode."""
    packages: list[StoredWheel]
    libraries: list[Path]
    """Folders with native libraries that the packages need."""
    freezer: list[StoredWheel]
    """PyInstaller and what it needs."""


def fetch_bundle_inputs(
    fetcher: Fetcher, settings: BundleSettings, runtime_requirements: Sequence[str]
) -> BundleInputs:
    bundle = settings.options
    python = settings.python
    prefix = identity = None
    if isinstance(bundle.python, Location):
        tree = fetch_location(fetcher, lock_keys.BUNDLE_PYTHON, bundle.python)
        prefix = tree.folder
        identity = tree.identity or fingerprint([(file, file.lstat().st_mtime_ns) for file in files_under(prefix)])
    elif bundle.python == "bundled":
        prefix = conda_python(fetcher, settings.target, python)[0]
        identity = prefix.parent.name
    freezer = []
    if bundle.engine == "pyinstaller":
        freezer = fetch_wheels(fetcher, lock_keys.PYINSTALLER, ["pyinstaller>=6"], settings.target, python)
    also, debian = _needed_by_runtime(settings.app, runtime_requirements), DebianWheels([], [])
    if not (settings.target.architecture.has_published_packages or bundle.extra_index):
        if fetcher.lock_required and lock_keys.DEBIAN_APP_PACKAGES not in fetcher.locked:
            also = []  # such a lock stands for a bundle that uses the system's NumPy
        else:
            fetcher.note(lock_keys.DEBIAN_APP_PACKAGES, Pin(name="debian"))
            debian = _from_debian(fetcher, settings, [*also, *bundle.requirements])
    packages = [*_packages(fetcher, settings, also, debian.wheels), *debian.wheels]
    compiler = host_python(fetcher, python)
    if prefix:
        check_prefix(prefix, settings.target, python, settings.origins.where("bundle.python"))
    return BundleInputs(settings, prefix, identity, compiler, packages, debian.libraries, freezer)


def _from_debian(fetcher: Fetcher, settings: BundleSettings, requirements: Sequence[str | Path]) -> DebianWheels:
    wanted = [Requirement(str(line)) for line in requirements if _name_of(line) in debian_names()]
    release = release_standing_in(settings.target)
    if release.python != settings.python:
        problem = f"Debian {release.name}'s packages are for Python {release.python}, not {settings.python}."
        raise BadInput(f"{settings.origins.where('bundle')}: {problem}", "Name an index in `bundle.extra_index`.")
    return fetch_debian_wheels(fetcher, release.name, settings.target, wanted)


def _name_of(requirement: str | Path) -> str | None:
    return canonicalize_name(Requirement(requirement).name) if isinstance(requirement, str) else None


def _needed_by_runtime(app: App, requirements: Sequence[str]) -> list[str]:
    """Inference needs only NumPy; the rest serves ORT's tools, and sympy alone is larger than Python."""
    imported = {each.module.removeprefix("onnxruntime.") for each in app.imports if "onnxruntime." in each.module}
    if any(module.partition(".")[0] in _ORT_TOOLS for module in imported):
        return list(requirements)
    return [line for line in requirements if _name_of(line) == "numpy"]


def flavours(settings: BundleSettings) -> list[str]:
    """Every name under which a requirement could bring in a second ONNX Runtime."""
    names = {provider.distribution for provider in all_providers()} | {settings.runtime_name}
    names |= {f"onnxruntime-{suffix}" for suffix in _OTHER_FLAVOURS}
    return sorted(canonicalize_name(name) for name in names if name)


def _packages(
    fetcher: Fetcher, settings: BundleSettings, also: list[str], at_hand: Sequence[StoredWheel]
) -> list[StoredWheel]:
    bundle = settings.options
    python = settings.python
    present = [wheel.name.partition("-")[0] for wheel in at_hand]

    def resolve() -> list[Pin]:
        wanted = [each for each in (*bundle.requirements, *also) if _name_of(each) not in present]
        sources = [f"--extra-index-url={bundle.extra_index}"] if bundle.extra_index else []
        sources += dict.fromkeys(f"--find-links={wheel.path.parent}" for wheel in at_hand)
        return resolve_wheels(
            fetcher, wanted, settings.target, python, without=[*flavours(settings), *present], for_pip=sources
        )

    label = lock_keys.APP_PACKAGES if len(also) < 2 else lock_keys.APP_PACKAGES_WITH_TOOLS
    try:
        wheels = pinned_wheels(fetcher, label, [requirements_identity(bundle), also], resolve, settings.target, python)
    except NoWheel as error:
        raise BadInput(
            f"{settings.origins.where('bundle.requirements')}: {error.message}",
            f"{error.fix} Or build its wheel for the target and list that file. "
            "Or drop it and use `python: system` with the system's own package.",
        ) from error
    check_hashes(bundle, wheels)
    return wheels
