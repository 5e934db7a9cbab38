"""Rules: does the target's loader find every library, and the right one?"""

import re
from collections.abc import Iterator
from pathlib import Path

from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import expand_origin
from ortbuild.results import Finding
from ortbuild.stages.audit.context import AuditContext, rule
from ortbuild.stages.audit.missing_libraries import explain_missing_libraries
from ortbuild.targets import Target
from ortbuild.targets.libraries import matches

_SYSTEM_LOADER = re.compile(r"(/usr)?/lib(64)?/ld-(linux|musl)[\w-]*\.so\.\d")


@rule
def unresolved_libraries(context: AuditContext) -> Iterator[Finding]:
    return explain_missing_libraries(context)


@rule
def bundled_library_versions(context: AuditContext) -> Iterator[Finding]:
    for link in context.graph.links:
        library = link.found
        if library is None or not library.versions_defined:
            continue

        needed_versions = link.importer.versions_needed.get(link.request.name, ())
        missing_versions = [version for version in needed_versions if version not in library.versions_defined]
        if missing_versions:
            yield context.finding(
                "library-too-old",
                link.importer,
                message=f"It needs {', '.join(missing_versions)}, which {context.path_of(library)} does not define.",
                fix="Bundle the copy that it was built against.",
            )


@rule
def programs_as_libraries(context: AuditContext) -> Iterator[Finding]:
    for link in context.graph.links:
        program = link.found
        if program and program.format == "elf" and program.is_program and program is not link.entry:
            message = f"It is a program, and {context.path_of(link.importer)} needs a library of this name."
            yield context.finding("damaged-binary", program, message, "Put the library in its place.")


@rule
def program_loaders(context: AuditContext) -> Iterator[Finding]:
    for binary in context.binaries:
        loader = binary.interpreter
        if binary.is_program and loader and not _target_has_loader(context.target, loader):
            message = f"It is started by the loader {loader}, which {context.target.name} does not have."
            fix = "Link it for the target, or name the system's loader with `patchelf --set-interpreter`."
            yield context.finding("library-missing", binary, message, fix)


def _target_has_loader(target: Target, loader: str) -> bool:
    """The loader of the wrong C library is another rule's finding."""
    if _SYSTEM_LOADER.fullmatch(loader) or matches(loader, target.libraries):
        return True
    return target.is_host and Path(loader).exists()


@rule
def search_paths(context: AuditContext) -> Iterator[Finding]:
    for binary in context.binaries:
        entries = _fixed_search_paths(binary)
        absolute = [entry for entry in entries if entry.startswith("/")]
        relative = [entry for entry in entries if not entry.startswith("/")]

        tool = "install_name_tool -delete_rpath" if binary.format == "macho" else "ortbuild repair"
        fix = f"`{tool}` removes it."
        if absolute:
            message = f"It looks for libraries in {', '.join(absolute)}, a folder of the machine that built it."
            yield context.finding("absolute-search-path", binary, message, fix, severity="warning")
        if relative:
            message = "An empty or relative search path makes it load libraries from the working directory."
            yield context.finding("empty-search-path", binary, message, fix, severity="warning")


def _fixed_search_paths(binary: Binary) -> list[str]:
    """Return the entries of the binary's RPATH and RUNPATH that do not move with the artifact."""
    entries = list(binary.rpath)
    if binary.runpath:
        entries += binary.runpath

    fixed = []
    for entry in entries:
        moves_with_artifact = expand_origin(entry, binary) is not None or entry.startswith("@")
        if not moves_with_artifact:
            fixed.append(entry)
    return fixed


@rule
def bundled_drivers(context: AuditContext) -> Iterator[Finding]:
    for binary in context.contents.all_binaries:
        if binary.is_driver:
            message = "It is part of a GPU driver, and works only with the kernel module of the machine it came from."
            fix = "Leave it out, so that the target's own is used. `ortbuild repair` removes it."
            yield Finding("driver-bundled", "error", context.path_of(binary), message, fix)
