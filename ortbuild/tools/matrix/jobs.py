"""The jobs of the matrix, each with its runner and its cache key."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypedDict

from ortbuild.errors import BadInput
from ortbuild.files import file_hash
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.plan import Plan
from ortbuild.planning.resolve import make_plans
from ortbuild.providers import all_providers
from ortbuild.recipe import Recipe, available_recipes
from ortbuild.store import fingerprint
from ortbuild.targets import Target, target_names
from ortbuild.targets.tables import compatibility_table
from ortbuild.yamlfile import suggestion

_DEFAULT_PLATFORM = "linux-x86_64"
_UNSAFE_IN_ARTIFACT_NAME = re.compile(r"[^\w.+-]")

_ASSEMBLY_MINUTES = 90
# GitHub ends a hosted job after 6 hours, and any job's token after 24. The compiler cache must be saved before that.
_HOSTED_COMPILE_MINUTES = 345
_SELF_HOSTED_COMPILE_MINUTES = 1380


class Job(TypedDict):
    """One entry of the matrix's `include` list."""

    recipe: str
    target: str
    file: str
    runner: str | list[str]
    artifact: str
    cache_key: str
    cache_prefix: str
    locked: bool
    source: bool
    timeout_minutes: int


def matrix_jobs(recipe: Recipe, labels: Mapping[str, list[str]]) -> list[Job]:
    """Return a job for each of the recipe's targets.

    `labels` holds the user's runner labels, by the name of a recipe, a target, a provider or a platform.
    """
    return [_make_job(recipe, plan, labels) for plan in make_plans(recipe, BuildOptions())]


def check_labels(labels: Collection[str], recipes: Collection[Recipe]) -> None:
    """Refuse a name in --runs-on that no job could match."""
    known_names = list(target_names())
    known_names.extend(provider.name for provider in all_providers())
    known_names.extend(compatibility_table().runners.labels)
    for recipe in recipes:
        known_names.append(recipe.name)
        known_names.extend(target.name for target in recipe.targets)

    for name in labels:
        if name not in known_names and name not in available_recipes():
            raise BadInput(
                f"--runs-on: `{name}` is no recipe, target, provider or platform.",
                suggestion(name, known_names),
            )


def _make_job(recipe: Recipe, plan: Plan, labels: Mapping[str, list[str]]) -> Job:
    platform = _build_platform(plan.target)
    runner_labels = _runner_labels(recipe, plan, platform, labels)
    artifact = _UNSAFE_IN_ARTIFACT_NAME.sub("_", f"{recipe.name}-{plan.target.name}")
    cache_prefix = f"ortbuild-{platform}-{artifact}-"
    return Job(
        recipe=recipe.name,
        target=plan.target.name,
        file=_build_argument(recipe.file),
        runner=runner_labels[0] if len(runner_labels) == 1 else runner_labels,
        artifact=artifact,
        cache_key=cache_prefix + _inputs_fingerprint(recipe, plan),
        cache_prefix=cache_prefix,
        locked=recipe.lock_path.exists(),
        source=plan.compile is not None,
        timeout_minutes=_timeout_minutes(plan, runner_labels),
    )


def _timeout_minutes(plan: Plan, runner_labels: list[str]) -> int:
    if not plan.compile:
        return _ASSEMBLY_MINUTES
    hosted_labels = compatibility_table().runners.labels.values()
    if set(runner_labels).issubset(hosted_labels):
        return _HOSTED_COMPILE_MINUTES
    return _SELF_HOSTED_COMPILE_MINUTES


def _build_platform(target: Target) -> str:
    """Return the platform on which the target is best built and proven."""
    if target.is_host or target.architecture.is_32_bit:
        return _DEFAULT_PLATFORM
    # qemu on x86-64 emulates a board's exact CPU, which an Arm runner does not have.
    if target.os == "linux" and target.cpu and not target.cuda:
        return _DEFAULT_PLATFORM

    platform = f"{target.os}-{target.arch}"
    if platform in compatibility_table().runners.labels:
        return platform
    return _DEFAULT_PLATFORM


def _runner_labels(recipe: Recipe, plan: Plan, platform: str, labels: Mapping[str, list[str]]) -> list[str]:
    """Return the user's labels for the most specific name that has any, or else GitHub's for the platform."""
    for name in (recipe.name, plan.target.name, *plan.providers, platform):
        if name in labels:
            return labels[name]
    return [compatibility_table().runners.labels[platform]]


def _inputs_fingerprint(recipe: Recipe, plan: Plan) -> str:
    """Return a fingerprint of what the cache depends on. Files count by content, so every checkout gives the same."""
    runtime = recipe.runtime.local_wheel or recipe.runtime.model_dump()
    source = recipe.runtime.source
    operator_models = recipe.models if source and source.derives_operators else ()
    image = recipe.image.model_dump() if recipe.image else None
    inputs = _with_paths_hashed([runtime, operator_models, image, recipe.lock_path])

    # The target `host` stands for any machine, so this machine's details are left out.
    target = None if plan.target.is_host else plan.target.model_dump(exclude={"base"})
    return fingerprint(inputs, target, recipe.python, plan.providers)


def _with_paths_hashed(value: object) -> object:
    """Return a copy of a nested value in which each file's path is replaced by its hash, and other paths by None."""
    if isinstance(value, dict):
        return {key: _with_paths_hashed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_paths_hashed(item) for item in value]
    if isinstance(value, Path):
        return file_hash(value) if value.is_file() else None
    return value


def _build_argument(recipe_file: Path) -> str:
    """Return what `ortbuild build` takes on another machine: a path in the repository, or a shipped recipe's name."""
    repository = Path.cwd().resolve()
    resolved = recipe_file.resolve()
    if resolved.is_relative_to(repository):
        return resolved.relative_to(repository).as_posix()
    return recipe_file.stem
