import hashlib
import os
import ssl
from pathlib import Path

import pytest
from support.machine import output_of
from support.server import index_of, serving
from support.wheels import make_wheel

from ortbuild.errors import BadInput, BuildFailed
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.network import transfer
from ortbuild.inputs.network.download import download
from ortbuild.inputs.wheels.fetch import fetch_wheels
from ortbuild.store import Store
from ortbuild.targets import load_target

CONTENT = bytes(range(256)) * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()
SECOND_HALF = f"bytes={len(CONTENT) // 2}-"


@pytest.fixture(autouse=True)
def without_user_settings(own_cache, monkeypatch):
    monkeypatch.setattr(transfer, "RETRY_DELAYS", (0, 0))
    for name in list(os.environ):
        is_index_setting = name.upper().startswith(("PIP_", "UV_"))
        if is_index_setting or "proxy" in name.lower():
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)


def fetch(url):
    return download(Store(), url, name="file", expected=SHA256)


def with_login(url):
    return url.replace("//", "//me:secret@")


def fetch_demo_wheel(target, **options):
    (wheel,) = fetch_wheels(Fetcher(Store(), **options), "demo", ["demo"], load_target(target), "3.11")
    return wheel


def test_a_download_retries_and_resumes():
    with serving({"/f": CONTENT}) as site:
        site.faults = [503, "cut"]
        assert fetch(f"{site.url}/f").read_bytes() == CONTENT
    requested_ranges = [byte_range for _, byte_range in site.requests]
    assert requested_ranges == [None, None, SECOND_HALF]


def test_a_later_run_resumes_what_an_earlier_one_gave_up():
    with serving({"/f": CONTENT}) as site:
        site.faults = ["cut", 503, 503]
        with pytest.raises(BuildFailed, match="503"):
            fetch(f"{site.url}/f")
        assert fetch(f"{site.url}/f").read_bytes() == CONTENT
    assert site.requests[-1] == ("/f", SECOND_HALF)


def test_a_wrong_file_never_enters_the_store(own_cache):
    with serving({"/f": b"other"}) as site, pytest.raises(BuildFailed, match=f"not the pinned file.*{SHA256}"):
        fetch(f"{site.url}/f")
    assert not list(own_cache.glob("blobs/*"))
    assert not list(own_cache.glob("partial/*"))


def test_a_refusal_is_final_and_hides_the_password():
    with serving({}) as site, pytest.raises(BuildFailed, match="404") as error:
        fetch(f"{with_login(site.url)}/f")
    assert len(site.requests) == 1
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "PIP_PROXY"])
def test_the_users_proxy_is_used(monkeypatch, variable):
    with serving({}) as origin, serving({}) as proxy:
        proxy.files[f"{origin.url}/f"] = CONTENT
        monkeypatch.setenv(variable, proxy.url)
        assert fetch(f"{origin.url}/f").read_bytes() == CONTENT
    assert not origin.requests


@pytest.mark.needs("openssl")
def test_the_users_certificate_is_trusted_and_no_other(monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    output_of(*command.split(), "-addext", "subjectAltName=IP:127.0.0.1")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")

    with serving({"/f": CONTENT}, tls) as site:
        with pytest.raises(BuildFailed, match="CERTIFICATE_VERIFY_FAILED"):
            fetch(f"{site.url}/f")
        monkeypatch.setenv("PIP_CERT", "cert.pem")
        assert fetch(f"{site.url}/f").read_bytes() == CONTENT


@pytest.mark.parametrize("setting", ["pip.conf", "uv.toml", "UV_DEFAULT_INDEX"])
def test_the_users_private_index_is_used(monkeypatch, setting):
    wheel = make_wheel({"demo.py": b""}, "py3-none-any")
    with serving(index_of(wheel)) as site:
        site.login = "me:secret"
        index = f"{with_login(site.url)}/simple"
        if setting == "pip.conf":
            Path(setting).write_text(f"[global]\nindex-url = {index}\nextra-index-url =\n")
            monkeypatch.setenv("PIP_CONFIG_FILE", setting)
        elif setting == "uv.toml":
            Path(setting).write_text(f'[[index]]\nurl = "{index}"\ndefault = true\n')
        else:
            monkeypatch.setenv(setting, index)
        fetched = fetch_demo_wheel("rpi4")
    assert fetched.path.read_bytes() == wheel.read_bytes()


def test_the_wheel_for_32_bit_arm_is_chosen(monkeypatch):
    arm_wheel = make_wheel({"demo.py": b""}, "cp311-cp311-linux_armv7l")
    x86_wheel = make_wheel({"demo.py": b""}, "cp311-cp311-manylinux_2_28_x86_64")
    with serving(index_of(arm_wheel, x86_wheel)) as site:
        monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple")
        fetched = fetch_demo_wheel("rpi-armv7")
    assert fetched.name == arm_wheel.name


def test_pips_settings_are_read_only_when_the_network_is_needed(monkeypatch):
    wheel = make_wheel({"demo.py": b""}, "py3-none-any")
    with serving(index_of(wheel)) as site:
        monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple")
        fetch_demo_wheel("rpi4")

        Path("pip.conf").write_text("this file has no section\n")
        monkeypatch.setenv("PIP_CONFIG_FILE", "pip.conf")
        assert fetch_demo_wheel("rpi4", offline=True).name == wheel.name
        with pytest.raises(BadInput, match=r"(?s)Cannot read pip's settings.*pip\.conf"):
            fetch_demo_wheel("rpi4")
