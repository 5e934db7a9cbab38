"""Which recipes are affected by the changes since a git commit."""

from collections.abc import Collection
from pathlib import Path

from ortbuild import process
from ortbuild.artifacts.bundle.packages.requirements import requirement_files
from ortbuild.errors import BadInput
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.recipe import Recipe
from ortbuild.recipe.model import paths_in


def changed_files(ref: str) -> set[Path]:
    """Return the files that changed since HEAD branched off from `ref`, including uncommitted changes."""
    git = process.require_tool("git", "Install git, or leave out --changed-since.")

    def git_output(*arguments: str) -> str:
        result = process.run([git, *arguments], check=False)
        if result.returncode:
            cause = process.last_lines(result.stderr, 2) or "they share no history"
            raise BadInput(
                f"Cannot compare with {ref}: {cause}",
                "Name a commit that this clone has. actions/checkout needs `fetch-depth: 0`.",
            )
        return result.stdout

    root = Path(git_output("rev-parse", "--show-toplevel").rstrip("\n"))
    merge_base = git_output("merge-base", "--", ref, "HEAD").strip()
    modified = git_output("-C", str(root), "diff", "--name-only", "--no-renames", "-z", merge_base)
    untracked = git_output("-C", str(root), "ls-files", "--others", "--exclude-standard", "-z")

    names = (modified + untracked).split("\0")
    return {root.resolve() / name for name in names if name}


def is_affected(recipe: Recipe, changed: Collection[Path]) -> bool:
    """Return whether any of the changed files is, or may have been, an input of the recipe."""
    inputs = _local_inputs(recipe)

    # If an input is a link, then both the link and its target count.
    watched_paths = set()
    for path in inputs:
        watched_paths.add(path.resolve())
        watched_paths.add(path.parent.resolve() / path.name)

    # A deleted file may have matched a pattern, if an input has the same folder and suffix.
    patterns = {(path.parent, path.suffix) for path in inputs.difference(recipe.read_files)}

    for file in changed:
        if file in watched_paths or watched_paths.intersection(file.parents):
            return True
        if not file.exists() and (file.parent, file.suffix) in patterns:
            return True
    return False


def _local_inputs(recipe: Recipe) -> set[Path]:
    """Return the files and folders on this machine that a build of the recipe reads."""
    plan = make_plans(recipe, BuildOptions())[0]
    inputs = {*recipe.local_paths(), *recipe.read_files, recipe.lock_path}
    for model in plan.proof.models:
        inputs.update(model.files.values())
    if plan.bundle:
        options = plan.bundle.options
        inputs.update(paths_in(options.model_dump(exclude={"entry"})))
        inputs.update(requirement_files(options))
        inputs.update(plan.bundle.app.files.values())
    return inputs
