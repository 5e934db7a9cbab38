"""Linux: patchelf for search paths and the stack, auditwheel for a wheel's grafts and its tag."""

import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.binary.contents import Contents, read_binary
from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import Link, expand_origin
from ortbuild.binary.runpath import set_runpath
from ortbuild.binary.wheel import WheelTree, set_headers
from ortbuild.files import replacing
from ortbuild.providers.dependency_graph import DependencyGraph, copies_of, owner_of
from ortbuild.stages.repair.search_path import LibrarySearchPath
from ortbuild.stages.repair.wheel_tools import run_on_wheel
from ortbuild.targets import numbers
from ortbuild.targets.libraries import is_standard, is_usual

LARGEST_FOR_PATCHELF = 128 * 2**20


def repair_linux(
    contents: Contents, providers: Sequence[str], search_path: LibrarySearchPath, scratch: Path
) -> Contents:
    while True:
        graph = DependencyGraph(contents, providers)
        wanted: dict[Path, list[Path]] = {}
        for link in graph.unmet:
            if library := next(iter(copies_of(link, contents)), None) or _bring(link, contents, search_path):
                wanted.setdefault(link.importer.path, []).append(library.parent)
        changed = [_patch(binary, wanted.get(path, ())) for path, binary in contents.binaries.items()]
        if not any(changed) and len(contents.rescanned().files) == len(contents.files):
            break
        contents = contents.rescanned()
    return _auditwheel(graph, search_path, scratch) if contents.wheel and contents.binaries else contents


def _bring(link: Link, contents: Contents, search_path: LibrarySearchPath) -> Path | None:
    """Copy a library in under its own name. In a wheel that is auditwheel's job, unless the name matters."""
    if contents.wheel and not (owner_of(link.file_name) or is_usual(link.file_name)):
        return None
    if (library := search_path.find(link.file_name)) is None:
        return None
    folder = contents.frozen_folder or link.importer.path.parent
    if contents.wheel:
        folder = contents.root / f"{contents.wheel.stem.partition('-')[0]}.libs"
    return search_path.copy_in(library, folder / library.path.name)


def _patch(binary: Binary, folders: Iterable[Path] = ()) -> bool:
    """Clear the executable stack, drop search paths that leave the artifact, and add `folders`."""
    before = list(binary.rpath if binary.runpath is None else binary.runpath)
    added = [f"$ORIGIN/{os.path.relpath(folder, binary.path.parent)}".removesuffix("/.") for folder in folders]
    after = list(dict.fromkeys([*(entry for entry in before if expand_origin(entry, binary)), *added]))
    edits = [["--clear-execstack"]] if binary.executable_stack and not binary.is_program else []
    # An RPATH stays one, since the libraries below may inherit it.
    keep_kind = ["--force-rpath"] if binary.rpath and binary.runpath is None else []
    if set(after) != set(before):
        edits.append([*keep_kind, "--set-rpath", ":".join(after)] if after else ["--remove-rpath"])
    # Asked for by its path on the machine that built it.
    edits += [["--replace-needed", name, Path(name).name] for name in binary.needed if name.startswith("/")]
    if not edits or binary.damage:
        return False
    patchelf = process.require_tool("patchelf", "Install patchelf 0.19 or later, or repair on Linux.")
    with replacing(binary.path) as draft:  # the original may share its data
        shutil.copyfile(binary.path, draft)
        for edit in edits:
            is_large = draft.stat().st_size > LARGEST_FOR_PATCHELF
            if not (is_large and edit[0] == "--set-rpath" and set_runpath(draft, edit[1])):
                process.run([patchelf, *edit, draft])
        shutil.copymode(binary.path, draft)
    return True


def _auditwheel(graph: DependencyGraph, search_path: LibrarySearchPath, scratch: Path) -> Contents:
    contents, tree = graph.contents, WheelTree(graph.contents.root)
    if any(binary.damage or binary.path not in contents.binaries for binary in contents.all_binaries):
        return contents  # the audit will say why
    grafts, offered = search_path.closure(link.wanted.name for link in graph.unmet), scratch / "offered"
    offered.mkdir()
    for library in grafts:
        if copy := read_binary(search_path.copy_in(library, offered / library.path.name), contents.target):
            _patch(copy)
    # auditwheel takes whatever it can find on this machine, so all but the chosen ones are excluded.
    needed = {name for binary in (*contents.binaries.values(), *grafts) for name in binary.needed}
    withheld = set() if grafts else contents.binaries.keys() - _deciding_the_tag(contents.binaries.values())
    chosen = {binary.path.name for binary in grafts}
    chosen |= {link.wanted.name for link in graph.links if link.found and link.found.path not in withheld}
    excluded = sorted(name for name in needed - chosen if not is_standard(contents.target, name))
    plain = {f"{tag.interpreter}-{tag.abi}-linux_{contents.target.arch}" for tag in tree.tags}
    set_headers(tree.dist_info / "WHEEL", "Tag", sorted(plain))
    arguments = ["repair", "-z", "0", "--disable-isa-ext-check", "--ldpaths", str(offered)]
    arguments += [f"--exclude={name}" for name in excluded] + ([] if grafts else ["--patcher", "none"])
    env = dict.fromkeys(("LD_LIBRARY_PATH", "AUDITWHEEL_LD_LIBRARY_PATH", "AUDITWHEEL_PLAT"))
    return run_on_wheel(contents, "auditwheel", arguments, env | {"PATH": process.search_path()}, withheld)


def _deciding_the_tag(binaries: Iterable[Binary]) -> set[Path]:
    """The smallest binaries that between them need each family's highest symbol version.

    With nothing to graft, auditwheel needs no others, and a CUDA provider alone would take it ten seconds.
    """
    by_size = sorted(binaries, key=lambda binary: binary.path.stat().st_size)
    highest: dict[str, tuple[tuple[int, ...], Path]] = {}
    for binary in by_size:
        system = [versions for name, versions in binary.versions_needed.items() if not owner_of(name)]
        for version in (version for versions in system for version in versions):
            family = version.rstrip("0123456789.")
            if family not in highest or numbers(version) > highest[family][0]:
                highest[family] = numbers(version), binary.path
    return {path for _, path in highest.values()} or {by_size[0].path}
