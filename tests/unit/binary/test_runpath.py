"""The RUNPATH editor for very large libraries, checked against the real loader."""

import subprocess

import pytest
from support.machine import output_of
from support.natives import caller, library, program

from ortbuild.binary.elf.runpath import set_runpath

pytestmark = pytest.mark.needs("linux", "gcc")

LIBRARY_NOT_FOUND = 127  # the loader's exit code
ANSWER = 42  # the exit code of a test program whose library has loaded


@pytest.mark.parametrize("flags", [(), ("-Wl,--enable-new-dtags,-rpath,/old",)], ids=["none", "one to replace"])
def test_the_real_loader_follows_the_new_path(flags):
    outer = caller("outer/libouter.so", library("inner/libinner.so"), *flags)
    main = program("main", outer, "-Wl,-rpath,$ORIGIN/outer,-rpath-link,inner", function="call")
    assert subprocess.run([main], capture_output=True).returncode == LIBRARY_NOT_FOUND

    assert set_runpath(outer, "$ORIGIN/../inner")
    assert subprocess.run([main]).returncode == ANSWER
    assert output_of("readelf", "-d", outer).count("RUNPATH") == 1


def test_a_library_with_an_rpath_is_left_to_patchelf():
    old = library("libold.so", "int answer;", "-Wl,--disable-new-dtags,-rpath,/old")
    before = old.read_bytes()
    assert not set_runpath(old, "$ORIGIN")
    assert old.read_bytes() == before
