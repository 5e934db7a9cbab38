"""The audit reads the archives inside an artifact, and passes nothing that it has not read."""

import io
import tarfile
import zipfile
from pathlib import Path

import pytest
from support.natives import library
from support.wheels import make_wheel

ARM_GCC = "aarch64-linux-gnu-gcc"
pytestmark = pytest.mark.needs("linux", "gcc", ARM_GCC)


@pytest.fixture(scope="module")
def natives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("natives")
    compilers = {"x64": "x86_64-linux-gnu-gcc", "arm": ARM_GCC}
    return {name: library(folder / name / "libjni.so", compiler=gcc).read_bytes() for name, gcc in compilers.items()}


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def folder_with(name, content):
    Path("app").mkdir(exist_ok=True)
    Path("app", name).write_bytes(content)
    return "app"


def test_a_jar_for_another_cpu_in_a_folder_a_zip_and_a_tar(audit, natives):
    jar = zipped({"Main.class": b"\xca\xfe\xba\xbe", "native/linux-x64/libjni.so": natives["x64"]})
    folder_with("ort.jar", jar)
    Path("app.zip").write_bytes(zipped({"app.war": zipped({"lib/ort.jar": jar})}))
    with tarfile.open("app.tar.gz", "w:gz") as archive:
        archive.add("app")

    for artifact, place in {"app": "ort.jar", "app.zip": "app.war!/lib/ort.jar", "app.tar.gz": "app/ort.jar"}.items():
        (error,) = audit(artifact, "rpi4").findings()
        assert (error["code"], error["path"]) == ("wrong-architecture", f"{place}!/native/linux-x64/libjni.so")
        assert audit(artifact, "linux-x86_64").codes() == set()


def test_a_jar_for_several_cpus_needs_a_sound_copy_of_each_library(audit, natives):
    both = {"linux-x64/libjni.so": natives["x64"], "linux-aarch64/libjni.so": natives["arm"]}
    assert audit(folder_with("ort.jar", zipped(both)), "rpi4").codes() == set()

    one_more = both | {"linux-x64/libmore.so": natives["x64"]}
    assert audit(folder_with("ort.jar", zipped(one_more)), "rpi4").codes() == {"wrong-architecture"}
    cut_short = both | {"linux-aarch64/libjni.so": natives["arm"][:900]}
    assert audit(folder_with("ort.jar", zipped(cut_short)), "rpi4").codes() == {"damaged-binary"}


def test_one_jar_for_each_platform(audit, natives):
    folder_with("netty-linux-x86_64.jar", zipped({"libjni-linux64.so": natives["x64"]}))
    assert audit("app", "rpi4").codes() == {"wrong-architecture"}
    folder_with("netty-linux-aarch_64.jar", zipped({"libjni-linux-aarch64.so": natives["arm"]}))
    assert audit("app", "rpi4").codes() == audit("app", "linux-x86_64").codes() == set()
    assert audit("app", "windows-x64").codes() == {"no-binary"}


@pytest.mark.parametrize(
    ("name", "content", "warnings"),
    [
        ("notes.txt", b"text", set()),
        ("pure.jar", zipped({"Main.class": b"\xca\xfe\xba\xbe", "data": b"text"}), set()),
        ("cut.jar", b"PK\x03\x04", {"archive-unread"}),
        ("setup.7z", b"7z", {"archive-unread"}),
        (
            "deep.zip",
            zipped({"2.zip": zipped({"3.zip": zipped({"4.zip": zipped({"5.zip": b""})})})}),
            {"archive-unread"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_having_read_no_binary_is_no_pass(audit, name, content, warnings):
    result = audit(folder_with(name, content), "rpi4")
    assert (result.codes(), result.codes("warning")) == ({"no-binary"}, warnings)


def test_a_pure_wheel_passes_on_its_metadata(audit):
    result = audit(make_wheel({"demo.py": b""}, "py3-none-any"), "rpi4")
    assert (result.codes(), result.codes("note")) == (set(), {"no-binary"})
