import subprocess
from pathlib import Path

import pytest
from support.machine import output_of
from support.natives import caller, library, program

from ortbuild.binary.runpath import set_runpath

pytestmark = pytest.mark.needs("linux", "gcc")


@pytest.mark.parametrize("flags", [(), ("-Wl,--enable-new-dtags,-rpath,/old",)], ids=["none", "one to replace"])
def test_the_real_loader_follows_the_new_path(flags):
    outer = caller("outer/libouter.so", library("inner/libinner.so"), *flags)
    main = program("main", outer, "-Wl,-rpath,$ORIGIN/outer,-rpath-link,inner", function="call")
    assert subprocess.run([main], capture_output=True).returncode == 127
    assert set_runpath(outer, "$ORIGIN/../inner")
    assert subprocess.run([main]).returncode == 42
    assert output_of("readelf", "-d", outer).count("RUNPATH") == 1


def test_a_library_with_an_rpath_is_left_to_patchelf():
    old = library("libold.so", "int answer;", "-Wl,--disable-new-dtags,-rpath,/old")
    before = Path(old).read_bytes()
    assert (set_runpath(old, "$ORIGIN"), old.read_bytes()) == (False, before)
