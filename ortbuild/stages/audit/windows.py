"""Rules: on Windows the first DLL of a name wins, however old it is."""

import re
from collections.abc import Iterator

from ortbuild.binary.facts import Binary
from ortbuild.results import Finding
from ortbuild.stages.audit.context import AuditContext, rule
from ortbuild.targets import dotted
from ortbuild.targets.libraries import is_vc_runtime, windows_has_old_copy


def _too_old(library: Binary, importer: Binary) -> bool:
    """The C++ runtime must be as new as the toolset; from 14.40 on, an older one crashes in std::mutex."""
    is_cpp_runtime = re.match(r"msvcp140(-\w+)?\.dll", library.path.name, re.IGNORECASE)
    known = bool(library.version) and importer.linker_version[:1] == (14,)
    return bool(is_cpp_runtime) and known and library.version[:2] < importer.linker_version


def _crashes(library: Binary, importer: Binary) -> bool:
    return library.version[:2] < (14, 40) <= importer.linker_version


@rule
def vc_runtime_age(context: AuditContext) -> Iterator[Finding]:
    for link in context.graph.links:
        # A wheel that carries a copy under a name of its own was tested with it.
        is_private = "-" in link.wanted.name
        if (
            link.found
            and _too_old(link.found, link.importer)
            and (not is_private or _crashes(link.found, link.importer))
        ):
            yield context.finding(
                "vc-runtime-old",
                link.importer,
                f"It is built with Visual C++ {dotted(link.importer.linker_version)}, and gets "
                f"{context.contents.relative(link.found.path)}, which is {dotted(link.found.version)}.",
                "Repair that wheel again." if is_private else "`ortbuild repair` replaces it with a current one.",
                "error" if _crashes(link.found, link.importer) and not is_private else "warning",
            )


@rule
def older_copy_wins(context: AuditContext) -> Iterator[Finding]:
    if context.target.os != "windows":
        return
    relative = context.contents.relative
    copies: dict[str, list[Binary]] = {}
    for binary in context.binaries:
        copies.setdefault(binary.path.name.lower(), []).append(binary)
    for link in context.graph.links:
        name = link.wanted.name.lower()
        if link.missing and windows_has_old_copy(name):
            ours = f", and not {relative(copies[name][0].path)}" if name in copies else ""
            yield context.finding(
                "dll-shadowed",
                link.importer,
                f"It will get Windows' own old C:\\Windows\\System32\\{name}{ours}.",
                f"Put {name} beside the program.",
            )
        for other in copies.get(name, ()) if link.found else ():
            if link.found and other.version and other.version < link.found.version:
                fatal = _too_old(other, link.importer) and _crashes(other, link.importer)
                yield Finding(
                    "dll-shadowed",
                    "error" if fatal else "warning",
                    relative(other.path),
                    f"It is {dotted(other.version)}. If it is loaded first, it stands in for "
                    f"{relative(link.found.path)}, which is {dotted(link.found.version)}.",
                    "`ortbuild repair` replaces it." if is_vc_runtime(name) else "Keep one version of it.",
                )
