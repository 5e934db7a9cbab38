"""The audit refuses a wheel exactly if the real pip or the real uv does."""

import base64
import hashlib
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.version import Version
from support.chance import seeds
from uv import find_uv_bin

MINOR = sys.version_info.minor
METADATA = b"Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"
WHEEL = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(
    name="demo-1.0-py3-none-any.whl",
    *,
    dist_info="demo-1.0.dist-info",
    metadata=METADATA,
    wheel=WHEEL,
    entry_points=None,
    files=(),
    record="",
    compression=zipfile.ZIP_DEFLATED,
    comment=b"",
    before=b"",
    after=b"",
):
    members = dict.fromkeys(["demo/__init__.py", *files], b"# content\n")
    members[f"{dist_info}/METADATA"] = metadata
    members[f"{dist_info}/WHEEL"] = wheel
    if entry_points:
        members[f"{dist_info}/entry_points.txt"] = entry_points

    for member, content in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f'"{member}",sha256={digest},{len(content)}\n'
    members[f"{dist_info}/RECORD"] = f"{record}{dist_info}/RECORD,,\n"

    path = Path(name).absolute()
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.comment = comment
        for member, content in members.items():
            archive.writestr(member, content)
    path.write_bytes(before + path.read_bytes() + after)
    return path


def uv_installs(wheel, *options):
    command = [find_uv_bin(), "pip", "install", "--no-config", "--no-cache", "--offline", "--no-deps"]
    command += ["--python", sys.executable, "--prefix", tempfile.mkdtemp(dir=wheel.parent), *options, wheel]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def pip_installs(wheel):
    command = [sys.executable, "-m", "pip", "install", "--isolated", "--disable-pip-version-check", "--no-index"]
    command += ["--no-compile", "--prefix", tempfile.mkdtemp(dir=wheel.parent), wheel]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def both_install(wheel):
    return uv_installs(wheel) and pip_installs(wheel)


def requires_python(specifier):
    return {"metadata": METADATA + f"Requires-Python: {specifier}\n".encode()}


def script(line):
    return {"entry_points": f"[console_scripts]\n{line}\n".encode()}


FOR_ANOTHER_PYTHON = {
    "Python 2": {"name": "demo-1.0-py2-none-any.whl"},
    "a later Python": {"name": f"demo-1.0-py3{MINOR + 1}-none-any.whl"},
    "an earlier CPython": {"name": f"demo-1.0-cp3{MINOR - 1}-none-any.whl"},
    "PyPy": {"name": "demo-1.0-pp310-none-any.whl"},
    "an ABI for any platform": {"name": f"demo-1.0-cp3{MINOR}-abi3-any.whl"},
    "a lower bound": requires_python(f">=3.{MINOR + 1}"),
    "an upper bound": requires_python(f"<3.{MINOR}"),
    "a later patch release": requires_python(f">3.{MINOR}.{sys.version_info.micro}"),
}

INVALID = {
    "renamed": {"name": "other-1.0-py3-none-any.whl"},
    "another version in its name": {"name": "demo-2.0-py3-none-any.whl"},
    "a local version that its name lacks": {"metadata": METADATA.replace(b"1.0", b"1.0+cu12")},
    "tags in capitals": {"name": "demo-1.0-PY3-none-ANY.whl"},
    "dist-info of another project": {"dist_info": "other-1.0.dist-info"},
    "dist-info without a valid version": {"dist_info": "demo-x.dist-info"},
    "format 2": {"wheel": WHEEL.replace(b"1.0", b"2.0")},
    "format 1 without a minor": {"wheel": WHEEL.replace(b"1.0", b"1")},
    "no format": {"wheel": WHEEL.replace(b"Wheel-Version: 1.0\n", b"")},
    "WHEEL in Latin-1": {"wheel": WHEEL + b"Generator: \xe9\n"},
    "METADATA in Latin-1": {"metadata": METADATA + b"Author: \xe9\n"},
    "Requires-Python without an operator": requires_python("3.11"),
    "an invalid requirement": {"metadata": METADATA + b"Requires-Dist: numpy >>1\n"},
    "an empty line in RECORD": {"record": "\n"},
    "a short line in RECORD": {"record": "demo/\n"},
    "a script without a function": script("run = demo"),
    "a script with spaces around its colon": script("run = demo : main"),
    "a script that is a call": script("run = demo:main()"),
    "a script named python": script("python = demo:main"),
    "a script in a folder": script("tools/run = demo:main"),
    "a script that is indented further": script("run = demo:main\n  stop = demo:stop"),
    "a script twice": script("run = demo:main\nrun = demo:other"),
    "entry points without a group": {"entry_points": b"run = demo:main\n"},
    "an unknown data scheme": {"files": ["demo-1.0.data/lib/a.txt"]},
    "a file directly in .data": {"files": ["demo-1.0.data/a.txt"]},
    "a folder among the scripts": {"files": ["demo-1.0.data/scripts/tools/run"]},
    "a line break in a name": {"files": ["demo/a\nb"]},
    "bzip2": {"compression": zipfile.ZIP_BZIP2},
    "data before the zip": {"before": b"junk"},
    "data after the zip": {"after": b"junk"},
    "a binary zip comment": {"comment": b"\x01\x02"},
}

ODD_BUT_VALID = {
    "names": {
        "name": "De_Mo-1.0+cu12-1a-py2.py3-none-any.whl",
        "dist_info": "de_mo-2.0.0.dist-info",
        "metadata": METADATA.replace(b"demo", b"de.mo").replace(b"1.0", b"1.0.0"),
    },
    "metadata": {
        "metadata": METADATA + b"Requires-Python: >=3.6, !=3.7.*,\nRequires-Dist: six (>=1) ; extra == 'old'\n",
        "wheel": WHEEL.replace(b"1.0", b"1.9").replace(b"\n", b"\r\n"),
    },
    "files": {
        "entry_points": b"# note\n[console_scripts]\n  a = demo.x:main.y [e]\n  b = demo:b\n[plugins]\nA = x\na = y",
        "files": ["demo-1.0.data/scripts/run", "demo-1.0.data/purelib/extra.py", "demo/model.data/weights"],
        "comment": b"hello",
    },
}


@pytest.mark.parametrize("case", FOR_ANOTHER_PYTHON)
def test_a_wheel_for_another_python(audit, case):
    wheel = write_wheel(**FOR_ANOTHER_PYTHON[case])
    assert not both_install(wheel)
    assert audit(wheel, "host", "--python", f"3.{MINOR}").codes() == {"python-abi"}


@pytest.mark.parametrize("case", INVALID)
def test_an_invalid_wheel(audit, case):
    wheel = write_wheel(**INVALID[case])
    assert not both_install(wheel)
    assert audit(wheel, "host").codes() == {"wheel-invalid"}


@pytest.mark.skipif(Version(version("uv")) < Version("0.14"), reason="an older uv corrects some of these")
@pytest.mark.parametrize("specifier", [">=3.6.*", "<4.*", ">=2.7,!=3.0*", ">=3.6,,<4", ",>=3.6"])
def test_a_requires_python_that_only_pip_tolerates(audit, specifier):
    wheel = write_wheel(**requires_python(specifier))
    assert not uv_installs(wheel)
    assert audit(wheel, "host").codes() == {"wheel-invalid"}


@pytest.mark.parametrize("case", ODD_BUT_VALID)
def test_an_odd_wheel_that_installs(audit, case):
    wheel = write_wheel(**ODD_BUT_VALID[case])
    assert both_install(wheel)
    assert audit(wheel, "host").codes() == set()


def test_the_messages_name_both_pythons(audit):
    (error,) = audit(write_wheel("demo-1.0-cp312-abi3-manylinux_2_28_aarch64.whl"), "rpi4").findings()
    assert error["message"] == "It is for Python 3.12 or later, and rpi4 has 3.11."
    (error,) = audit(write_wheel(**requires_python(">=3.12")), "rpi4").findings()
    assert error["message"] == "Its metadata requires Python >=3.12, and rpi4 has 3.11."


def test_a_target_without_a_fixed_python_needs_some_python_that_fits(audit):
    assert audit(write_wheel("demo-1.0-cp313-cp313t-linux_x86_64.whl")).codes() == set()
    assert audit(write_wheel("demo-1.0-cp312-abi3-linux_x86_64.whl")).codes() == set()
    contradictory = write_wheel("demo-1.0-cp311-cp311-linux_x86_64.whl", **requires_python(">=3.12"))
    assert audit(contradictory).codes() == {"python-abi"}


@pytest.mark.parametrize("tag", ["cp311-cp311t", "cp312-cp312t", "cp311-cp311m", "cp313-cp314", "cp313t-cp313t"])
def test_a_tag_that_no_python_has(audit, tag):
    wheel = write_wheel(f"demo-1.0-{tag}-linux_x86_64.whl")
    assert audit(wheel).codes() == {"python-abi"}


def test_repair_packs_a_wheel_so_that_uv_takes_it(repair):
    wheel = write_wheel(compression=zipfile.ZIP_BZIP2, after=b"junk")
    assert uv_installs(repair(wheel))


UV_PLATFORMS = {
    "linux-x86_64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
    "windows-x64": "x86_64-pc-windows-msvc",
}
PYTHON_TAGS = ["py3-none", "py312-none", "cp311-none", "cp39-abi3", "cp312-abi3", "cp311-cp311", "cp313-cp313t"]
PLATFORM_TAGS = {
    "linux-x86_64": ["manylinux1_x86_64", "manylinux_2_28_x86_64", "manylinux_2_31_x86_64", "musllinux_1_2_x86_64"],
    "linux-aarch64": ["manylinux2014_aarch64", "manylinux1_aarch64", "linux_aarch64", "manylinux_2_17_x86_64"],
    "windows-x64": ["win_amd64", "win32", "win32.win_amd64", "win_arm64"],
}


def test_random_tags_and_targets_against_uv(audit):
    verdicts = set()
    for chance in seeds(60):
        target = chance.choice(list(UV_PLATFORMS))
        python = chance.choice(["3.10", "3.11", "3.12", "3.13"])
        tag = f"{chance.choice(PYTHON_TAGS)}-{chance.choice(['any', *PLATFORM_TAGS[target]])}"
        wheel = write_wheel(f"demo-1.0-{tag}.whl", **requires_python(chance.choice([">=3.8", ">=3.10", ">=3.12"])))

        installs = uv_installs(wheel, "--python-version", python, "--python-platform", UV_PLATFORMS[target])
        errors = audit(wheel, target, "--python", python).findings()
        assert installs == (not errors), (wheel.name, target, python, errors)
        verdicts.add(installs)
    assert verdicts == {True, False}
