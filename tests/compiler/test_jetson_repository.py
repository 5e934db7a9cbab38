"""TensorRT from NVIDIA's Jetson repository. A repository on loopback, with a key of its own, stands in for it."""

import shutil
from pathlib import Path

import pytest
from support.apt_repository import new_signer, repository
from support.server import serving
from test_jetpack_files import COLLECTED, as_deb, jetpack

from ortbuild import OrtbuildError
from ortbuild.compiler.toolchains.jetpack import fetch_tensorrt
from ortbuild.files import files_under
from ortbuild.inputs.apt import jetson_repository
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.store import Store
from ortbuild.targets import load_target

pytestmark = pytest.mark.needs("linux", "aarch64-linux-gnu-gcc", "dpkg-deb", "gpg", "gpgv")
NAMES = [
    "libnvinfer-headers-dev",
    "libnvinfer-headers-plugin-dev",
    "libnvinfer-plugin10",
    "libnvinfer10",
    "libnvonnxparsers-dev",
    "libnvonnxparsers10",
]
NEWEST = "10.3.0.30-1+cuda12.5"
RELEASE = "/common/dists/r36.4/InRelease"


@pytest.fixture(scope="module")
def signer():
    with new_signer() as made:
        yield made


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    deb = as_deb(jetpack(folder / "root"), folder / "tensorrt.deb").read_bytes()
    others = {(name, version): b"other" for name in NAMES for version in ("10.3.0.4-1", "10.30.0.1-1")}
    return others | {(name, NEWEST): deb for name in NAMES} | {("libnvinfer10", "10.3.0.31-1"): b"alone"}


@pytest.fixture
def site(signer, packages, monkeypatch, own_cache):
    files = repository(signer, "/common", "r36.4", packages)
    files["/jetson-ota-public.asc"] = signer.gpg("--armor", "--export")
    with serving(files) as served:
        monkeypatch.setenv("ORTBUILD_JETSON_MIRROR", f"{served.url}/")
        yield served


@pytest.fixture
def as_nvidia(signer, monkeypatch):
    monkeypatch.setattr(jetson_repository, "_NVIDIAS_KEY", signer.fingerprint)


def collected(fetcher=None):
    home = fetch_tensorrt(fetcher or Fetcher(Store()), [], load_target("jetpack6"), "here")
    return [file.relative_to(home).as_posix() for file in files_under(home)]


def test_the_newest_whole_version_is_pinned_and_a_lock_needs_no_index(site, as_nvidia, own_cache):
    first = Fetcher(Store())
    assert collected(first) == COLLECTED
    (pins,) = first.used.values()
    assert [(pin.name, pin.version) for pin in pins] == [(name, NEWEST) for name in NAMES]

    shutil.rmtree(own_cache)
    del site.files[RELEASE]
    assert collected(Fetcher(Store(), locked=first.used, lock_required=True)) == COLLECTED


def test_a_key_that_only_the_server_vouches_for_is_refused(site):
    with pytest.raises(OrtbuildError, match="is not signed with NVIDIA's key 3C6D1FF3"):
        collected()
    assert not any(path.endswith((".deb", ".gz")) for path, _ in site.requests)


@pytest.mark.parametrize("form", [["--armor"], []])
def test_a_mirror_may_sign_with_a_key_that_the_user_names(site, signer, monkeypatch, form):
    Path("my key").write_bytes(signer.gpg(*form, "--export"))
    monkeypatch.setenv("ORTBUILD_JETSON_KEY", "my key")
    assert collected() == COLLECTED


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (RELEASE, lambda text: text.replace(b"Suite", b"Suit"), "is not signed with"),
        (RELEASE, lambda text: text.partition(b"\n\n")[2].partition(b"-----")[0], "is not signed with"),
        ("/common/dists/r36.4/main/binary-arm64/Packages.gz", lambda text: text + b"0", "is not the pinned file"),
        (f"/common/pool/main/{NAMES[0]}_{NEWEST}_arm64.deb", lambda text: text + b"0", "is not the pinned file"),
    ],
    ids=["an edited release", "no signature", "another list", "another package"],
)
def test_what_the_signature_does_not_cover_is_refused(site, as_nvidia, file, change, message):
    site.files[file] = change(site.files[file])
    with pytest.raises(OrtbuildError, match=message):
        collected()
