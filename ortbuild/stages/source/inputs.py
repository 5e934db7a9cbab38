"""Everything that a compile reads, fetched before it starts."""

import re
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.errors import BadInput, OrtbuildError
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.locations import Tree, fetch_location
from ortbuild.inputs.python import conda_python, environment, host_python, numpy_headers
from ortbuild.inputs.wheels import StoredWheel, fetch_wheels
from ortbuild.progress import log
from ortbuild.recipe import Location, Source
from ortbuild.stages.source.cross import is_cross
from ortbuild.stages.source.dependencies import DEPS_FILE, Archive, fetch_dependencies, read_entries
from ortbuild.stages.source.patches import patched_copy
from ortbuild.stages.source.protoc import fetch_protoc
from ortbuild.stages.source.sdks import fetch_sdks
from ortbuild.stages.source.settings import Builder, CompileSettings
from ortbuild.stages.source.sysroot import Sysroot, fetch_sysroot
from ortbuild.stages.source.versions import check_version_fits
from ortbuild.store import Store
from ortbuild.targets import Target, numbers
from ortbuild.targets.compatibility import supports_numpy2

UPSTREAM = "https://github.com/microsoft/onnxruntime.git"
# CMake 4 refuses dependencies that trees up to 1.21 pin, so the last of CMake 3 serves while it can.
_PREFERRED_CMAKE = "3.31"
_PACKAGING_TOOLS = ("setuptools", "wheel", "packaging", "flatbuffers")
_REQUIREMENTS = Path("requirements.txt")


@dataclass(frozen=True)
class Tools:
    python: Path
    wheels: list[StoredWheel]

    def environment(self, store: Store) -> Path:
        return environment(store, self.python, self.wheels)

    def python_headers(self) -> Path:
        code = "import sysconfig; print(sysconfig.get_path('include'))"
        return Path(process.run([self.python, "-I", "-c", code]).stdout.strip())

    def numpy_headers(self, store: Store) -> Path:
        return numpy_headers(store, self.wheels)


@dataclass(frozen=True)
class SourceInputs:
    settings: CompileSettings
    """With the homes of the fetched SDKs."""
    tree: Tree
    version: str
    requirements: list[str]
    """What the wheel will require."""
    dependencies: dict[str, Archive | Tree]
    tools: dict[str, Tools]
    """By Python version."""
    builder: Builder
    protoc: Path | None
    sysroot: Sysroot | None
    """For a cross compile."""
    libraries: list[Path]
    """Folders with the libraries of fetched SDKs."""
    operators: str | None = None
    """The operator config of a reduced build, which the preflight adds."""

    def driving_tools(self, python: str) -> Tools:
        """Those that run the build. On Windows the module links to its Python; elsewhere it only needs the headers."""
        shares_core = self.sysroot or (self.settings.source.accelerate and self.settings.target.os != "windows")
        return next(iter(self.tools.values())) if shares_core else self.tools[python]

    def other_headers(self, store: Store, python: str) -> list[Path]:
        """Python's and NumPy's, unless they are the driving tools' own."""
        if self.sysroot:
            return self.sysroot.headers.get(python, [])
        tools = self.tools[python]
        return [] if tools is self.driving_tools(python) else [tools.python_headers(), tools.numpy_headers(store)]


def location_of(source: Source) -> Location:
    return source if source.kind else source.model_copy(update={"git": UPSTREAM, "ref": f"v{source.version}"})


def fetch_source_inputs(fetcher: Fetcher, settings: CompileSettings, builder: Builder) -> SourceInputs:
    tree = fetch_location(fetcher, lock_keys.SOURCE, location_of(settings.source))
    version = _version_of(tree.folder, settings)
    check_version_fits(settings, version)  # only the tree may have told it
    with fetcher.store.scratch() as scratch:
        # A patch may change what is to be fetched, and one that does not apply should fail now.
        patched = patched_copy(tree, settings.source.patches, [DEPS_FILE, _REQUIREMENTS], scratch)
        entries = read_entries(patched)
        requirements = _read_requirements(patched / _REQUIREMENTS)
    sdks = fetch_sdks(fetcher, settings, version, builder.machine)
    dependencies = fetch_dependencies(fetcher, settings, entries, tree.folder)

    numpy = "numpy" if supports_numpy2(version) else "numpy<2"
    tool_requirements = [cmake_requirement(tree.folder), "ninja", numpy, *_PACKAGING_TOOLS]
    cross = is_cross(settings.target, builder.machine)
    tool_pythons = [builder.machine.python] if cross else settings.pythons
    tools = {python: _fetch_tools(fetcher, builder, python, tool_requirements) for python in tool_pythons}

    sysroot = fetch_sysroot(fetcher, settings, builder.machine, numpy) if cross else None
    protoc = None
    if fetches_protoc(settings, builder.machine):
        protoc = _ready_made_protoc(fetcher, dependencies, builder.machine, required=cross)
    return SourceInputs(
        settings=settings.with_sdk_homes(sdks.defines),
        tree=tree,
        version=version,
        requirements=requirements,
        dependencies=dependencies,
        tools=tools,
        builder=builder,
        protoc=protoc,
        sysroot=sysroot,
        libraries=sdks.libraries,
    )


def _read_requirements(file: Path) -> list[str]:
    if not file.exists():
        return ["numpy"]
    lines = [line.partition("#")[0].strip() for line in file.read_text(encoding="utf-8-sig").splitlines()]
    return [line for line in lines if line]


def _fetch_tools(fetcher: Fetcher, builder: Builder, python: str, requirements: list[str]) -> Tools:
    if builder.manylinux_pythons:
        tag = "cp" + python.replace(".", "")
        interpreter = Path(f"/opt/python/{tag}-{tag}/bin/python")
    elif builder.image:
        interpreter = conda_python(fetcher, builder.machine, python)[1]
    else:
        interpreter = host_python(fetcher, python, with_headers=True)
    wheels = fetch_wheels(
        fetcher, lock_keys.BUILD_TOOLS, requirements, builder.machine, python, fresh_for=TOOLS_STAY_FRESH
    )
    return Tools(interpreter, wheels)


def fetches_protoc(settings: CompileSettings, machine: Target) -> bool:
    source = settings.source
    if "protoc" in " ".join([*source.args, *source.defines]).lower():
        return False
    # Elsewhere than on Linux, ORT fetches one by itself.
    return is_cross(settings.target, machine) or (source.accelerate and machine.os == "linux")


def _ready_made_protoc(
    fetcher: Fetcher, dependencies: dict[str, Archive | Tree], machine: Target, *, required: bool
) -> Path | None:
    try:
        return fetch_protoc(fetcher, dependencies, machine)
    except OrtbuildError as error:
        if required:
            raise
        log.info("protoc will be compiled, as no ready-made one is at hand: %s", error.message.splitlines()[0])
        return None


def cmake_requirement(tree: Path) -> str:
    text = (tree / "cmake" / "CMakeLists.txt").read_text(encoding="utf-8")
    found = re.search(r"cmake_minimum_required\(\s*VERSION\s+(\d+\.\d+)", text, re.IGNORECASE)
    if found and numbers(found[1]) > numbers(_PREFERRED_CMAKE):
        return f"cmake>={found[1]}"
    return f"cmake=={_PREFERRED_CMAKE}.*"


def _version_of(tree: Path, settings: CompileSettings) -> str:
    source = settings.source
    for name in (Path("VERSION_NUMBER"), Path("cmake", "CMakeLists.txt"), DEPS_FILE):
        if not (tree / name).is_file():
            raise BadInput(
                f"{settings.origins.where('runtime.source')}: this is not an ONNX Runtime tree: it has no {name}.",
                "Name the tree's top folder, with `subdir` if need be. The oldest supported release is 1.14.",
            )
    found = (tree / "VERSION_NUMBER").read_text(encoding="utf-8-sig").strip()
    if source.version and numbers(found) != numbers(source.version):
        raise BadInput(
            f"{settings.origins.where('runtime.source.version')}: the source is {found}, not {source.version}.",
            "Change `version` and the location together.",
        )
    return found
