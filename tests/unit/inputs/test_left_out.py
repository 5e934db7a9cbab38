"""Which of the user's files go into an artifact: none that git ignores or that holds a secret, unless it is named."""

import base64
import json
import os
import shutil
import ssl
from pathlib import Path

import certifi
import pytest
from support.machine import output_of

from ortbuild import load_recipe
from ortbuild.artifacts.custom_ops import add_custom_ops_to_sdk
from ortbuild.errors import BadInput
from ortbuild.inputs.own_files.credentials import holds_credentials
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans

# Made up, and put together here so that no scanner takes this file for a leak.
KEY = "-----BEGIN {0}-----\n{1}\n-----END {0}-----\n".format("PRIVATE KEY", base64.b64encode(bytes(48)).decode())
TOKEN = "hf_" + "aB" * 17


@pytest.fixture(autouse=True)
def without_the_users_git_settings(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("settings")))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def app_of(keys="", code="", target="linux-x86_64"):
    write(
        {"main.py": code, "r.yaml": f"runtime: {{pip: 1.23.2}}\ntarget: {target}\nbundle: {{entry: main.py, {keys}}}"}
    )
    return make_plans(load_recipe("r.yaml"), BuildOptions())[0].bundle.app


def shipped(app):
    return set(app.files) - {"main.py", "r.yaml", ".gitignore"}


def left_out(app):
    return {finding.path for finding in app.left_out}


def test_an_imported_package_comes_without_what_git_ignores():
    write(
        {".gitignore": "*.db\n", "myapp/__init__.py": "", "myapp/.env": "A=1", "myapp/users.db": "", "myapp/a.txt": ""}
    )
    app = app_of(code="import myapp")
    assert shipped(app) == {"myapp/__init__.py", "myapp/a.txt"}
    assert {finding.path: finding.message for finding in app.left_out} == {
        "myapp/.env": "Left out, since it seems to hold a key or credentials.",
        "myapp/users.db": "Left out, since git ignores it.",
    }


def test_a_whole_folder_comes_without_credentials_and_with_a_public_ca_bundle():
    write({".netrc": "", ".ssh/id_ed25519": KEY, ".aws/credentials": "", "signing.pem": KEY, "env/pyvenv.cfg": ""})
    shutil.copy(certifi.where(), "ca.pem")
    app = app_of("files: .")
    assert shipped(app) == {"ca.pem"}
    assert left_out(app) == {".netrc", ".ssh/", ".aws/", "signing.pem", "env/"}
    assert shipped(app_of("files: '*.pem'")) == {"ca.pem"}
    assert shipped(app_of("files: '.*/*'")) == set()


def test_naming_a_file_or_a_folder_ships_it():
    write({".gitignore": "weights/\n*.log\n*.so\nlib/\n", "keys/a.pem": KEY, "keys/b.pem": KEY})
    write({"weights/a.bin": "", "weights/a.log": "", "weights/.env": "", "sdk/lib/a.so": "", "sdk/lib/notes": ""})
    assert shipped(app_of("files: keys/a.pem")) == {"a.pem"}
    assert shipped(app_of("files: [keys, {from: keys/a.pem, to: keys/}]")) == {"keys/a.pem"}
    assert shipped(app_of("files: weights")) == {"weights/a.bin"}
    assert shipped(app_of("files: weights/a.*")) == {"a.bin"}
    assert shipped(app_of("binaries: sdk")) == {"sdk/lib/a.so"}


@pytest.mark.needs("linux")
def test_a_link_is_judged_by_what_it_leads_to():
    write({".gitignore": "local.txt", "local.txt": "", "home/.aws/config": "", "plain.txt": "", "data/a.txt": ""})
    for name, target in {"b": "../local.txt", "c": "../home/.aws/config", "d": "../plain.txt"}.items():
        Path("data", name).symlink_to(target)
    os.mkfifo("data/pipe")
    assert shipped(app_of("files: data")) == {"data/a.txt", "data/d"}

    Path("data/loop").symlink_to("..")
    with pytest.raises(BadInput, match="data/loop is circular"):
        app_of("files: data")


@pytest.mark.parametrize(("name", "text"), [(".gitignore", "settings.py"), ("settings.py", f"TOKEN = '{TOKEN}'")])
def test_an_app_that_needs_a_left_out_module_is_refused_until_that_is_named(name, text):
    write({"settings.py": "", name: text})
    with pytest.raises(BadInput, match=r"the app imports settings, and .*settings\.py is left out"):
        app_of(code="import settings")
    assert shipped(app_of(code="try:\n import settings\nexcept ImportError:\n pass")) == set()
    assert shipped(app_of("files: settings.py", code="import settings")) == {"settings.py"}


@pytest.mark.needs("git")
def test_the_ignored_files_are_those_of_real_git(monkeypatch):
    rules = "*.log\n!keep.log\n/top.txt\nbuild/\n!build/back.txt\ndocs/**/*.tmp\n\\#odd\n!\nend\\\n[z-a]\n"
    names = ["a.log", "keep.log", "top.txt", "sub/top.txt", "build/back.txt", "sub/build", "docs/x/y/a.tmp", "#odd"]
    names += ["sub/b.log", "sub/inner.txt", "forced.log", "build/forced", "mine.txt", "everywhere.txt", "é.log"]
    write({".gitignore": rules, "sub/.gitignore": "!b.log\ninner*"} | dict.fromkeys(names, ""))
    output_of("git", "init", "--quiet")
    output_of("git", "add", "--force", "forced.log", "build/forced")
    write({".git/info/exclude": "mine.txt", f"{os.environ['XDG_CONFIG_HOME']}/git/ignore": "everywhere.txt"})

    files = set(app_of("files: .").files)
    assert files == set(output_of("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines())

    monkeypatch.setenv("PATH", "")  # without git, nothing more is shipped
    assert set(app_of("files: .").files) == files - {"forced.log", "build/forced"}


@pytest.mark.parametrize("keys", ["files: .", "files: ./", "files: {from: ., to: all/}", "files: sub/.."])
def test_the_name_of_the_checkout_is_not_in_the_bundle(keys, monkeypatch, tmp_path):
    names = []
    for checkout in ("one", "two"):
        write({tmp_path / checkout / "sub/a.txt": ""})
        monkeypatch.chdir(tmp_path / checkout)
        names.append(set(app_of(keys).files))
    assert names[0] == names[1]
    assert names[0] & {"sub/a.txt", "all/sub/a.txt"}


@pytest.mark.parametrize(
    ("name", "text", "is_secret"),
    [
        (".env.production", "", True),
        (".env.example", "API_KEY=", False),
        ("account.json", json.dumps({"private_key": KEY}), True),
        ("notes.txt", f"log in with {TOKEN}", True),
        ("site.yaml", "db:\n  Password: hunter22x", True),
        ("site.yaml", "db:\n  password: ${DB_PASSWORD1}", False),
        ("pip.conf", "index-url = https://me:s3same@example.com", True),
        ("de.json", '{"password": "Passwort"}', False),
        ("vocab.json", '{"password": 12345678, "secret": 3595, "pad_token": "madeupword0000"}', False),
        ("tokens.txt", "a 1", False),
        ("secrets.py", 'HEADER = "-----BEGIN PRIVATE KEY-----"', False),
        ("id_ed25519.pub", "ssh-ed25519 AAAA", False),
    ],
)
def test_what_counts_as_a_credential(name, text, is_secret):
    write({name: text})
    assert holds_credentials(Path(name)) == is_secret


@pytest.mark.needs("openssl")
def test_real_keys_are_known_in_every_encoding_and_their_certificate_is_not():
    curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    output_of("openssl", "req", "-x509", *curve, "-nodes", "-subj", "/CN=a", "-keyout", "pem", "-out", "public")
    output_of("openssl", "pkey", "-in", "pem", "-outform", "DER", "-out", "der")
    output_of("openssl", "ec", "-in", "pem", "-aes128", "-passout", "pass:abcd", "-out", "locked")
    output_of("openssl", "pkcs8", "-topk8", "-in", "pem", "-passout", "pass:abcd", "-outform", "DER", "-out", "pk8")
    output_of("openssl", "pkcs12", "-export", "-in", "public", "-inkey", "pem", "-passout", "pass:", "-out", "store")
    Path("utf16").write_text(Path("pem").read_text(), encoding="utf-16")
    Path("public-der").write_bytes(ssl.PEM_cert_to_DER_cert(Path("public").read_text()))
    assert {file.name for file in Path().iterdir() if not holds_credentials(file)} == {"public", "public-der"}


def test_a_pattern_of_custom_ops_brings_only_libraries():
    write({"ops/signing.pem": KEY})
    with pytest.raises(BadInput, match=r"signing\.pem, which is not a library"):
        add_custom_ops_to_sdk(Path("sdk"), [Path("ops/signing.pem")])


@pytest.mark.needs("linux")
@pytest.mark.parametrize(
    ("name", "keys", "target", "words"),
    [
        ("two\nlines.txt", "format: deb", "rpi4", r"two\\nlines\.txt' cannot go into the bundle: its name has a line"),
        ("caf\udce9.txt", "format: zip", "rpi4", "not UTF-8"),
        (".wh.a", "format: oci", "rpi4", "stands for a deleted file"),
        ("back\\slash.txt", "format: zip", "windows-x64", r"slash\.txt' .* Windows allows no such name"),
        ("aux.txt", "format: dir", "windows-x64", "Windows allows no such name"),
    ],
)
def test_a_name_that_the_bundle_cannot_hold_is_refused_by_name(name, keys, target, words):
    write({f"data/{name}": ""})
    with pytest.raises(BadInput, match=words):
        app_of(f"files: data, {keys}", target=target)
