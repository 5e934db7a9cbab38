"""Rules: does each binary suit the target's CPU, C library and kernel?"""

from collections.abc import Iterator

from ortbuild.binary.ceilings import excesses
from ortbuild.binary.facts import Binary
from ortbuild.results import Finding
from ortbuild.stages.audit.context import AuditContext, rule
from ortbuild.targets import dotted, numbers

_SYSTEMS = {"elf": "Linux", "pe": "Windows", "macho": "macOS"}
_GLIBC_WITHOUT_EXECUTABLE_STACK = (2, 41)
_ARMV8, _ARMV8_FLOAT = 14, 7  # values of Tag_CPU_arch and Tag_FP_arch
_ARMV7_CPUS = {f"cortex-a{number}" for number in (5, 7, 8, 9, 15, 17)}


@rule
def architecture(context: AuditContext) -> Iterator[Finding]:
    foreign: dict[str, list[Binary]] = {}
    for binary in context.contents.all_binaries:
        # pip and setuptools carry launchers for every kind of Windows, as data.
        is_data = binary.path.suffix == ".exe" and (binary.path.parent / "__init__.py").exists()
        if binary.path not in context.contents.binaries and not is_data:
            foreign.setdefault(f"{'+'.join(binary.archs)} {_SYSTEMS[binary.format]}", []).append(binary)
    for kind, binaries in foreign.items():
        first = context.contents.runtime if context.contents.runtime in binaries else binaries[0]
        others = f", and so are {len(binaries) - 1} more files" if len(binaries) > 1 else ""
        yield context.finding(
            "wrong-architecture",
            first or binaries[0],
            f"It is built for {kind}{others}. {context.target.name} is {context.target.system}.",
            "Use a build for the target, or audit it against the target that it was built for.",
        )


@rule
def damage(context: AuditContext) -> Iterator[Finding]:
    for binary in context.contents.all_binaries:
        if binary.damage:
            yield context.finding(
                "damaged-binary",
                binary,
                f"It cannot be loaded: {binary.damage}.",
                "Restore the original. Stripping a library that patchelf has changed does this; strip first.",
            )


@rule
def libc_family(context: AuditContext) -> Iterator[Finding]:
    for binary in context.binaries if context.target.os == "linux" else ():
        names = (*binary.needed, binary.interpreter or "")
        is_musl = any("musl" in name or name == "libc.so" for name in names)
        family = "glibc" if "libc.so.6" in names else "musl" if is_musl else context.target.libc
        if family != context.target.libc:
            message = f"It is built for {family}, and {context.target.name} has {context.target.libc}."
            yield context.finding("wrong-libc", binary, message, f"Use a build for {context.target.libc}.")


@rule
def symbol_versions(context: AuditContext) -> Iterator[Finding]:
    links = context.graph.links
    carried = {(link.importer.path, link.wanted.name) for link in links if link.found}
    carried -= {(link.importer.path, link.wanted.name) for link in links if not link.found}
    for binary in context.binaries:
        for excess in excesses(binary, context.target):
            if (binary.path, excess.library) not in carried:
                from ortbuild.binary.elf import symbols_needing

                symbols = symbols_needing(binary.path, set(excess.versions)) or sorted(excess.versions)
                more = f" and {len(symbols) - 6} more" if len(symbols) > 6 else ""
                yield context.finding(
                    "glibc-too-new" if excess.family == "GLIBC" else "libstdcxx-too-new",
                    binary,
                    f"It needs {excess.family}_{excess.needs}, and {context.target.name} has {excess.has}. "
                    f"Symbols: {', '.join(symbols[:6])}{more}.",
                    "No patching cures this. Build it on a system or with a sysroot as old as the target, "
                    "or use a release that was.",
                )


@rule
def macos_version(context: AuditContext) -> Iterator[Finding]:
    has = (*numbers(context.target.macos or ""), 0)[:2]
    for binary in context.binaries:
        if binary.format == "macho" and context.target.macos and binary.version > has:
            yield context.finding(
                "macos-too-new",
                binary,
                f"It needs macOS {dotted(binary.version)}, and {context.target.name} has {context.target.macos}.",
                "Build it with a lower MACOSX_DEPLOYMENT_TARGET, or use an older release.",
            )


@rule
def executable_stack(context: AuditContext) -> Iterator[Finding]:
    refused = numbers(context.target.glibc or "") >= _GLIBC_WITHOUT_EXECUTABLE_STACK
    for binary in context.binaries:
        if binary.executable_stack and not binary.is_program:
            yield context.finding(
                "executable-stack",
                binary,
                "It asks for an executable stack, and glibc 2.41 and later refuse to load it.",
                "`ortbuild repair` clears that. When building, link with -z noexecstack.",
                "error" if refused else "warning",
            )


@rule
def page_alignment(context: AuditContext) -> Iterator[Finding]:
    page = context.target.page_size
    for binary in context.binaries:
        if any(part.alignment < page or (part.address - part.offset) % page for part in binary.segments):
            yield context.finding(
                "page-alignment",
                binary,
                f"Its segments are not aligned to the {page // 1024}K pages of {context.target.name}.",
                "Link it with -Wl,-z,max-page-size=65536.",
            )


@rule
def arm_attributes(context: AuditContext) -> Iterator[Finding]:
    for binary in context.binaries:
        tags = binary.arm_attributes
        if tags.get("soft_float_abi"):
            message = f"It uses the soft-float ABI, and {context.target.name} is hard-float."
            yield context.finding("arm-float-abi", binary, message, "Build it with arm-linux-gnueabihf.")
        is_armv8 = tags.get("TAG_CPU_ARCH", 0) >= _ARMV8 or tags.get("TAG_FP_ARCH", 0) >= _ARMV8_FLOAT
        if is_armv8 and context.target.cpu in _ARMV7_CPUS:
            message = f"It holds Armv8 code, and the {context.target.cpu} of {context.target.name} is Armv7."
            if "numpy" not in binary.path.parts:
                yield context.finding(
                    "arm-cpu", binary, message, f"Build it with -mcpu={context.target.cpu} -mfpu=neon-vfpv4."
                )
            else:
                fix = "None, if the proof passes: NumPy chooses among its kernels at run time."
                yield context.finding("arm-cpu", binary, message, fix, "note")
