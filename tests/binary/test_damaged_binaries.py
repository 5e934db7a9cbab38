"""The readers, on binaries with seeded random damage."""

import struct
from pathlib import Path

import pytest
from support.chance import ROUNDS, mutated, seeds
from support.machine import output_of, tool
from support.natives import MINGW, library
from support.wheels import published, unpacked

from ortbuild.binary.contents import read_binary
from ortbuild.binary.facts import Binary
from ortbuild.binary.fatbin import gpu_code
from ortbuild.targets import load_target


@pytest.mark.needs("linux", "gcc", "arm-linux-gnueabihf-gcc", MINGW)
@pytest.mark.parametrize("target", ["linux-x86_64", "rpi-armv7", "windows-x64", "macos-arm64"])
def test_a_damaged_binary_is_read_or_called_damaged(target):
    if target == "macos-arm64":
        original = next(unpacked(published("markupsafe", target), "mac").rglob("*.so"))
    else:
        compiler = {"rpi-armv7": "arm-linux-gnueabihf-gcc", "windows-x64": MINGW}.get(target, "gcc")
        original = library("a.dll", "int puts(const char*); int f(void) { return puts(0); }", "-s", compiler=compiler)
    machine, content, damaged = load_target(target), original.read_bytes(), 0
    assert read_binary(original, machine).suits(machine)
    for chance in seeds(100):
        Path("b.dll").write_bytes(mutated(content, chance, chance.choice([1500, None])))
        binary = read_binary(Path("b.dll"), machine)
        damaged += bool(binary and binary.damage)
        assert binary is None or all(isinstance(name, str) for name in binary.needed)
    assert 3 < damaged < 100 * ROUNDS


@pytest.mark.needs("linux", "nvcc", "g++")
def test_damaged_gpu_code_is_read_to_its_end():
    Path("k.cu").write_text("__global__ void k(float* x) { x[0] = 1; }")
    output_of(
        tool("nvcc"), "-fatbin", "-gencode=arch=compute_80,code=[sm_80,sm_86,compute_80]", "-o", "k.fatbin", "k.cu"
    )
    content, file = Path("k.fatbin").read_bytes() * 2, Path("damaged")
    assert len(gpu_code(Binary(Path("k.fatbin"), "elf", fatbin=(0, len(content))))) == 3
    for chance in seeds(1000):
        data = mutated(content, chance, chance.choice([100, None]))
        if chance.random() < 0.3:
            data[8:16] = struct.pack("<Q", chance.choice([0, 2**63, 2**64 - 1]))
        file.write_bytes(data)
        section = (chance.choice([0, 0, 3, 2**40]), chance.choice([len(content), 2**62]))
        assert len(gpu_code(Binary(file, "elf", fatbin=section))) <= len(data) // 48
