"""pip's settings, read through the real pip. No test here connects to the addresses that it names."""

import os
from pathlib import Path

import pytest

from ortbuild import process
from ortbuild.inputs.network.pip_config import pip_config

pytestmark = pytest.mark.needs("linux")

# pip lists its files by path, so these names put the file that wins first.
USER_FILE = Path("a-user/pip/pip.conf")
SYSTEM_FILE = Path("z-system/pip/pip.conf")


@pytest.fixture(autouse=True)
def own_pip_files(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("PIP_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "a-user"))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "z-system"))
    USER_FILE.parent.mkdir(parents=True)
    SYSTEM_FILE.parent.mkdir(parents=True)


def test_the_users_file_wins_over_the_systems():
    SYSTEM_FILE.write_text("[global]\nindex-url = https://system.invalid\ntrusted-host = system.invalid\n")
    USER_FILE.write_text("[global]\nindex-url = https://user.invalid\n")

    config = pip_config()

    assert config.index_url == "https://user.invalid"
    assert config.trusted_hosts == ["system.invalid"]


def test_variables_win_over_the_install_section_and_that_over_the_global_one(monkeypatch):
    USER_FILE.write_text(
        "[global]\ncert = global\nclient-cert = global\nproxy = global\n"
        "[install]\ncert = install\nclient-cert = install\nproxy =\n"
        "[download]\nproxy = download\n"
    )
    monkeypatch.setenv("PIP_CERT", "variable")

    config = pip_config()

    assert config.cert == "variable"
    assert config.client_cert == "install"
    assert config.proxy == "global"


def test_a_named_file_replaces_the_users_file(monkeypatch):
    USER_FILE.write_text("[global]\ntrusted-host = user.invalid\n")
    Path("named.conf").write_text("[global]\nno_index = yes\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", "named.conf")

    config = pip_config()

    assert config.no_index
    assert "user.invalid" not in config.trusted_hosts


def test_values_arrive_as_they_were_written(monkeypatch):
    USER_FILE.write_text("[global]\nextra-index-url =\n  https://me:p%40ss@a.invalid/?x=1\n  https://b.invalid\n")
    certificate = "C:\\Zoë's files\\[bold]" + "long " * 40 + ".pem"
    monkeypatch.setenv("PIP_CERT", certificate)

    config = pip_config()

    assert config.extra_index_urls == ["https://me:p%40ss@a.invalid/?x=1", "https://b.invalid"]
    assert config.cert == certificate


def test_settings_that_change_pips_own_output_hide_nothing():
    USER_FILE.write_text("[global]\nquiet = 2\nuser = true\nlog = pip.log\n")
    SYSTEM_FILE.write_text("[global]\ntrusted-host = system.invalid\n")

    assert pip_config().trusted_hosts == ["system.invalid"]
    assert not Path("pip.log").exists()


def test_pip_is_asked_once_for_each_environment(monkeypatch):
    commands = []
    real_run = process.run

    def recording_run(command, **options):
        commands.append(command)
        return real_run(command, **options)

    monkeypatch.setattr(process, "run", recording_run)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)

    for certificate in ("first", "first", "second", "second"):
        monkeypatch.setenv("PIP_CERT", certificate)
        assert pip_config().cert == certificate
    assert len(commands) == 2
