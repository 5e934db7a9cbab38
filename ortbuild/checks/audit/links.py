"""Rules: does every link to a library still lead to one?"""

import re
from collections.abc import Iterator

from ortbuild.binary.contents import RUNTIME_LIBRARY
from ortbuild.binary.facts import find_all
from ortbuild.binary.links import BrokenLink
from ortbuild.checks.audit.context import AuditContext, rule
from ortbuild.results import Finding, Fix, Severity

_SHIP_THE_LIBRARY = Fix(
    command="Ship the library itself. `ortbuild repair --lib-path DIR` adds it.",
    recipe="Ship the library itself. Name its folder in `lib_paths`.",
)
_PROBLEM_BY_KIND = {
    "dangling": "It is a link to {points_at}, and leads to no file.",
    "outside": "It is a link to {points_at}, which is outside the artifact.",
    "text": "It should be a link to {points_at}, and is a text file with that name in it. git and zip tools do that.",
    "empty": "It should be a link, and is an empty file. Some zip tools do that.",
    "left out": "This link was left out, and the loader looks for the library by this name.",
}


@rule
def broken_links(context: AuditContext) -> Iterator[Finding]:
    contents = context.contents
    for link in context.graph.broken_links:
        message = _PROBLEM_BY_KIND[link.kind].format(points_at=link.points_at)
        if link.library:
            message += f" The library is {context.path_of(link.library)}."
            fix = "`ortbuild repair` restores the link."
        else:
            fix = _SHIP_THE_LIBRARY
        yield Finding("broken-link", _severity(context, link), contents.relative(link.path), message, fix)


def _severity(context: AuditContext, link: BrokenLink) -> Severity:
    name = link.path.name
    requests = [request for request in context.graph.links if request.file_name == name]
    if RUNTIME_LIBRARY.fullmatch(name):
        return "error"
    if requests:
        is_unused = all(context.graph.is_unused(request.entry) for request in requests)
        return "note" if is_unused else "error"
    return "error" if _is_opened_by_name(context, link) else "warning"


def _is_opened_by_name(context: AuditContext, link: BrokenLink) -> bool:
    """Tell whether the code of the artifact has the link's name in it. If not, only a linker would miss the link."""
    name = re.compile(re.escape(link.path.name.encode()) + rb"(?!\.\d)")
    code_files = [binary.path for binary in context.binaries if binary is not link.library]
    return any(find_all(file, name) for file in (*code_files, *context.contents.scripts))
