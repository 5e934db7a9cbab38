"""Layouts of real packages that load, though a first look at their files says that they would not."""

import struct
import subprocess
import sys
from pathlib import Path

import pytest
from support.natives import MINGW, caller, library, program
from support.wheels import make_wheel

from ortbuild.binary.elf import constants as elf
from ortbuild.binary.elf.image import open_elf

pytestmark = pytest.mark.needs("linux", "gcc")
ARM64 = "aarch64-linux-gnu-gcc"
WINDOWS_TAG = "cp311-cp311-win_amd64"


def end_segment_before_dynamic_table(path, *, zero_the_rest):
    """Shorten the segment with the dynamic table, as some releases of patchelf do."""
    content = bytearray(path.read_bytes())
    with open_elf(path) as image:
        table = image.find_program_header(elf.PT_DYNAMIC).segment
        headers = [image.header.program_table_offset + 56 * index for index in range(image.header.program_header_count)]
        (position,) = (
            at for at in headers if image.unpack("I4xQ", at) == (elf.PT_LOAD, image.loaded_segments[-1].offset)
        )
        size = table.offset - image.loaded_segments[-1].offset - 8

    struct.pack_into("<QQ", content, position + 32, size, size + table.size if zero_the_rest else size)
    path.write_bytes(content)


@pytest.mark.parametrize("zero_the_rest", [False, True])
def test_a_dynamic_table_after_its_segment_on_the_same_page(audit, zero_the_rest):
    app = program("app/app", library("app/libleaf.so"), "-Wl,-rpath,$ORIGIN,-z,norelro")
    end_segment_before_dynamic_table(app, zero_the_rest=zero_the_rest)
    runs = subprocess.run([app], capture_output=True, check=False).returncode == 42
    assert runs != zero_the_rest
    assert audit("app", "host").codes() == (set() if runs else {"damaged-binary"})


@pytest.mark.parametrize(
    ("search_path", "works"), [("$ORIGIN/../demo.libs", True), ("$ORIGIN/../../../demo.libs", False)]
)
def test_search_paths_count_from_where_pip_puts_a_file(audit, repair, search_path, works):
    def loads_after_installing(wheel, site):
        subprocess.run([sys.executable, "-m", "uv", "pip", "install", "--target", site, wheel], check=True)
        code = f"import ctypes; ctypes.CDLL('{site}/demo/a.so')"
        return subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).returncode == 0

    leaf = library("libleaf.so")
    files = {"demo-1.0.data/platlib/demo/a.so": caller("a.so", leaf, f"-Wl,-rpath,{search_path}")}
    wheel = make_wheel({**files, "demo.libs/libleaf.so": leaf}, "py3-none-linux_x86_64")
    assert loads_after_installing(wheel, "site") == works
    assert audit(wheel).codes() == (set() if works else {"library-unreachable"})
    assert loads_after_installing(repair(wheel), "repaired")


@pytest.mark.needs(ARM64)
def test_libraries_for_several_machines_side_by_side(audit):
    library("app/runtimes/linux-arm64/libleaf.so", compiler=ARM64)
    library("app/runtimes/linux-x64/libleaf.so")
    assert audit("app").json["findings"] == []

    library("app/runtimes/linux-arm64/libonly.so", compiler=ARM64)
    assert [error["path"] for error in audit("app").findings()] == ["runtimes/linux-arm64/libonly.so"]

    library("app/libsecond.so", compiler=ARM64)
    assert ", and so is 1 more file." in audit("app").findings()[0]["message"]


def test_modules_for_several_pythons_side_by_side(audit):
    library("app/a.cpython-311-x86_64-linux-gnu.so")
    library("app/a.cpython-312-x86_64-linux-gnu.so")
    assert audit("app", "linux-x86_64", "--python", "3.12").codes() == set()
    assert audit("app", "linux-x86_64", "--python", "3.13").codes() == {"python-abi"}


DELVEWHEEL_PATCH = b"# start delvewheel patch\nos.add_dll_directory('demo.libs')\n# end delvewheel patch\n"


@pytest.mark.needs(MINGW)
@pytest.mark.parametrize(
    ("script", "folder", "codes"),
    [
        (b"os.add_dll_directory(here)", "demo", set()),
        (b"os.add_dll_directory(here / 'bin')", "demo/bin", set()),
        (b"os.add_dll_directory(here / 'bin')", "demo/other", {"library-unreachable"}),
        (DELVEWHEEL_PATCH, "demo", {"library-unreachable"}),
    ],
)
def test_a_folder_that_the_package_adds_on_windows(audit, script, folder, codes):
    leaf = library("leaf.dll", compiler=MINGW)
    files = {
        "demo/__init__.py": script,
        f"{folder}/leaf.dll": leaf,
        "demo/sub/a.pyd": caller("a.pyd", leaf, compiler=MINGW),
    }
    assert audit(make_wheel(files, WINDOWS_TAG), "windows-x64").codes() == codes


@pytest.mark.parametrize(
    ("name", "requirement", "severity"),
    [
        ("libonnxruntime.so.1", "onnxruntime>=1.20", "warning"),
        ("libonnxruntime.so.1", "onnxruntime; extra == 'cpu'", "error"),
        ("libprotobuf.so.32", "protobuf", "error"),
    ],
)
def test_a_library_from_a_required_wheel(audit, name, requirement, severity):
    wheel = make_wheel({"demo/a.so": caller("a.so", library(Path(name)))}, metadata=f"Requires-Dist: {requirement}\n")
    assert [(finding["code"], finding["severity"]) for finding in audit(wheel).json["findings"]] == [
        ("library-missing", severity)
    ]
