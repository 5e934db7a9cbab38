"""What a source tree says about itself. Asking the tree keeps a build right for releases that no table knows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ortbuild.targets.compatibility import changes_up_to

CMAKE_LISTS = Path("cmake", "CMakeLists.txt")
SETUP_SCRIPT = Path("setup.py")
_BUILD_SCRIPTS = (Path("tools", "ci_build", "build.py"), Path("tools", "ci_build", "build_args.py"))

_OLDEST_STANDARD = 17
_FIRST_GCC_WITH_CXX20 = 11
_VARIABLE = re.compile(r"(?:onnxruntime|ONNX)_\w+")
_OLDEST_CMAKE = re.compile(r"cmake_minimum_required\(\s*VERSION\s+(\d+\.\d+)", re.IGNORECASE)
_OLDEST_GCC = re.compile(r'"GNU" AND CMAKE_C\w*_COMPILER_VERSION VERSION_LESS (\d+)[\d.]*\)\s+message\(FATAL')
_OLDEST_PYTHON = re.compile(r"find_package\(\s*Python3?\s+(\d+\.\d+)")
_REQUIRED_STANDARD = re.compile(r"set\(\s*\w*MINIMUM_CXX_STANDARD\w*\s+(\d\d)\s*\)")
_CHOSEN_STANDARD = re.compile(r"set\(\s*CMAKE_CXX_STANDARD\s+(\d\d)\s*\)")
_OLDEST_OPENVINO = re.compile(r"OpenVINO_VERSION VERSION_LESS (\d+\.\d+)\)\s+message\(FATAL")
_TENSORRT_NAME = re.compile(r"\b(?:TRT_MAJOR_\w+|NV_TENSORRT_MAJOR|nvinfer_plugin)\b")
_GENERATOR = re.compile(r"Visual Studio \d+ \d{4}")
_PYTHON_REQUIRES = re.compile(r"""python_requires\s*=\s*["']([^"']+)""")


@dataclass(frozen=True)
class TreeFacts:
    """A fact that the tree does not state has the value that refuses nothing."""

    version: str | None = None
    variables: frozenset[str] = frozenset()
    """The CMake variables of ORT and ONNX that its build files name."""
    cxx_standard: int = _OLDEST_STANDARD
    oldest_gcc: int = 0
    oldest_cmake: str = "0"
    oldest_python: str = "0"
    """The oldest Python that its CMake compiles a binding for."""
    python_requires: str = ""
    """The Pythons on which its wheel may be installed. These can be fewer."""
    oldest_openvino: str = "0"
    generators: frozenset[str] = frozenset()
    """The versions of Visual Studio that its build.py knows."""
    tensorrt_names: frozenset[str] = frozenset()
    """The macros and libraries of TensorRT that its CMake code names."""

    def known(self, definitions: Mapping[str, str]) -> dict[str, str]:
        """Return those of the CMake definitions that this tree has a variable for."""
        return {name: value for name, value in definitions.items() if name in self.variables}


def assumed_facts(version: str | None) -> TreeFacts:
    """Return what the tables say of a release, for the time before its tree is fetched."""
    changes = changes_up_to(version) if version else []
    variables: set[str] = set()
    for change in changes:
        variables.update(change.variables)
    oldest_gcc = max((change.oldest_gcc for change in changes), default=0)
    return TreeFacts(version=version, variables=frozenset(variables), oldest_gcc=oldest_gcc)


def build_files(tree: Path) -> list[Path]:
    """Return the files that say how the tree is built, relative to it."""
    return [*cmake_files(tree), *_BUILD_SCRIPTS, SETUP_SCRIPT]


def cmake_files(tree: Path) -> list[Path]:
    files = [*tree.glob("cmake/**/CMakeLists.txt"), *tree.glob("cmake/**/*.cmake")]
    return sorted(file.relative_to(tree) for file in files)


def build_script_text(tree: Path) -> str:
    """Return the code of build.py and of its parser."""
    return "\n".join(read_if_present(tree / script) for script in _BUILD_SCRIPTS)


def read_if_present(file: Path) -> str:
    if not file.is_file():
        return ""
    return file.read_text(encoding="utf-8-sig", errors="replace")


def read_facts(tree: Path) -> TreeFacts:
    """`tree` need only hold the `build_files`."""
    main_text = read_if_present(tree / CMAKE_LISTS)
    all_text = "\n".join(read_if_present(tree / file) for file in cmake_files(tree))
    script_text = build_script_text(tree)

    # A tree that has no minimum chooses a standard for each system, and the oldest of them is Linux's.
    standards = _REQUIRED_STANDARD.findall(all_text) or _CHOSEN_STANDARD.findall(main_text)
    cxx_standard = min(map(int, standards), default=_OLDEST_STANDARD)
    oldest_gcc = int(_first(_OLDEST_GCC, main_text, default="0"))
    if cxx_standard > _OLDEST_STANDARD:
        oldest_gcc = max(oldest_gcc, _FIRST_GCC_WITH_CXX20)

    return TreeFacts(
        variables=frozenset(_VARIABLE.findall(all_text + script_text)),
        cxx_standard=cxx_standard,
        oldest_gcc=oldest_gcc,
        oldest_cmake=_first(_OLDEST_CMAKE, main_text, default="0"),
        oldest_python=_first(_OLDEST_PYTHON, main_text, default="0"),
        python_requires=_first(_PYTHON_REQUIRES, read_if_present(tree / SETUP_SCRIPT), default=""),
        generators=frozenset(_GENERATOR.findall(script_text)),
        tensorrt_names=frozenset(_TENSORRT_NAME.findall(re.sub("#.*", "", all_text))),
        oldest_openvino=_first(_OLDEST_OPENVINO, all_text, default="0"),
    )


def _first(pattern: re.Pattern[str], text: str, *, default: str) -> str:
    match = pattern.search(text)
    return match[1] if match else default
