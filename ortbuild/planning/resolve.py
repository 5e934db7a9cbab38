"""Recipe to plans: every default is applied, and every model is read, here and once."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild import yamlfile
from ortbuild.errors import BadInput
from ortbuild.models.info import ModelInfo, read_complete_model, require_loadable
from ortbuild.models.reference import CustomOps
from ortbuild.planning import runtime, validate
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.plan import ContainerSettings, Plan
from ortbuild.planning.validate_bundle import check_bundle
from ortbuild.planning.validate_source import check_compile, check_source_choices
from ortbuild.providers import find_provider, provider_names
from ortbuild.providers.options import check_session_config, checked_options
from ortbuild.recipe import Bundle, Recipe
from ortbuild.stages.assemble import AssembleSettings
from ortbuild.stages.bundle.app import collect_app
from ortbuild.stages.bundle.settings import BundleSettings
from ortbuild.stages.repair import RepairSettings
from ortbuild.stages.verify.settings import ProofSettings, VerifyOptions, match_input_files
from ortbuild.targets import Target
from ortbuild.targets.libraries import gpu_stack_of

_BUNDLED_GPU_PARTS = ("cuda", "cudnn")


def make_plans(recipe: Recipe, options: BuildOptions) -> list[Plan]:
    if options.runner == "docker" and not recipe.image:
        raise BadInput(f"{recipe.name} names no image to build in.", "Add one, such as `--set image=manylinux`.")
    validate.check_choices(recipe)
    check_source_choices(recipe)
    providers = _providers(recipe)
    verify_options = _verify_options(recipe, providers)
    models = _read_models(recipe)
    input_files = _input_files(recipe)
    version = runtime.known_version(recipe)
    if version:
        require_loadable(models, version, recipe.where("models"))

    plans = []
    for target in _chosen_targets(recipe, options.targets):
        custom_ops = CustomOps.of(recipe.custom_ops, target, _library_paths(recipe))
        proof = ProofSettings(models, input_files, custom_ops, verify_options)
        plans.append(_plan_for(recipe, options, target, providers, version, proof))
    return plans


def _plan_for(
    recipe: Recipe,
    options: BuildOptions,
    target: Target,
    providers: tuple[str, ...],
    version: str | None,
    proof: ProofSettings,
) -> Plan:
    pythons = runtime.pythons_for(recipe, target)
    validate.check_providers(recipe, target, providers)
    validate.check_custom_ops(recipe, target)
    plan = Plan(
        name=recipe.name,
        description=recipe.description,
        target=target,
        pythons=pythons,
        providers=providers,
        outputs=recipe.outputs,
        folder=options.out / recipe.name / target.name,
        version=version,
        origins=recipe.origins,
        runtime=runtime.runtime_for(recipe, target, providers, pythons, options.jobs),
        assemble=_assemble_settings(recipe, target, providers),
        repair=RepairSettings(
            _without_bundled_libraries(recipe, target), providers, _library_paths(recipe), recipe.strip
        ),
        bundle=_bundle_settings(recipe, recipe.bundle, target, pythons[0], proof.models) if recipe.bundle else None,
        proof=proof,
        container=_container_settings(recipe, options),
    )
    if plan.compile:
        check_compile(recipe, plan.compile, version)
    if plan.bundle:
        check_bundle(plan.bundle, recipe.targets)
    return plan


def _chosen_targets(recipe: Recipe, names: Sequence[str]) -> Sequence[Target]:
    known = {target.name.lower(): target for target in recipe.targets}
    chosen = {}
    for name in names:
        if name.lower() not in known:
            fix = f"Its targets are {', '.join(known)}. `--set target={name}` builds for another."
            raise BadInput(f"{recipe.name} has no target `{name}`.", fix)
        chosen[name.lower()] = known[name.lower()]
    return list(chosen.values()) or recipe.targets


def _providers(recipe: Recipe) -> tuple[str, ...]:
    for place, name in enumerate(recipe.providers):
        find_provider(name, recipe.where("providers", place))
    return provider_names(recipe.providers)


def _verify_options(recipe: Recipe, providers: tuple[str, ...]) -> VerifyOptions:
    provider_options = checked_options(recipe.provider_options, recipe.where("provider_options"))
    check_session_config(recipe.session_options.config, recipe.where("session_options", "config"))
    # Every other provider falls back to the CPU, and where its device is absent that is all there is to prove.
    proven = provider_names([*providers, "cpu"])
    return VerifyOptions(proven, provider_options, recipe.session_options, recipe.verify)


def _read_models(recipe: Recipe) -> tuple[ModelInfo, ...]:
    try:
        return tuple(read_complete_model(path) for path in recipe.models)
    except BadInput as error:
        raise recipe.origins.error("models", error.message, error.fix) from error


def _input_files(recipe: Recipe) -> dict[Path, Path]:
    by_name = dict(recipe.verify.inputs)
    unnamed = by_name.pop("*", ())
    found = match_input_files(recipe.models, unnamed, f"{recipe.where('verify', 'inputs')}: ")
    for name, files in by_name.items():
        pattern = name.replace("\\", "/")
        models = [model for model in recipe.models if model.stem == name or model.match(pattern)]
        if not models or len(files) != 1:
            raise BadInput(
                f"{recipe.where('verify', 'inputs', name)}: `{name}` must be one of `models`, with one file.",
                yamlfile.suggestion(name, [model.name for model in recipe.models]),
            )
        found |= dict.fromkeys(models, files[0])
    return found


def _library_paths(recipe: Recipe) -> tuple[Path, ...]:
    beside_custom_ops = dict.fromkeys(library.parent for library in recipe.custom_ops)
    return (*recipe.lib_paths, *beside_custom_ops)


def _assemble_settings(recipe: Recipe, target: Target, providers: tuple[str, ...]) -> AssembleSettings:
    return AssembleSettings(
        target=target,
        providers=providers,
        name=recipe.wheel.name,
        local_version=recipe.wheel.local_version or recipe.label,
        exclude_modules=recipe.exclude_modules,
        exclude_modules_origin=recipe.where("exclude_modules"),
        custom_ops=recipe.custom_ops,
        bundles_gpu_libraries=recipe.gpu_libraries == "bundled",
    )


def _without_bundled_libraries(recipe: Recipe, target: Target) -> Target:
    """The target as if it lacked what is to be bundled, so that the repair adds it and the audit demands it."""
    if recipe.gpu_libraries == "system":
        return target
    kept = []
    for name in target.libraries:
        stack = gpu_stack_of(name)
        if not stack or stack[0] not in _BUNDLED_GPU_PARTS:
            kept.append(name)
    return target.model_copy(update={"libraries": tuple(kept), **dict.fromkeys(_BUNDLED_GPU_PARTS)})


def _bundle_settings(
    recipe: Recipe, bundle: Bundle, target: Target, python: str, models: tuple[ModelInfo, ...]
) -> BundleSettings:
    if not target.architecture.has_published_packages and "python" not in bundle.model_fields_set:
        bundle = bundle.model_copy(update={"python": "system"})
    return BundleSettings(
        name=bundle.name or recipe.name,
        options=bundle,
        app=collect_app(bundle, models, target, recipe.where("bundle", "files")),
        target=target,
        python=python,
        models=models,
        exclude_modules=recipe.exclude_modules,
        has_custom_ops=bool(recipe.custom_ops),
        runtime_name=recipe.wheel.name,
        origins=recipe.origins,
    )


def _container_settings(recipe: Recipe, options: BuildOptions) -> ContainerSettings | None:
    if options.runner == "host" or not recipe.image:
        return None
    return ContainerSettings(recipe.image, options.runner == "docker", tuple(recipe.local_paths()))
