"""Running a case's models on the testbed: with the artifact, or with an official wheel in its place."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ortbuild.files import remove
from ortbuild.models.info import ModelInfo
from ortbuild.models.reference import cpu_settings
from ortbuild.models.session import Outcome, run_model
from ortbuild.providers import Provider, find_provider, with_dependencies
from ortbuild.runners import Runner
from ortbuild.stages.verify.cases import ProofCase
from ortbuild.stages.verify.installed import InstalledArtifact
from ortbuild.stages.verify.settings import VerifyOptions
from ortbuild.stages.verify.target_reference import TargetReference
from ortbuild.store import Store

_OFFICIAL_SITE_FOLDER = "official"


def session_providers(provider: Provider, options: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Return the providers for a session, by ORT's names and with their options.

    `provider` comes first. Those behind it take the nodes that it leaves. A plugin goes by its package's name.
    """
    if provider.plugin_module:
        return {provider.plugin_module: options.get(provider.name, {})}
    chain = with_dependencies([provider.name, "cpu"])
    return {member.ort_name: options.get(member.name, {}) for member in chain}


@dataclass(frozen=True)
class ModelRuns:
    """Runs one case on one provider."""

    installed: InstalledArtifact
    runner: Runner
    options: VerifyOptions
    case: ProofCase
    provider: Provider

    def run(self, model: ModelInfo, *, device: str | None = None, keep_links: bool = False) -> Outcome:
        return run_model(
            self.runner,
            self.installed.job,
            self.installed.installation,
            model=model,
            inputs=self.case.inputs,
            settings=self.options.session,
            providers=session_providers(self.provider, self.options.provider_options),
            plugin=self.provider.plugin_module,
            device=device,
            keep_links=keep_links,
        )

    @contextmanager
    def with_official(self, reference: TargetReference, store: Store) -> Iterator["ModelRuns"]:
        """Yield the same runs on the CPU, with the official wheels in place of the artifact."""
        site = self.installed.job / _OFFICIAL_SITE_FOLDER
        reference.install_into(site, store)
        installation = replace(self.installed.installation, site=(site.name,), library=None, extension=None)
        try:
            yield replace(
                self,
                installed=replace(self.installed, installation=installation),
                options=replace(self.options, session=cpu_settings(self.options.session)),
                provider=find_provider("cpu"),
            )
        finally:
            remove(site)
