"""`--dry-run`: what a build would do, with no network and no tools."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ortbuild import process
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.images import base_of
from ortbuild.pipeline.containers.site import Placement, place
from ortbuild.pipeline.lockfile import fetcher_for
from ortbuild.pipeline.planning import known_version, make_plans
from ortbuild.plan import Options, Plan
from ortbuild.providers import with_foundations
from ortbuild.recipe import Recipe, Source
from ortbuild.recipe.image import Image
from ortbuild.redaction import redact
from ortbuild.runners import missing_emulator
from ortbuild.source import drivers, hook
from ortbuild.source.cross import is_cross
from ortbuild.source.drivers import ToolPaths
from ortbuild.source.gather import fetches_protoc, location_of, with_sdk_homes
from ortbuild.source.jobs import job_count
from ortbuild.source.sdks import providers_to_fetch
from ortbuild.store import Store
from ortbuild.targets import host, load_target

_REPAIR_TOOLS = {"linux": "auditwheel and patchelf", "windows": "delvewheel", "macos": "delocate"}


def previews(recipe: Recipe, options: Options) -> list[dict[str, Any]]:
    plans = make_plans(recipe, options)
    fetcher = fetcher_for(recipe, Store(), locked=options.locked, offline=True)
    return [_preview(plan, fetcher) for plan in plans]


def _preview(plan: Plan, fetcher: Fetcher) -> dict[str, Any]:
    recipe, source, bundle = plan.recipe, plan.recipe.runtime.source, plan.recipe.bundle
    placement = place(plan, fetcher.store)
    lacks = [*placement.lacks]
    image = recipe.image if plan.runner != "host" else None
    in_container = bool(placement.engine) or plan.runner == "docker"
    if not recipe.verify.device and (lack := missing_emulator(plan.target)):
        lacks.append(lack)
    models = [model.name for model in recipe.models] or ["a generated Conv model"]
    steps = [
        f"fetch {_origin(source) if source else recipe.runtime.pip}",
        *([_image_step(image, placement, in_container)] if image else []),
        *([f"{'cross-' if is_cross(plan.target, host()) else ''}compile with {source.driver}"] if source else []),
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
        "image": str(image.name) if image else None,
        "image_base": base_of(image) if image else None,
        "in_container": in_container,
        "steps": steps,
        "commands": _commands(plan, source, in_container) if source else [],
        "locked": bool(fetcher.locked),
        "unresolved": _unresolved(plan, bool(fetcher.locked)),
        "lacks": [{"message": lack.message, "fix": lack.fix} for lack in lacks],
    }


def _image_step(image: Image, placement: Placement, in_container: bool) -> str:
    name = f"{image.name.name}, built from {base_of(image)}" if isinstance(image.name, Path) else image.name
    if in_container or not placement.why_not_in_image:
        return f"go into a container of {name}, with no network"
    return f"stay on this machine, and not use the image {name}. {placement.why_not_in_image.message}"


def _origin(source: Source) -> str:
    location = location_of(source)
    return redact(f"{getattr(location, location.kind or 'git')} {location.ref or ''}".strip())


def _commands(plan: Plan, source: Source, in_container: bool) -> list[str]:
    """From the build's own driver, with placeholders for what is not fetched yet."""
    builder = load_target(f"linux-{host().arch}") if in_container else host()
    elsewhere = with_foundations(plan.providers) if in_container else providers_to_fetch(plan, source, builder)
    variables = [name for provider in elsewhere for name in provider.home_variables]
    source = with_sdk_homes(source, {name: f"<{name.removeprefix('onnxruntime_')}>" for name in variables})

    paths = ToolPaths(Path("<numpy>/include"))
    if fetches_protoc(plan, source, builder):
        paths = replace(paths, protoc=Path("<tools>/bin/protoc"))
    if is_cross(plan.target, builder):
        paths = replace(paths, toolchain_file=Path("<tools>/cross.cmake"), python_headers=Path("<python>/include"))

    space = drivers.Workspace(Path("<workspace>"), Path("<tools>", "bin", "python"), source.config)
    has_ccache = in_container or bool(process.find_tool("ccache"))
    found = paths.definitions() | hook.definitions(space)
    definitions = drivers.definitions(plan, source, found, has_ccache=has_ccache)
    usual_flags = "--allow_running_as_root --compile_no_warning_as_error"
    driver = drivers.Driver(plan, source, space, plan.jobs or job_count(plan.providers), definitions, usual_flags)

    commands = [step.command for step in driver.steps() if step.phase == "configure"]
    if source.accelerate and plan.target.os != "windows":
        commands.append(driver.ninja())
    commands += [step.command for step in driver.steps() if step.phase != "configure"]
    return [process.command_text(command) for command in commands]


def _unresolved(plan: Plan, locked: bool) -> list[str]:
    runtime, found = plan.recipe.runtime, []
    if runtime.source:
        found += ["the names in <>, which are folders in the cache or the image", "flags that only some trees accept"]
        found += [] if locked else ["the entries of deps.txt", "the versions of CMake, Ninja and NumPy"]
    elif not (locked or runtime.local_wheel):
        found.append(f"the file for {runtime.pip}")
    return found + ([] if locked else ["the reference runtime and the packages for the proof"])
