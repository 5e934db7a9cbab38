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

_MARK = '<meta name="generator" content="ortbuild">'


def find_wheels(sources: Sequence[Path], index: Path) -> list[Path]:
    found: list[Path] = []
    for source in sources:
        if not source.exists():
            raise BadInput(f"There is no file or folder {source}.", "Name wheels, or the folders that hold them.")
        # A hidden folder may be what a killed build left of its output.
        visible = (f for f in source.rglob("*.whl") if not any(p.startswith(".") for p in f.relative_to(source).parts))
        inside = (file for file in sorted(visible) if not file.resolve().is_relative_to(index.resolve()))
        found += inside if source.is_dir() else [source]
    if not found:
        raise BadInput(f"There are no wheels in {', '.join(map(str, sources))}.", "Run `ortbuild build` first.")
    return found


def update_index(folder: Path, wheels: Sequence[Path]) -> list[str]:
    """Add wheels, and return the names of all. Nothing is written unless each is sound and may be added."""
    check_writable(folder)
    front, store = folder / "index.html", Store()
    if front.exists() and _MARK.encode() not in front.read_bytes():
        raise BadInput(f"{front} is not ortbuild's.", "Use another --out.")
    with store.lock(f"index-{fingerprint(folder.resolve())}"):
        known = {file.name: file for file in folder.glob("*/*.whl")}
        new = {wheel: _metadata(store, wheel) for wheel in wheels if _is_new(wheel, known)}
        for wheel, metadata in new.items():
            copy = folder / parse_wheel_filename(wheel.name)[0] / wheel.name
            with replacing(_metadata_file(copy)) as draft:
                draft.write_bytes(metadata)
            with replacing(copy) as draft:
                shutil.copyfile(wheel, draft)
        projects = sorted({file.parent for file in folder.glob("*/*.whl")})
        for project in projects:
            _write_page(project, map(_link, sorted(project.glob("*.whl"))))
        _write_page(folder, (f'<a href="{quote(each.name)}/">{escape(each.name)}</a>' for each in projects))
    return sorted(known)


def _is_new(wheel: Path, known: dict[str, Path]) -> bool:
    if (rival := known.setdefault(wheel.name, wheel)) is not wheel and file_hash(rival) != file_hash(wheel):
        raise BadInput(
            f"{wheel} and {rival} have the same name and differ, and people pin the hash of a published file.",
            "Give the new one another `wheel.local_version`. If they are for different targets, use --by-target.",
        )
    return rival is wheel


def _metadata(store: Store, wheel: Path) -> bytes:
    with store.scratch() as scratch:
        return (unpack_wheel(wheel, scratch / "wheel").dist_info / "METADATA").read_bytes()


def _metadata_file(wheel: Path) -> Path:
    return wheel.with_name(f"{wheel.name}.metadata")


def _link(wheel: Path) -> str:
    attributes = {"href": f"{quote(wheel.name)}#sha256={file_hash(wheel)}"}
    if (metadata := _metadata_file(wheel)).exists():
        attributes["data-core-metadata"] = f"sha256={file_hash(metadata)}"
        attributes["data-requires-python"] = read_headers(metadata).get("Requires-Python", "")
    text = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items() if value)
    return f"<a {text}>{escape(wheel.name)}</a>"


def _write_page(folder: Path, links: Iterable[str]) -> None:
    head = f'<meta charset="utf-8"><meta name="pypi:repository-version" content="1.0">{_MARK}<title>Wheels</title>'
    body = "".join(f"{link}<br>\n" for link in links)
    write_atomically(folder / "index.html", f"<!DOCTYPE html>\n<html><head>{head}</head><body>\n{body}</body></html>\n")
