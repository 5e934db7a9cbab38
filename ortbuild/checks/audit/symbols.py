"""Rules: does some library define each symbol that a binary imports?"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ortbuild.binary.elf.symbol_lookup import SymbolLookup, Unresolved
from ortbuild.binary.facts import MALFORMED_TABLE_ERRORS, Binary
from ortbuild.binary.loader import Link
from ortbuild.checks.audit.context import AuditContext, first_few, rule
from ortbuild.checks.audit.windows import crashes_importer
from ortbuild.results import Finding, Severity
from ortbuild.targets.libraries import is_standard

_BUNDLE_THE_RIGHT_COPY = "Bundle the copy that it was built against, or build it against the bundled one."


@rule
def elf_symbols(context: AuditContext) -> Iterator[Finding]:
    if context.target.platform.binary_format != "elf":
        return

    lookup = SymbolLookup(context.contents, context.graph.processes)
    for unresolved in lookup.unresolved():
        yield _elf_finding(context, unresolved)
    for binary in lookup.unreadable:
        yield _unreadable_finding(context, binary)


def _elf_finding(context: AuditContext, unresolved: Unresolved) -> Finding:
    importer = unresolved.importer
    needs = f"It needs {first_few(unresolved.symbols)}"

    if unresolved.defined_by:
        message = f"{needs}. It does not link with {context.path_of(unresolved.defined_by)}, which defines that."
        fix = "Link it with that library, unless that is always loaded first, with RTLD_GLOBAL."
        return context.finding("symbol-missing", importer, message, fix, severity="warning")

    if unresolved.libraries:
        paths = [context.path_of(library) for library in unresolved.libraries]
        verb = "does" if len(paths) == 1 else "do"
        message = f"{needs}, which {first_few(paths)} {verb} not define."
        return context.finding("symbol-missing", importer, message, _BUNDLE_THE_RIGHT_COPY)

    message = f"{needs}, which no library that it loads defines."
    fix = "Link it with the library that defines that, or with the source file that was left out."
    if unresolved.host_is_known:
        return context.finding("symbol-missing", importer, message, fix)
    message += " If it is a plugin, the program that loads it may."
    return context.finding("symbol-missing", importer, message, fix, severity="warning")


def _unreadable_finding(context: AuditContext, binary: Binary) -> Finding:
    message = "It cannot be loaded: its symbol tables cannot be read."
    return context.finding("damaged-binary", binary, message, "Restore the original.")


@rule
def dll_symbols(context: AuditContext) -> Iterator[Finding]:
    if context.target.platform.binary_format != "pe":
        return
    from ortbuild.binary.pe import symbols as pe_symbols

    read_imports = cache(pe_symbols.read_imports)
    read_exports = cache(pe_symbols.read_exports)
    for link, library in _bundled_dlls(context):
        reading = link.importer
        try:
            imports = read_imports(reading.path)
            reading = library
            exports = read_exports(reading.path)
        except MALFORMED_TABLE_ERRORS:
            yield _unreadable_finding(context, reading)
            continue

        dll_name = link.request.name.lower()
        missing = [symbol for symbol in imports if symbol.library == dll_name and symbol.name not in exports]
        if missing:
            message = f"It needs {first_few(missing)}, which {context.path_of(library)} does not define."
            if link.request.optional:
                message += " Only some features load it."
            severity: Severity = "warning" if link.request.optional else "error"
            yield context.finding("symbol-missing", link.importer, message, _BUNDLE_THE_RIGHT_COPY, severity)


def _bundled_dlls(context: AuditContext) -> list[tuple[Link, Binary]]:
    """Return a link for each importer and each DLL of the artifact that it gets, unless another rule faults it."""
    pairs: dict[tuple[Path, Path], tuple[Link, Binary]] = {}
    for link in context.graph.links:
        library = link.found
        if library is None or library.damage or crashes_importer(library, link.importer):
            continue
        if is_standard(context.target, link.request.name):
            continue  # Windows uses its own copy of these
        pairs.setdefault((link.importer.path, library.path), (link, library))
    return list(pairs.values())
