"""Running a case's models on the testbed: with the artifact, or with an official wheel in its place."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ortbuild.checks.proof.cases import ProofCase
from ortbuild.checks.proof.installed import InstalledArtifact
from ortbuild.checks.proof.settings import VerifyOptions
from ortbuild.checks.proof.target_reference import TargetReference
from ortbuild.checks.proof.verdict import find_problem
from ortbuild.files import remove
from ortbuild.models.info import ModelInfo
from ortbuild.models.reference import cpu_settings
from ortbuild.models.session import Outcome, run_model
from ortbuild.providers import Provider, find_provider, with_dependencies
from ortbuild.recipe import SessionSettings
from ortbuild.results import Finding
from ortbuild.runners import Runner
from ortbuild.store import Store
from ortbuild.targets import numbers

if TYPE_CHECKING:
    from ortbuild.models.probe.arrays import Arrays

_OFFICIAL_SITE_FOLDER = "official"
# cuBLAS, cuDNN and TensorRT all read this variable.
_NO_TF32 = {"NVIDIA_TF32_OVERRIDE": "0"}
# An older CUDA provider refuses the option. The wheel of 1.17.1 lacks it, and that of 1.18.0 has it.
_FIRST_WITH_TF32_OPTION = (1, 18)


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
    allows_tf32: bool = False
    """TF32 keeps 10 of a float's 23 bits, so a correct build would miss the tolerances with it."""

    def run(self, model: ModelInfo, *, device: str | None = None, keep_links: bool = False) -> Outcome:
        installation = self.installed.installation
        provider_options = dict(self.options.provider_options)
        if self.provider.uses_tf32 and not self.allows_tf32:
            installation = replace(installation, variables=installation.variables | _NO_TF32)
            if numbers(self.installed.version or "") >= _FIRST_WITH_TF32_OPTION:
                provider_options["cuda"] = provider_options.get("cuda", {}) | {"use_tf32": "0"}

        return run_model(
            self.runner,
            self.installed.job,
            installation,
            model=model,
            inputs=self.case.inputs,
            settings=self.options.session,
            providers=session_providers(self.provider, provider_options),
            plugin=self.provider.plugin_module,
            device=device,
            keep_links=keep_links,
        )

    def problem_of(self, outcome: Outcome, min_share: float = 0) -> Finding | None:
        machine = self.runner.machine
        return find_problem(outcome, self.provider, path=self.installed.name, machine=machine, min_share=min_share)

    def observe(self, outcome: Outcome | None) -> tuple["Arrays", str | None]:
        """Return the arrays to compare, and why those that only the instrumented copy has are missing, if they are."""
        from ortbuild.models.probe.arrays import load  # it imports NumPy, which is slow

        outputs = {}
        if outcome and not self.case.origin.is_seeded:
            outputs = load(str(outcome.outputs))
        if not self.case.instrumented:
            return outputs, None

        copy_outcome = self.run(self.case.instrumented)
        problem = self.problem_of(copy_outcome)
        if problem:
            return outputs, copy_outcome.not_run or problem.message
        return self.case.origin.arrays_to_compare(outputs, load(str(copy_outcome.outputs))), None

    def run_and_observe(self) -> "Arrays | None":
        """Return the arrays to compare, or None if a run fails."""
        # The outputs of the model itself are not compared if it has random nodes.
        outcome = None if self.case.origin.is_seeded else self.run(self.case.model)
        if outcome and not outcome.succeeded:
            return None
        arrays, problem = self.observe(outcome)
        return None if problem else arrays

    def with_session(self, settings: SessionSettings) -> "ModelRuns":
        return replace(self, options=replace(self.options, session=settings))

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
