"""ORT's cmake/deps.txt: each entry that a build uses is fetched and checked beforehand."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ortbuild import yamlfile
from ortbuild.errors import BadInput, BuildFailed
from ortbuild.files import file_hash
from ortbuild.inputs import lock_keys
from ortbuild.inputs.download import WrongHash, download
from ortbuild.inputs.fetcher import DAY, Fetcher, Pin
from ortbuild.inputs.locations import Tree, fetch_location, unpacked
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.targets.compatibility import uses_dependency

DEPS_FILE = Path("cmake", "deps.txt")


@dataclass(frozen=True)
class Entry:
    name: str
    url: str
    sha1: str

    @property
    def file_name(self) -> str:
        return Path(urlsplit(self.url).path).name


@dataclass(frozen=True)
class Archive:
    """An entry's own archive, as upstream pinned it."""

    entry: Entry
    path: Path
    folder: Path
    """Where it lies unpacked, and so checked, before CMake unpacks it."""


def read_entries(tree: Path) -> list[Entry]:
    lines = (tree / DEPS_FILE).read_text(encoding="utf-8-sig").splitlines()
    rows = [line.strip().split(";") for line in lines if line.strip() and not line.startswith("#")]
    if broken := next((row for row in rows if len(row) != 3 or not row[0].replace("-", "_").isidentifier()), None):
        raise BadInput(f"{DEPS_FILE} has the line `{';'.join(broken)}`.", "Each line must be name;url;sha1.")
    return [Entry(name, url, sha1.lower()) for name, url, sha1 in rows]


def fetch_dependencies(
    fetcher: Fetcher, settings: CompileSettings, entries: list[Entry], tree: Path
) -> dict[str, Archive | Tree]:
    source = settings.source
    names = [entry.name for entry in entries]
    overrides = {name.lower(): location for name, location in source.dependencies.items()}
    for name in source.dependencies:
        if name.lower() not in map(str.lower, names):
            raise BadInput(
                f"{settings.origins.where('runtime.source.dependencies', name)}: "
                f"this tree's deps.txt has no entry `{name}`.",
                yamlfile.suggestion(name, names),
            )
    flags = [flag for provider in settings.providers for flag in provider.build_arguments]
    switched_on = [key for key, value in source.defines.items() if value.upper() not in ("OFF", "0", "FALSE")]
    # Trees that have this option switch it on by themselves for 64-bit Arm.
    if (
        settings.target.arch == "aarch64"
        and b"onnxruntime_USE_KLEIDIAI" in (tree / "cmake" / "CMakeLists.txt").read_bytes()
    ):
        switched_on.append("kleidiai")
    description = " ".join([settings.target.os, *flags, *source.args, *switched_on])
    found: dict[str, Archive | Tree] = {}
    for entry in entries:
        if location := overrides.get(entry.name.lower()):
            found[entry.name] = fetch_location(fetcher, lock_keys.dependency(entry.name), location)
        elif uses_dependency(entry.name, description):
            archive = _fetch_entry(fetcher, entry, tree)
            found[entry.name] = Archive(entry, archive, unpacked(fetcher.store, archive, entry.file_name, archive.name))
    return found


def _fetch_entry(fetcher: Fetcher, entry: Entry, tree: Path) -> Path:
    # Teams without a network already keep archives where ORT's CMake looks first.
    mirrored = tree / "mirror" / entry.url.partition("://")[2]
    url = mirrored.as_uri() if mirrored.is_file() else entry.url

    def resolve() -> list[Pin]:
        stored = download(fetcher.store, url, f"{entry.name} ({entry.file_name})", entry.sha1, "sha1")
        return [Pin(name=entry.name, sha256=stored.name)]

    try:
        pin = fetcher.pins(lock_keys.dependency(entry.name, entry.sha1), None, resolve, fresh_for=365 * DAY)[0]
        archive = fetcher.file(pin, lambda: url)
        if (actual := file_hash(archive, "sha1")) != entry.sha1:
            raise WrongHash(entry.name, "sha1", entry.sha1, actual)
    except BuildFailed as error:
        cause = "Hosts repack their archives. " if isinstance(error, WrongHash) else ""
        raise BuildFailed(
            error.message,
            f"{cause}Name another location for it in the recipe:\n"
            f"  runtime: {{source: {{dependencies: {{{entry.name}: {{git: URL, ref: COMMIT}}}}}}}}",
        ) from error
    return archive
