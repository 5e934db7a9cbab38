"""A pinned file that has left its server."""

import hashlib
import json
from pathlib import Path

import pytest
from support.server import index_of, serving, snapshot_of, without_network_settings
from support.wheels import make_wheel

from ortbuild.errors import BuildFailed, MissingPrerequisiteError
from ortbuild.inputs.apt.debian_files import fetch_from_pool
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.network.download import WrongHash
from ortbuild.inputs.network.settings import debian_mirrors
from ortbuild.inputs.wheels.fetch import fetch_wheels
from ortbuild.store import Store
from ortbuild.targets import load_target

DEB = "pool/main/z/zlib/zlib1g_1.2.13.dfsg-1+b1_arm64.deb"


@pytest.fixture
def site(own_cache, monkeypatch):
    without_network_settings(monkeypatch)
    with serving({}) as served:
        monkeypatch.setenv("ORTBUILD_DEBIAN_MIRROR", f"{served.url}/first/, {served.url}/second")
        monkeypatch.setenv("ORTBUILD_DEBIAN_SNAPSHOT", f"{served.url}/snapshot")
        yield served


def fetch(path, content=b"right"):
    pin = Pin(name=Path(path).name, sha256=hashlib.sha256(content).hexdigest())
    return fetch_from_pool(Fetcher(Store()), pin, path).read_bytes()


def test_the_next_mirror_serves_what_one_lacks_or_has_wrong(site):
    site.files |= {"/first/pool/a": b"wrong", "/second/pool/a": b"a", "/second/pool/b": b"b"}
    assert (fetch("pool/a", b"a"), fetch("pool/b", b"b")) == (b"a", b"b")
    assert len(site.requests) == 4


def test_a_mirror_that_is_down_is_asked_only_once(site, monkeypatch):
    site.files |= {"/pool/a": b"a", "/pool/b": b"b"}
    with serving({}) as down:
        down.faults = [503] * 9
        monkeypatch.setenv("ORTBUILD_DEBIAN_MIRROR", f"{down.url} {site.url}")
        assert (fetch("pool/a", b"a"), fetch("pool/b", b"b")) == (b"a", b"b")
    assert len(down.requests) == 1


@pytest.mark.parametrize(
    ("path", "version"),
    [
        (DEB, "1:1.2.13.dfsg-1+b1"),
        ("pool/main/c/cpuinfo/cpuinfo_0.0~git1.2.orig.tar.xz", "0.0~git1.2-3"),
        ("pool/main/d/date/date_3.0-rc1+ds.orig.tar.xz", "2:3.0-rc1+ds-1"),
        ("pool/main/n/native/native_1.5.tar.xz", "1.5"),
    ],
)
def test_debians_snapshots_serve_what_no_mirror_has(site, path, version):
    site.files |= snapshot_of(Path(path).name, version, b"right")
    assert fetch(path) == b"right"
    assert len(site.requests) == 5


def test_a_wrong_snapshot_is_refused_and_each_place_is_named(site, own_cache):
    site.files |= snapshot_of(Path(DEB).name, "1:1.2.13.dfsg-1+b1", b"wrong")
    with pytest.raises(BuildFailed, match=r"(?s)/first/pool.*/second/pool.*not the pinned file.*ORTBUILD_ARCHIVE"):
        fetch(DEB)
    assert not Store().blob(hashlib.sha256(b"wrong").hexdigest())


@pytest.mark.parametrize("answer", [b"<html>Log in", json.dumps({"result": []}).encode()])
def test_a_snapshot_service_without_the_file_leaves_the_first_error(site, answer):
    site.files |= {f"/first/{DEB}": b"wrong", "/snapshot/mr/binary/zlib1g/": answer}
    with pytest.raises(WrongHash, match="/snapshot"):
        fetch(DEB)


def test_the_snapshot_service_can_be_turned_off(site, monkeypatch):
    monkeypatch.setenv("ORTBUILD_DEBIAN_SNAPSHOT", "none")
    with pytest.raises(BuildFailed, match="404") as error:
        fetch(DEB)
    assert len(error.value.message.splitlines()) == 2


def test_the_teams_archive_serves_a_machine_that_has_no_mirror(site, monkeypatch):
    site.files[f"/{hashlib.sha256(b'right').hexdigest()}"] = b"right"
    monkeypatch.delenv("ORTBUILD_DEBIAN_MIRROR")
    monkeypatch.setattr("ortbuild.inputs.network.settings._mirrors_of_apt", lambda _: [])
    monkeypatch.setenv("ORTBUILD_ARCHIVE", site.url)
    assert fetch(DEB) == b"right"
    with pytest.raises(MissingPrerequisiteError, match="No Debian mirror is set"):
        fetch(DEB, b"another")
    assert len(site.requests) == 2


def test_a_comma_in_a_password_does_not_part_the_address(site, monkeypatch):
    with_login = site.url.replace("//", "//me:open,sesame@")
    monkeypatch.setenv("ORTBUILD_DEBIAN_MIRROR", f"{site.url},{with_login},")
    assert debian_mirrors() == [site.url, with_login]


def test_the_teams_archive_serves_a_wheel_that_has_left_the_index(site, own_cache, monkeypatch):
    wheel = make_wheel({"demo.py": b""}, "py3-none-any")
    site.files |= index_of(wheel, with_hashes=True)
    monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple")
    first = Fetcher(Store())
    fetch_wheels(first, "demo", ["demo"], load_target("rpi4"), "3.11")

    site.files.clear()
    (own_cache / "blobs").rename("kept by the team")
    monkeypatch.setenv("ORTBUILD_ARCHIVE", f"{site.url}/empty no such folder, kept by the team {site.url}/last")
    later = Fetcher(Store(), locked=first.used, lock_required=True)
    (fetched,) = fetch_wheels(later, "demo", ["demo"], load_target("rpi4"), "3.11")
    assert fetched.path.read_bytes() == wheel.read_bytes()
