"""Everything that a plan needs, resolved and in the store. After this, a build needs no network."""

from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.binary.contents import MODULE_STEM
from ortbuild.binary.wheel import WheelTree
from ortbuild.errors import BadInput
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.resolver import NoWheel
from ortbuild.inputs.wheels import StoredWheel, fetch_wheels
from ortbuild.mend import fetch_vc_runtime
from ortbuild.models.reference import Reference, fetch_reference
from ortbuild.pipeline.bundling import BundleJob, fetch_bundle
from ortbuild.pipeline.carrying import fetch_gpu_libraries
from ortbuild.pipeline.containers.site import Site, choose_site
from ortbuild.pipeline.fitting import check_versions, runtime_requirement
from ortbuild.pipeline.lockfile import fetcher_for, write_lock
from ortbuild.pipeline.planning import make_plans
from ortbuild.pipeline.proving import Testbed, fetch_testbed, runtime_requirements
from ortbuild.plan import Options, Plan, Where
from ortbuild.recipe import Recipe
from ortbuild.source.gather import Builder, SourceInputs, gather
from ortbuild.store import Store


@dataclass(frozen=True)
class Variant:
    """The inputs for one Python version."""

    python: str
    version: str
    origin: StoredWheel | SourceInputs
    libraries: list[Path]
    """Folders that the repair may take from, besides the recipe's."""
    reference: Reference
    testbed: Testbed | None
    """For the wheel and the SDK, if the recipe has either as an output."""
    bundle: BundleJob | None
    """Only the first Python version makes the bundle."""


def fetch_plan(fetcher: Fetcher, plan: Plan, site: Site | None = None) -> list[Variant]:
    recipe = plan.recipe
    variants: list[Variant] = []
    source = (
        gather(fetcher, plan, recipe.runtime.source, site.builder if site else Builder())
        if recipe.runtime.source
        else None
    )
    if source:
        check_versions(plan, source.version)  # only the tree may have told it
    if plan.target.os == "windows":
        fetch_vc_runtime(fetcher, plan.target)
    for python in plan.pythons:
        origin = source or _runtime_wheel(fetcher, plan, python)
        if isinstance(origin, StoredWheel):
            tree = WheelTree(origin.unpacked(fetcher.store))
            version, declared = tree.version.public, tree.metadata.get_all("Requires-Dist", [])
        else:
            version, declared = origin.version, origin.requirements
        requirements = runtime_requirements(declared, version)
        reference = fetch_reference(fetcher, version, recipe.verify.reference)
        device = recipe.verify.device
        testbed = (
            fetch_testbed(fetcher, plan.target, python, requirements, device, providers=plan.providers)
            if recipe.outputs
            else None
        )
        carried, bundle = fetch_gpu_libraries(fetcher, plan, origin), None
        if plan.bundle and not variants:
            bundle = fetch_bundle(fetcher, plan, plan.bundle, python, requirements, carried)
        # A wheel that only goes into a bundle is spared gigabytes that would be packed and unpacked.
        libraries = [*(source.libraries if source else ()), *(carried if recipe.outputs else ())]
        variants.append(Variant(python, version, origin, libraries, reference, testbed, bundle))
    return variants


def _runtime_wheel(fetcher: Fetcher, plan: Plan, python: str) -> StoredWheel:
    runtime, where = plan.recipe.runtime, plan.recipe.where("runtime", "pip")
    try:
        if local := runtime.local_wheel:
            wheels = [StoredWheel.of(local)]
        else:
            wheels = fetch_wheels(
                fetcher, "runtime", [runtime_requirement(plan)], plan.target, python, dependencies=False
            )
        has_runtime = any(any(w.unpacked(fetcher.store).glob(f"onnxruntime/capi/{MODULE_STEM}*")) for w in wheels)
    except BadInput as error:
        fix = f"{error.fix} Or compile one with `runtime.source`." if isinstance(error, NoWheel) else error.fix
        raise BadInput(f"{where}: {error.message}", fix) from error
    if not has_runtime:
        raise BadInput(
            f"{where}: {runtime.pip} is not an ONNX Runtime wheel.",
            "Name onnxruntime, onnxruntime-gpu, onnxruntime-openvino or a build of your own.",
        )
    return wheels[0]


def _fetch_all(fetcher: Fetcher, recipe: Recipe, runner: Where) -> int:
    with fetcher.store.scratch():
        for plan in make_plans(recipe, Options(runner=runner)):
            fetch_plan(fetcher, plan, choose_site(fetcher, plan))
    return len({pin for pins in fetcher.used.values() for pin in pins})


def fetch(recipe: Recipe, *, locked: bool = False, runner: Where = "auto") -> int:
    """Fill the store, and return the number of inputs."""
    fetcher = fetcher_for(recipe, Store(), locked=locked, offline=False)
    return _fetch_all(replace(fetcher, stores_images=True), recipe, runner)


def lock(recipe: Recipe, runner: Where = "auto") -> tuple[Path, int]:
    """Resolve afresh, and return the lock's path and the number of inputs."""
    fetcher = Fetcher(Store(), refresh=True)
    count = _fetch_all(fetcher, recipe, runner)
    return write_lock(recipe, fetcher.used), count
