"""Rules: does each binary suit the target's CPU, C library and kernel?"""

from collections.abc import Iterator

from ortbuild.binary.ceilings import excesses
from ortbuild.binary.facts import Binary
from ortbuild.checks.audit.scene import Scene, rule
from ortbuild.results import Finding
from ortbuild.targets import dotted, numbers

_SYSTEMS = {"elf": "Linux", "pe": "Windows", "macho": "macOS"}
_GLIBC_WITHOUT_EXECUTABLE_STACK = (2, 41)
_ARMV8, _ARMV8_FLOAT = 14, 7  # values of Tag_CPU_arch and Tag_FP_arch
_ARMV7_CPUS = {f"cortex-a{number}" for number in (5, 7, 8, 9, 15, 17)}


@rule
def architecture(scene: Scene) -> Iterator[Finding]:
    foreign: dict[str, list[Binary]] = {}
    for binary in scene.contents.all_binaries:
        # pip and setuptools carry launchers for every kind of Windows, as data.
        is_data = binary.path.suffix == ".exe" and (binary.path.parent / "__init__.py").exists()
        if binary.path not in scene.contents.binaries and not is_data:
            foreign.setdefault(f"{'+'.join(binary.archs)} {_SYSTEMS[binary.format]}", []).append(binary)
    for kind, binaries in foreign.items():
        first = scene.contents.runtime if scene.contents.runtime in binaries else binaries[0]
        others = f", and so are {len(binaries) - 1} more files" if len(binaries) > 1 else ""
        yield scene.finding(
            "wrong-architecture",
            first or binaries[0],
            f"It is built for {kind}{others}. {scene.target.name} is {scene.target.system}.",
            "Use a build for the target, or audit it against the target that it was built for.",
        )


@rule
def damage(scene: Scene) -> Iterator[Finding]:
    for binary in scene.contents.all_binaries:
        if binary.damage:
            yield scene.finding(
                "damaged-binary",
                binary,
                f"It cannot be loaded: {binary.damage}.",
                "Restore the original. Stripping a library that patchelf has changed does this; strip first.",
            )


@rule
def libc_family(scene: Scene) -> Iterator[Finding]:
    for binary in scene.binaries if scene.target.os == "linux" else ():
        names = (*binary.needed, binary.interpreter or "")
        is_musl = any("musl" in name or name == "libc.so" for name in names)
        family = "glibc" if "libc.so.6" in names else "musl" if is_musl else scene.target.libc
        if family != scene.target.libc:
            message = f"It is built for {family}, and {scene.target.name} has {scene.target.libc}."
            yield scene.finding("wrong-libc", binary, message, f"Use a build for {scene.target.libc}.")


@rule
def symbol_versions(scene: Scene) -> Iterator[Finding]:
    links = scene.loading.links
    carried = {(link.importer.path, link.wanted.name) for link in links if link.found}
    carried -= {(link.importer.path, link.wanted.name) for link in links if not link.found}
    for binary in scene.binaries:
        for excess in excesses(binary, scene.target):
            if (binary.path, excess.library) not in carried:
                from ortbuild.binary.elf import symbols_needing

                symbols = symbols_needing(binary.path, set(excess.versions)) or sorted(excess.versions)
                more = f" and {len(symbols) - 6} more" if len(symbols) > 6 else ""
                yield scene.finding(
                    "glibc-too-new" if excess.family == "GLIBC" else "libstdcxx-too-new",
                    binary,
                    f"It needs {excess.family}_{excess.needs}, and {scene.target.name} has {excess.has}. "
                    f"Symbols: {', '.join(symbols[:6])}{more}.",
                    "No patching cures this. Build it on a system or with a sysroot as old as the target, "
                    "or use a release that was.",
                )


@rule
def macos_version(scene: Scene) -> Iterator[Finding]:
    has = (*numbers(scene.target.macos or ""), 0)[:2]
    for binary in scene.binaries:
        if binary.format == "macho" and scene.target.macos and binary.version > has:
            yield scene.finding(
                "macos-too-new",
                binary,
                f"It needs macOS {dotted(binary.version)}, and {scene.target.name} has {scene.target.macos}.",
                "Build it with a lower MACOSX_DEPLOYMENT_TARGET, or use an older release.",
            )


@rule
def executable_stack(scene: Scene) -> Iterator[Finding]:
    refused = numbers(scene.target.glibc or "") >= _GLIBC_WITHOUT_EXECUTABLE_STACK
    for binary in scene.binaries:
        if binary.executable_stack and not binary.is_program:
            yield scene.finding(
                "executable-stack",
                binary,
                "It asks for an executable stack, and glibc 2.41 and later refuse to load it.",
                "`ortbuild repair` clears that. When building, link with -z noexecstack.",
                "error" if refused else "warning",
            )


@rule
def page_alignment(scene: Scene) -> Iterator[Finding]:
    page = scene.target.page_size
    for binary in scene.binaries:
        if any(part.alignment < page or (part.address - part.offset) % page for part in binary.segments):
            yield scene.finding(
                "page-alignment",
                binary,
                f"Its segments are not aligned to the {page // 1024}K pages of {scene.target.name}.",
                "Link it with -Wl,-z,max-page-size=65536.",
            )


@rule
def arm_attributes(scene: Scene) -> Iterator[Finding]:
    for binary in scene.binaries:
        tags = binary.arm_attributes
        if tags.get("soft_float_abi"):
            message = f"It uses the soft-float ABI, and {scene.target.name} is hard-float."
            yield scene.finding("arm-float-abi", binary, message, "Build it with arm-linux-gnueabihf.")
        is_armv8 = tags.get("TAG_CPU_ARCH", 0) >= _ARMV8 or tags.get("TAG_FP_ARCH", 0) >= _ARMV8_FLOAT
        if is_armv8 and scene.target.cpu in _ARMV7_CPUS:
            message = f"It holds Armv8 code, and the {scene.target.cpu} of {scene.target.name} is Armv7."
            if "numpy" not in binary.path.parts:
                yield scene.finding(
                    "arm-cpu", binary, message, f"Build it with -mcpu={scene.target.cpu} -mfpu=neon-vfpv4."
                )
            else:
                fix = "None, if the proof passes: NumPy chooses among its kernels at run time."
                yield scene.finding("arm-cpu", binary, message, fix, "note")
