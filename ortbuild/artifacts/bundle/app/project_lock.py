"""A project's dependencies as a requirements file, held to the versions and hashes in its own lock."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli
import uv
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild import process
from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.errors import BadInput
from ortbuild.files import read_limited
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels.requirement_set import read_requirements
from ortbuild.progress import log
from ortbuild.store import fingerprint

_LOCK_NAMES = ("uv.lock", "pylock.toml", "poetry.lock", "pdm.lock")
_NOT_FROM_AN_INDEX = {"path", "git", "workspace", "url"}


def project_requirements(fetcher: Fetcher, project: Path, wheel: WheelTree, settings: BundleSettings) -> Path:
    """Return a requirements file in the store."""
    lines = wheel.metadata.get_all("Requires-Dist", [])
    dependencies = [line for line in lines if "extra ==" not in str(Requirement(line).marker)]
    _refuse_own_sources(project, dependencies, settings)
    constraints = _locked_versions(project, wheel.name)

    def fill(folder: Path) -> None:
        (folder / "locked.txt").write_text(constraints, encoding="utf-8")
        (folder / "dependencies.txt").write_text("\n".join([*dependencies, "-c locked.txt"]), encoding="utf-8")

    return fetcher.store.tree(f"project-needs-{fingerprint(dependencies, constraints)}", fill) / "dependencies.txt"


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomli.loads(read_limited(file).decode("utf-8-sig"))
    except (tomli.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{file} is not valid TOML: {error}.", "Correct it, or write it again.") from error


def _refuse_own_sources(project: Path, dependencies: list[str], settings: BundleSettings) -> None:
    """A package that the project takes from a folder or from git must not be looked up on an index by its name."""
    sources = _read_toml(project / "pyproject.toml").get("tool", {}).get("uv", {}).get("sources", {})
    needed = {canonicalize_name(Requirement(line).name) for line in dependencies}
    given = {listed.name for listed in read_requirements(settings.options.requirements).listed if listed.file_name}
    for name, source in sources.items():
        keys = {key for choice in (source if isinstance(source, list) else [source]) for key in choice}
        if keys & _NOT_FROM_AN_INDEX and canonicalize_name(name) in needed - given:
            fix = "Build its wheel with `uv build --wheel`, and list that file in `bundle.requirements`."
            raise settings.origins.error("bundle.project", f"it takes {name} from [tool.uv.sources].", fix)


def _locked_versions(project: Path, name: str) -> str:
    lock = _find_lock(project, name)
    if lock is None:
        return ""
    log.info("Taking the versions in %s", lock)
    if lock.name == "uv.lock":
        return _export_uv_lock(project)
    return "\n".join(_constraint_lines(_read_toml(lock)))


def _find_lock(project: Path, name: str) -> Path | None:
    for file in _LOCK_NAMES:
        if (project / file).is_file():
            return project / file

    # The members of a uv workspace share one lock, in a folder above them.
    for folder in project.parents:
        lock = folder / "uv.lock"
        if lock.is_file() and canonicalize_name(name) in _read_toml(lock).get("manifest", {}).get("members", []):
            return lock
    return None


def _export_uv_lock(project: Path) -> str:
    command = [uv.find_uv_bin(), "export", "--frozen", "--offline", "--no-default-groups", "--no-emit-local"]
    command += ["--no-header", "--no-annotate", "--no-cache", "--no-python-downloads"]
    result = process.run(command, cwd=project, check=False)
    if result.returncode != 0:
        raise BadInput(f"Cannot read the uv.lock of {project}:\n{process.last_lines(result.stderr)}", "Run `uv lock`.")
    entries = result.stdout.replace("\\\n", " ").splitlines()
    return "\n".join(entry for entry in entries if "==" in entry.partition(";")[0])


def _constraint_lines(lock: dict[str, Any]) -> Iterator[str]:
    """pylock.toml, Poetry and PDM each list a package's name, version, marker and hashes."""
    for package in lock.get("packages") or lock.get("package", []):
        if "version" not in package or {"directory", "vcs"} & package.keys():
            continue
        line = f"{package['name']}=={package['version']}"
        marker = package.get("marker") or package.get("markers")
        if isinstance(marker, dict):  # Poetry's, by group
            marker = marker.get("main")
        if marker and "extra" not in marker and "dependency_groups" not in marker:
            line += f" ; {marker}"
        yield " ".join([line, *(f"--hash={digest}" for digest in _hashes(package))])


def _hashes(package: dict[str, Any]) -> list[str]:
    files = [*package.get("files", []), *package.get("wheels", []), package.get("sdist", {})]
    digests = [file["hash"] for file in files if "hash" in file]
    return digests + [f"sha256:{file['hashes']['sha256']}" for file in files if "sha256" in file.get("hashes", {})]
