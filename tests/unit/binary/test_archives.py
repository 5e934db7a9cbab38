"""A truncated, corrupt or escaping archive exits 2 with a one-line cause, and nothing lands outside."""

import gzip
import io
import os
import random
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest
from support.wheels import make_wheel

from ortbuild.binary.archives import members as archive_members
from ortbuild.binary.archives import pack, zip_deflate
from ortbuild.binary.archives import unpack as archive
from ortbuild.errors import BadInput

NOISE = random.Random(0).randbytes(50_000) + bytes(50_000)


def tar_of(*members):
    with tarfile.open("app.tar.gz", "w:gz") as opened:
        for name, kind, target in members:
            info = tarfile.TarInfo(name)
            info.type = kind
            info.linkname = target
            if kind == tarfile.REGTYPE:
                info.size = len(NOISE)
            opened.addfile(info, io.BytesIO(NOISE))
    return Path("app.tar.gz")


def file(name):
    return name, tarfile.REGTYPE, ""


def link(name, target):
    return name, tarfile.SYMTYPE, target


def zip_of(*names):
    with zipfile.ZipFile("app.zip", "w", zipfile.ZIP_DEFLATED) as opened:
        for name in names:
            opened.writestr(name, NOISE)
    return Path("app.zip")


def changed(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


def flipped(data):
    return data[:2000] + bytes([data[2000] ^ 1]) + data[2001:]


def zip_with_directory_field(offset, layout, value):
    """Return a zip of one member, with one field of its central directory entry overwritten."""
    path = zip_of("a")
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, data.rindex(b"PK\1\2") + offset, value)
    path.write_bytes(data)
    return path


# Offsets in an entry of a zip's central directory
FLAGS = 8
COMPRESSED_SIZE = 20
SIZE = 24
NAME = 46

UP = "../../../../escaped"
HOSTILE = {
    "parent": (lambda: tar_of(file(UP)), "leads outside"),
    "absolute": (lambda: tar_of(file(str(Path("escaped").absolute()))), "leads outside"),
    "link out": (lambda: tar_of(link("a", "/etc")), "points outside"),
    "through a link": (lambda: tar_of(link("a", "../../../.."), file("a/escaped")), "both a file and a folder"),
    "chain of links": (lambda: tar_of(link("d/up", ".."), link("out", "d/up/..")), "points outside"),
    "hard link out": (lambda: tar_of(("a", tarfile.LNKTYPE, UP)), "leads outside"),
    "pipe": (lambda: tar_of(("a", tarfile.FIFOTYPE, "")), "device or a pipe"),
    "twice": (lambda: tar_of(file("a"), file("./a")), "twice"),
    "zip parent": (lambda: zip_of(UP), "leads outside"),
    "zip backslashes": (lambda: zip_of(UP.replace("/", "\\")), "leads outside"),
    "zip drive": (lambda: zip_of("C:/escaped"), "leads outside"),
    "wheel parent": (lambda: make_wheel({UP: b"x"}), "leads outside"),
    "wheel RECORD": (lambda: make_wheel({}, record=f"{UP},,\n"), "RECORD names"),
    "wheel without metadata": (lambda: zip_of("a").rename("a-1-py3-none-any.whl"), "needs one .dist-info"),
    "wheel misnamed": (lambda: make_wheel({}).rename("demo (1).whl"), "not a wheel's name"),
    "cut wheel": (lambda: changed(make_wheel({"a": NOISE}), lambda data: data[:9000]), "truncated"),
    "cut tar": (lambda: changed(tar_of(file("a")), lambda data: data[:9000]), "truncated"),
    "tar without its end": (lambda: changed(tar_of(file("a")), lambda data: data[:-4]), "truncated"),
    "flipped tar": (lambda: changed(tar_of(file("a")), flipped), "damaged"),
    "flipped zip": (lambda: changed(zip_of("a"), flipped), "damaged"),
    "zip member cut": (lambda: zip_with_directory_field(COMPRESSED_SIZE, "<I", 100), "Bad CRC"),
    "zip member with two names": (lambda: zip_with_directory_field(NAME, "c", b"b"), "differ"),
    "encrypted zip": (lambda: zip_with_directory_field(FLAGS, "<H", 1), "encrypted"),
    "empty": (lambda: changed(zip_of(), lambda data: b""), "not an archive"),
}


@pytest.mark.parametrize("case", HOSTILE)
@pytest.mark.parametrize("command", [["audit"], ["verify"], ["repair", "--out", "out"]], ids=lambda words: words[0])
def test_a_bad_archive_is_refused(cli, own_cache, case, command):
    make, cause = HOSTILE[case]
    artifact = make()
    (error,) = cli(*command, artifact, "--target", "rpi4", "--json", expect=2).json["errors"]
    assert cause in error["message"]
    assert "\n" not in error["message"]
    assert sorted(path.name for path in Path().iterdir()) == sorted([artifact.name, "cache"])
    assert not list(own_cache.glob("scratch/*"))


@pytest.mark.parametrize("make", [lambda: zip_of("a", "b", "c"), lambda: tar_of(*map(file, "abc"))])
@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMBERS", 2), ("MAX_UNPACKED_BYTES", 250_000)])
def test_limits_are_enforced(cli, monkeypatch, make, limit, value):
    assert archive_members.MAX_UNPACKED_BYTES > 4e9
    monkeypatch.setattr(archive_members, limit, value)
    assert "more than" in cli("audit", make(), "--target", "rpi4", expect=2).err


@pytest.mark.needs("linux")
@pytest.mark.parametrize("largest_in_memory", [0, 2**20])
@pytest.mark.parametrize(("write", "name"), [(pack.write_zip, "a.zip"), (pack.write_tar, "a.tar.gz")])
def test_an_archive_keeps_content_modes_and_links_but_no_times(monkeypatch, write, name, largest_in_memory):
    monkeypatch.setattr(zip_deflate, "LARGEST_IN_MEMORY", largest_in_memory)
    Path("in/é b").mkdir(parents=True)
    tool = Path("in/é b/tool")
    tool.write_bytes(NOISE)
    tool.chmod(0o700)
    Path("in/empty").touch()
    Path("in/link").symlink_to("é b/tool")

    write(Path("in"), Path(name))
    first = Path(name).read_bytes()
    os.utime(tool, (5, 5))
    write(Path("in"), Path(name))
    assert Path(name).read_bytes() == first
    assert len(first) < len(NOISE)

    archive.unpack(Path(name), Path("out"))
    assert Path("out/link").is_symlink()
    assert Path("out/link").read_bytes() == NOISE
    assert Path("out/link").stat().st_mode & 0o777 == 0o755
    assert Path("out/empty").read_bytes() == b""


def test_a_zip_member_never_grows_past_its_declared_size():
    with pytest.raises(BadInput, match="Bad CRC"):
        archive.unpack(zip_with_directory_field(SIZE, "<I", 10), Path("out"))
    assert Path("out/a").stat().st_size == 10


def test_a_zip_member_of_several_chunks_comes_back_whole():
    content = NOISE * 30 + random.Random(1).randbytes(2 * zip_deflate.CHUNK_SIZE) + bytes(3 * zip_deflate.CHUNK_SIZE)
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr("a", content)
    archive.unpack(Path("a.zip"), Path("out"))
    assert Path("out/a").read_bytes() == content


@pytest.mark.parametrize("zip64_limit", [zipfile.ZIP64_LIMIT, len(NOISE) + 1, len(NOISE) - 1, 1000])
def test_a_deflated_member_gets_the_headers_that_zipfile_would_write(monkeypatch, zip64_limit):
    """With zlib as the compressor on both sides, the two archives must be the same to the byte."""

    def compress_with_zlib(content, _level):
        return zlib.compress(content)[2:-4]  # without the header and the checksum

    monkeypatch.setattr(zip_deflate.deflate, "deflate_compress", compress_with_zlib)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", zip64_limit)
    contents = {"empty": b"", "noise": NOISE, "é": b"small"}

    with zipfile.ZipFile("ours.zip", "w") as ours, zipfile.ZipFile("theirs.zip", "w") as theirs:
        for name, content in contents.items():
            Path(name).write_bytes(content)
            zip_deflate.write_deflated(ours, zipfile.ZipInfo(name), Path(name))
            theirs.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    assert Path("ours.zip").read_bytes() == Path("theirs.zip").read_bytes()


def zstd_tar():
    """Return a tar of one file, compressed as two frames, as parallel compressors write it."""
    plain = gzip.decompress(tar_of(file("a")).read_bytes())
    return archive_members.zstd.compress(plain[:30_000]) + archive_members.zstd.compress(plain[30_000:])


def conda_of(compressed_tar):
    with zipfile.ZipFile("a.conda", "w") as opened:
        opened.writestr("metadata.json", "{}")
        opened.writestr("pkg-a.tar.zst", compressed_tar)
    return Path("a.conda")


def deb_of(compressed_tar):
    content = b"!<arch>\n"
    for name, data in [("debian-binary", b"2.0"), ("data.tar.zst", compressed_tar)]:
        content += f"{name:48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
    Path("a.deb").write_bytes(content)
    return Path("a.deb")


@pytest.mark.parametrize("package_of", [conda_of, deb_of])
def test_a_zstd_package_is_unpacked(package_of):
    archive.unpack(package_of(zstd_tar()), Path("out"))
    assert Path("out/a").read_bytes() == NOISE


@pytest.mark.parametrize("package_of", [conda_of, deb_of])
@pytest.mark.parametrize("length", [9000, -1])
def test_a_truncated_zstd_package_is_refused(package_of, length):
    with pytest.raises(BadInput, match="truncated"):
        archive.unpack(package_of(zstd_tar()[:length]), Path("out"))


@pytest.mark.needs("linux")
@pytest.mark.parametrize(("name", "write"), [("a.zip", pack.write_zip), ("a.tar.gz", pack.write_tar)])
def test_a_backslash_in_a_name_survives_our_own_archive(name, write):
    Path("app").mkdir()
    Path("app/back\\slash.txt").touch()
    write(Path("app"), Path(name), "app")
    archive.unpack(Path(name), Path("out"))
    assert [file.name for file in Path("out/app").iterdir()] == ["back\\slash.txt"]
