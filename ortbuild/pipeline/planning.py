"""Recipe to plans. Reads local files only, and refuses what no machine could build."""

from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from ortbuild import yamlfile
from ortbuild.binary.contents import read_binary
from ortbuild.binary.facts import mentions
from ortbuild.binary.wheel import filename_tags, tagged_pythons
from ortbuild.bundle.app import collect_app
from ortbuild.bundle.portable import RESERVED_NAMES
from ortbuild.bundle.windows_exe import manifest_of
from ortbuild.errors import BadInput
from ortbuild.inputs.conda import SUBDIRS
from ortbuild.models.info import ModelInfo, read_complete_model
from ortbuild.models.operator_set import read_config
from ortbuild.pipeline.fitting import check_providers, check_tools, check_versions
from ortbuild.plan import Options, Plan
from ortbuild.providers import find_provider
from ortbuild.providers.options import check_session_config, checked_options
from ortbuild.recipe import Bundle, Recipe, Source
from ortbuild.report.manifest import MANIFEST, SUMS
from ortbuild.report.sbom import LICENCES, SBOM
from ortbuild.results import PAGE
from ortbuild.source.cross import debian_release
from ortbuild.targets import Target


def make_plans(recipe: Recipe, options: Options) -> list[Plan]:
    if options.runner == "docker" and not recipe.image:
        raise BadInput(f"{recipe.name} names no image to build in.", "Add one, such as `--set image=manylinux`.")
    _check_choices(recipe)
    named = (find_provider(name, recipe.where("providers", place)) for place, name in enumerate(recipe.providers))
    providers = tuple(dict.fromkeys(provider.name for provider in named)) or ("cpu",)
    checked_options(recipe.provider_options, recipe.where("provider_options"))
    check_session_config(recipe.session_options.config, recipe.where("session_options", "config"))
    models = read_models(recipe)
    inputs_by_model(recipe)
    if version := known_version(recipe):
        check_models_load(recipe, models, version)
    plans = [
        Plan(
            recipe,
            target,
            _pythons(recipe, target),
            providers,
            options.out / recipe.name / target.name,
            options.jobs,
            options.runner,
        )
        for target in _chosen_targets(recipe, options.targets)
    ]
    for plan in plans:
        check_providers(plan)
        if recipe.runtime.source and version:
            check_versions(plan, version)
        _check_custom_ops(plan)
        if recipe.runtime.source and plan.target.arch == "armv7l" and not debian_release(plan.target):
            raise _refuse(
                recipe, ["target"], f"there is no sysroot as old as {plan.target.name}.", "Use glibc 2.31 or later."
            )
        if recipe.image and recipe.runtime.source and plan.target.os != "linux":
            problem = f"a Linux container cannot compile for {plan.target.name}."
            raise _refuse(recipe, ["image"], problem, "Remove `image`, and build on such a machine.")
        if recipe.runtime.source:
            check_tools(plan, recipe.runtime.source)
        if plan.bundle:
            _check_bundle(plan, plan.bundle)
            collect_app(plan, plan.bundle, models)
    return plans


def _chosen_targets(recipe: Recipe, names: Sequence[str]) -> Sequence[Target]:
    known = {target.name.lower(): target for target in recipe.targets}
    for name in (name for name in names if name.lower() not in known):
        fix = f"Its targets are {', '.join(known)}. `--set target={name}` builds for another."
        raise BadInput(f"{recipe.name} has no target `{name}`.", fix)
    return [known[name] for name in dict.fromkeys(map(str.lower, names))] or recipe.targets


def _refuse(recipe: Recipe, keys: Sequence[str], problem: str, fix: str) -> BadInput:
    return BadInput(f"{recipe.where(*keys)}: {problem}", fix)


def _check_choices(recipe: Recipe) -> None:
    source = recipe.runtime.source
    if not recipe.name.strip(". "):
        raise BadInput(f"{recipe.file} has no name that an output folder could take.", "Rename it.")
    if not (recipe.outputs or recipe.bundle):
        raise _refuse(recipe, ["outputs"], "`outputs` is empty.", "Name `wheel`, `sdk` or both.")
    if "sdk" in recipe.outputs and not source:
        raise _refuse(recipe, ["outputs"], "a published wheel has no headers for an SDK.", "Use `runtime.source`.")
    if source and source.minimal and ("wheel" in recipe.outputs or recipe.bundle):
        keys = ["runtime", "source", "minimal"]
        raise _refuse(recipe, keys, "a minimal build has no Python bindings.", "Use `outputs: [sdk]`, with no bundle.")
    if source:
        _check_reduction(recipe, source)
    if recipe.debug_symbols and not source:
        raise _refuse(recipe, ["debug_symbols"], "a published wheel has no symbols to keep.", "Use `runtime.source`.")
    for module in {"onnxruntime", "onnxruntime.capi"} & set(recipe.exclude_modules):
        raise _refuse(recipe, ["exclude_modules"], f"{module} is the runtime itself.", "Take it off the list.")


def _check_reduction(recipe: Recipe, source: Source) -> None:
    for config in source.operator_configs:
        read_config(config)
    if source.derives_operators and not recipe.models:
        keys = ["runtime", "source", "operators"]
        raise _refuse(recipe, keys, "`operators: models` needs models.", "List them in `models`.")
    for key in (key for key in ("reduce_types", "minimal") if getattr(source, key) and set(recipe.providers) - {"cpu"}):
        raise _refuse(recipe, ["runtime", "source", key], f"`{key}` is for the cpu provider alone.", "Remove it.")
    if source.minimal and len({model.stem for model in recipe.models}) < len(recipe.models):
        raise _refuse(recipe, ["models"], "two models would become the same .ort file.", "Rename one.")


def _pythons(recipe: Recipe, target: Target) -> tuple[str, ...]:
    pythons = tuple(dict.fromkeys(recipe.python))
    if (wheel := recipe.runtime.local_wheel) is None:
        return pythons or (target.python,)
    pythons = pythons or (tuple(tagged_pythons(wheel.name)) if target.any_python else ()) or (target.python,)
    for python in pythons:
        if filename_tags(wheel.name).isdisjoint(target.wheel_tags(python)):
            problem = f"{wheel.name} is not for {target.name} with Python {python}."
            raise _refuse(recipe, ["runtime", "pip"], problem, "Change the wheel, `target` or `python`.")
    return pythons


def _check_custom_ops(plan: Plan) -> None:
    recipe, target = plan.recipe, plan.target
    if len({library.name for library in recipe.custom_ops}) < len(recipe.custom_ops):
        raise _refuse(recipe, ["custom_ops"], "two libraries have the same file name.", "Rename one.")
    for library in recipe.custom_ops:
        binary = read_binary(library, target)
        if not binary or binary.damage or not binary.suits(target):
            problem = f"{library.name} is not a {target.system} library."
            raise _refuse(recipe, ["custom_ops"], problem, "Compile it for the target.")
        if not mentions(library, b"RegisterCustomOps"):
            problem = f"{library.name} does not export RegisterCustomOps."
            raise _refuse(recipe, ["custom_ops"], problem, "A library that it only needs belongs in `lib_paths`.")


def _check_bundle(plan: Plan, bundle: Bundle) -> None:
    recipe, target = plan.recipe, plan.target
    if plan.app_name.lower() in map(str.lower, (*RESERVED_NAMES, "_internal", SUMS, MANIFEST, SBOM, LICENCES, PAGE)):
        raise _refuse(
            recipe,
            ["bundle", "name"],
            f"the bundle itself uses the name {plan.app_name}.",
            "Set another `bundle.name`.",
        )
    if bundle.python == "system" and target.os == "windows":
        raise _refuse(recipe, ["bundle", "python"], "Windows has no Python of its own.", "Use `python: bundled`.")
    if bundle.python == "system" and not target.any_python and plan.pythons[0] != target.python:
        problem = f"the Python of {target.name} is {target.python}, not {plan.pythons[0]}."
        raise _refuse(recipe, ["python"], problem, "Remove `python`, or state the machine's in the target.")
    if bundle.python == "bundled" and target.system not in SUBDIRS:
        problem = f"conda-forge has no Python for {target.system}."
        raise _refuse(recipe, ["bundle", "python"], problem, "Use `python: system`, or give a location.")
    if bundle.extra_index and all(each.arch != "armv7l" for each in recipe.targets):
        raise _refuse(recipe, ["bundle", "extra_index"], "it is for armv7 targets.", "Set PIP_EXTRA_INDEX_URL instead.")
    manifest_of(bundle)


def known_version(recipe: Recipe) -> str | None:
    """ONNX Runtime's version, if the recipe alone tells it."""
    runtime = recipe.runtime
    if runtime.source:
        return runtime.source.version
    if runtime.local_wheel:
        filename_tags(runtime.local_wheel.name)
        return parse_wheel_filename(runtime.local_wheel.name)[1].public
    exact = (part.version for part in Requirement(runtime.pip or "").specifier if part.operator == "==")
    return next((version for version in exact if "*" not in version), None)


def read_models(recipe: Recipe) -> list[ModelInfo]:
    try:
        return [read_complete_model(path) for path in recipe.models]
    except BadInput as error:
        raise _refuse(recipe, ["models"], error.message, error.fix) from error


def check_models_load(recipe: Recipe, models: Sequence[ModelInfo], version: str) -> None:
    if refusals := [refusal for model in models if (refusal := model.too_new_for(version))]:
        raise _refuse(recipe, ["models"], "\n".join(problem for problem, _ in refusals), refusals[0][1])


def inputs_by_model(recipe: Recipe) -> dict[Path, Path]:
    given, keys = dict(recipe.verify.inputs), ["verify", "inputs"]
    found = pair_inputs(recipe.models, given.pop("*", ()), f"{recipe.where(*keys)}: ")
    for name, files in given.items():
        models = [model for model in recipe.models if model.stem == name or model.match(name.replace("\\", "/"))]
        if not models or len(files) != 1:
            fix = yamlfile.suggestion(name, [model.name for model in recipe.models])
            raise _refuse(recipe, [*keys, name], f"`{name}` must be one of `models`, with one file.", fix)
        found |= dict.fromkeys(models, files[0])
    return found


def pair_inputs(models: Sequence[Path], files: Sequence[Path], where: str = "") -> dict[Path, Path]:
    """By name if every file is named after a model, else in order."""
    by_stem = {file.stem: file for file in files}
    if len(by_stem) == len(files) and by_stem.keys() <= {model.stem for model in models}:
        return {model: by_stem[model.stem] for model in models if model.stem in by_stem}
    if len(files) != len(models):
        raise BadInput(
            f"{where}{len(files)} input files cannot be matched to {len(models)} models.",
            "Give one for each model, or name each file after its model.",
        )
    return dict(zip(models, files, strict=True))
