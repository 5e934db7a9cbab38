"""A Debian package: the app in /opt, its launchers in /usr/bin, and perhaps a systemd unit."""

import shutil
import tempfile
from pathlib import Path

from ortbuild.binary.pack import FIXED_TIME, gzip_writer
from ortbuild.binary.tar_layout import Layout, Link, Written, layout_of, write_layout
from ortbuild.files import file_hash, size_of
from ortbuild.results import Report
from ortbuild.stages.bundle.debian.depends import dependencies
from ortbuild.stages.bundle.debian.install import install_deb
from ortbuild.stages.bundle.debian.service import maintainer_scripts, unit_file
from ortbuild.stages.bundle.formats.base import AppToPack, BundleFormat, package_name
from ortbuild.stages.bundle.settings import BundleSettings


def _file_name(settings: BundleSettings) -> str:
    return f"{package_name(settings)}_{settings.version}_{settings.target.architecture.debian}.deb"


def _write(app: AppToPack, destination: Path) -> Report:
    depends, findings = dependencies(app)
    data = _data(app)
    control = {"control": Written(_control(app, depends)), "md5sums": Written(_checksums(data))}
    if app.settings.options.service is not None:
        control.update(maintainer_scripts(package_name(app.settings)))

    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        members = [Path(scratch, name) for name in ("debian-binary", "control.tar.gz", "data.tar.gz")]
        members[0].write_bytes(b"2.0\n")
        for member, layout in zip(members[1:], (control, data), strict=True):
            with gzip_writer(member) as stream:
                write_layout(layout, stream, prefix="./")
        _write_ar(members, destination)
    return Report(tuple(findings))


def _data(app: AppToPack) -> Layout:
    settings = app.settings
    name = package_name(settings)
    layout = layout_of(app.path, f"opt/{name}")
    for launcher in (settings.name, *(script.name for script in settings.other_scripts)):
        layout[f"usr/bin/{launcher}"] = Link(f"../../opt/{name}/{launcher}")
    if settings.options.service is not None:
        unit = unit_file(name, _summary(settings), [f"/opt/{name}/{settings.name}", *settings.options.service])
        layout[f"usr/lib/systemd/system/{name}.service"] = Written(unit.encode())
    return layout


def _summary(settings: BundleSettings) -> str:
    return " ".join(settings.description.split()) or settings.name


def _control(app: AppToPack, depends: list[str]) -> bytes:
    settings = app.settings
    fields = {
        "Package": package_name(settings),
        "Version": settings.version,
        "Architecture": settings.target.architecture.debian,
        "Maintainer": settings.options.maintainer or "unknown",
        "Installed-Size": size_of(app.path) // 1024,
        "Depends": ", ".join(depends),
        "Section": "misc",
        "Priority": "optional",
        "Description": _summary(settings),
    }
    return "".join(f"{name}: {value}\n" for name, value in fields.items()).encode()


def _checksums(data: Layout) -> bytes:
    """For `dpkg --verify`."""
    files = {path: file for path, file in data.items() if isinstance(file, Path) and not file.is_symlink()}
    return "".join(f"{file_hash(files[path], 'md5')}  {path}\n" for path in sorted(files)).encode()


def _write_ar(members: list[Path], destination: Path) -> None:
    with destination.open("wb") as archive:
        archive.write(b"!<arch>\n")
        for member in members:
            size = member.stat().st_size
            archive.write(f"{member.name:<16}{FIXED_TIME:<12}{0:<6}{0:<6}{100644:<8}{size:<10}`\n".encode())
            with member.open("rb") as content:
                shutil.copyfileobj(content, archive)
            archive.write(b"\n" * (size % 2))


FORMAT = BundleFormat(file_name=_file_name, write=_write, install=install_deb)
