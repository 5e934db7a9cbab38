"""All that an app's requirements ask for, with the files that they include."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urljoin

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement

from ortbuild.errors import BadInput
from ortbuild.files import read_limited
from ortbuild.inputs.network.urls import is_local, location_url, path_of
from ortbuild.inputs.wheels.markers import applies_to
from ortbuild.inputs.wheels.requirement import ONLY_WHEELS, ListedRequirement, hashes_in_url, parse_requirement
from ortbuild.inputs.wheels.requirement_lines import Line, parse_lines
from ortbuild.store import fingerprint
from ortbuild.targets import Target

# Files such as pyproject.toml and setup.cfg, whose dependencies uv can list.
_PROJECT_FILE_SUFFIXES = (".toml", ".cfg", ".py")
_VARIABLE = re.compile(r"\$\{(?P<name>\w+)\}")
_RECIPE = "bundle.requirements"

Download = Callable[[str], Path]
"""Fetches the file at a URL."""


@dataclass
class RequirementSet:
    listed: list[ListedRequirement] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    """The lines that tell a resolver where to look and what to accept, such as `--extra-index-url URL`."""
    written_options: list[str] = field(default_factory=list)
    """Every line of options as it was written, so without the logins and mirrors that variables stand for."""
    requires_hashes: bool = False
    files: list[Path] = field(default_factory=list)
    """The local requirements files that were read."""
    project_files: list[Path] = field(default_factory=list)
    """The files that are left for uv to read."""
    unread_urls: list[str] = field(default_factory=list)
    """The included files that are on a server, and were not downloaded."""

    def for_target(self, target: Target, python: str) -> list[ListedRequirement]:
        """Return the requirements and constraints whose markers hold on the target."""
        applicable = []
        for listed in self.listed:
            try:
                if applies_to(listed.requirement, target, python):
                    applicable.append(listed)
            except (UndefinedComparison, UndefinedEnvironmentName) as error:
                raise BadInput(f"{listed.origin}: cannot evaluate the marker: {error}", "Correct it.") from None
        return applicable

    def identity(self) -> list[str]:
        """Return a value that changes with what is asked for, and not with comments, layout, folder or machine."""
        identity = {listed.identity() for listed in self.listed}
        if self.written_options:
            identity.add(fingerprint([line.split() for line in self.written_options]))
        for file in self.project_files:
            identity.add(fingerprint(read_limited(file).split()))
        return sorted(identity)


def read_requirements(entries: Iterable[str | Path], download: Download | None = None) -> RequirementSet:
    """Read requirements, local wheels and requirements files. Without `download`, this needs no network."""
    reader = _Reader(download)
    for entry in entries:
        if isinstance(entry, str):
            reader.add_from_recipe(entry)
        elif entry.suffix == ".whl":
            reader.add_from_recipe(entry.as_uri())
        elif entry.suffix in _PROJECT_FILE_SUFFIXES:
            reader.found.project_files.append(entry)
        else:
            reader.read(entry.as_uri(), origin=_RECIPE, is_constraint=False)
    return reader.found


class _Reader:
    """Collects the lines of files, which are all named by their URL."""

    def __init__(self, download: Download | None) -> None:
        self.found = RequirementSet()
        self._download = download
        self._visited: set[tuple[str, bool]] = set()

    def add_from_recipe(self, text: str) -> None:
        self.found.listed.append(ListedRequirement(_parse(text, Path(), _RECIPE), _RECIPE, written=text))

    def read(self, url: str, origin: str, *, is_constraint: bool) -> None:
        """Add the lines of a file. `origin` is the place that names it."""
        if (url, is_constraint) in self._visited:
            return
        self._visited.add((url, is_constraint))

        if is_local(url):
            file = path_of(url)
            self.found.files.append(file)
            lines = parse_lines(_read_bytes(file, origin), str(file))
        elif self._download:
            lines = parse_lines(read_limited(self._download(url)), url)
        else:
            self.found.unread_urls.append(url)
            return

        for line in lines:
            self._add_line(line, url, is_constraint=is_constraint)

    def _add_line(self, line: Line, file_url: str, *, is_constraint: bool) -> None:
        options = line.options
        if options.editable:
            raise BadInput(f"{line.origin}: `{line.written}` is an editable install, not a wheel.", ONLY_WHEELS)

        if line.requirement:
            requirement = _parse(line.requirement, _folder_of(file_url), line.origin)
            hashes = line.hashes or hashes_in_url(requirement.url)
            self.found.listed.append(ListedRequirement(requirement, line.origin, line.written, hashes, is_constraint))
        elif options.requirement or options.constraint:
            self._include(line, file_url)
        elif line.hashes:
            raise BadInput(
                f"{line.origin}: this --hash belongs to no requirement.",
                "End the line above it with a backslash, with nothing after that.",
            )
        else:
            self._add_options(line, _folder_of(file_url))

    def _include(self, line: Line, file_url: str) -> None:
        is_constraint = not line.options.requirement
        name = line.options.constraint[0] if is_constraint else line.options.requirement[0]
        url = _included_url(name, line, file_url)
        if not is_local(url):
            self.found.written_options.append(line.written)
        self.read(url, line.origin, is_constraint=is_constraint)

    def _add_options(self, line: Line, folder: Path) -> None:
        options = line.options
        found = self.found
        found.written_options.append(line.written)
        if options.require_hashes:
            found.requires_hashes = True

        if options.index_url:
            # In pip the last one wins, while uv refuses a second.
            found.options = [option for option in found.options if not option.startswith("--index-url")]
            found.options.append(f"--index-url {options.index_url[-1]}")
        found.options += [f"--extra-index-url {url}" for url in options.extra_index_url]
        found.options += [f"--find-links {location_url(link, [folder, Path()])}" for link in options.find_links]
        found.options += [f"--trusted-host {host}" for host in options.trusted_host]
        found.options += [f"--no-binary {name}" for names in options.no_binary for name in names.split(",") if name]
        if options.no_index:
            found.options.append("--no-index")
        if options.pre:
            found.options.append("--pre")


def _included_url(name: str, line: Line, file_url: str) -> str:
    if not is_local(file_url):
        return urljoin(file_url, name)

    # pip reads the name as a shell would. People also write names with spaces and backslashes, without quotes.
    folder = _folder_of(file_url)
    _option, _, rest_of_line = line.expanded.partition(" ")
    unquoted_url = location_url(rest_of_line.strip(), [folder])
    if is_local(unquoted_url) and path_of(unquoted_url).is_file():
        return unquoted_url
    return location_url(name, [folder])


def _parse(text: str, folder: Path, origin: str) -> Requirement:
    try:
        return parse_requirement(text, folder)
    except ValueError as error:
        reason = str(error).splitlines()[0]

    variable = _VARIABLE.search(text)
    if variable:
        raise BadInput(
            f"{origin}: `{text}` needs the environment variable {variable['name']}.",
            "Set it. As in pip, its name may have only capital letters, digits and `_`.",
        )
    is_location = text.startswith(".") or "/" in text
    if is_location and ".whl" not in text:
        raise BadInput(f"{origin}: `{text}` is not a wheel.", ONLY_WHEELS)
    raise BadInput(f"{origin}: cannot read `{text}`: {reason}.", "Write a requirement such as `pillow>=10`.")


def _read_bytes(file: Path, origin: str) -> bytes:
    try:
        return read_limited(file)
    except OSError as error:
        raise BadInput(
            f"{origin}: cannot read {file}: {error.strerror}.",
            "The path of an included file starts from the folder of the file that names it.",
        ) from None


def _folder_of(file_url: str) -> Path:
    """Return the folder that paths in the file start from. A file on a server has only the working directory."""
    return path_of(file_url).parent if is_local(file_url) else Path()
