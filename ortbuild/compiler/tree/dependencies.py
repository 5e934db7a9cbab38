"""ORT's cmake/deps.txt: each entry that a build uses is fetched and checked beforehand."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ortbuild import yamlfile
from ortbuild.compiler.settings import CompileSettings
from ortbuild.compiler.tree.dependency_needs import Demand
from ortbuild.errors import BadInput, BuildFailed, OrtbuildError
from ortbuild.files import file_hash
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import DAY, Fetcher, Pin
from ortbuild.inputs.locations import Tree, fetch_location, unpacked
from ortbuild.inputs.network.download import WrongHash, download
from ortbuild.progress import log
from ortbuild.recipe import Location, Source

DEPS_FILE = Path("cmake", "deps.txt")
# An entry's hash fixes its content, so asking again would bring nothing new.
_ENTRIES_STAY_FRESH = 365 * DAY
# GitLab has REPOSITORY/-/archive/COMMIT/NAME.zip, and GitHub has REPOSITORY/archive/COMMIT.zip.
_COMMIT_ARCHIVE = re.compile(r"(?P<repository>.+?)(?:/-)?/archive/(?P<commit>[0-9a-f]{40})[./]")


@dataclass(frozen=True)
class DepsEntry:
    """One line of deps.txt."""

    name: str
    url: str
    sha1: str

    @property
    def file_name(self) -> str:
        return Path(urlsplit(self.url).path).name


@dataclass(frozen=True)
class Archive:
    """An entry's own archive, as upstream pinned it."""

    entry: DepsEntry
    path: Path
    folder: Path
    """Our unpacked copy. Unpacking checks the archive before CMake gets to it."""


@dataclass(frozen=True, kw_only=True)
class Replacement(Tree):
    """The files that stand in for an entry's own archive."""

    location: Location


Dependency = Archive | Replacement


def read_entries(tree: Path) -> list[DepsEntry]:
    lines = (tree / DEPS_FILE).read_text(encoding="utf-8-sig").splitlines()
    return [_parse_entry(line.strip()) for line in lines if line.strip() and not line.startswith("#")]


def _parse_entry(line: str) -> DepsEntry:
    match line.split(";"):
        case [name, url, sha1] if name.replace("-", "_").isidentifier():
            return DepsEntry(name, url, sha1.lower())
    raise BadInput(f"{DEPS_FILE} has the line `{line}`.", "Each line must be name;url;sha1.")


def overriding_location(source: Source, entry_name: str) -> Location | None:
    """Return the location that the recipe gives for an entry, if any. Names are compared without case."""
    locations = {name.lower(): location for name, location in source.dependencies.items()}
    return locations.get(entry_name.lower())


def fetch_dependencies(
    fetcher: Fetcher, settings: CompileSettings, entries: list[DepsEntry], needs: dict[str, Demand], tree: Path
) -> dict[str, Dependency]:
    """Fetch the entries that the recipe overrides or that this configuration may use. Return them by name."""
    _check_overridden_names(settings, entries)

    dependencies: dict[str, Dependency] = {}
    for entry in entries:
        location = overriding_location(settings.source, entry.name)
        if location:
            dependencies[entry.name] = _fetch_replacement(fetcher, entry, location)
        elif needs[entry.name] is Demand.REQUIRED:
            dependencies[entry.name] = fetch_entry(fetcher, entry, tree)
        elif needs[entry.name] is Demand.POSSIBLE:
            try:
                dependencies[entry.name] = fetch_entry(fetcher, entry, tree)
            except OrtbuildError as error:
                reason = error.message.splitlines()[0]
                log.warning("Going on without `%s` of deps.txt, which this build may not use: %s", entry.name, reason)
    return dependencies


def _check_overridden_names(settings: CompileSettings, entries: list[DepsEntry]) -> None:
    entry_names = [entry.name for entry in entries]
    lowercase_names = {name.lower() for name in entry_names}
    for name in settings.source.dependencies:
        if name.lower() not in lowercase_names:
            origin = settings.origins.where("runtime.source.dependencies", name)
            raise BadInput(
                f"{origin}: this tree's deps.txt has no entry `{name}`.",
                f"{yamlfile.suggestion(name, entry_names)}\n`--set runtime.source.dependencies.{name}=null` drops it.",
            )


def fetch_entry(fetcher: Fetcher, entry: DepsEntry, tree: Path) -> Dependency:
    """Return the entry's own archive, or failing that the commit that it was made from."""
    try:
        return _fetch_archive(fetcher, entry, tree)
    except OrtbuildError as archive_error:
        location = commit_behind(entry.url)
        if not location:
            raise
        log.info("Taking %s from git at the same commit: %s", entry.name, archive_error.message.splitlines()[0])
        try:
            return _fetch_commit(fetcher, entry, location)
        except OrtbuildError as git_error:
            raise archive_error from git_error


def commit_behind(url: str) -> Location | None:
    """Return the commit that an archive's address names. Hosts repack archives, which changes only their hash."""
    match = _COMMIT_ARCHIVE.match(url)
    return Location(git=f"{match['repository']}.git", ref=match["commit"]) if match else None


def _fetch_commit(fetcher: Fetcher, entry: DepsEntry, location: Location) -> Replacement:
    replacement = _fetch_replacement(fetcher, entry, location)
    # A lock may pin another commit under this name, for an override that the recipe has left behind.
    if not str(replacement.identity).startswith(str(location.ref)):
        raise BadInput(f"The lock pins another commit of {entry.name}.", "Run `ortbuild lock` again.")
    return replacement


def _fetch_replacement(fetcher: Fetcher, entry: DepsEntry, location: Location) -> Replacement:
    tree = fetch_location(fetcher, lock_keys.dependency(entry.name), location)
    return Replacement(tree.folder, tree.identity, tree.overlay, location=location)


def _fetch_archive(fetcher: Fetcher, entry: DepsEntry, tree: Path) -> Archive:
    try:
        archive = _download_and_check(fetcher, entry, tree)
    except BuildFailed as error:
        fix = (
            "Name another location for it in the recipe:\n"
            f"  runtime: {{source: {{dependencies: {{{entry.name}: {{git: URL, ref: COMMIT}}}}}}}}"
        )
        if isinstance(error, WrongHash):
            fix = f"Hosts repack their archives. {fix}"
        raise BuildFailed(error.message, fix) from error

    folder = unpacked(fetcher.store, archive, entry.file_name, archive.name)
    return Archive(entry, archive, folder)


def _download_and_check(fetcher: Fetcher, entry: DepsEntry, tree: Path) -> Path:
    # ORT's CMake looks in the tree's mirror folder first, so teams without a network already fill it.
    _scheme, _, host_and_path = entry.url.partition("://")
    mirrored = tree / "mirror" / host_and_path
    url = mirrored.as_uri() if mirrored.is_file() else entry.url

    def resolve() -> list[Pin]:
        label = f"{entry.name} ({entry.file_name})"
        stored = download(fetcher.store, url, label, entry.sha1, "sha1")
        return [Pin(name=entry.name, sha256=stored.name)]

    lock_key = lock_keys.dependency(entry.name, entry.sha1)
    pins = fetcher.pins(lock_key, None, resolve, max_age=_ENTRIES_STAY_FRESH)
    archive = fetcher.file(pins[0], lambda: url)

    actual_sha1 = file_hash(archive, "sha1")
    if actual_sha1 != entry.sha1:
        raise WrongHash(entry.name, "sha1", entry.sha1, actual_sha1)
    return archive
