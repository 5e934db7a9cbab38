"""The private copy of ORT's tree that is compiled. Unchanged files keep their times, so builds resume."""

from pathlib import Path

from ortbuild.binary.archives.pack import write_tar
from ortbuild.compiler.inputs import SourceInputs
from ortbuild.compiler.tree.copy import FileMap, map_files, synchronize
from ortbuild.compiler.tree.dependencies import DEPS_FILE, Archive, read_entries
from ortbuild.compiler.tree.eigen_casts import CAST_KERNEL, leave_casts_to_compiler
from ortbuild.compiler.tree.facts import read_if_present
from ortbuild.compiler.tree.huge_pages import ARENA, put_arena_on_huge_pages
from ortbuild.compiler.tree.patches import patched_copy, touched_by
from ortbuild.compiler.tree.shared_runtime import EDITED_FILES, let_module_serve_c_api
from ortbuild.files import file_hash, file_state
from ortbuild.inputs.locations import Tree
from ortbuild.models.sample import write_sample
from ortbuild.store import Store, fingerprint
from ortbuild.store.record import Record

NOT_FETCHED = "/ortbuild-did-not-fetch/"
"""deps.txt gets this folder for the entries that were not fetched, so that CMake's error shows which it needed."""

# The name is reserved by RFC 2606: should CMake ever miss the mirror folder, it reaches nobody.
MIRROR_HOST = "ortbuild.invalid"
_NOT_SOURCE = (".git", "build", "mirror")
_DATASETS = Path("onnxruntime", "python", "datasets")
_EXTERNAL_DEPS_SCRIPT = Path("cmake", "external", "onnxruntime_external_deps.cmake")


def stage_tree(store: Store, inputs: SourceInputs, destination: Path) -> str:
    """Copy the tree to `destination`, with the patches applied and deps.txt pointing at local archives.

    Return a fingerprint of the copy, which changes whenever one of its files does.
    """
    tree = inputs.tree
    patches = inputs.settings.source.patches
    files = map_files(tree.folder, store, skipped_names=_NOT_SOURCE)
    # These come back below in their patched form, unless a patch deletes them.
    for patch in patches:
        for relative in touched_by(patch):
            files.pop(relative, None)

    with store.scratch() as changed:
        patched_copy(tree, patches, [DEPS_FILE, CAST_KERNEL, ARENA, *EDITED_FILES], changed, inputs.patch_tool)
        if inputs.settings.source.accelerate:
            leave_casts_to_compiler(changed)
        if inputs.settings.source.tune:
            put_arena_on_huge_pages(changed)
        if inputs.settings.shares_runtime:
            let_module_serve_c_api(tree.folder, changed, inputs.version)
        files.update(_use_local_dependencies(store, inputs, changed, destination))
        _add_sample_model_if_missing(tree.folder, changed)
        files.update(map_files(changed, store))
        return _update_copy(files, destination)


def _add_sample_model_if_missing(tree: Path, changed: Path) -> None:
    """The last step of the build fails without a model to copy, and Debian's archive has none."""
    datasets = tree / _DATASETS
    if datasets.is_dir() and not any(datasets.glob("*.onnx")):
        (changed / _DATASETS).mkdir(parents=True, exist_ok=True)
        write_sample(changed / _DATASETS)


def _update_copy(files: FileMap, destination: Path) -> str:
    """Bring `destination` up to date, and return its fingerprint."""

    def states(relative: Path) -> tuple[str | None, str | None]:
        return file_state(files[relative]), file_state(destination / relative)

    # Comparing every file takes seconds, so a record tells which are still as the last run left them.
    record = Record(destination.with_name("staged.json"), dict[str, tuple[str | None, str | None]])
    recorded = record.read() or {}
    unchanged = {relative for relative in files if recorded.get(str(relative)) == states(relative)}
    synchronize(files, destination, unchanged)

    new_states = {str(relative): states(relative) for relative in files}
    record.write(new_states)
    return fingerprint({name: copy for name, (_original, copy) in new_states.items()})


def _use_local_dependencies(store: Store, inputs: SourceInputs, changed: Path, destination: Path) -> FileMap:
    """Rewrite the deps.txt in `changed` to name local archives, and return the files of the mirror folder.

    Going through deps.txt keeps ORT's own patches to its dependencies in force.
    """
    # CMake cannot read a non-ASCII path from deps.txt, so the mirror folder is used where a tree supports it.
    supports_mirror = "mirror" in read_if_present(inputs.tree.folder / _EXTERNAL_DEPS_SCRIPT).lower()
    mirror_files = {}
    lines = []
    for entry in read_entries(changed):
        dependency = inputs.dependencies.get(entry.name)
        if dependency is None:
            lines.append(f"{entry.name};{NOT_FETCHED}{entry.name}.zip;{entry.sha1}")
            continue

        if isinstance(dependency, Archive):
            archive, name, sha1 = dependency.path, entry.file_name, entry.sha1
        else:
            archive = _pack_tree(store, dependency)
            name, sha1 = archive.name, file_hash(archive, "sha1")
        # Some entries are declared without their hash, and CMake unpacks those again only for a new address.
        location = f"{MIRROR_HOST}/{entry.name}/{sha1[:8]}/{name}"
        relative = Path("mirror", location)
        mirror_files[relative] = archive
        address = f"https://{location}" if supports_mirror else (destination / relative).as_posix()
        lines.append(f"{entry.name};{address};{sha1}")

    (changed / DEPS_FILE).write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
    return mirror_files


def _pack_tree(store: Store, tree: Tree) -> Path:
    """Return an archive of a dependency that the recipe overrides, with its overlay. The store keeps it."""
    overlay_files = map_files(tree.overlay, store) if tree.overlay else {}

    def all_files() -> FileMap:
        return map_files(tree.folder, store) | overlay_files

    def fill(folder: Path) -> None:
        with store.scratch() as merged:
            synchronize(all_files(), merged)
            write_tar(merged, folder / "source.tar", "source")

    # An identity stands for the tree's own files, so then only the overlay can have changed.
    changeable_files = overlay_files if tree.identity else all_files()
    hashes = {relative.as_posix(): file_hash(file) for relative, file in changeable_files.items() if file.is_file()}
    return store.tree(f"dependency-{fingerprint(tree.identity, hashes)}", fill) / "source.tar"
