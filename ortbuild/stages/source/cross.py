"""Compiling for Arm Linux on another architecture: the compiler, its flags, and CMake's toolchain file."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ortbuild.stages.source.cmake_text import cmake_settings
from ortbuild.targets import Target, numbers
from ortbuild.targets.compatibility import cpu_facts
from ortbuild.targets.tables import DebianRelease, compatibility_table

# A Pi 5's kernel has pages of this size, and a binary for an older board should load there too.
_LEAST_PAGE = 16384


def is_cross(target: Target, builder: Target) -> bool:
    if target.system == builder.system or builder.os != "linux":
        return False
    return target.os == "linux" and target.libc == "glibc" and target.architecture.cross_triple is not None


def debian_release(target: Target) -> DebianRelease | None:
    """The newest whose libraries are no newer than the target's."""
    for release in reversed(compatibility_table().debian_releases):
        if _is_no_newer(release.glibc, target.glibc) and _is_no_newer(release.glibcxx, target.glibcxx):
            return release
    return None


def _is_no_newer(version: str, ceiling: str | None) -> bool:
    return not ceiling or numbers(version) <= numbers(ceiling)


def compiler_name(target: Target, language: str = "g++") -> str | None:
    """What must be installed. None for a target that gets pinned compilers."""
    return f"{target.architecture.cross_triple}-{language}" if debian_release(target) else None


def toolchain_file(
    target: Target, sysroot: Path, gcc: int | None, compilers: Path | None, sdk_homes: Sequence[str] = ()
) -> str:
    triple = target.architecture.cross_triple
    prefix = f"{compilers.as_posix()}/aarch64-conda-linux-gnu-" if compilers else f"{triple}-"
    cpu_flags = cpu_facts(target).flags.split()
    c_flags = [*cpu_flags]
    cxx_flags, link_flags = [*c_flags, "-Wno-psabi"], [f"-Wl,-z,max-page-size={max(target.page_size, _LEAST_PAGE)}"]
    if gcc:
        # A distribution's cross compiler has a glibc of its own, and looks there before it looks in a sysroot.
        c_headers = [
            "-nostdinc",
            "-iwithprefix",
            "include",
            f"-idirafter=/usr/include/{triple}",
            "-idirafter=/usr/include",
        ]
        c_flags += c_headers
        cxx_flags += [f"-isystem=/usr/include/c++/{gcc}", f"-isystem=/usr/include/{triple}/c++/{gcc}", *c_headers]
        link_flags += [f"-B{sysroot}/usr/lib/gcc/{triple}/{gcc}", f"-B{sysroot}/usr/lib/{triple}"]
        link_flags.append(f"-Wl,-rpath-link,{sysroot}/usr/lib/{triple}")
    else:
        link_flags += ["-static-libstdc++", "-static-libgcc"]
    if sdk_homes:  # CMake names the sysroot to every compiler but nvcc, and so not when it links CUDA code
        link_flags.append(f"--sysroot={sysroot.as_posix()}")
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": target.arch,
        "CMAKE_SYSROOT": sysroot.as_posix(),
        "CMAKE_C_COMPILER": f"{prefix}gcc",
        "CMAKE_CXX_COMPILER": f"{prefix}g++",
        "CMAKE_C_FLAGS_INIT": shlex.join(c_flags),
        "CMAKE_ASM_FLAGS_INIT": shlex.join(c_flags),
        "CMAKE_CXX_FLAGS_INIT": shlex.join(cxx_flags),
        **{f"CMAKE_{kind}_LINKER_FLAGS_INIT": shlex.join(link_flags) for kind in ("EXE", "SHARED", "MODULE")},
        "CMAKE_FIND_ROOT_PATH_MODE_PROGRAM": "NEVER",
        "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY": "ONLY",
    }
    if target.architecture.is_32_bit:  # for 64-bit atomics; it must come after the objects
        settings["CMAKE_CXX_STANDARD_LIBRARIES_INIT"] = "-Wl,--push-state,--as-needed -latomic -Wl,--pop-state"
    values = {name: [value] for name, value in settings.items()}
    if sdk_homes:
        # nvcc's front end does not know the intrinsics that the CPU's flags switch on.
        host_flags = [flag for flag in (*cxx_flags, *link_flags) if flag not in cpu_flags]
        values["CMAKE_CUDA_HOST_COMPILER"] = [f"{prefix}g++"]
        values["CMAKE_CUDA_FLAGS_INIT"] = [_nvcc_flags(host_flags)]
        values["CMAKE_FIND_ROOT_PATH"] = list(sdk_homes)
    return cmake_settings(values)


def _nvcc_flags(host_flags: Sequence[str]) -> str:
    # nvcc splits a value at its commas. Those flags are the linker's, and CMake's own link has them.
    forwarded = [f"-Xcompiler={flag}" for flag in host_flags if not flag.startswith("-Wl,")]
    return shlex.join(["-cudart=shared", *forwarded])
