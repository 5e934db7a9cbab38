"""Explaining the libraries that the target's loader would not find."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from ortbuild.binary.contents import Contents
from ortbuild.binary.loader import Link
from ortbuild.checks.audit.context import AuditContext, severity_rank
from ortbuild.providers.dependency_graph import DependencyGraph, copies_of, owner_of
from ortbuild.results import Finding, Fix, Severity
from ortbuild.targets import Target
from ortbuild.targets.compatibility import gpu_wheels_for
from ortbuild.targets.libraries import (
    STACK_NAMES,
    gpu_stack_of,
    is_desktop_library,
    is_on_desktops,
    is_vc_runtime,
    wheels_with,
)

_PROJECT_NAME = re.compile(r"[\w.-]+")
_OPENCV_WITH_WINDOWS = re.compile(r"(opencv(?:_contrib)?_python)\.libs")
_REPAIR_IS_DONE = "Name a folder with a sound copy in `lib_paths`, or leave its package out with `exclude_modules`."


class _Group(NamedTuple):
    """Missing libraries that agree in all of these are reported in one finding."""

    importers: tuple[Path, ...]
    is_gpu_stack: bool
    is_vc_runtime: bool
    severity: Severity
    wheel: str | None
    """The required wheel that brings them."""


class _Advice(NamedTuple):
    code: str
    explanation: str
    fix: str


def explain_missing_libraries(context: AuditContext) -> Iterator[Finding]:
    """Report first the libraries that the artifact has in the wrong place, then those that it does not have."""
    broken_names = {link.path.name for link in context.graph.broken_links}
    links_by_cause: dict[tuple[str, Severity], list[Link]] = {}
    for link in _missing_links(context.graph):
        severity = _severity(context.graph, link)
        copies = copies_of(link, context.contents)
        if copies:
            copy_path = context.contents.relative(copies[0])
            message = f"It needs {link.file_name}, which is at {copy_path} but not on the loader's path."
            fix = Fix(command="`ortbuild repair` makes it reachable.", recipe=_REPAIR_IS_DONE)
            yield Finding("library-unreachable", severity, context.path_of(link.importer), message, fix)
        elif link.file_name not in broken_names:  # if it is, the link is the cause
            links_by_cause.setdefault((link.request.name, severity), []).append(link)

    groups: dict[_Group, list[Link]] = {}
    for (_name, severity), links in links_by_cause.items():
        name = links[0].file_name
        importers = tuple(link.importer.path for link in links)
        wheel = required_wheel_with(name, context.contents)
        group = _Group(importers, gpu_stack_of(name) is not None, is_vc_runtime(name), severity, wheel)
        groups.setdefault(group, []).append(links[0])

    for group, links in groups.items():
        yield _group_finding(context, group, links)


def _missing_links(graph: DependencyGraph) -> list[Link]:
    """Return one link for each importer and missing library. Where there are several, the most severe one counts."""
    missing = [link for link in graph.links if link.missing and not link.request.if_available]
    missing.sort(key=lambda link: severity_rank(_severity(graph, link)))

    most_severe: dict[tuple[Path, str], Link] = {}
    for link in missing:
        most_severe.setdefault((link.importer.path, link.request.name), link)
    return list(most_severe.values())


def _severity(graph: DependencyGraph, link: Link) -> Severity:
    if graph.is_unused(link.entry):
        return "note"
    if link.request.optional or is_desktop_library(link.file_name):
        return "warning"
    if required_wheel_with(link.file_name, graph.contents) or graph.is_optional(link.entry):
        return "warning"
    return "error"


def required_wheel_with(library: str, contents: Contents) -> str | None:
    """Return the name of a wheel that has the library, if the artifact is a wheel that requires it."""
    suppliers = wheels_with(library)
    if not suppliers or contents.wheel is None:
        return None

    for requirement in contents.wheel.metadata.get_all("Requires-Dist", []):
        name = _PROJECT_NAME.match(requirement.strip())
        if name and canonicalize_name(name[0]) in suppliers and "extra" not in requirement:
            return name[0]
    return None


def _group_finding(context: AuditContext, group: _Group, links: Sequence[Link]) -> Finding:
    advice = _advice(context.target, group, [link.file_name for link in links])
    names = ", ".join(link.request.name for link in links)
    message = f"It needs {names}. {advice.explanation}"

    reason = _why_not_an_error(context.graph, links[0])
    if reason:
        message += f" {reason}"
    first_importer, *other_importers = group.importers
    if other_importers:
        message += f" {len(group.importers)} files need that, such as {other_importers[0].name}."
    path = context.contents.relative(first_importer)
    return with_opencv_advice(Finding(advice.code, group.severity, path, message, advice.fix))


def with_opencv_advice(finding: Finding) -> Finding:
    """Most of what OpenCV lacks on a server serves only its windows."""
    opencv = _OPENCV_WITH_WINDOWS.search(finding.path)
    if not opencv or finding.code != "library-missing":
        return finding
    name = opencv[1].replace("_", "-")
    advice = f"If the app opens no window, write `replace: {{{name}: {name}-headless}}` under `bundle`."
    return replace(finding, fix=Fix(command=finding.fix, recipe=f"{advice} {finding.recipe_fix}"))


def _why_not_an_error(graph: DependencyGraph, link: Link) -> str | None:
    provider = owner_of(link.entry.path.name)
    if provider and graph.is_unused(link.entry):
        if provider in graph.requested:
            return f"It serves only {provider.name} on another device."
        return f"It serves only {provider.name}."
    if link.request.optional:
        return "Only some features load it."
    if is_desktop_library(link.file_name):
        return "Desktop systems have it; minimal ones do not."
    if graph.is_optional(link.entry):
        return "Its package carries on without this module."
    return None


def _advice(target: Target, group: _Group, file_names: Sequence[str]) -> _Advice:
    if group.wheel:
        fix = "None, if the package loads it from there. An import on the target shows that."
        return _Advice("library-missing", f"That comes with {group.wheel}, which this wheel requires.", fix)
    if group.is_gpu_stack:
        return _gpu_stack_advice(target, file_names)
    if group.is_vc_runtime:
        fix = Fix(command="`ortbuild repair` adds it.", recipe=_REPAIR_IS_DONE)
        return _Advice("vc-runtime-missing", "The Visual C++ runtime is not part of Windows.", fix)

    other_way = "or list it in the target's `libraries` if it is there."
    if all(is_on_desktops(name) for name in file_names):
        other_way += f" If the machine is a desktop, say so in the target: {{base: {target.name}, desktop: true}}."
    fix = Fix(
        command=f"Add it with `ortbuild repair --lib-path DIR`, {other_way}",
        recipe=f"Name its folder in `lib_paths`, {other_way}",
    )
    return _Advice("library-missing", f"Neither the artifact nor {target.name} has that.", fix)


def _gpu_stack_advice(target: Target, file_names: Sequence[str]) -> _Advice:
    parts = filter(None, map(gpu_stack_of, file_names))
    needed = dict(sorted(parts))  # the major version of each, or 0 if it is unknown
    present = {part: getattr(target, part) for part in STACK_NAMES if getattr(target, part)}

    if any(part in present for part in needed):
        explanation = f"That is {_describe_stack(needed)}, and {target.name} has {_describe_stack(present)}."
        wheels = gpu_wheels_for(target)
        fix = f"Use {wheels}, or build from source." if wheels else "No published wheel fits. Build from source."
        return _Advice("gpu-stack-mismatch", explanation, fix)

    keys = ", ".join(f"{part}: {major or 'VERSION'}" for part, major in needed.items())
    fix = f"If the machine has them, say so in the target: {{base: {target.name}, {keys}}}. Otherwise bundle them."
    return _Advice("library-missing", f"That is {_describe_stack(needed)}, which {target.name} does not state.", fix)


def _describe_stack(versions: Mapping[str, int | str]) -> str:
    return ", ".join(f"{STACK_NAMES[part]} {version or ''}".rstrip() for part, version in versions.items())
