"""The GitHub Actions matrix: a job for each recipe and target. Needs no network."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ortbuild import process
from ortbuild.errors import BadInput
from ortbuild.files import file_hash
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.plan import Plan
from ortbuild.planning.resolve import make_plans
from ortbuild.providers import all_providers
from ortbuild.recipe import Recipe, available_recipes
from ortbuild.recipe.model import paths_in
from ortbuild.stages.bundle.requirements import requirement_files
from ortbuild.store import fingerprint
from ortbuild.targets import target_names
from ortbuild.targets.tables import compatibility_table
from ortbuild.yamlfile import suggestion


def jobs_of(recipe: Recipe, labels: Mapping[str, list[str]]) -> list[dict[str, Any]]:
    """`labels` overrides the runner for a recipe, a target, a provider or a platform, the first that is named."""
    found = []
    for plan in make_plans(recipe, BuildOptions()):
        platform = _platform(plan)
        names = [recipe.name, plan.target.name, *plan.providers, platform]
        runner = next(
            (labels[name] for name in names if name in labels), [compatibility_table().runners.labels[platform]]
        )
        name = re.sub(r"[^\w.+-]", "_", f"{recipe.name}-{plan.target.name}")
        found.append(
            {
                "recipe": recipe.name,
                "target": plan.target.name,
                "file": _shown(recipe.file),
                "runner": runner[0] if len(runner) == 1 else runner,
                "artifact": name,
                "cache_key": f"ortbuild-{platform}-{name}-{_plan_key(recipe, plan)}",
                "cache_prefix": f"ortbuild-{platform}-{name}-",
                "locked": recipe.lock_path.exists(),
                "source": recipe.runtime.source is not None,
            }
        )
    return found


def _platform(plan: Plan) -> str:
    """Where it is best built and proven. qemu on x86-64 has a board's exact CPU, which an Arm runner lacks."""
    target = plan.target
    if target.is_host or target.architecture.is_32_bit or (target.os == "linux" and target.cpu and not target.cuda):
        return "linux-x86_64"
    platform = f"{target.os}-{target.arch}"
    return platform if platform in compatibility_table().runners.labels else "linux-x86_64"


def _plan_key(recipe: Recipe, plan: Plan) -> str:
    """By content, so that every checkout gives the same. `host` stands for any machine."""

    def portable(value: object) -> object:
        if isinstance(value, dict):
            return {key: portable(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(portable, value))
        if isinstance(value, Path):
            return file_hash(value) if value.is_file() else None
        return value

    runtime = recipe.runtime.local_wheel or recipe.runtime.model_dump()
    derived = recipe.models if recipe.runtime.source and recipe.runtime.source.derives_operators else ()
    target = None if plan.target.is_host else plan.target.model_dump(exclude={"base"})
    image = recipe.image.model_dump() if recipe.image else None
    return fingerprint(portable([runtime, derived, image, recipe.lock_path]), target, recipe.python, plan.providers)


def _shown(file: Path) -> str:
    """What `build` takes on another machine: a path in the repository, or a shipped recipe's name."""
    here = Path.cwd().resolve()
    return file.resolve().relative_to(here).as_posix() if file.resolve().is_relative_to(here) else file.stem


def changed_files(ref: str) -> set[Path]:
    """Since the history of HEAD left that of `ref`, uncommitted changes included."""
    git = process.require_tool("git", "Install git, or leave out --changed-since.")

    def ask(*arguments: str) -> str:
        result = process.run([git, *arguments], check=False)
        if result.returncode:
            raise BadInput(
                f"Cannot compare with {ref}: {process.last_lines(result.stderr, 2) or 'they share no history'}",
                "Name a commit that this clone has. actions/checkout needs `fetch-depth: 0`.",
            )
        return result.stdout

    top, base = Path(ask("rev-parse", "--show-toplevel").rstrip("\n")), ask("merge-base", "--", ref, "HEAD").strip()
    listed = ask("-C", str(top), "diff", "--name-only", "--no-renames", "-z", base)
    listed += ask("-C", str(top), "ls-files", "--others", "--exclude-standard", "-z")
    return {top.resolve() / name for name in listed.split("\0") if name}


def is_affected(recipe: Recipe, changed: Collection[Path]) -> bool:
    plan = make_plans(recipe, BuildOptions())[0]
    inputs = {*recipe.local_paths(), *recipe.read_files, recipe.lock_path}
    inputs.update(file for model in plan.proof.models for file in model.files.values())
    if plan.bundle:
        bundle = plan.bundle.options
        inputs.update(paths_in(bundle.model_dump(exclude={"entry"})), requirement_files(bundle))
        inputs.update(plan.bundle.app.files.values())
    resolved = {path.resolve() for path in inputs} | {path.parent.resolve() / path.name for path in inputs}
    # A file that is gone may have matched a pattern.
    kinds = {(path.parent, path.suffix) for path in inputs.difference(recipe.read_files)}
    return any(
        not resolved.isdisjoint([file, *file.parents]) or (not file.exists() and (file.parent, file.suffix) in kinds)
        for file in changed
    )


def check_labels(labels: Collection[str], recipes: Collection[Recipe]) -> None:
    known = [*target_names(), *(provider.name for provider in all_providers()), *compatibility_table().runners.labels]
    known += [name for recipe in recipes for name in (recipe.name, *(target.name for target in recipe.targets))]
    for name in (name for name in labels if name not in known and name not in available_recipes()):
        raise BadInput(f"--runs-on: `{name}` is no recipe, target, provider or platform.", suggestion(name, known))
