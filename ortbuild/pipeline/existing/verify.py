"""The proof of an existing artifact."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.layout import custom_ops_in
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.models.info import read_complete_model
from ortbuild.models.reference import CustomOps, Reference, fetch_reference
from ortbuild.pipeline.existing import opened
from ortbuild.providers import is_cpu_only
from ortbuild.results import Report, errors_in
from ortbuild.stages.assemble.metadata import runtime_requirements
from ortbuild.stages.audit import audit_contents, missing_kernels
from ortbuild.stages.verify.cases import prepare_cases
from ortbuild.stages.verify.installed import python_of, require_runtime
from ortbuild.stages.verify.proof import prove
from ortbuild.stages.verify.settings import ProofSettings, VerifyOptions, match_input_files
from ortbuild.stages.verify.testbed import fetch_testbed
from ortbuild.store import Store
from ortbuild.targets import Target

# Faults with which a run either cannot start, or could pass here and still fail on the target.
_BLOCKING_CODES = {
    "glibc-too-new",
    "kernel-missing",
    "libstdcxx-too-new",
    "model-too-new",
    "page-alignment",
    "python-abi",
    "record-mismatch",
    "wheel-platform",
    "wrong-architecture",
    "wrong-libc",
}
# An artifact that does not tell its version is treated as newer than every release.
_UNKNOWN_VERSION = "999"


def verify_artifact(
    artifact: Path, target: Target, model_files: Sequence[Path], input_files: Sequence[Path], options: VerifyOptions
) -> Report:
    models = tuple(read_complete_model(path) for path in model_files)
    inputs_by_model = match_input_files(model_files, input_files)
    store = Store()
    fetcher = Fetcher(store)

    with opened(store, artifact, target) as contents:
        require_runtime(contents)
        python = python_of(contents) or target.python
        findings = audit_contents(contents, options.providers, model_files, python).findings
        findings += missing_kernels(store, contents, models)
        blocking = [finding for finding in errors_in(findings) if finding.code in _BLOCKING_CODES]
        if blocking:
            return Report(tuple(blocking))

        testbed = fetch_testbed(
            fetcher,
            target,
            python,
            _requirements(contents),
            options,
            own_python=contents.interpreter is not None,
            clean=not contents.wheel and is_cpu_only(options.providers),
        )
        custom_ops = CustomOps.of(custom_ops_in(contents), target)
        settings = ProofSettings(models, inputs_by_model, custom_ops, options)
        cases = prepare_cases(store, settings, _reference(fetcher, contents))
        return prove(store, testbed, contents, cases, options)


def _requirements(contents: Contents) -> list[str]:
    """Return the packages to install beside the artifact. One that has its own interpreter needs none."""
    if contents.interpreter:
        return []

    requirements = []
    if contents.wheel:
        requirements = contents.wheel.metadata.get_all("Requires-Dist", [])
    if not requirements:
        requirements = ["numpy"]
    return runtime_requirements(requirements, contents.runtime_version or _UNKNOWN_VERSION)


def _reference(fetcher: Fetcher, contents: Contents) -> Reference:
    """Return the runtime to compare with. An official wheel would always agree with itself, so it gets another one."""
    reference = fetch_reference(fetcher, contents.runtime_version)
    if contents.name == reference.runtime.name:
        return fetch_reference(fetcher, None, f"onnxruntime!={contents.runtime_version}")
    return reference
