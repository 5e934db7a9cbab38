"""Judging a run of a model: whether it worked, and whether the provider under test did the work."""

from ortbuild.checks.proof.causes import explain_failure, logged_errors
from ortbuild.models.session import Outcome
from ortbuild.providers import Provider, find_provider
from ortbuild.results import Finding

PROVIDER_MISSING = "provider-missing"
PROVIDER_FALLBACK = "provider-fallback"


def skip_reason(outcome: Outcome, provider: Provider) -> str | None:
    """Return why the run could not be tried here, if so. A build without the provider fails even with no device."""
    return None if _is_built_without(outcome, provider) else outcome.not_run


def find_problem(
    outcome: Outcome, provider: Provider, *, path: str, machine: str, min_share: float = 0
) -> Finding | None:
    """Return what went wrong in a run, if anything, as a finding about `path`. The outputs are not looked at.

    `min_share` is the fraction of the nodes that the provider must have run.
    """
    if _is_built_without(outcome, provider):
        available = ", ".join(outcome.available_providers or ())
        message = f"This ONNX Runtime was built without {provider.name}. It has {available}."
        fix = f"Use {provider.distribution or 'a source build'}, which has it."
        return Finding(PROVIDER_MISSING, "error", path, message, fix)
    if not outcome.succeeded:
        return explain_failure(outcome, path, machine)
    if provider.is_cpu:
        return None

    # ORT falls back to the CPU without raising an error, so only the placement of the nodes shows it.
    count = _nodes_run_by(outcome, provider)
    if not count:
        return _provider_fallback(outcome, provider, path)
    if node_share(outcome, provider) < min_share:
        message = f"{provider.name} ran {count} of {len(outcome.nodes)} nodes, less than the share of {min_share:g}."
        return Finding("provider-share", "error", path, message, "`nodes` in the JSON report shows the others.")
    return None


def node_share(outcome: Outcome, provider: Provider) -> float:
    """Return the fraction of the model's nodes that the provider ran."""
    if not outcome.nodes:
        return 0.0
    return _nodes_run_by(outcome, provider) / len(outcome.nodes)


def _is_built_without(outcome: Outcome, provider: Provider) -> bool:
    if outcome.available_providers is None or provider.plugin_module:
        return False
    return provider.ort_name not in outcome.available_providers


def _nodes_run_by(outcome: Outcome, provider: Provider) -> int:
    placements = list(outcome.nodes.values())
    if provider.plugin_module:  # the session has no other provider besides the CPU's
        return len(placements) - placements.count(find_provider("cpu").ort_name)
    return placements.count(provider.ort_name)


def _provider_fallback(outcome: Outcome, provider: Provider, path: str) -> Finding:
    cause = logged_errors(outcome.log)
    if not cause and provider.ort_name in outcome.loaded_providers:
        cause = "It supports none of this model's nodes."
    message = f"{provider.name} ran no node, and ONNX Runtime fell back to the CPU.\n{cause}"
    fix = f"Check its options. `ortbuild doctor --provider {provider.name}` on that machine names the cause."
    return Finding(PROVIDER_FALLBACK, "error", path, message.strip(), fix)
