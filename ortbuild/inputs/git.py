"""Trees from git, pinned by commit."""

import re
from pathlib import Path

from ortbuild import process
from ortbuild.errors import BadInput, BuildFailed
from ortbuild.files import remove
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.progress import log

# Set when ortbuild itself runs from a git hook; they would redirect every command below.
_ENVIRONMENT = {"GIT_DIR": None, "GIT_WORK_TREE": None, "GIT_INDEX_FILE": None, "GIT_TERMINAL_PROMPT": "0"}


def fetch_git(fetcher: Fetcher, label: str, repository: str, ref: str) -> tuple[Path, str]:
    """The tree at `ref`, and its commit."""

    def resolve() -> list[Pin]:
        return [Pin(name=label, version=ref, commit=_commit_of(repository, ref))]

    commit = fetcher.pins(label, [repository, ref], resolve)[0].commit or ""

    def check_out(folder: Path) -> None:
        fetcher.require_network(f"Commit {commit} of {label}")
        log.info("Cloning %s at %s", repository, ref)
        _git(repository, folder, "init", "--quiet")
        try:
            _git(repository, folder, "fetch", "--quiet", "--depth=1", "--", repository, commit)
        except BuildFailed:  # not every server hands out a bare commit, or a shallow history
            _git(repository, folder, "fetch", "--quiet", "--", repository, "+refs/*:refs/fetched/*")
        _git(repository, folder, "-c", "core.autocrlf=false", "checkout", "--quiet", commit)
        remove(folder / ".git")

    return fetcher.store.tree(f"git-{commit}", check_out), commit


def _commit_of(repository: str, ref: str) -> str:
    if re.fullmatch(r"[0-9a-fA-F]{40}", ref):
        return ref.lower()
    listing = _git(repository, None, "ls-remote", "--", repository, ref, f"{ref}^{{}}")
    commits = {name: commit for commit, name in map(str.split, listing.splitlines())}
    for name in (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", f"{ref}^{{}}", ref):
        if name in commits:
            return commits[name]
    raise BadInput(
        f"{repository} has no tag or branch `{ref}`.",
        "Check the `version` or `ref`. A commit must have all 40 digits.",
    )


def _git(repository: str, folder: Path | None, *arguments: str) -> str:
    git = process.require_tool("git", "Install git, or give the source as a `url` or a `path`.")
    result = process.run([git, *arguments], cwd=folder, env=_ENVIRONMENT, check=False)
    if result.returncode and process.DISK_FULL in result.stderr:
        raise process.disk_is_full(process.last_lines(result.stderr, 4))
    if result.returncode:
        raise BuildFailed(
            f"Cannot get {repository}:\n{process.last_lines(result.stderr, 4)}",
            "Check the address and your access. git's `url.<mirror>.insteadOf` setting names a mirror; "
            "the recipe cpu-source-debian needs no git server.",
        )
    return result.stdout
