"""`bundle.prepare_models`: putting prepared models into the app in place of the recipe's, and proving those."""

import filecmp
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ortbuild.artifacts.bundle.engines.portable import APP_FOLDER
from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.artifacts.runtime import RuntimeInputs
from ortbuild.binary.contents import Contents
from ortbuild.checks.proof.cases import ProofCase
from ortbuild.checks.proof.proof import prove
from ortbuild.checks.proof.settings import VerifyOptions
from ortbuild.checks.proof.testbed import NoTestbed, Testbed
from ortbuild.models import forms
from ortbuild.models.graphs import parse_model_proto
from ortbuild.models.info import ModelInfo, read_complete_model
from ortbuild.models.prepared import USUAL_BLOCK_SIZE, Preparer
from ortbuild.models.rewrite import save_copy
from ortbuild.progress import log
from ortbuild.results import Report
from ortbuild.runners.base import NO_WRAPPER
from ortbuild.runners.host import HostRunner
from ortbuild.runners.qemu import QemuRunner
from ortbuild.targets import host

_KEY = "bundle.prepare_models"


def with_prepared_models(
    settings: BundleSettings, inputs: RuntimeInputs, preparer: Preparer
) -> tuple[BundleSettings, dict[str, str]]:
    """Return the settings with the app's files replaced, and each model's place in the app by its name in the proof."""
    error = settings.origins.error
    reference = inputs.reference
    if reference.version != inputs.version:
        problem = f"only the official {inputs.version} can prepare them, and the reference is {reference.name}."
        raise error(_KEY, problem, "Use a release from 1.19 on and no `verify.reference`, or remove the key.")

    own_files = settings.app.files
    originals = {place: model for model in settings.models for place in _places_of(model.path, own_files)}
    if not originals:
        problem = "it is for the recipe's `models`, and the app has none besides those in its packages."
        raise error(_KEY, problem, "List them in `models`, or remove the key.")

    replaced = _replaced_files(originals, own_files)
    files = {name: file for name, file in own_files.items() if name not in replaced}
    for place, original in originals.items():
        prepared = preparer.prepare(original)
        if prepared.block_size not in (None, preparer.wanted_block_size):
            problem = f"{original.path.name} must be prepared on a CPU without AVX-512, or under qemu."
            raise error(_KEY, problem, "On Linux, install the qemu-user package. Or build on another machine.")
        files[place] = prepared.path
        for name in prepared.external_data:
            weights = Path(place).with_name(name).as_posix()
            if files.setdefault(weights, prepared.data_folder / name) != prepared.data_folder / name:
                raise error(_KEY, f"the weights of {place} need the name {weights}.", "Rename the file that has it.")

    for model in settings.models:
        if model not in originals.values():
            log.info("%s stays as it is, since it is a package's", model.path.name)
    places = {inputs.proof.name_of(model.path): place for place, model in originals.items()}
    return replace(settings, app=replace(settings.app, files=dict(sorted(files.items())))), places


def _places_of(model: Path, files: Mapping[str, Path]) -> list[str]:
    """Models with external data may have equal graphs, so a copy counts only if the file itself is not there."""
    namesakes = {name: file for name, file in files.items() if file.name == model.name}
    places = [name for name, file in namesakes.items() if file.samefile(model)]
    return places or [name for name, file in namesakes.items() if filecmp.cmp(file, model, shallow=False)]


def _replaced_files(originals: Mapping[str, ModelInfo], files: Mapping[str, Path]) -> set[str]:
    """Return the names of these models, and of their data unless another model beside them may share it."""
    with_other_models = {Path(name).parent for name in files if name.endswith(".onnx") and name not in originals}
    names = set(originals)
    for place, model in originals.items():
        folder = Path(place).parent
        if folder not in with_other_models:
            names.update((folder / name).as_posix() for name in model.external_data)
    return names


def prepared_files(places: Mapping[str, str], bundle: Contents) -> dict[str, Path]:
    """Return the file of each prepared model in the bundle, by its name in the proof."""
    return {name: (bundle.frozen_folder or bundle.root / APP_FOLDER) / place for name, place in places.items()}


def prepared_cases(
    cases: Sequence[ProofCase], files: Mapping[str, Path], preparer: Preparer, scratch: Path
) -> list[ProofCase]:
    """Return the cases with the prepared `files` for their models. A general form gets a case of its own."""
    result = []
    for number, case in enumerate(cases):
        if case.name not in files:
            result.append(case)
            continue

        model = read_complete_model(files[case.name])
        copy = case.instrumented and preparer.prepare(case.instrumented, model.block_size)
        shipped = replace(case, model=model, instrumented=copy)
        result.append(shipped)
        if model.block_size:
            folder = scratch / "general" / str(number)
            general, general_copy = _general(model, folder), copy and _general(copy, folder / "copy")
            result.append(replace(shipped, name=f"{case.name}, general form", model=general, instrumented=general_copy))
    return result


def prove_blocked_forms(
    testbed: Testbed | NoTestbed,
    contents: Contents,
    cases: list[ProofCase],
    options: VerifyOptions,
    preparer: Preparer,
    find_python: Callable[[], Path],
) -> tuple[Report, list[ProofCase]]:
    """Prove the blocked forms if the testbed's CPU would pass over them. Return the cases that are left for it."""
    blocked = [case for case in cases if case.model.block_size]
    if not blocked or isinstance(testbed, NoTestbed) or options.verify.device:
        return Report(), cases

    size = blocked[0].model.block_size
    if size == (USUAL_BLOCK_SIZE if isinstance(testbed.runner, QemuRunner) else preparer.native_block_size):
        return Report(), cases

    if size == USUAL_BLOCK_SIZE and preparer.emulator != NO_WRAPPER and contents.target.system == host().system:
        testbed = replace(testbed, runner=HostRunner(find_python(), wrapper=preparer.emulator, mode="emulated"))
    else:
        fix = f"Run `ortbuild verify` on one {'without' if size == USUAL_BLOCK_SIZE else 'with'} AVX-512."
        testbed = NoTestbed(testbed.python, "This machine's CPU would take only the general form.", fix)
    report = prove(preparer.optimizer.store, testbed, contents, blocked, options)
    return report, [case for case in cases if case not in blocked]


def _general(model: ModelInfo, folder: Path) -> ModelInfo:
    """Return a copy that takes its general form on every CPU."""
    if not model.block_size:
        return model
    proto = parse_model_proto(model.path)
    forms.set_block_size(proto.graph, 0)
    return replace(save_copy(proto, model, folder / model.path.name), block_size=None)
