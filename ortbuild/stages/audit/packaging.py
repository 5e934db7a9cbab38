"""Rules: do a wheel's tags and RECORD, and the modules' Python, agree with the contents and the target?"""

import re
from collections.abc import Iterator

from ortbuild.binary.ceilings import excesses
from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import FORMAT_OF_OS, Binary
from ortbuild.binary.layout import extension_python
from ortbuild.binary.wheel import filename_tags, tagged_pythons
from ortbuild.results import Finding
from ortbuild.stages.audit.context import AuditContext, rule

_TAG_ARCHS = {"amd64": "x86_64", "x86_64": "x86_64", "arm64": "aarch64", "aarch64": "aarch64", "armv7l": "armv7l"}
_RETAG = "Tag the wheel for what it holds. `ortbuild repair` corrects a manylinux tag."


def uninstallable(contents: Contents, python: str | None) -> Iterator[Finding]:
    """Whether pip on the target would refuse the wheel; with no `python`, on any version of it."""
    target, tags = contents.target, filename_tags(contents.name)
    if python and (pythons := tagged_pythons(contents.name)) and python not in pythons:
        message = f"It is for Python {', '.join(pythons)}, and {target.name} has {python}."
        yield Finding("python-abi", "error", contents.name, message, f"Use the wheel for Python {python}.")
    if not {tag.platform for tag in tags} & {*target.platform_tags(), "any"}:
        platforms = ", ".join(sorted({tag.platform for tag in tags}))
        yield Finding(
            "wheel-platform",
            "error",
            contents.name,
            f"pip on {target.name} refuses {platforms}; the newest that it takes is {target.platform_tags()[0]}.",
            "Use a wheel that is built for the target.",
        )


@rule
def installable(context: AuditContext) -> Iterator[Finding]:
    if context.contents.wheel:
        yield from uninstallable(context.contents, context.python)


@rule
def tags_match_contents(context: AuditContext) -> Iterator[Finding]:
    wheel, name = context.contents.wheel, context.contents.name
    if wheel is None:
        return
    if wheel.tags != filename_tags(name):
        inside = ", ".join(sorted(map(str, wheel.tags)))
        yield Finding("wheel-tag", "warning", name, f"Its name and its WHEEL file ({inside}) disagree.", _RETAG)
    libraries = [binary for binary in context.contents.all_binaries if not binary.is_program and not binary.damage]
    for platform in sorted({tag.platform for tag in filename_tags(name)}):
        for binary in libraries:
            if clash := _clash(context, platform, binary):
                yield context.finding("wheel-tag", binary, f"The wheel is tagged {platform}, and this {clash}.", _RETAG)
                break


def _clash(context: AuditContext, platform: str, binary: Binary) -> str | None:
    system = "windows" if platform.startswith("win") else "macos" if platform.startswith("macosx") else "linux"
    arch = next((arch for word, arch in _TAG_ARCHS.items() if platform.endswith(word)), None)
    if platform == "any" or binary.format != FORMAT_OF_OS[system] or (arch and arch not in binary.archs):
        return f"is {'+'.join(binary.archs)} {binary.format.upper()} code"
    if promised := re.match(r"manylinux_(\d+)_(\d+)", platform):
        oldest = context.target.model_copy(
            update={"glibc": f"{promised[1]}.{promised[2]}", "glibcxx": None, "cxxabi": None}
        )
        return next((f"needs glibc {excess.needs}" for excess in excesses(binary, oldest)), None)
    return None


@rule
def python_abi(context: AuditContext) -> Iterator[Finding]:
    pythons = tagged_pythons(context.contents.name) if context.contents.wheel else []
    importers = pythons or list(filter(None, [context.python]))
    wrong = [b for b in context.binaries if importers and extension_python(b) not in (None, *importers)]
    if wrong:
        others = f", and so are {len(wrong) - 1} more files" if len(wrong) > 1 else ""
        message = f"It is built for Python {extension_python(wrong[0])}{others}, not for {', '.join(importers)}."
        yield context.finding("python-abi", wrong[0], message, "Use a build for that Python.")
    for binary in context.binaries:
        named = re.search(r"\.cpython-\w+-(\w+)-linux", binary.path.name)
        if named and not context.target.arch.startswith(named[1]):
            message = f"It is {context.target.arch} code under a name for {named[1]}, so Python will not find it."
            yield context.finding(
                "python-abi", binary, message, "Rename it, or set _PYTHON_HOST_PLATFORM when building."
            )


@rule
def record_hashes(context: AuditContext) -> Iterator[Finding]:
    for path, problem in context.contents.wheel.record_mismatches().items() if context.contents.wheel else ():
        yield Finding("record-mismatch", "error", path, f"It {problem}.", "Download or build the wheel again.")
