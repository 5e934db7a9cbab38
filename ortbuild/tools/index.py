"""A static package index (PEP 503), with hashes and with each wheel's metadata beside it (PEP 658)."""

import shutil
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from packaging.utils import parse_wheel_filename

from ortbuild.binary.wheel import read_headers, unpack_wheel
from ortbuild.errors import BadInput
from ortbuild.files import file_hash, replacing, write_atomically
from ortbuild.stages.report.publish import check_writable
from ortbuild.store import Store, fingerprint

_PAGE_NAME = "index.html"
# A front page without this tag is someone else's, and is never overwritten.
_GENERATOR_TAG = '<meta name="generator" content="ortbuild">'
_PAGE_HEAD = (
    f'<meta charset="utf-8"><meta name="pypi:repository-version" content="1.0">{_GENERATOR_TAG}<title>Wheels</title>'
)


def find_wheels(sources: Sequence[Path], index: Path) -> list[Path]:
    """Return the files among `sources`, and the wheels in the folders among them, except for the index's own."""
    wheels = []
    for source in sources:
        if not source.exists():
            raise BadInput(f"There is no file or folder {source}.", "Name wheels, or the folders that hold them.")
        if source.is_dir():
            wheels.extend(_wheels_under(source, index))
        else:
            wheels.append(source)

    if not wheels:
        searched = ", ".join(str(source) for source in sources)
        raise BadInput(f"There are no wheels in {searched}.", "Run `ortbuild build` first.")
    return wheels


def _wheels_under(folder: Path, index: Path) -> list[Path]:
    wheels = []
    for wheel in sorted(folder.rglob("*.whl")):
        # A hidden folder may be what a killed build left of its output.
        is_hidden = any(part.startswith(".") for part in wheel.relative_to(folder).parts)
        is_in_index = wheel.resolve().is_relative_to(index.resolve())
        if not is_hidden and not is_in_index:
            wheels.append(wheel)
    return wheels


def update_index(folder: Path, wheels: Sequence[Path]) -> list[str]:
    """Add wheels to the index in `folder`, and return the names of all that it then has.

    Nothing is written unless every wheel is valid and may be added.
    """
    check_writable(folder)
    store = Store()
    front_page = folder / _PAGE_NAME
    if front_page.exists() and _GENERATOR_TAG.encode() not in front_page.read_bytes():
        raise BadInput(f"{front_page} is not ortbuild's.", "Use another --out.")

    with store.lock(f"index-{fingerprint(folder.resolve())}"):
        wheels_by_name = {wheel.name: wheel for wheel in _indexed_wheels(folder)}
        metadata_by_new_wheel = {}
        for wheel in wheels:
            if wheel.name in wheels_by_name:
                _require_same_content(wheel, wheels_by_name[wheel.name])
            else:
                wheels_by_name[wheel.name] = wheel
                metadata_by_new_wheel[wheel] = _read_metadata(store, wheel)

        for wheel, metadata in metadata_by_new_wheel.items():
            _add_wheel(folder, wheel, metadata)
        _write_pages(folder)
    return sorted(wheels_by_name)


def _indexed_wheels(folder: Path) -> list[Path]:
    """Return the wheels in an index, which has a folder for each project."""
    return list(folder.glob("*/*.whl"))


def _require_same_content(wheel: Path, namesake: Path) -> None:
    if file_hash(wheel) != file_hash(namesake):
        raise BadInput(
            f"{wheel} and {namesake} have the same name and differ, and people pin the hash of a published file.",
            "Give the new one another `wheel.local_version`. If they are for different targets, use --by-target.",
        )


def _read_metadata(store: Store, wheel: Path) -> bytes:
    """Return the wheel's METADATA file. Unpacking the wheel also checks that it is valid."""
    with store.scratch() as scratch:
        tree = unpack_wheel(wheel, scratch / "wheel")
        return (tree.dist_info / "METADATA").read_bytes()


def _metadata_file(wheel: Path) -> Path:
    return wheel.with_name(f"{wheel.name}.metadata")


def _add_wheel(folder: Path, wheel: Path, metadata: bytes) -> None:
    project, _version, _build, _tags = parse_wheel_filename(wheel.name)
    destination = folder / project / wheel.name
    with replacing(_metadata_file(destination)) as temporary:
        temporary.write_bytes(metadata)
    with replacing(destination) as temporary:
        shutil.copyfile(wheel, temporary)


def _write_pages(folder: Path) -> None:
    """Write a page for each project, and then the front page that links to them."""
    projects = sorted({wheel.parent for wheel in _indexed_wheels(folder)})
    for project in projects:
        wheels = sorted(project.glob("*.whl"))
        _write_page(project, [_wheel_link(wheel) for wheel in wheels])
    _write_page(folder, [_project_link(project.name) for project in projects])


def _project_link(name: str) -> str:
    return f'<a href="{quote(name)}/">{escape(name)}</a>'


def _wheel_link(wheel: Path) -> str:
    attributes = {"href": f"{quote(wheel.name)}#sha256={file_hash(wheel)}"}
    metadata = _metadata_file(wheel)
    if metadata.exists():
        attributes["data-core-metadata"] = f"sha256={file_hash(metadata)}"
        requires_python = read_headers(metadata).get("Requires-Python")
        if requires_python:
            attributes["data-requires-python"] = requires_python

    attribute_text = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
    return f"<a {attribute_text}>{escape(wheel.name)}</a>"


def _write_page(folder: Path, links: Iterable[str]) -> None:
    body = "".join(f"{link}<br>\n" for link in links)
    page = f"<!DOCTYPE html>\n<html><head>{_PAGE_HEAD}</head><body>\n{body}</body></html>\n"
    write_atomically(folder / _PAGE_NAME, page)
