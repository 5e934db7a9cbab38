"""`--dry-run`: what a build would do, with no network and no tools."""

from pathlib import Path
from typing import Any

from ortbuild import process
from ortbuild.errors import MachineLacks, OrtbuildError
from ortbuild.inputs.engine import connect
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.pipeline.containers.site import check_architecture
from ortbuild.pipeline.lacks import host_lacks
from ortbuild.pipeline.lockfile import fetcher_for
from ortbuild.pipeline.planning import known_version, make_plans
from ortbuild.plan import Options, Plan
from ortbuild.recipe import Recipe, Source
from ortbuild.redaction import redact
from ortbuild.runners import missing_emulator
from ortbuild.source import drivers, hook
from ortbuild.source.cross import is_cross
from ortbuild.source.gather import location_of
from ortbuild.source.jobs import job_count
from ortbuild.store import Store
from ortbuild.targets import host

_REPAIR_TOOLS = {"linux": "auditwheel and patchelf", "windows": "delvewheel", "macos": "delocate"}


def previews(recipe: Recipe, options: Options) -> list[dict[str, Any]]:
    plans = make_plans(recipe, options)
    fetcher = fetcher_for(recipe, Store(), locked=options.locked, offline=True)
    return [_preview(plan, fetcher) for plan in plans]


def _preview(plan: Plan, fetcher: Fetcher) -> dict[str, Any]:
    recipe, source, bundle = plan.recipe, plan.recipe.runtime.source, plan.recipe.bundle
    image, lacks = _site(plan, fetcher)
    if not recipe.verify.device and (lack := missing_emulator(plan.target)):
        lacks.append(lack)
    models = [model.name for model in recipe.models] or ["a generated Conv model"]
    steps = [
        f"fetch {_origin(source) if source else recipe.runtime.pip}",
        *([f"go into a container of {image}, with no network"] if image else []),
        *([f"compile with {source.driver}"] if source else []),
        f"make {' and '.join(recipe.outputs) or 'a wheel'} with the local version +{plan.local_version}",
        *([f"bundle {plan.app_name} as {bundle.format} with the {bundle.engine} engine"] if bundle else []),
        f"{'strip, then ' if recipe.strip else ''}repair with {_REPAIR_TOOLS[plan.target.os]}",
        f"audit for {plan.target.name}",
        f"run {', '.join(models)} on {', '.join(plan.providers)}",
    ]
    return {
        "recipe": recipe.name,
        "target": plan.target.name,
        "python": plan.pythons,
        "providers": plan.providers,
        "version": known_version(recipe),
        "folder": str(plan.folder),
        "image": image,
        "steps": steps,
        "commands": _commands(plan, source) if source else [],
        "locked": bool(fetcher.locked),
        "unresolved": _unresolved(plan, bool(fetcher.locked)),
        "lacks": [{"message": lack.message, "fix": lack.fix} for lack in lacks],
    }


def _site(plan: Plan, fetcher: Fetcher) -> tuple[str | None, list[OrtbuildError]]:
    """The image that the recipe would be built in, and what this machine lacks for that."""
    if plan.runner == "host" or not (image := plan.recipe.image):
        return None, host_lacks(plan, fetcher.store)
    try:
        check_architecture(plan, connect().arch)
    except MachineLacks as lack:
        return str(image.name), [lack, *(host_lacks(plan, fetcher.store) if plan.runner == "auto" else ())]
    return str(image.name), []


def _origin(source: Source) -> str:
    location = location_of(source)
    return redact(f"{getattr(location, location.kind or 'git')} {location.ref or ''}".strip())


def _commands(plan: Plan, source: Source) -> list[str]:
    space = drivers.Workspace(Path("<workspace>"), Path("<tools>", "bin", "python"), source.config)
    usual_flags = "--allow_running_as_root --compile_no_warning_as_error"
    definitions = drivers.definitions(plan, source, hook.definitions(space) | _cross_definitions(plan))
    steps = drivers.Driver(
        plan, source, space, plan.jobs or job_count(plan.providers), definitions, usual_flags
    ).steps()
    return [process.command_text(step.command) for step in steps]


def _cross_definitions(plan: Plan) -> dict[str, str]:
    fetched = {"CMAKE_TOOLCHAIN_FILE": "<tools>/cross.cmake", "ONNX_CUSTOM_PROTOC_EXECUTABLE": "<tools>/bin/protoc"}
    return fetched if is_cross(plan.target, host()) else {}


def _unresolved(plan: Plan, locked: bool) -> list[str]:
    runtime, found = plan.recipe.runtime, []
    if runtime.source:
        found += ["<workspace> and <tools>, which are folders in the cache", "flags that only some trees accept"]
        found += [] if locked else ["the entries of deps.txt", "the versions of CMake, Ninja and NumPy"]
    elif not (locked or runtime.local_wheel):
        found.append(f"the file for {runtime.pip}")
    return found + ([] if locked else ["the reference runtime and the packages for the proof"])
