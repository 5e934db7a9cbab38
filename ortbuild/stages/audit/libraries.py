"""Rules: does the target's loader find every library, and the right one?"""

from collections.abc import Iterator
from pathlib import Path

from ortbuild.binary.loader import Link, expand_origin
from ortbuild.providers.dependency_graph import copies_of, owner_of
from ortbuild.results import Finding, Severity
from ortbuild.stages.audit.context import AuditContext, rule
from ortbuild.targets.compatibility import gpu_wheels_for
from ortbuild.targets.libraries import STACK_NAMES, gpu_stack_of, is_usual, is_vc_runtime

_WEIGHT = {"error": 0, "warning": 1, "note": 2}


@rule
def unresolved_libraries(context: AuditContext) -> Iterator[Finding]:
    requests: dict[tuple[Path, str], tuple[Severity, Link]] = {}
    missing = [
        (_severity(context, link), link) for link in context.graph.links if link.missing and not link.wanted.if_at_hand
    ]
    for severity, link in sorted(missing, key=lambda pair: _WEIGHT[pair[0]]):
        requests.setdefault((link.importer.path, link.wanted.name), (severity, link))
    groups: dict[tuple[Path, str, Severity], list[Link]] = {}
    for severity, link in requests.values():
        path = context.contents.relative(link.importer.path)
        if copies := copies_of(link, context.contents):
            yield Finding(
                "library-unreachable",
                severity,
                path,
                f"It needs {link.file_name}, which is at {context.contents.relative(copies[0])} "
                "but not on the loader's path.",
                "`ortbuild repair` makes it reachable.",
            )
        else:
            kind = "gpu" if gpu_stack_of(link.file_name) else "vc" if is_vc_runtime(link.file_name) else "other"
            groups.setdefault((link.importer.path, kind, severity), []).append(link)
    for (importer, kind, severity), links in groups.items():
        code, lack, fix = _advice(context, kind, [link.file_name for link in links])
        message = f"It needs {', '.join(link.wanted.name for link in links)}. {lack}{_excuse(context, links[0])}"
        yield Finding(code, severity, context.contents.relative(importer), message, fix)


def _severity(context: AuditContext, link: Link) -> Severity:
    if context.graph.is_dormant(link.entry):
        return "note"
    return "warning" if link.wanted.optional or is_usual(link.file_name) else "error"


def _excuse(context: AuditContext, link: Link) -> str:
    if context.graph.is_dormant(link.entry) and (owner := owner_of(link.entry.path.name)):
        return f" It serves only {owner.name}{'' if owner not in context.graph.asked else ' on another device'}."
    if link.wanted.optional:
        return " Only some features load it."
    return " Desktop systems have it; minimal ones do not." if is_usual(link.file_name) else ""


def _advice(context: AuditContext, kind: str, names: list[str]) -> tuple[str, str, str]:
    target = context.target
    if kind == "vc":
        lack = "The Visual C++ runtime is not part of Windows."
        return "vc-runtime-missing", lack, "`ortbuild repair` adds it."
    if kind == "other":
        lack = f"Neither the artifact nor {target.name} has that."
        fix = "Add it with `ortbuild repair --lib-path DIR`, or list it in the target's `libraries` if it is there."
        return "library-missing", lack, fix
    stacks = dict(sorted(stack for name in names if (stack := gpu_stack_of(name))))
    needs = ", ".join(f"{STACK_NAMES[part]} {major or ''}".strip() for part, major in stacks.items())
    has = ", ".join(f"{name} {getattr(target, part)}" for part, name in STACK_NAMES.items() if getattr(target, part))
    if any(getattr(target, part) for part in stacks):
        fitting = gpu_wheels_for(target)
        fix = f"Use {fitting}, or build from source." if fitting else "No published wheel fits. Build from source."
        return "gpu-stack-mismatch", f"That is {needs}, and {target.name} has {has}.", fix
    keys = ", ".join(f"{part}: {major or 'VERSION'}" for part, major in stacks.items())
    fix = f"If the machine has them, say so in the target: {{base: {target.name}, {keys}}}. Else carry them."
    return "library-missing", f"That is {needs}, which {target.name} does not state.", fix


@rule
def carried_library_versions(context: AuditContext) -> Iterator[Finding]:
    for link in context.graph.links:
        if link.found and link.found.versions_defined:
            needed = link.importer.versions_needed.get(link.wanted.name, ())
            if lacking := [version for version in needed if version not in link.found.versions_defined]:
                yield context.finding(
                    "library-too-old",
                    link.importer,
                    f"It needs {', '.join(lacking)}, which {context.contents.relative(link.found.path)} lacks.",
                    "Carry the copy that it was built against.",
                )


@rule
def search_paths(context: AuditContext) -> Iterator[Finding]:
    for binary in context.binaries:
        entries = [*binary.rpath, *(binary.runpath or ())]
        fixed = [entry for entry in entries if not (expand_origin(entry, binary) or entry.startswith("@"))]
        fix = f"`{'install_name_tool -delete_rpath' if binary.format == 'macho' else 'ortbuild repair'}` removes it."
        if absolute := [entry for entry in fixed if entry.startswith("/")]:
            message = f"It looks for libraries in {', '.join(absolute)}, a folder of the machine that built it."
            yield context.finding("absolute-search-path", binary, message, fix, "warning")
        if len(absolute) < len(fixed):
            message = "An empty or relative search path makes it load libraries from the working directory."
            yield context.finding("empty-search-path", binary, message, fix, "warning")


@rule
def bundled_drivers(context: AuditContext) -> Iterator[Finding]:
    for binary in context.contents.all_binaries:
        if binary.is_driver:
            yield Finding(
                "driver-bundled",
                "error",
                context.contents.relative(binary.path),
                "It is part of a GPU driver, and works only with the kernel module of the machine it came from.",
                "Leave it out, so that the target's own is used. `ortbuild repair` removes it.",
            )
