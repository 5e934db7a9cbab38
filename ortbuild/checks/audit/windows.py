"""Rules for Windows, where the first DLL of a name to be loaded is used by everything, however old it is."""

import re
from collections.abc import Iterator, Sequence

from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import Link
from ortbuild.checks.audit.context import AuditContext, rule
from ortbuild.checks.audit.missing_libraries import required_wheel_with
from ortbuild.results import Finding, Severity
from ortbuild.targets import dotted
from ortbuild.targets.libraries import is_vc_runtime, windows_has_old_copy, windows_that_added

_CPP_RUNTIME_NAME = re.compile(r"msvcp140(-\w+)?\.dll", re.IGNORECASE)
# Code that is built with this toolset or a later one crashes in std::mutex if it gets an earlier C++ runtime.
_TOOLSET_WITH_NEW_MUTEX = (14, 40)


def _is_outdated_cpp_runtime(library: Binary, importer: Binary) -> bool:
    """Tell whether the library is a C++ runtime that is older than the toolset which built the importer."""
    if not _CPP_RUNTIME_NAME.match(library.path.name) or not library.version:
        return False
    return library.version[:2] < importer.msvc_version


def crashes_importer(library: Binary, importer: Binary) -> bool:
    """Tell whether the library is a C++ runtime that is so old that the importer crashes with it."""
    if not _is_outdated_cpp_runtime(library, importer):
        return False
    return library.version[:2] < _TOOLSET_WITH_NEW_MUTEX <= importer.msvc_version


@rule
def vc_runtime_age(context: AuditContext) -> Iterator[Finding]:
    for link in context.graph.links:
        library = link.found
        importer = link.importer
        if library is None or not _is_outdated_cpp_runtime(library, importer):
            continue

        message = (
            f"It is built with Visual C++ {dotted(importer.msvc_version)}, "
            f"and gets {context.path_of(library)}, which is {dotted(library.version)}."
        )
        crashes = crashes_importer(library, importer)
        # A wheel that bundles a copy under a mangled name was tested with that copy.
        is_mangled = "-" in link.request.name
        if not is_mangled:
            fix = "`ortbuild repair` replaces it with a current one."
            yield context.finding("vc-runtime-old", importer, message, fix, severity="error" if crashes else "warning")
        elif crashes:
            yield context.finding("vc-runtime-old", importer, message, "Repair that wheel again.", severity="warning")


@rule
def windows_version(context: AuditContext) -> Iterator[Finding]:
    for link in context.graph.links:
        version = windows_that_added(link.file_name)
        if version and link.from_system and link.is_linked:
            message = (
                f"It imports {link.file_name}, so it needs Windows 10 version {version} or later. "
                "It does not load on Windows Server 2019."
            )
            fix = "If your users have an older Windows, use another release of it."
            yield context.finding("windows-too-old", link.importer, message, fix, severity="warning")


@rule
def shadowed_dlls(context: AuditContext) -> Iterator[Finding]:
    if context.target.platform.binary_format != "pe":
        return

    copies_by_name: dict[str, list[Binary]] = {}
    for binary in context.binaries:
        copies_by_name.setdefault(binary.path.name.lower(), []).append(binary)

    for link in context.graph.links:
        name = link.request.name.lower()
        copies = copies_by_name.get(name, [])
        if link.missing and windows_has_old_copy(name) and not _may_be_found_another_way(context, link):
            message = f"It will get Windows' own old C:\\Windows\\System32\\{name}"
            if copies:
                message += f", and not {context.path_of(copies[0])}"
            yield context.finding("dll-shadowed", link.importer, f"{message}.", f"Put {name} beside the program.")
        if link.found:
            yield from _shadowed_by_older_copies(context, link.importer, link.found, copies)


def _may_be_found_another_way(context: AuditContext, link: Link) -> bool:
    """Tell whether the importer may open the DLL by its full path, or another wheel may have loaded it."""
    is_opened_by_name = link.request.optional and link.request.name not in link.importer.delayed
    return is_opened_by_name or required_wheel_with(link.file_name, context.contents) is not None


def _shadowed_by_older_copies(
    context: AuditContext, importer: Binary, library: Binary, copies: Sequence[Binary]
) -> Iterator[Finding]:
    for copy in copies:
        if not copy.version or copy.version >= library.version:
            continue
        severity: Severity = "error" if crashes_importer(copy, importer) else "warning"
        message = (
            f"It is {dotted(copy.version)}. If it is loaded first, it is used in place of "
            f"{context.path_of(library)}, which is {dotted(library.version)}."
        )
        is_repairable = is_vc_runtime(copy.path.name.lower())
        fix = "`ortbuild repair` replaces it." if is_repairable else "Keep one version of it."
        yield Finding("dll-shadowed", severity, context.path_of(copy), message, fix)
