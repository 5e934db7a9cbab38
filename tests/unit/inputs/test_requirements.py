"""An app's requirements mean what they mean to pip on the target."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.chance import seeds
from support.server import index_of, serving
from support.wheelhouse import app_wheels, hash_option, release, releases_of, use_only

from ortbuild.artifacts.bundle.packages import fetch as app_packages
from ortbuild.artifacts.bundle.packages.requirements import differences_from_record
from ortbuild.binary.archives.wheel import matches_record
from ortbuild.errors import BadInput
from ortbuild.inputs.apt.debian_wheels import DebianWheels
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.inputs.wheels.markers import marker_environment
from ortbuild.store import Store
from ortbuild.targets import load_target

WRONG_SHA256 = f"--hash=sha256:{'0' * 64}"
WRONG_SHA512 = f"--hash=sha512:{'0' * 128}"
LEAVES = ("ant", "bee", "cat", "dog")
WITH_ARMV7 = pytest.mark.parametrize("target", ["linux-x86_64", "rpi-armv7"])


@pytest.fixture(scope="module")
def wheelhouse(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheelhouse")
    for name in LEAVES:
        release(folder, name, "1.0")
        release(folder, name, "2.0")
    release(folder, "ant", "3.0rc1")
    release(folder, "hive", "1.0", ["bee"])
    return folder


@pytest.fixture(autouse=True)
def without_an_index(wheelhouse, own_cache, monkeypatch):
    use_only(wheelhouse, monkeypatch)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def resolved(text=None, **options):
    if text is not None:
        write("requirements.txt", text)
    return releases_of(wheel.name for wheel in app_wheels(**options))


def wheel_of(wheelhouse, name, version):
    return wheelhouse / f"{name}-{version}-py3-none-any.whl"


@pytest.mark.parametrize(
    ("text", "included", "origin"),
    [
        (f"ant==1.0 {WRONG_SHA256}", "", "requirements.txt:1"),
        (f"# pinned\nant==1.0 \\\n\t{WRONG_SHA512}", "", "requirements.txt:2"),
        (f"ant>=1 {WRONG_SHA256}", "", "requirements.txt:1"),
        ("-r 依赖.txt", f"ant==1.0 {WRONG_SHA256}", "依赖.txt:1"),
        ("hive\n-c 依赖.txt", f"\nbee==1.0 {WRONG_SHA512}", "依赖.txt:2"),
    ],
    ids=["sha256", "sha512", "a range", "included", "a constraint"],
)
def test_a_wrong_hash_is_refused_with_its_line(text, included, origin):
    write("依赖.txt", included)
    with pytest.raises(BadInput, match=f"{origin}: .* does not list"):
        resolved(text)


@WITH_ARMV7
def test_each_line_has_its_own_hashes_and_only_the_targets_line_counts(wheelhouse, target):
    right = hash_option(wheel_of(wheelhouse, "ant", "1.0"), "sha512")
    lines = [
        f"ant==1.0 ; sys_platform == 'linux' {WRONG_SHA256} {right}",
        f"ant==2.0 ; sys_platform == 'win32' {WRONG_SHA256}",
        f"onnxruntime==1.20.0 {WRONG_SHA256}",  # the recipe's own runtime takes its place
        "hive",
    ]
    assert resolved("\n".join(lines), target=target) == ["ant-1.0", "bee-2.0", "hive-1.0"]

    with pytest.raises(BadInput, match="does not list"):
        resolved(f"ant==1.0 {WRONG_SHA512}", target=target)


def test_the_wheel_whose_hash_is_listed_is_preferred_to_a_closer_one():
    pure = release("wheels", "eel", "1.0")
    closer = release("wheels", "eel", "1.0", tag="cp311-cp311-manylinux_2_17_x86_64")
    with serving(index_of(pure, closer, with_hashes=True)) as site:
        write("requirements.txt", f"-f {site.url}/simple/eel/\neel==1.0 {hash_option(pure)}")
        assert [wheel.name for wheel in app_wheels()] == [pure.name]


def test_require_hashes_is_obeyed(wheelhouse):
    hive = f"--require-hashes\nhive==1.0 {hash_option(wheel_of(wheelhouse, 'hive', '1.0'))}\n"
    with pytest.raises(BadInput, match=r"no hash for bee-2\.0"):
        resolved(hive)
    bee = f"bee==2.0 {hash_option(wheel_of(wheelhouse, 'bee', '2.0'))}"
    assert resolved(hive + bee) == ["bee-2.0", "hive-1.0"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-e .", "`-e .` is an editable install"),
        (".", "`.` is not a wheel"),
        ("git+https://example.invalid/app.git", "is not a wheel"),
        ("app @ git+https://example.invalid/app.git", "is not a wheel"),
        ("./gone-1.0-py3-none-any.whl", "there is no file"),
        ("renamed.whl", "Invalid wheel filename"),
        ("bee=1.0", "cannot read `bee=1.0`"),
        ("bee==${NOT_SET}", "needs the environment variable NOT_SET"),
        ("-r gone.txt", "cannot read"),
        ("--frobnicate", "no such option: --frobnicate"),
        ("bee --hash=md5:00", "Allowed hash algorithms"),
        (WRONG_SHA256, "belongs to no requirement"),
    ],
)
def test_a_bad_line_is_named(line, message, capsys):
    with pytest.raises(BadInput, match=rf"requirements\.txt:3: .*{re.escape(message)}"):
        resolved(f"ant\n\n{line}\n")
    assert "Usage" not in capsys.readouterr().err


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_a_legacy_code_page_is_refused_with_its_line(start):
    write("requirements.txt", "-r old.txt")
    Path("old.txt").write_bytes(start + "ant\r\n# é\r\n".encode("cp1252"))
    with pytest.raises(BadInput, match=r"old\.txt:2: this line is not valid UTF-8"):
        resolved()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_save_and_type_them(encoding):
    release("deps/my wheels", "eel", "1.0")
    texts = {
        "requirements.txt": "--pre\nANT  # déjà\n-r deps\\base file.txt\nno-1-py3-none-any.whl ; os_name == 'nt'",
        "deps/base file.txt": "-r ../requirements.txt\n--find-links 'my wheels'\neel\n",
    }
    for name, text in texts.items():
        Path(name).write_text(text, encoding=encoding, newline="\r\n")
    assert resolved() == ["ant-3.0rc1", "eel-1.0"]


@WITH_ARMV7
def test_variables_constraints_and_local_wheels(monkeypatch, target):
    monkeypatch.setenv("V", "1.0")
    release("deps/my wheels", "eel", "1.0", ["cat; extra == 'pets'"])
    write("deps/app.txt", "ant==${V}\nhive\n-c limits.txt\nmy wheels/eel-1.0-py3-none-any.whl[pets]")
    write("deps/limits.txt", "bee<2\ndog<2")
    assert resolved("-r deps/app.txt", target=target) == ["ant-1.0", "bee-1.0", "cat-2.0", "eel-1.0", "hive-1.0"]


def test_uv_lists_the_dependencies_of_a_project_file():
    write("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\ndependencies = ['ant<2']\n")
    assert resolved(requirements="'-r pyproject.toml'") == ["ant-1.0"]


def test_a_file_on_a_server_is_read_and_its_hashes_are_enforced():
    files = {"/pins/all.txt": b"-c more.txt", "/pins/more.txt": b"bee==1.0"}
    with serving(files) as site:
        assert resolved(f"hive\n-c {site.url}/pins/all.txt") == ["bee-1.0", "hive-1.0"]

        files["/pins/more.txt"] = f"bee==1.0 {WRONG_SHA256}".encode()
        with pytest.raises(BadInput, match=r"more\.txt:1: .* does not list"):
            resolved()


def test_the_login_of_a_files_own_index_is_used_for_its_downloads(monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("LOGIN", "me:secret")
    with serving(index_of(release("wheels", "eel", "1.0"))) as site:
        site.login = "me:secret"
        index = site.url.replace("//", "//${LOGIN}@")
        assert resolved(f"--index-url {index}/simple\neel") == ["eel-1.0"]


@pytest.mark.parametrize("target", ["rpi4", "rpi-armv7", "windows-x64", "macos-arm64"])
def test_the_markers_of_an_app_and_of_its_packages_are_the_targets(target):
    """The resolver judges the markers of `nest`, and ortbuild those in the file."""
    python = "3.12"
    environment = marker_environment(load_target(target), python)
    names = ["os_name", "sys_platform", "platform_system", "platform_machine", "python_version", "python_full_version"]
    all_hold = " and ".join(f"{name} == '{environment[name]}'" for name in names)
    this_machine = "platform_machine == 'x86_64' and sys_platform == 'linux' or python_version == '3.11'"
    nest = release("wheels", "nest", "1.0", [f"ant; {all_hold}", f"missing; {this_machine}"])

    text = f"{nest}\nbee; {all_hold}\nmissing; {this_machine}"
    assert resolved(text, target=f"{{base: {target}, python: {python}}}") == ["ant-2.0", "bee-2.0", "nest-1.0"]


def test_armv7_gets_the_newest_release_that_has_a_wheel_for_it():
    platforms = ["linux_armv7l", "manylinux_2_31_armv7l", "manylinux_2_39_armv7l", "musllinux_1_2_armv7l", "win_amd64"]
    for major, platform in enumerate(platforms, start=1):
        release("wheels", "eel", f"{major}.0", tag=f"cp311-cp311-{platform}")
    release("wheels", "eel", "9.0", tag="cp313-cp313-linux_armv7l")
    assert resolved("-f wheels\neel", target="rpi-armv7") == ["eel-2.0"]

    with pytest.raises(BadInput, match=r"No wheel of eel>2\.0 fits rpi-armv7") as refusal:
        resolved("-f wheels\neel>2.0", target="rpi-armv7")
    assert "platform_machine" not in refusal.value.message


def test_on_armv7_the_index_of_a_file_wins_over_the_settings(monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", Path("empty").absolute().as_uri())
    with serving(index_of(release("wheels", "eel", "1.0"))) as site:
        assert resolved(f"--index-url {site.url}/simple\neel", target="rpi-armv7") == ["eel-1.0"]


def test_debians_versions_are_held_against_the_packages_that_need_them(monkeypatch):
    debian = StoredWheel.of(release("debian", "numpy", "1.24", tag="cp311-cp311-linux_armv7l"))
    monkeypatch.setattr(app_packages, "_fetch_from_debian", lambda *_: DebianWheels([debian], libraries=[]))
    release("wheels", "eel", "1.0", ["numpy"])
    release("wheels", "eel", "2.0", ["numpy>=2"])
    release("wheels", "numpy", "2.0")
    assert resolved("-f wheels\neel", target="rpi-armv7", with_debian=True) == ["eel-1.0", "numpy-1.24"]


def test_modules_in_the_working_directory_are_not_run_in_place_of_pip():
    for name in ("pip.py", "json.py"):
        write(name, "raise SystemExit('the wrong module ran')")
    assert resolved("ant", target="rpi-armv7") == ["ant-2.0"]


def signed_after_packing(folder):
    return release(folder, "eel", "1.0", files={"eel.dll": b"code"}, changed_later={"eel.dll": b"code, signed"})


@WITH_ARMV7
def test_a_published_wheel_that_differs_from_its_record_gets_a_note(target):
    with serving(index_of(signed_after_packing("wheels"))) as site:
        write("requirements.txt", f"-f {site.url}/simple/eel/\neel")
        (wheel,) = app_wheels(target=target)

    assert (wheel.unpacked(Store()) / "eel.dll").read_bytes() == b"code, signed"
    (note,) = differences_from_record(Store(), [wheel])
    assert (note.code, note.severity) == ("record-mismatch", "note")
    assert "eel.dll differs" in note.message

    # That the store now has these files does not excuse a local copy.
    with pytest.raises(BadInput, match="is damaged"):
        StoredWheel.of(next(Path("wheels").iterdir())).unpacked(Store())


@WITH_ARMV7
@pytest.mark.parametrize("text", ["wheels/eel-1.0-py3-none-any.whl", "-f wheels\neel"], ids=["path", "find-links"])
def test_a_local_wheel_that_differs_from_its_record_needs_a_hash(text, target):
    wheel = signed_after_packing("wheels")
    with pytest.raises(BadInput, match=r"is damaged: eel\.dll differs"):
        resolved(text, target=target)
    assert resolved(f"{text} {hash_option(wheel)}", target=target) == ["eel-1.0"]


@pytest.mark.parametrize(
    ("entry", "is_accepted"),
    [
        ("sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU", True),
        ("sha224=0UoCjCo6K8lHYQK7KII0xBWisB-CjqYqxbPkLw", False),
        ("md5=1B2M2Y8AsgTpgAmY7PhCfg", False),
    ],
)
def test_record_needs_sha256_or_better(entry, is_accepted):
    Path("empty").touch()
    assert matches_record(Path("empty"), entry) is is_accepted


def random_line(chance, wheelhouse, name, *, with_hashes):
    version = chance.choice(["1.0", "2.0"])
    specifier = chance.choice([f"=={version}", f" == {version}", f"==${{V{version[0]}}}"])
    if not with_hashes:
        return chance.choice([name, name.upper()]) + chance.choice([specifier, "<2", ""])

    algorithm = chance.choice(["sha256", "sha384", "sha512"])
    hashed_name = name if chance.random() < 0.85 else "hive"
    hashed_version = version if hashed_name == name else "1.0"
    options = [hash_option(wheel_of(wheelhouse, hashed_name, hashed_version), algorithm), WRONG_SHA256]
    chance.shuffle(options)
    marker = chance.choice(["", " ; python_version >= '3'"])
    return chance.choice([" ", " \\\n    "]).join([name + specifier + marker, *options])


def write_random_files(chance, wheelhouse):
    with_hashes = chance.random() < 0.6
    files = {"requirements.txt": ["-r 依赖.txt"], "依赖.txt": ["--requirement=deep/more.txt"], "deep/more.txt": []}
    for name in chance.sample(LEAVES, 3):
        lines = chance.choice(list(files.values()))
        lines.append(random_line(chance, wheelhouse, name, with_hashes=with_hashes) + chance.choice(["", "  # -r é"]))
        if chance.random() < 0.4:  # unlike ortbuild, pip wants a hash on every line once it has seen one
            lines.append(f"{name}==9 ; python_version < '3' {WRONG_SHA256 if with_hashes else ''}")
    if not with_hashes:
        files["requirements.txt"] += ["hive", "-c deep/limits.txt"]
        files["deep/limits.txt"] = [random_line(chance, wheelhouse, name, with_hashes=False) for name in LEAVES[:2]]

    Path("deep").mkdir(exist_ok=True)
    for name, lines in files.items():
        chance.shuffle(lines)
        encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16"])
        Path(name).write_text("\n".join(lines), encoding=encoding, newline=chance.choice(["\n", "\r\n"]))


def downloaded_by_pip(folder):
    command = [sys.executable, "-m", "pip", "download", "-r", "requirements.txt", "--dest", folder]
    if subprocess.run(command, capture_output=True, check=False).returncode != 0:
        return "refused"
    return releases_of(file.name for file in Path(folder).iterdir())


@pytest.mark.heavy
def test_random_files_give_the_wheels_that_pip_downloads(wheelhouse, monkeypatch):
    monkeypatch.setenv("V1", "1.0")
    monkeypatch.setenv("V2", "2.0")
    outcomes = []
    for seed, chance in enumerate(seeds(12)):
        write_random_files(chance, wheelhouse)
        try:
            outcome = resolved(target="host")
        except BadInput:
            outcome = "refused"
        assert outcome == downloaded_by_pip(f"pip-{seed}"), f"seed {seed}"
        outcomes.append(outcome)
    assert 0 < outcomes.count("refused") < len(outcomes)
