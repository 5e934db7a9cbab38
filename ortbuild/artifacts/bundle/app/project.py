"""The team's own project: built into a wheel, and laid out as the app."""

import filecmp
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import EntryPoint, PathDistribution
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from ortbuild import process, yamlfile
from ortbuild.artifacts.bundle.app.collect import collect_app
from ortbuild.artifacts.bundle.app.files import HOW_TO_SHIP, is_own_folder, named_paths
from ortbuild.artifacts.bundle.app.project_lock import project_requirements
from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.binary.archives.wheel import WheelTree, filename_tags
from ortbuild.files import file_hash, link_or_copy, read_limited
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.own_files.sweep import CREDENTIALS, IGNORED, Sweep
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.inputs.wheels.from_source import build_wheel
from ortbuild.progress import log
from ortbuild.recipe.bundle import Bundle, Entry
from ortbuild.recipe.paths import is_generated
from ortbuild.results import Finding
from ortbuild.targets.versions import accepts_python

_NOT_SOURCE_AT_THE_TOP = ("build", "dist", ".nox", ".tox", ".mypy_cache", ".ruff_cache", ".pytest_cache")
_BUILD_FILE_SUFFIXES = (".toml", ".cfg", ".py")
_VERSION_VARIABLE = re.compile(r"PRETEND_(VERSION|METADATA)|SCM_VERSION|PBR_VERSION|DYNAMIC_VERSIONING")
# A build may rewrite a small file in place, so those are copied and not linked.
_LINKED_FROM_BYTES = 2**20


@dataclass(frozen=True)
class BuiltProject:
    settings: BundleSettings
    """The bundle's settings, with the project's files, scripts, version and dependencies."""
    wheel: StoredWheel


def build_project(fetcher: Fetcher, settings: BundleSettings, folder: Path) -> BuiltProject:
    named = named_paths(settings.options, settings.models)
    sources = Sweep([folder, *named], lambda path: _is_no_source(path, folder, settings.own_folders), [IGNORED])
    wheel = _project_wheel(fetcher, folder, list(sources.files_of(folder)))
    tree = WheelTree(wheel.unpacked(fetcher.store))
    _check_fits(wheel, tree, settings)

    entry_points = PathDistribution(tree.dist_info).entry_points
    scripts = [point for point in entry_points if point.group in ("console_scripts", "gui_scripts")]
    main = _main_script(scripts, settings)
    options = _with_project(settings.options, tree, main, project_requirements(fetcher, folder, tree, settings))
    others = tuple(script for script in scripts if script != main and script.name != settings.name)

    installed, credentials = _without_credentials(tree, named)
    app = collect_app(
        options,
        settings.models,
        settings.target,
        settings.origins.where("bundle", "files"),
        settings.own_folders,
        installed=installed,
    )
    app = replace(app, left_out=(*sources.findings(folder, HOW_TO_SHIP), *credentials, *app.left_out))
    return BuiltProject(replace(settings, options=options, app=app, other_scripts=others), wheel)


def _project_wheel(fetcher: Fetcher, project: Path, files: Sequence[Path]) -> StoredWheel:
    """Build the project every time, since its backend may read anything: variables, git or the clock.

    Offline there may be no backend, so there the wheel that `fetch` built from the same inputs is taken.
    """
    store = fetcher.store
    state = [(str(file.relative_to(project)), file_hash(file)) for file in files]
    revision = _git(project, "describe", "--tags", "--always")  # a version may come from the repository's tags
    key = [state, revision, _build_variables(project, files)]
    last_built = store.record("project", key, tuple[str, str])

    name, sha256 = last_built.read() or ("", "")
    stored = store.blob(sha256) if sha256 and fetcher.offline else None
    if not stored:
        with store.scratch() as scratch:
            wheel = _build_copy(fetcher, project, files, scratch)
            name, stored = wheel.name, store.adopt(wheel)
        last_built.write((name, stored.name))
    return StoredWheel(name, stored, sha256=stored.name)


def _build_copy(fetcher: Fetcher, project: Path, files: Sequence[Path], scratch: Path) -> Path:
    """Build a copy, since a backend leaves files in the folder, and takes stale ones from there."""
    log.info("Building the project in %s", project)
    copy = scratch / "source" / project.name
    for file in files:
        _copy_source(file, copy / file.relative_to(project))
    _point_at_repository(project, copy)
    return build_wheel(fetcher, copy, scratch / "out", f"the project in {project}", may_compile=True)


def _build_variables(project: Path, files: Sequence[Path]) -> dict[str, str]:
    """Return the environment variables that the build files name, and those that backends take a version from."""
    build_files = [file for file in files if file.parent == project and file.suffix in _BUILD_FILE_SUFFIXES]
    words = {word for file in build_files for word in re.findall(rb"\w+", read_limited(file))}
    return {
        name: value
        for name, value in os.environ.items()
        if os.fsencode(name) in words or _VERSION_VARIABLE.search(name)
    }


def _is_no_source(path: Path, project: Path, own_folders: Sequence[Path]) -> bool:
    if not path.is_dir():
        return not path.is_file()
    if path.suffix == ".egg-info" or (path.parent == project and path.name in _NOT_SOURCE_AT_THE_TOP):
        return True
    is_loop = path.parent.resolve().is_relative_to(path.resolve())
    return is_loop or is_generated(path) or is_own_folder(path, own_folders)


def _without_credentials(tree: WheelTree, named: Sequence[Path]) -> tuple[dict[str, Path], list[Finding]]:
    """Return the files to install. They are judged after the build, since most keys in a project stay in its tests."""
    installed = tree.installed_files()
    asked_for = [file for file in installed.values() if any(_is_copy_of(file, path) for path in named)]
    sweep = Sweep([tree.root, *asked_for], reasons=[CREDENTIALS])
    taken = {name: file for name, file in installed.items() if sweep.takes(file)}
    return taken, sweep.findings(tree.root, HOW_TO_SHIP)


def _is_copy_of(file: Path, original: Path) -> bool:
    return file.name == original.name and filecmp.cmp(file, original, shallow=False)


def _copy_source(file: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if file.stat().st_size >= _LINKED_FROM_BYTES:
        link_or_copy(file.resolve(), destination)
    else:
        shutil.copy(file, destination)


def _git(project: Path, *arguments: str) -> str:
    if not process.find_tool("git"):
        return ""
    result = process.run(["git", *arguments], cwd=project, check=False)
    return result.stdout.strip() if result.returncode == 0 else ""


def _point_at_repository(project: Path, copy: Path) -> None:
    """Give the copy the project's history, for backends that take the version or the list of files from git."""
    if _git(project, "rev-parse", "--show-cdup", "--is-inside-work-tree") != "true":
        return
    _git(project, "clone", "--quiet", "--shared", "--bare", ".", str(copy / ".git"))
    _git(copy, "config", "core.bare", "false")
    _git(copy, "reset", "--quiet")


def _check_fits(wheel: StoredWheel, tree: WheelTree, settings: BundleSettings) -> None:
    error = settings.origins.error
    if filename_tags(wheel.name).isdisjoint(settings.target.wheel_tags(settings.python)):
        problem = f"{tree.name} has native code, and {wheel.name} is not for {settings.target.name}."
        raise error("bundle.project", problem, "Build its wheel for the target, and list it in `bundle.requirements`.")

    requires_python = tree.metadata.get("Requires-Python", "")
    try:
        allowed_pythons = SpecifierSet(requires_python)
    except InvalidSpecifier:
        problem = f"{tree.name} requires Python `{requires_python}`, which is not a valid range of versions."
        fix = "Correct `requires-python` in its pyproject.toml, for example to `>=3.10`."
        raise error("bundle.project", problem, fix) from None
    if not accepts_python(allowed_pythons, settings.python):
        problem = f"{tree.name} requires Python {requires_python}, and the bundle gets {settings.python}."
        raise error("bundle.project", problem, "Set `python` at the top of the recipe.")


def _main_script(scripts: Sequence[EntryPoint], settings: BundleSettings) -> EntryPoint | None:
    """Return the script that the entry names, or None if the entry is a file or a function."""
    entry = settings.options.entry
    if entry.script or entry.module:
        return None
    if entry.command is None and len(scripts) == 1:
        return scripts[0]
    for script in scripts:
        if script.name == (entry.command or settings.name):
            return script

    error = settings.origins.error
    names = [script.name for script in scripts]
    if not names:
        fix = "Add one under [project.scripts], or set `bundle.entry` to `package.module:function`."
        raise error("bundle.entry", "the project has no script.", fix)
    if entry.command is None:
        fix = f"Set `bundle.entry` to one of {', '.join(names)}."
        raise error("bundle.entry", "the project has several scripts.", fix)
    fix = yamlfile.suggestion(entry.command, names)
    raise error("bundle.entry", f"the project has no script `{entry.command}`.", fix)


def _with_project(options: Bundle, tree: WheelTree, main: EntryPoint | None, requirements: Path) -> Bundle:
    changes: dict[str, object] = {
        "requirements": (*options.requirements, requirements),
        "version": options.version or _debian_version(tree),
    }
    if main:
        changes["entry"] = Entry(module=main.module, function=main.attr, folder=tree.root)
    if main and "console" not in options.model_fields_set:
        changes["console"] = main.group == "console_scripts"
    return options.model_copy(update=changes)


def _debian_version(tree: WheelTree) -> str:
    """For dpkg, a release candidate comes before its release only with a `~`."""
    return re.sub(r"(?<=\d)\.?(a|b|rc|dev)(?=\d)", r"~\1", tree.version.public).replace("!", ".")
