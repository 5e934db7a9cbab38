"""What an output's proofs leave open."""

from collections import Counter
from collections.abc import Iterator

from ortbuild import process
from ortbuild.results import Output


def why_unproven(output: Output, artifact: str) -> str | None:
    """Return why an artifact may not be published, or None if a model has passed on each of its providers."""
    proofs = [proof for proof in output.report.verification if proof.artifact == artifact]
    model_proofs = [proof for proof in proofs if proof.kind != "import"]
    proven_providers = {proof.provider for proof in model_proofs if proof.passed}

    obstacles = [proof for proof in proofs if proof.has_failed]
    obstacles += [proof for proof in model_proofs if proof.provider not in proven_providers]
    if obstacles:
        first = obstacles[0]
        return f"{first.model} on {first.provider}: {first.verdict}: {first.reason}"
    return None if model_proofs else "its manifest has no proof of it"


def closing_lines(output: Output) -> Iterator[str]:
    """Yield what a build's last lines say of its output, which is nothing if all was proven."""
    proofs = output.report.verification
    wheels = [artifact.path for artifact in output.artifacts if artifact.kind == "wheel"]
    is_refused = any(why_unproven(output, wheel) for wheel in wheels)
    open_proofs = [proof for proof in proofs if proof.is_inconclusive or (is_refused and not proof.passed)]
    if not open_proofs:
        return

    counts = Counter(f"{proof.verdict} on {proof.provider}" for proof in open_proofs)
    shortfall = ", ".join(f"{count} {what}" for what, count in counts.items())
    yield f"{output.folder} is built, but not proven. Of {len(proofs)} proofs: {shortfall}."
    if not all(proof.was_run for proof in open_proofs):
        command = process.command_text(["ortbuild", "verify", output.folder])
        yield f"  Where this machine was the reason, take the folder to one that can run it, and there run: {command}"
    if is_refused:
        yield "  `ortbuild index` refuses it until it is proven."
