"""The profile of a tuned build: GCC's .gcda files, which lie beside the objects that they count."""

import os
import shutil
from pathlib import Path

from ortbuild import process
from ortbuild.compiler.inputs import SourceInputs
from ortbuild.compiler.toolchains.toolchain import TOOLCHAIN_VARIABLES, compiler_command, compiler_identity
from ortbuild.compiler.tree.copy import map_files
from ortbuild.errors import BuildFailed
from ortbuild.files import file_hash, file_state, files_under
from ortbuild.store import Store, fingerprint
from ortbuild.targets.cpu_features import tuning_flags


def compile_fingerprint(store: Store, inputs: SourceInputs) -> str:
    """Return a fingerprint of what a profile must have been made with. Its files name the workspace's path too."""
    settings = inputs.settings
    is_installed = not inputs.builder.image and not inputs.has_fetched_compiler
    compiler = compiler_identity(compiler_command(settings), settings) if is_installed else None
    machine = [
        store.root,
        compiler,
        process.find_tool("ccache"),
        [os.environ.get(name) for name in TOOLCHAIN_VARIABLES],
    ]

    files = {} if inputs.tree.identity else map_files(inputs.tree.folder, store, skipped_names=(".git", "build"))
    tree = [
        inputs.tree.identity,
        [file_state(file) for file in files.values()],
        *map(file_hash, settings.source.patches),
    ]
    tools = [repr(each) for each in (inputs.first_tools, inputs.toolchain, inputs.protoc, inputs.builder.image)]
    products = [settings.target.model_dump(), tuning_flags(settings.target), settings.makes_wheel, inputs.operators]
    # This package chooses the flags and the batches. Its text counts, so that installing it again trains nothing.
    own_code = [file_hash(file) for file in files_under(Path(__file__).parent) if file.suffix != ".pyc"]
    return fingerprint(machine, tree, settings.source.model_dump(), tools, products, own_code)


def install_profile(profile: Path, build: Path) -> None:
    counts = profile / build.relative_to(build.anchor)
    if not counts.is_dir():
        raise BuildFailed(f"The profile in {profile} was made for another workspace.", "Delete that folder.")
    for earlier in build.rglob("*.gcda"):
        earlier.unlink()
    shutil.copytree(counts, build, dirs_exist_ok=True, copy_function=shutil.copyfile)
