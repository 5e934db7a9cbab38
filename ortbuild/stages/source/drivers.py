"""The commands that configure, compile and package ORT, for each driver."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ortbuild import process
from ortbuild.providers.sdk import SdkQuery
from ortbuild.recipe import Source
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.stages.source.sharing import uses_distcc
from ortbuild.targets import Target, host

WORKSPACE_MARK = "ORTBUILD_WORKSPACE"


@dataclass(frozen=True)
class Workspace:
    """The folder of one compile."""

    root: Path
    python: Path
    """The interpreter of the environment that holds CMake and Ninja."""
    config: str

    @property
    def tree(self) -> Path:
        return self.root / "src"

    @property
    def build(self) -> Path:
        return self.root / "build" / self.config

    @property
    def operators(self) -> Path:
        return self.root / "operators.config"

    @property
    def sdk(self) -> Path:
        return self.root / "sdk"

    @property
    def log(self) -> Path:
        return self.root / "build.log"

    @property
    def cache_statistics(self) -> Path:
        return self.root / "ccache.log"

    @property
    def cmake(self) -> Path:
        return self.python.with_stem("cmake")

    @property
    def ninja(self) -> Path:
        return self.python.with_stem("ninja")

    @property
    def hook(self) -> Path:
        return self.root / "hook" / "hook.cmake"


@dataclass(frozen=True)
class Step:
    phase: Literal["configure", "compile", "package"]
    command: list[str | Path]


@dataclass(frozen=True)
class ToolPaths:
    """Fetched files that CMake is told of. A dry run has placeholders for them."""

    numpy_headers: Path
    has_ccache: bool
    protoc: Path | None = None
    toolchain_file: Path | None = None
    python_headers: Path | None = None

    def definitions(self) -> dict[str, str]:
        paths = {
            "ONNX_CUSTOM_PROTOC_EXECUTABLE": self.protoc,
            # The environment's own copy has another path in each cache folder, and ccache would miss the binding.
            "Python_NumPy_INCLUDE_DIR": self.numpy_headers,
            "CMAKE_TOOLCHAIN_FILE": self.toolchain_file,
            # Cross-compiling, CMake must be told its own interpreter's headers. The hook puts the target's before them.
            "Python_INCLUDE_DIR": self.python_headers,
        }
        return {name: path.as_posix() for name, path in paths.items() if path}


def definitions(settings: CompileSettings, paths: ToolPaths, hook: Mapping[str, str] | None = None) -> dict[str, str]:
    """CMake definitions that both drivers pass."""
    source = settings.source
    chosen = {
        "onnxruntime_BUILD_UNIT_TESTS": "OFF",
        "FLATBUFFERS_BUILD_FLATC": "OFF",
        # Otherwise a library that happens to be installed replaces the pinned one.
        "FETCHCONTENT_TRY_FIND_PACKAGE_MODE": "NEVER",
        "CMAKE_INSTALL_LIBDIR": "lib",
    }
    if paths.has_ccache and source.generator == "Ninja":
        languages = ["C", "CXX", *(name for provider in settings.providers for name in provider.cmake_languages)]
        chosen |= {f"CMAKE_{language}_COMPILER_LAUNCHER": "ccache" for language in languages}
    for provider in settings.providers:
        chosen |= provider.find_sdk(SdkQuery(settings.target, source)).definitions
    return {**chosen, **paths.definitions(), **(hook or {}), **source.defines}


def build_script(space: Workspace) -> Path:
    return space.tree / "tools" / "ci_build" / "build.py"


@dataclass(frozen=True)
class Driver:
    settings: CompileSettings
    space: Workspace
    jobs: int
    definitions: Mapping[str, str]
    known_flags: str
    """The help text of the tree's own build.py, since flags come and go."""

    @property
    def source(self) -> Source:
        return self.settings.source

    @property
    def products(self) -> Path:
        """Where the libraries land, and setup.py runs."""
        return self.space.build / ("" if self.source.generator == "Ninja" else self.source.config)

    @property
    def _config_arguments(self) -> list[str]:
        """Visual Studio's build folder holds every configuration."""
        return [] if self.source.generator == "Ninja" else ["--config", self.source.config]

    def steps(self) -> list[Step]:
        found = self._cmake_steps() if self.source.driver == "cmake" else self._script_steps()
        if self.settings.makes_sdk:
            space = self.space
            install: list[str | Path] = [space.cmake, "--install", space.build, "--prefix", space.sdk]
            found.append(Step("package", [*install, *self._config_arguments]))
        return found

    def ninja(self, arguments: Sequence[str | Path] = ()) -> list[str | Path]:
        """With the speed-ups, this runs between the configure and the compile step, until nothing is missing."""
        return [self.space.ninja, "-j", str(self.jobs), *arguments]

    def reduction(self) -> Step:
        """Writes the kernel tables for the operator config. build.sh does the same while it configures."""
        space, source = self.space, self.source
        command: list[str | Path] = [space.python, build_script(space).with_name("reduce_op_kernels.py")]
        command += [space.operators, "--cmake_build_dir", space.build]
        command += [] if source.minimal else ["--is_extended_minimal_build_or_higher"]
        command += ["--enable_type_reduction"] if source.reduce_types else []
        command += [argument for provider in self.settings.providers for argument in provider.reduction_arguments]
        return Step("configure", command)

    def _script_steps(self) -> list[Step]:
        settings, source, space = self.settings, self.source, self.space
        command: list[str | Path]
        if len(str(space.tree).split()) > 1:  # build.sh does not quote its own folder; this is all that it runs
            command = [space.python, build_script(space)]
        else:
            command = [space.tree / "build.bat"] if os.name == "nt" else ["bash", space.tree / "build.sh"]
        command += ["--build_dir", space.build.parent, "--config", source.config, "--parallel", str(self.jobs)]
        command += ["--cmake_generator", source.generator, "--build_shared_lib"]
        command += ["--skip_tests", "--skip_submodule_sync"]
        optional = ("--allow_running_as_root", "--compile_no_warning_as_error", "--no_telemetry")
        command += [flag for flag in optional if flag in self.known_flags]
        command += ["--build_wheel"] if settings.makes_wheel else []
        command += ["--include_ops_by_config", space.operators] if source.is_reduced else []
        command += ["--enable_reduced_operator_type_support"] if source.reduce_types else []
        command += ["--minimal_build", *["custom_ops"] * settings.has_custom_ops] if source.minimal else []
        for provider in settings.providers:
            command += [*provider.build_arguments, *provider.find_sdk(SdkQuery(settings.target, source)).arguments]
        command += ["--cmake_extra_defines", *(f"{key}={value}" for key, value in self.definitions.items())]
        return [
            Step("configure", [*command, "--update", *source.args]),
            Step("compile", [*command, "--build", *source.args]),
        ]

    def _cmake_steps(self) -> list[Step]:
        settings, source, space = self.settings, self.source, self.space
        providers = settings.providers
        switches = {
            "onnxruntime_BUILD_SHARED_LIB": True,
            # The one default in which build.sh differs: both drivers then give the same code and share ccache.
            "onnxruntime_ENABLE_CPU_FP16_OPS": False,
            "onnxruntime_ENABLE_PYTHON": settings.makes_wheel,
            "onnxruntime_REDUCED_OPS_BUILD": source.is_reduced,
        }
        if source.minimal:
            switches |= {"onnxruntime_MINIMAL_BUILD": True, "onnxruntime_DISABLE_RTTI": True}
            switches["onnxruntime_MINIMAL_BUILD_CUSTOM_OPS"] = settings.has_custom_ops
        chosen = {"CMAKE_BUILD_TYPE": source.config, "Python_EXECUTABLE": str(space.python)}
        chosen |= {name: "ON" if on else "OFF" for name, on in switches.items()}
        for provider in providers:
            chosen |= provider.cmake_definitions
        configure: list[str | Path] = [space.cmake, "-S", space.tree / "cmake", "-B", space.build]
        configure += ["-G", source.generator]
        if source.generator != "Ninja" and "onnxruntime_CUDA_HOME" in self.definitions:
            configure += ["-T", f"cuda={self.definitions['onnxruntime_CUDA_HOME']}"]  # it ignores CMAKE_CUDA_COMPILER
        configure += [f"-D{key}={value}" for key, value in {**chosen, **self.definitions}.items()]
        found = [self.reduction()] if source.is_reduced else []
        found.append(Step("configure", [*configure, "--compile-no-warning-as-error"]))
        compile_all: list[str | Path] = [space.cmake, "--build", space.build, "--parallel", str(self.jobs)]
        found.append(Step("compile", [*compile_all, *self._config_arguments]))
        if settings.makes_wheel:
            flavour = [argument for provider in providers for argument in provider.wheel_arguments][:1]
            setup: list[str | Path] = [space.python, space.tree / "setup.py", "bdist_wheel", *flavour]
            folder: list[str | Path] = [space.cmake, "-E", "chdir", self.products] if self._config_arguments else []
            found.append(Step("package", [*folder, *setup]))
        return found


def environment(target: Target, space: Workspace, compiler_cache: Path) -> dict[str, str | None]:
    changes: dict[str, str | None] = {
        "PATH": os.pathsep.join([str(space.python.parent), process.search_path()]),
        WORKSPACE_MARK: str(space.root),
        "PYTHONPATH": None,
        "PYTHONHOME": None,
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        "VIRTUAL_ENV": str(space.python.parents[1]),
        # With it, setup.py repairs the wheel by itself and misnames an Arm module.
        "AUDITWHEEL_PLAT": None,
        "NINJA_STATUS": "[%f/%t] ",
        "LC_MESSAGES": "C",
        "CCACHE_DIR": str(compiler_cache),
        # With paths relative to the build folder, other workspaces and other caches hit the same entries.
        "CCACHE_BASEDIR": str(compiler_cache.parent),
        "CCACHE_NOHASHDIR": "1",
        # ccache passes over the folders in this option by itself, but not when nvcc forwards it.
        "CCACHE_IGNOREOPTIONS": "-Xcompiler=-ffile-prefix-map=*",
        "CCACHE_COMPILERCHECK": "content",
        # Nobody edits the private tree during a compile, however new its files are.
        "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime",
        "CCACHE_STATSLOG": str(space.cache_statistics),
        # Spares a run of the preprocessor on every miss.
        "CCACHE_DEPEND": "1",
        # ORT writes the commit of whatever repository surrounds it into the binary.
        "GIT_CEILING_DIRECTORIES": str(space.root),
    }
    if target.system != host().system:  # they are meant for this machine's compiler
        changes |= dict.fromkeys(("CC", "CXX"))
    if uses_distcc():
        changes |= {"CCACHE_PREFIX": "distcc", "DISTCC_DIR": str(space.root)}
    if target.os == "linux":
        # MLAS's assembly files ask for an executable stack, which glibc 2.41 refuses.
        changes["LDFLAGS"] = f"{os.environ.get('LDFLAGS', '')} -Wl,-z,noexecstack".strip()
    return changes
