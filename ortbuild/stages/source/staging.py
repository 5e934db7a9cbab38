"""The private copy of ORT's tree that is compiled. Unchanged files keep their times, so builds resume."""

import filecmp
import json
import shutil
from collections.abc import Container, Iterator
from pathlib import Path

from ortbuild.binary.pack import write_tar
from ortbuild.files import file_hash, file_state, files_under, read_json, remove, write_atomically
from ortbuild.inputs.locations import Tree
from ortbuild.models.sample import write_sample
from ortbuild.stages.source.dependencies import DEPS_FILE, Archive, read_entries
from ortbuild.stages.source.inputs import SourceInputs
from ortbuild.stages.source.patches import patched_copy, touched_by
from ortbuild.store import Store, fingerprint

NOT_FETCHED = "/ortbuild-did-not-fetch/"
# Reserved by RFC 2606: should CMake ever miss the mirror folder, it reaches nobody.
_MIRROR_HOST = "ortbuild.invalid"
_NOT_SOURCE = {".git", "build", "mirror"}
_DATASETS = Path("onnxruntime", "python", "datasets")


def stage(store: Store, inputs: SourceInputs, destination: Path) -> str:
    """Make `destination` the tree, with patches applied and deps.txt pointing at local archives.

    Returns a name for the copy's state, which changes whenever one of its files does.
    """
    patches = inputs.settings.source.patches
    wanted = _files_of(inputs.tree.folder, store, skipped=_NOT_SOURCE)
    for patch in patches:
        for touched in touched_by(patch):
            wanted.pop(touched, None)
    with store.scratch() as changed:
        patched_copy(inputs.tree, patches, [DEPS_FILE], changed)
        wanted |= dict(_local_dependencies(store, inputs, changed, destination))
        # The last step of the build fails without a model to copy, and Debian's archive has none.
        if (inputs.tree.folder / _DATASETS).is_dir() and not any((inputs.tree.folder / _DATASETS).glob("*.onnx")):
            (changed / _DATASETS).mkdir(parents=True, exist_ok=True)
            write_sample(changed / _DATASETS)
        wanted |= _files_of(changed, store)
        # Comparing every file takes seconds, so those that are as the last run left them are passed over.
        record = destination.with_name("staged.json")
        before = read_json(record, {})
        same = {path for path, origin in wanted.items() if before.get(str(path)) == _states(origin, destination / path)}
        _synchronize(wanted, destination, same)
        after = {str(path): _states(origin, destination / path) for path, origin in wanted.items()}
    write_atomically(record, json.dumps(after))
    return fingerprint({path: states[1] for path, states in after.items()})


def _states(*files: Path) -> list[str | None]:
    return [file_state(file) for file in files]


def _files_of(folder: Path, store: Store, skipped: set[str] | None = None) -> dict[Path, Path]:
    tops = [entry for entry in folder.iterdir() if entry.name not in (skipped or {".git"})]
    files = [file for top in tops for file in (files_under(top) if top.is_dir() and not top.is_symlink() else [top])]
    # The cache folder may lie inside the user's tree.
    foreign = store.root if store.root.is_relative_to(folder) else None
    return {file.relative_to(folder): file for file in files if not (foreign and file.is_relative_to(foreign))}


def _local_dependencies(
    store: Store, inputs: SourceInputs, changed: Path, destination: Path
) -> Iterator[tuple[Path, Path]]:
    """Rewrite deps.txt, which keeps ORT's own patches in force, and yield the mirror folder's files."""
    lookup = inputs.tree.folder / "cmake" / "external" / "onnxruntime_external_deps.cmake"
    # CMake cannot read a non-ASCII path from deps.txt, so the mirror folder is used where a tree has it.
    has_mirror = lookup.is_file() and b"mirror" in lookup.read_bytes().lower()
    lines = []
    for entry in read_entries(changed):
        dependency = inputs.dependencies.get(entry.name)
        if dependency is None:
            lines.append(f"{entry.name};{NOT_FETCHED}{entry.name}.zip;{entry.sha1}")
            continue
        if isinstance(dependency, Archive):
            archive, name, sha1 = dependency.path, entry.file_name, entry.sha1
        else:
            archive = _as_archive(store, dependency)
            name, sha1 = archive.name, file_hash(archive, "sha1")
        place = Path("mirror", _MIRROR_HOST, entry.name, name)
        address = f"https://{_MIRROR_HOST}/{entry.name}/{name}" if has_mirror else (destination / place).as_posix()
        lines.append(f"{entry.name};{address};{sha1}")
        yield place, archive
    (changed / DEPS_FILE).write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def _as_archive(store: Store, tree: Tree) -> Path:
    overlay = _files_of(tree.overlay, store) if tree.overlay else {}
    changeable = overlay if tree.identity else _files_of(tree.folder, store) | overlay
    hashes = {path.as_posix(): file_hash(file) for path, file in changeable.items() if file.is_file()}

    def fill(folder: Path) -> None:
        with store.scratch() as merged:
            _synchronize(_files_of(tree.folder, store) | overlay, merged)
            write_tar(merged, folder / "source.tar", "source")

    return store.tree(f"dependency-{fingerprint(tree.identity, hashes)}", fill) / "source.tar"


def _synchronize(wanted: dict[Path, Path], destination: Path, same: Container[Path] = ()) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for file in files_under(destination):
        if file.relative_to(destination) not in wanted:
            file.unlink()
    filecmp.clear_cache()
    for relative, origin in wanted.items():
        copy = destination / relative
        # Links to files become files, so that nothing is ever written through one into the user's tree.
        if relative in same or (origin.is_file() and copy.is_file() and filecmp.cmp(origin, copy, shallow=False)):
            continue
        remove(copy)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if origin.is_file():
            shutil.copyfile(origin, copy)
            copy.chmod(0o755 if origin.stat().st_mode & 0o100 else 0o644)
        elif origin.is_symlink():
            copy.symlink_to(origin.resolve() if origin.readlink().is_absolute() else origin.readlink())
