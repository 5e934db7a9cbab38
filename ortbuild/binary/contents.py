"""An artifact, opened: its files, its binaries and the ONNX Runtime among them."""

import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ortbuild.binary.archive import unpack
from ortbuild.binary.facts import FORMAT_OF_OS, Binary, Format
from ortbuild.binary.wheel import WheelTree, unpack_wheel
from ortbuild.errors import BadInput
from ortbuild.files import files_under, link_or_copy
from ortbuild.targets import Target

ARCHIVE_SUFFIXES = (".zip", ".tar.gz", ".tgz")
MODULE_STEM = "onnxruntime_pybind11_state"
RUNTIME_LIBRARY = re.compile(r"libonnxruntime(\.so[.\d]*|[.\d]*\.dylib)|onnxruntime\.dll", re.IGNORECASE)
_LIBRARY_NAME = re.compile(r".+\.(so(\.\d+)*|dll|pyd|dylib)", re.IGNORECASE)
_NEVER_BINARY = {".py", ".pyc", ".pyi", ".h", ".txt", ".json", ".onnx"}
_MACHO_MAGICS = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def read_binary(path: Path, target: Target) -> Binary | None:
    """The facts of a native binary, or None for any other file. Readers load when first needed."""
    with path.open("rb") as stream:
        head = stream.read(8)
    named_library = bool(_LIBRARY_NAME.fullmatch(path.name))
    kind: Format = FORMAT_OF_OS[target.os]
    try:
        if head.startswith(b"\x7fELF"):
            from ortbuild.binary.elf import read_elf

            kind = "elf"
            return read_elf(path)
        if head.startswith(b"MZ") and (named_library or path.suffix.lower() == ".exe"):
            from ortbuild.binary.pe import read_pe

            kind = "pe"
            return read_pe(path)
        if head[:4] in _MACHO_MAGICS and path.suffix != ".class":
            from ortbuild.binary.macho import read_macho

            kind = "macho"
            return read_macho(path, target.arch)
    except Exception as error:  # three parsers, and no common error for a malformed file
        return Binary(path, kind, (target.arch,), damage=f"its headers cannot be read ({error})")
    # A plain .so may be a linker script; these names can only be code.
    if named_library and (path.suffix != ".so" or ".cpython-" in path.name or "onnxruntime" in path.name):
        return Binary(path, kind, (target.arch,), damage="it is not a library at all")
    return None


@dataclass(frozen=True)
class Contents:
    """A view of a folder at one moment. After a change to the folder, take `rescanned()`."""

    root: Path
    name: str
    target: Target

    @property
    def wheel(self) -> WheelTree | None:
        return WheelTree(self.root) if self.name.lower().endswith(".whl") else None

    def rescanned(self) -> "Contents":
        return Contents(self.root, self.name, self.target)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    @cached_property
    def files(self) -> list[Path]:
        return files_under(self.root)

    @cached_property
    def all_binaries(self) -> list[Binary]:
        candidates = (f for f in self.files if f.suffix not in _NEVER_BINARY and not f.is_symlink() and f.is_file())
        return [binary for file in candidates if (binary := read_binary(file, self.target))]

    @cached_property
    def binaries(self) -> dict[Path, Binary]:
        """Those in the target's format and architecture: the only ones that its loader takes."""
        return {binary.path: binary for binary in self.all_binaries if binary.suits(self.target)}

    @cached_property
    def loadable(self) -> dict[Path, Binary]:
        """`binaries`, also under the names of links to them."""
        real = ((file, file.resolve() if file.is_symlink() else file) for file in self.files)
        return {file: self.binaries[path] for file, path in real if path in self.binaries}

    @cached_property
    def modules(self) -> list[Binary]:
        """ONNX Runtime's Python extension; more than one is a fault."""
        return [binary for binary in self.all_binaries if binary.path.name.startswith(MODULE_STEM)]

    @cached_property
    def runtime(self) -> Binary | None:
        """The binary that holds ONNX Runtime: the Python extension, else the C library."""
        libraries = [binary for binary in self.all_binaries if RUNTIME_LIBRARY.fullmatch(binary.path.name)]
        return next(iter(self.modules + libraries), None)

    @cached_property
    def runtime_version(self) -> str | None:
        if self.runtime is None:
            return None
        init = self.runtime.path.parents[1] / "__init__.py"
        source = init.read_bytes() if self.modules and init.is_file() else b""
        if found := re.search(rb"""^__version__ = ["'](\d+(\.\d+)+)""", source, re.MULTILINE):
            return found[1].decode()
        for file in self.files:
            if found_in_name := re.search(r"^(lib)?onnxruntime\D*(\d+\.\d+\.\d+)", file.name):
                return found_in_name[2]
        return ".".join(map(str, self.runtime.version[:3])) if self.runtime.format == "pe" else None

    @cached_property
    def interpreter(self) -> Binary | None:
        """A Python executable that the artifact carries."""
        programs = (binary for binary in self.binaries.values() if binary.is_program)
        found = [binary for binary in programs if re.fullmatch(r"python[\d.]*(\.exe)?", binary.path.name)]
        return min(found, key=lambda binary: len(binary.path.parts), default=None)

    @cached_property
    def own_python(self) -> str | None:
        """The version of the Python that the artifact carries, as a program or a library."""
        for path in self.binaries:
            if found := re.match(r"(?:lib)?python3\.?(\d+)\b", path.name, re.IGNORECASE):
                return f"3.{found[1]}"
        return None

    @cached_property
    def frozen_folder(self) -> Path | None:
        """PyInstaller's library folder, which its launcher puts on the loader's path."""
        return next((file.parent for file in self.files if file.name == "base_library.zip"), None)


def open_artifact(artifact: Path, target: Target, scratch: Path, *, private: bool = False) -> Contents:
    """Unpack into `scratch`. A folder is read in place, unless the caller needs a `private` one to change."""
    name, root = artifact.resolve().name if artifact.is_dir() else artifact.name, scratch / "artifact"
    if artifact.is_dir():
        root = shutil.copytree(artifact, root, symlinks=True) if private else artifact
    elif not artifact.is_file():
        raise BadInput(f"There is no file or folder {artifact}.", "Check the path.")
    elif name.lower().endswith(".whl"):
        unpack_wheel(artifact, root, check_hashes=private)
    elif name.lower().endswith(ARCHIVE_SUFFIXES):
        unpack(artifact, root)
    else:
        raise BadInput(f"{artifact} is not an artifact.", "Give a wheel, a folder, a .zip or a .tar.gz.")
    return Contents(root.resolve(), name, target)


def share_tree(source: Path, destination: Path) -> Path:
    """A cheap copy whose files share their data: replace them, never edit them in place."""
    shutil.copytree(source, destination, symlinks=True, copy_function=link_or_copy, dirs_exist_ok=True)
    return destination
