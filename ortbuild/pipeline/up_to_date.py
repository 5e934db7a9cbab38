"""A source build whose inputs and output are as the last one left them is not made or proven again."""

import json
import os
import re
from pathlib import Path

from ortbuild import process
from ortbuild.files import file_state, read_json, write_atomically
from ortbuild.planning.options import BuildOptions
from ortbuild.recipe import Recipe
from ortbuild.results import Output
from ortbuild.stages.report.manifest import read_manifest
from ortbuild.store import Store, code_fingerprint, fingerprint

# Whatever may choose or steer a compiler or an SDK.
_VARIABLES = ("CC", "CXX", "CFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_", "CUDA", "CUDNN", "TENSORRT", "OpenVINO", "PATH")


def earlier_outputs(store: Store, recipe: Recipe, options: BuildOptions) -> list[Output] | None:
    """One for each target, or None."""
    if not (stamp := read_json(_stamp(store, recipe, options.out), None)):
        return None
    request, states, folders = stamp
    if request != _request(recipe, options) or states != _states(list(map(Path, states))):
        return None
    return [read_manifest(options.out / recipe.name / name) for name in folders]


class BuildStamp:
    """Notes the inputs before a build, since they may be edited while it runs."""

    def __init__(self, store: Store, recipe: Recipe, options: BuildOptions, model_files: list[Path]) -> None:
        self._stamp, self._recipe, self._request = _stamp(store, recipe, options.out), recipe, _request(recipe, options)
        tools = [process.find_tool(word) for name in ("CC", "CXX") for word in os.environ.get(name, "").split()]
        tools += map(process.find_tool, ("c++", "cl", "nvcc", "aarch64-linux-gnu-g++", "arm-linux-gnueabihf-g++"))
        paths = [
            *recipe.local_paths(),
            *model_files,
            recipe.lock_path.absolute(),
            *(Path(tool) for tool in tools if tool),
        ]
        self._inputs = _states(paths)

    def record(self, outputs: list[Output], has_lock: bool) -> None:
        proofs = [proof for output in outputs for proof in output.report.verification]
        # A proof that could not run may run now, and a device may have changed.
        if _is_settled(self._recipe, has_lock) and all(proof.mode in ("native", "emulated") for proof in proofs):
            states = self._inputs | _states([output.folder.absolute() for output in outputs])
            write_atomically(self._stamp, json.dumps([self._request, states, [output.target for output in outputs]]))


def _is_settled(recipe: Recipe, has_lock: bool) -> bool:
    """Whether the recipe names the same inputs tomorrow. A bundle also reads files that it does not name."""
    if not (source := recipe.runtime.source) or not source.accelerate or recipe.bundle:
        return False
    refs = [location.ref for location in (source, *source.dependencies.values()) if location.ref]
    return has_lock or not (recipe.image or any(not re.fullmatch("[0-9a-fA-F]{40}", ref) for ref in refs))


def _stamp(store: Store, recipe: Recipe, out: Path) -> Path:
    return store.area("resolved") / f"built-{fingerprint((out / recipe.name).absolute())}.json"


def _request(recipe: Recipe, options: BuildOptions) -> str:
    variables = {name: os.environ[name] for name in process.variables_like(*_VARIABLES)}
    return fingerprint(
        code_fingerprint(),
        recipe.model_dump(),
        [each.model_dump() for each in recipe.targets],
        [options.locked, options.runner, options.targets],
        variables,
    )


def _states(paths: list[Path]) -> dict[str, str | None]:
    return {str(path): _folder_state(path) if path.is_dir() else file_state(path) for path in paths}


def _folder_state(folder: Path) -> str:
    files = sorted(Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return fingerprint([(file, file_state(file)) for file in files])
