"""ONNX Runtime's C library in a wheel. Python never loads it, but packages such as onnxruntime-genai do."""

from collections.abc import Iterator

from packaging.version import Version

from ortbuild.artifacts.wheel.trim import soname_path
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.contents import RUNTIME_LIBRARY, Contents
from ortbuild.binary.needs import linked_names
from ortbuild.results import Finding

_FIRST_RELEASE_WITH_C_LIBRARY = Version("1.19")


def settle_c_library(contents: Contents, *, is_wanted: bool) -> None:
    """Remove the C library if it is not wanted, unless one of the wheel's own binaries links with it."""
    binaries = list(contents.binaries.values())
    linked = linked_names(binaries)

    for binary in binaries:
        if not RUNTIME_LIBRARY.fullmatch(binary.path.name) or binary.path.name.lower() in linked:
            continue
        under_soname = soname_path(binary)
        if under_soname.name.lower() in linked and not under_soname.exists():
            binary.path.rename(under_soname)  # a custom operator library links with it
        elif not is_wanted:
            binary.path.unlink(missing_ok=True)


def missing_c_library(tree: WheelTree, origin: str) -> Iterator[Finding]:
    """Warn if the wheel has no C library, although the official wheel of its version has one."""
    if Version(tree.version.base_version) < _FIRST_RELEASE_WITH_C_LIBRARY:
        return
    if any(RUNTIME_LIBRARY.fullmatch(file.name) for file in tree.root.glob("onnxruntime/capi/*")):
        return

    message = "The runtime came without its C library, so packages that load it, such as onnxruntime-genai, will fail."
    fix = (
        "Start from a wheel that has it, or compile with onnxruntime_BUILD_SHARED_LIB on. "
        "If nothing needs it, write `wheel: {c_library: false}`."
    )
    yield Finding("c-library-missing", "warning", origin, message, fix)
