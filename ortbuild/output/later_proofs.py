"""Record proofs that were run after the build in its output folder."""

from collections.abc import Sequence
from dataclasses import replace

from ortbuild.errors import BadInput
from ortbuild.output.manifest import open_output, write_manifest
from ortbuild.output.report.page import with_results
from ortbuild.output.written import reseal
from ortbuild.results import Output, Proof, Report
from ortbuild.store import swap


def record_proofs(proven: Output, report: Report) -> Output:
    """Add `report` to the manifest and the report page, and return the output as it then is."""
    folder = proven.folder
    with swap.locked(folder.resolve()):
        output = open_output(folder)  # another machine may have added its proofs meanwhile
        if output.artifacts != proven.artifacts:
            raise BadInput(f"{folder} was built again while it was being proven.", "Run `ortbuild verify` again.")

        output = replace(output, report=_merged(output.report, report))
        write_manifest(output, folder)
        reseal(folder, lambda page: with_results(page, output.report))
    return output


def _merged(old: Report, new: Report) -> Report:
    """A new result takes the place of an old one. But no result gives way to a proof that was not run."""
    proofs = {_key(proof): proof for proof in old.verification if not _is_outdated(proof, new.verification)}
    for proof in new.verification:
        earlier = proofs.get(_key(proof))
        if proof.was_run or earlier is None or not earlier.was_run:
            proofs[_key(proof)] = proof

    has_old_failure = any(proof.has_failed and proof not in new.verification for proof in proofs.values())
    findings = tuple(finding for finding in old.findings if finding.severity != "error" or has_old_failure)
    by_artifact = sorted(proofs.values(), key=lambda proof: proof.artifact)
    return Report(findings) + Report(new.findings, tuple(by_artifact))


def _key(proof: Proof) -> tuple[str, str, str]:
    """The proof of an import has the package's version in its name, and may be run on a newer release."""
    subject = proof.model.rpartition(" ")[0] if proof.kind == "import" else proof.model
    return proof.artifact, subject, proof.provider


def _is_outdated(proof: Proof, new: Sequence[Proof]) -> bool:
    """An app that does not start fails on `cpu`. Once it does start, its proof is on its accelerator."""
    same_subject = [other for other in new if (other.artifact, other.model) == (proof.artifact, proof.model)]
    has_successor = any(other.provider == proof.provider for other in same_subject)
    return proof.has_failed and not has_successor and any(other.passed for other in same_subject)
