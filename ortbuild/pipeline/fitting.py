"""The planning checks on providers: do they exist for this runtime and target, and do the versions go together?"""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild.errors import BadInput
from ortbuild.plan import Plan
from ortbuild.providers import all_providers, find_provider, with_foundations
from ortbuild.recipe import Source
from ortbuild.source.sdks import providers_to_fetch
from ortbuild.targets.compatibility import gpu_wheels_for
from ortbuild.targets.fit import gpu_clashes, source_clashes


def check_providers(plan: Plan) -> None:
    recipe, runtime = plan.recipe, plan.recipe.runtime
    where = recipe.where("providers")
    package = canonicalize_name(Requirement(runtime.pip).name) if runtime.pip and not runtime.local_wheel else None
    is_official = package and package in {provider.distribution for provider in all_providers()}
    for provider in map(find_provider, plan.providers):
        if plan.target.os not in provider.systems:
            problem = f"{provider.name} does not exist on {plan.target.name}."
            raise BadInput(f"{where}: {problem}", f"It runs on {' and '.join(provider.systems)}.")
        if is_official and provider.name != "cpu" and provider.distribution != package:
            fix = f"Use `pip: {provider.distribution}`." if provider.distribution else "Use `runtime.source`."
            raise BadInput(f"{where}: {package} does not have {provider.name}.", fix)
    if recipe.gpu_libraries == "bundled" and find_provider("cuda") not in with_foundations(plan.providers):
        problem = "only the cuda provider loads NVIDIA's libraries."
        raise BadInput(f"{recipe.where('gpu_libraries')}: {problem}", "Add it to `providers`, or remove this key.")
    if recipe.gpu_libraries == "bundled" and plan.target.is_jetson:
        problem = "NVIDIA's published Arm libraries are for servers, and must not go onto a Jetson."
        raise BadInput(f"{recipe.where('gpu_libraries')}: {problem}", "Remove this key: JetPack has its own.")
    if package:
        runtime_requirement(plan)


def check_tools(plan: Plan, source: Source) -> None:
    recipe, target = plan.recipe, plan.target
    if source.generator != "Ninja" and target.os != "windows":
        where = recipe.where("runtime", "source", "generator")
        raise BadInput(f"{where}: Visual Studio cannot compile for {target.name}.", "Remove `generator`.")
    if source.jetpack and "tensorrt" not in plan.providers:
        where = recipe.where("runtime", "source", "jetpack")
        raise BadInput(f"{where}: only the tensorrt provider needs these files.", "Add it to `providers`.")
    if source.jetpack and not (target.arch == "aarch64" and target.tensorrt):
        where = recipe.where("runtime", "source", "jetpack")
        fix = "Use a JetPack target, or remove `jetpack`."
        raise BadInput(f"{where}: {target.name} is not an Arm machine with TensorRT.", fix)
    for provider in providers_to_fetch(plan, source, builder=target):
        where = recipe.where("runtime", "source", "sdks")
        if target.os != "linux" or target.cpu:
            fix = "A Jetson has its own, and a cross compile fetches what it needs: remove `sdks`."
            raise BadInput(f"{where}: no SDK can be fetched for {provider.name} on {target.name}.", fix)
        for key in (key for key in provider.target_keys if not getattr(target, key)):
            raise BadInput(f"{where}: the target does not say which `{key}` to fetch.", f"Add `{key}` to it.")


def check_versions(plan: Plan, version: str) -> None:
    """Of a source build. A patched tree may have been made to fit, so it is trusted."""
    source = plan.recipe.runtime.source
    parts = [part for provider in with_foundations(plan.providers) for part in provider.target_keys]
    clashes = list(gpu_clashes(plan.target)) if "cuda" in parts else []
    if source and not source.patches:
        clashes += source_clashes(version, plan.target, parts, plan.pythons if plan.makes_wheel else ())
    if clashes:
        where = plan.recipe.where("runtime", "source")
        raise BadInput("\n".join(f"{where}: {problem}" for problem, _ in clashes), clashes[0][1])


def runtime_requirement(plan: Plan) -> str:
    """The recipe's, narrowed to the releases that fit the target if it is the GPU wheel with no version."""
    written, target = plan.recipe.runtime.pip or "", plan.target
    wanted = Requirement(written)
    if canonicalize_name(wanted.name) != "onnxruntime-gpu" or wanted.specifier or not (target.cuda or target.cudnn):
        return written
    if not (fitting := gpu_wheels_for(target)):
        gpus = "".join(f", sm_{gpu}" for gpu in target.cuda_architectures)
        problem = f"no onnxruntime-gpu is for {target.arch} with CUDA {target.cuda}, cuDNN {target.cudnn}{gpus}."
        raise BadInput(f"{plan.recipe.where('runtime', 'pip')}: {problem}", "Compile one with `runtime.source`.")
    return fitting
