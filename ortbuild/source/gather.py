"""Everything that a compile reads, fetched before it starts."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ortbuild import process
from ortbuild.errors import BadInput, OrtbuildError
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.locations import Tree, fetch_location
from ortbuild.inputs.python import conda_python, environment, host_python, numpy_headers
from ortbuild.inputs.wheels import StoredWheel, fetch_wheels
from ortbuild.plan import Plan
from ortbuild.progress import log
from ortbuild.recipe import Location, Source
from ortbuild.source.cross import is_cross
from ortbuild.source.dependencies import DEPS_FILE, Archive, fetch_dependencies, read_entries
from ortbuild.source.patches import patched_copy
from ortbuild.source.protoc import fetch_protoc
from ortbuild.source.sdks import fetch_sdks
from ortbuild.source.sysroot import Sysroot, fetch_sysroot
from ortbuild.store import Store
from ortbuild.targets import Target, host, numbers
from ortbuild.targets.compatibility import supports_numpy2

UPSTREAM = "https://github.com/microsoft/onnxruntime.git"
# CMake 4 refuses dependencies that trees up to 1.21 pin, so the last of CMake 3 serves while it can.
_PREFERRED_CMAKE = "3.31"


@dataclass(frozen=True)
class Builder:
    """The machine that compiles: this one, or a container."""

    machine: Target = field(default_factory=host)
    image: str | None = None
    manylinux_pythons: bool = False

    def python(self, fetcher: Fetcher, version: str) -> Path:
        if self.manylinux_pythons:
            return Path("/opt/python/cp{0}-cp{0}/bin/python".format(version.replace(".", "")))
        return (
            conda_python(fetcher, self.machine, version)[1]
            if self.image
            else host_python(fetcher, version, with_headers=True)
        )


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
    settings: Source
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

    def driving_tools(self, plan: Plan, python: str) -> Tools:
        """Those that run the build. On Windows the module links to its Python; elsewhere it only needs the headers."""
        shares_core = self.sysroot or (self.settings.accelerate and plan.target.os != "windows")
        return next(iter(self.tools.values())) if shares_core else self.tools[python]

    def other_headers(self, store: Store, plan: Plan, python: str) -> list[Path]:
        """Python's and NumPy's, unless they are the driving tools' own."""
        if self.sysroot:
            return self.sysroot.headers.get(python, [])
        tools = self.tools[python]
        return [] if tools is self.driving_tools(plan, python) else [tools.python_headers(), tools.numpy_headers(store)]


def location_of(source: Source) -> Location:
    return source if source.kind else source.model_copy(update={"git": UPSTREAM, "ref": f"v{source.version}"})


def gather(fetcher: Fetcher, plan: Plan, source: Source, builder: Builder) -> SourceInputs:
    tree = fetch_location(fetcher, "source", location_of(source))
    version = _version_of(tree.folder, plan, source)
    with fetcher.store.scratch() as scratch:
        # A patch may change what is to be fetched, and one that does not apply should fail now.
        view = patched_copy(tree, source.patches, [DEPS_FILE, Path("requirements.txt")], scratch)
        entries, listed = read_entries(view), view / "requirements.txt"
        lines = listed.read_text(encoding="utf-8-sig").splitlines() if listed.exists() else ["numpy"]
    requirements = [text for line in lines if (text := line.partition("#")[0].strip())]
    sdks = fetch_sdks(fetcher, plan, source, version, builder.machine)
    dependencies = fetch_dependencies(fetcher, plan, source, entries, tree.folder)
    numpy = "numpy" if supports_numpy2(version) else "numpy<2"
    wanted = [cmake_requirement(tree.folder), "ninja", numpy, "setuptools", "wheel", "packaging", "flatbuffers"]
    cross = is_cross(plan.target, builder.machine)
    tools = {
        python: Tools(
            builder.python(fetcher, python),
            fetch_wheels(fetcher, "build tools", wanted, builder.machine, python, fresh_for=TOOLS_STAY_FRESH),
        )
        for python in ([builder.machine.python] if cross else plan.pythons)
    }
    sysroot = fetch_sysroot(fetcher, plan, builder.machine, numpy) if cross else None
    protoc = None
    if fetches_protoc(plan, source, builder.machine):
        protoc = _ready_made_protoc(fetcher, dependencies, builder.machine, required=cross)
    source = with_sdk_homes(source, sdks.defines)
    return SourceInputs(
        source, tree, version, requirements, dependencies, tools, builder, protoc, sysroot, sdks.libraries
    )


def with_sdk_homes(source: Source, homes: dict[str, str]) -> Source:
    """The recipe's own definitions win."""
    return source.model_copy(update={"defines": homes | source.defines})


def fetches_protoc(plan: Plan, source: Source, builder: Target) -> bool:
    if "protoc" in " ".join([*source.args, *source.defines]).lower():
        return False
    # Elsewhere than on Linux, ORT fetches one by itself.
    return is_cross(plan.target, builder) or (source.accelerate and builder.os == "linux")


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


def _version_of(tree: Path, plan: Plan, source: Source) -> str:
    for name in (Path("VERSION_NUMBER"), Path("cmake", "CMakeLists.txt"), DEPS_FILE):
        if not (tree / name).is_file():
            raise BadInput(
                f"{plan.recipe.where('runtime', 'source')}: this is not an ONNX Runtime tree: it has no {name}.",
                "Name the tree's top folder, with `subdir` if need be. The oldest supported release is 1.14.",
            )
    found = (tree / "VERSION_NUMBER").read_text(encoding="utf-8-sig").strip()
    if source.version and numbers(found) != numbers(source.version):
        raise BadInput(
            f"{plan.recipe.where('runtime', 'source', 'version')}: the source is {found}, not {source.version}.",
            "Change `version` and the location together.",
        )
    return found
