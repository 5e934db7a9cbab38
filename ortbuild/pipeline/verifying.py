"""The proof of an artifact that anyone may have made."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ortbuild import yamlfile
from ortbuild.binary.contents import Contents
from ortbuild.binary.layout import custom_ops_in
from ortbuild.checks.audit import audit_contents
from ortbuild.checks.subject import python_of, require_runtime
from ortbuild.checks.verify import Demands
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.models.info import read_complete_model
from ortbuild.models.reference import CustomOps, Reference, fetch_reference
from ortbuild.pipeline.auditing import PathLike, missing_kernels, opened, provider_names
from ortbuild.pipeline.planning import pair_inputs
from ortbuild.pipeline.proving import fetch_testbed, prepare_cases, runtime_requirements
from ortbuild.providers.options import checked_options
from ortbuild.recipe import SessionSettings, VerifySettings
from ortbuild.results import Report, errors_in

# Faults with which a run either cannot start, or could pass here and still fail on the target.
_DECISIVE = {"wrong-architecture", "wheel-platform", "python-abi", "record-mismatch", "model-too-new"}
_DECISIVE |= {"glibc-too-new", "libstdcxx-too-new", "page-alignment", "wrong-libc", "kernel-missing"}


def verify(
    artifact: PathLike,
    target: PathLike,
    *,
    models: Sequence[PathLike] = (),
    providers: Sequence[str] = (),
    provider_options: Mapping[str, Mapping[str, str]] | None = None,
    inputs: Sequence[PathLike] = (),
    device: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Report:
    """Run each model with the artifact, on or as `target`, and compare with an official ONNX Runtime."""
    given: yamlfile.Document = {
        key: str(v) for key, v in {"rtol": rtol, "atol": atol, "device": device}.items() if v is not None
    }
    settings = yamlfile.validate(VerifySettings, given, "verify", "Correct the option.")
    options = checked_options(provider_options or {}, "--provider-option")
    demands = Demands(provider_names(providers), options, SessionSettings(), settings)
    paths = [Path(model) for model in models]
    infos, feeds = ([read_complete_model(path) for path in paths], pair_inputs(paths, [Path(file) for file in inputs]))
    with opened(artifact, target) as (store, contents):
        require_runtime(contents)
        fetcher, machine = Fetcher(store), contents.target
        python = python_of(contents) or machine.python
        findings = audit_contents(contents, demands.providers, paths, python).findings
        findings += missing_kernels(store, contents, infos)
        if decisive := [finding for finding in errors_in(findings) if finding.code in _DECISIVE]:
            return Report(tuple(decisive))
        testbed = fetch_testbed(
            fetcher,
            machine,
            python,
            _requirements(contents),
            device,
            providers=demands.providers,
            own_python=contents.interpreter is not None,
            clean=not contents.wheel and demands.providers == ["cpu"],
        )
        ops = CustomOps.of(custom_ops_in(contents), machine)
        cases = prepare_cases(store, infos, feeds, _reference(fetcher, contents), demands.session, ops)
        return testbed.prove(store, contents, cases, demands)


def _requirements(contents: Contents) -> list[str]:
    if contents.interpreter:
        return []
    declared = contents.wheel.metadata.get_all("Requires-Dist", []) if contents.wheel else []
    return runtime_requirements(declared or ["numpy"], contents.runtime_version or "999")


def _reference(fetcher: Fetcher, contents: Contents) -> Reference:
    """An official wheel is no witness for itself, so another release is asked."""
    reference = fetch_reference(fetcher, contents.runtime_version)
    if contents.name == reference.runtime.name:
        return fetch_reference(fetcher, None, f"onnxruntime!={contents.runtime_version}")
    return reference
