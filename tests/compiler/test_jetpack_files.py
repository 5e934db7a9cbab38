"""Collecting TensorRT's files from each kind of place.

The files here have only TensorRT's names and architecture. Nothing is compiled with them.
"""

import hashlib
import shutil
from pathlib import Path

import pytest
from support.machine import output_of
from support.natives import library
from support.server import serving
from support.services import sshd

from ortbuild import OrtbuildError, load_recipe
from ortbuild.compiler.toolchains.jetpack import fetch_tensorrt
from ortbuild.files import files_under
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.store import Store

pytestmark = pytest.mark.needs("linux", "aarch64-linux-gnu-gcc")
HEADERS = ["NvInfer.h", "NvInferPlugin.h", "NvInferRuntime.h", "NvInferVersion.h", "NvOnnxParser.h"]
LIBRARIES = ["libnvinfer", "libnvinfer_plugin", "libnvonnxparser"]
COLLECTED = [*(f"include/{name}" for name in HEADERS), *(f"lib/{name}.so" for name in LIBRARIES)]


def jetpack(root, compiler="aarch64-linux-gnu-gcc", major=10):
    headers = Path(root, "usr/include/aarch64-linux-gnu")
    headers.mkdir(parents=True)
    for name in [*HEADERS, "stdio.h"]:
        (headers / name).write_text(f"// {name}")
    for name in [*LIBRARIES, "libother"]:
        link = library(f"{root}/usr/lib/aarch64-linux-gnu/{name}.so.{major}", compiler=compiler)
        link.symlink_to(link.rename(f"{link}.3.0").name)
    return Path(root).absolute()


def as_deb(root, name):
    (root / "DEBIAN").mkdir()
    control = "Package: test\nVersion: 1\nArchitecture: arm64\nMaintainer: test\nDescription: test\n"
    (root / "DEBIAN/control").write_text(control)
    Path(name).parent.mkdir(exist_ok=True)
    output_of("dpkg-deb", "--build", root, name)
    return Path(name)


def collected(value, fetcher=None):
    recipe = load_recipe("jetson-trt", [f"runtime.source.jetpack={value}"])
    home = fetch_tensorrt(fetcher or Fetcher(Store()), recipe.runtime.source.jetpack, recipe.targets[0], "here")
    return [file.relative_to(home).as_posix() for file in files_under(home)]


def test_a_folder():
    assert collected(jetpack("board copy")) == COLLECTED


@pytest.mark.needs("dpkg-deb")
def test_deb_files_in_a_folder_or_by_address_and_hash():
    deb = as_deb(jetpack("root"), "debs/tensorrt.deb")
    assert collected("debs") == collected(deb) == COLLECTED
    sha256 = hashlib.sha256(deb.read_bytes()).hexdigest()
    with serving({"/tensorrt.deb": deb.read_bytes()}) as site:
        assert collected(f"[{{url: '{site.url}/tensorrt.deb', sha256: '{sha256}'}}]") == COLLECTED
        with pytest.raises(OrtbuildError, match="is not the pinned file"):
            collected(f"[{{url: '{site.url}/tensorrt.deb', sha256: '{'0' * 64}'}}]")


@pytest.mark.needs("sshd", "ssh")
def test_the_board_over_ssh_is_pinned_and_then_not_needed(tmp_path, monkeypatch, own_cache):
    root = jetpack("board")
    # The board's root is a folder here.
    Path("enter").write_text(f'eval "$(printf %s "$SSH_ORIGINAL_COMMAND" | sed "s#cd / #cd {root} #")"')
    with sshd(tmp_path, f"ForceCommand sh {tmp_path}/enter") as (address, ssh):
        monkeypatch.setenv("ORTBUILD_SSH", ssh)
        place = f"{{device: '{address}'}}"
        first = Fetcher(Store())
        assert collected(place, first) == COLLECTED
        shutil.rmtree(own_cache)
        assert collected(place, Fetcher(Store(), locked=first.used, lock_required=True)) == COLLECTED
        shutil.rmtree(root / "usr/include")
        with pytest.raises(OrtbuildError, match=r"lack NvInfer\.h"):
            collected(place, Fetcher(Store(), refresh=True))
    assert collected(place, Fetcher(Store(), offline=True, locked=first.used)) == COLLECTED


@pytest.mark.parametrize("wrong", [{"compiler": "gcc"}, {"major": 8}])
def test_libraries_of_another_architecture_or_version_do_not_count(wrong):
    with pytest.raises(OrtbuildError, match=r"lack libnvinfer\.so\.10 for aarch64") as caught:
        collected(jetpack("root", **wrong))
    assert "libnvinfer10 libnvinfer-plugin10 libnvonnxparsers10" in caught.value.fix
