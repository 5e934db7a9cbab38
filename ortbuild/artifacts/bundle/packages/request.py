"""What a bundle asks of the package index and of Debian, for its target."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.inputs.apt.debian_wheels import debian_names
from ortbuild.inputs.fetcher import Pins
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.inputs.wheels.markers import applies_to
from ortbuild.inputs.wheels.pin_check import unmet_listed_requirement, unmet_requirement
from ortbuild.inputs.wheels.request import WheelRequest
from ortbuild.inputs.wheels.requirement import ListedRequirement
from ortbuild.inputs.wheels.requirement_set import RequirementSet
from ortbuild.providers import runtime_package_names


@dataclass(frozen=True)
class AppRequest:
    settings: BundleSettings
    requirements: RequirementSet
    for_runtime: Sequence[str]
    """The requirements of ONNX Runtime that the app needs."""
    debian_wheels: Sequence[StoredWheel] = ()
    """What Debian provides, and so the index need not."""

    def identity(self) -> list[object]:
        return [self.requirements.identity(), self.for_runtime, *self._replaced_projects()]

    def applicable(self) -> list[ListedRequirement]:
        """Return the app's requirements and constraints whose markers hold on the target."""
        return self.requirements.for_target(self.settings.target, self.settings.python)

    def for_debian(self) -> list[Requirement]:
        """Return all that is asked of the projects that Debian is to provide.

        A requirements file does not choose Debian for a project, since it may name an index of its own.
        """
        settings = self.settings
        from_recipe = [entry for entry in settings.options.all_requirements if isinstance(entry, str)]
        wanted = []
        for text in [*self.for_runtime, *from_recipe]:
            requirement = Requirement(text)
            if applies_to(requirement, settings.target, settings.python):
                wanted.append(requirement)

        wanted_projects = {canonicalize_name(requirement.name) for requirement in wanted}
        given_as_wheels = {listed.name for listed in self.applicable() if listed.file_name}
        projects = wanted_projects.intersection(debian_names()) - given_as_wheels

        wanted += [listed.requirement for listed in self.applicable()]
        return [requirement for requirement in wanted if canonicalize_name(requirement.name) in projects]

    def for_index(self) -> list[ListedRequirement]:
        """Return the app's requirements and constraints on the projects that the bundle does not have already."""
        provided = self._provided_projects()
        return [listed for listed in self.applicable() if listed.name not in provided]

    def wheel_request(self) -> WheelRequest:
        requirements = []
        # uv holds the versions of Debian's wheels against the packages that need them.
        from_debian = {wheel.project: wheel.path.as_uri() for wheel in self.debian_wheels}
        constraints = [f"{project} @ {url}" for project, url in from_debian.items()]
        hashes: dict[str, set[str]] = {}
        for listed in self.for_index():
            if listed.is_constraint:
                constraints.append(listed.without_marker())
            else:
                requirements.append(listed.without_marker())
            if listed.hashes:
                hashes.setdefault(listed.name, set()).update(listed.hashes.get("sha256", ()))

        return WheelRequest(
            requirements=[*requirements, *self.requirements.project_files, *self._runtime_requirements_for_index()],
            target=self.settings.target,
            python=self.settings.python,
            excluded=[project for project in self._provided_projects() if project not in from_debian],
            constraints=constraints,
            options=self.index_options(),
            hashes=hashes,
            takes_sdists=True,
        )

    def index_options(self) -> list[str]:
        extra_index = self.settings.options.extra_index
        if extra_index and not self.settings.target.architecture.has_published_packages:
            return [*self.requirements.options, f"--extra-index-url {extra_index}"]
        return self.requirements.options

    def unmet_by(self, pins: Pins) -> str | None:
        """Return a requirement that these pins do not meet, or None."""
        for_runtime = self._runtime_requirements_for_index()
        unmet = unmet_requirement(for_runtime, pins, self.settings.target, self.settings.python)
        return unmet or unmet_listed_requirement(self.for_index(), pins)

    def _runtime_requirements_for_index(self) -> list[str]:
        provided = self._provided_projects()
        return [requirement for requirement in self.for_runtime if project_of(requirement) not in provided]

    def _provided_projects(self) -> list[str]:
        from_debian = [wheel.project for wheel in self.debian_wheels]
        return [*runtime_package_names(self.settings.runtime_name), *from_debian, *self._replaced_projects()]

    def _replaced_projects(self) -> list[str]:
        """A replacement with a marker holds only on the targets that the marker names."""
        settings = self.settings
        replacements = sorted(settings.options.replace.items())
        return [name for name, text in replacements if applies_to(Requirement(text), settings.target, settings.python)]


def project_of(requirement: str) -> str:
    """Return the normalized name of the project that a requirement asks for."""
    return canonicalize_name(Requirement(requirement).name)
