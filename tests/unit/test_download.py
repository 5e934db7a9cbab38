import hashlib
import os
import ssl
from pathlib import Path

import pytest
from support.machine import output_of
from support.server import index_of, serving
from support.wheels import make_wheel

from ortbuild.errors import BuildFailed, MissingPrerequisiteError
from ortbuild.inputs import download as downloads
from ortbuild.inputs import settings, transfer
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import fetch_wheels
from ortbuild.store import Store
from ortbuild.targets import load_target

CONTENT = bytes(range(256)) * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def isolated(own_cache, monkeypatch):
    monkeypatch.setattr(transfer, "RETRY_DELAYS", (0, 0))
    for name in [name for name in os.environ if name.upper().startswith(("PIP_", "UV_")) or "proxy" in name.lower()]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)


def get(url, sha256=SHA256):
    return downloads.download(Store(), url, "file", sha256)


def test_a_download_retries_and_resumes():
    with serving({"/f": CONTENT}) as site:
        site.faults = [503, "cut"]
        assert get(f"{site.url}/f").read_bytes() == CONTENT
    assert [part for _, part in site.requests] == [None, None, "bytes=128000-"]


def test_a_later_run_resumes_what_an_earlier_one_gave_up():
    with serving({"/f": CONTENT}) as site:
        site.faults = ["cut", 503, 503]
        with pytest.raises(BuildFailed, match="503"):
            get(f"{site.url}/f")
        assert get(f"{site.url}/f").read_bytes() == CONTENT
    assert site.requests[-1] == ("/f", "bytes=128000-")


def test_a_wrong_file_never_enters_the_store(own_cache):
    with serving({"/f": b"other"}) as site, pytest.raises(BuildFailed, match=f"not the pinned file.*{SHA256}"):
        get(f"{site.url}/f")
    assert not [*own_cache.glob("blobs/*"), *own_cache.glob("partial/*")]


def test_a_refusal_is_final_and_hides_the_password():
    with serving({}) as site, pytest.raises(BuildFailed, match="404") as error:
        get(site.url.replace("//", "//me:secret@") + "/f")
    assert len(site.requests) == 1
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "PIP_PROXY"])
def test_the_users_proxy_is_used(monkeypatch, variable):
    with serving({}) as origin, serving({}) as proxy:
        proxy.files[f"{origin.url}/f"] = CONTENT
        monkeypatch.setenv(variable, proxy.url)
        assert get(f"{origin.url}/f").read_bytes() == CONTENT
    assert not origin.requests


@pytest.mark.needs("openssl")
def test_the_users_certificate_is_trusted_and_no_other(monkeypatch):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    output_of(*request.split(), "-addext", "subjectAltName=IP:127.0.0.1")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with serving({"/f": CONTENT}, tls) as site:
        with pytest.raises(BuildFailed, match="CERTIFICATE_VERIFY_FAILED"):
            get(f"{site.url}/f")
        monkeypatch.setenv("PIP_CERT", "cert.pem")
        assert get(f"{site.url}/f").read_bytes() == CONTENT


@pytest.mark.parametrize("setting", ["pip.conf", "uv.toml", "UV_DEFAULT_INDEX"])
def test_the_users_private_index_is_used(monkeypatch, setting):
    wheel = make_wheel({"demo.py": b""}, "py3-none-any")
    with serving(index_of(wheel)) as site:
        site.login, index = "me:secret", site.url.replace("//", "//me:secret@") + "/simple"
        if setting == "pip.conf":
            Path(setting).write_text(f"[global]\nindex-url = {index}\nextra-index-url =\n")
            monkeypatch.setenv("PIP_CONFIG_FILE", setting)
        elif setting == "uv.toml":
            Path(setting).write_text(f'[[index]]\nurl = "{index}"\ndefault = true\n')
        else:
            monkeypatch.setenv(setting, index)
        (fetched,) = fetch_wheels(Fetcher(Store()), "demo", ["demo"], load_target("rpi4"), "3.11")
    assert fetched.path.read_bytes() == wheel.read_bytes()


def test_pip_resolves_for_32_bit_arm(monkeypatch):
    wheels = [make_wheel({"demo.py": b""}, f"cp311-cp311-{tag}") for tag in ("linux_armv7l", "manylinux_2_28_x86_64")]
    with serving(index_of(*wheels)) as site:
        monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple")
        (fetched,) = fetch_wheels(Fetcher(Store()), "demo", ["demo"], load_target("rpi-armv7"), "3.11")
    assert fetched.name == wheels[0].name


@pytest.mark.parametrize(
    ("sources", "mirror"),
    [
        ("deb [arch=amd64] http://mirror.invalid/debian/ bookworm main\n", "http://mirror.invalid/debian"),
        (
            "Types: deb\nURIs: https://m.invalid/a/debian\nSuites: trixie\nComponents: main\n",
            "https://m.invalid/a/debian",
        ),
        ("deb https://vendor.invalid/linux/debian bookworm stable\n# deb http://old.invalid/debian x main\n", None),
    ],
)
def test_the_debian_mirror_comes_from_apt(monkeypatch, tmp_path, sources, mirror):
    monkeypatch.delenv("ORTBUILD_DEBIAN_MIRROR", raising=False)
    monkeypatch.setattr(settings, "APT", tmp_path)
    Path("sources.list").write_text(sources)
    if mirror:
        assert settings.debian_mirror() == mirror
    else:
        with pytest.raises(MissingPrerequisiteError, match="ORTBUILD_DEBIAN_MIRROR"):
            settings.debian_mirror()
