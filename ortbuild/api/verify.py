"""`ortbuild.verify`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ortbuild.api.arguments import PathLike, as_paths, session_settings, verify_settings
from ortbuild.checks.proof.settings import VerifyOptions
from ortbuild.errors import BadInput
from ortbuild.output.manifest import open_output
from ortbuild.output.written import is_output
from ortbuild.pipeline.existing.verify import verify_artifact
from ortbuild.pipeline.existing.verify_output import verify_output
from ortbuild.providers import provider_names
from ortbuild.providers.options import checked_options
from ortbuild.results import Output, Report
from ortbuild.targets import load_target


def verify(
    artifact: PathLike,
    target: PathLike | None = None,
    *,
    models: Sequence[PathLike] = (),
    providers: Sequence[str] = (),
    provider_options: Mapping[str, Mapping[str, str]] | None = None,
    inputs: Sequence[PathLike] = (),
    device: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    model_options: Mapping[str, Mapping[str, object]] | None = None,
    dependents: Sequence[str] = (),
    session_options: Mapping[str, object] | None = None,
) -> Report:
    """Run each model with the artifact, on or as `target`, and compare with an official ONNX Runtime.

    `model_options` is like a recipe's `verify.models`, such as `{"encoder.onnx": {"min_cosine": 0.99}}`.
    `dependents` is like its `verify.with`, and `session_options` has the keys of its `session_options` and `config`.

    A build's output folder needs no other argument. Its missing proofs are run, and are recorded there.
    """
    options = VerifyOptions(
        providers=provider_names(providers),
        provider_options=checked_options(provider_options or {}, "--provider-option"),
        session=session_settings(session_options or {}, "--session-option"),
        verify=verify_settings(rtol, atol, device, model_options, dependents),
    )
    if is_output(Path(artifact)):
        _refuse_other_settings(open_output(Path(artifact)), target, options)
        return verify_output(Path(artifact), options.verify.device, as_paths([*models, *inputs]))

    if target is None:
        raise BadInput(f"{artifact} is not a build's output folder, so it needs a target.", "Give --target.")
    return verify_artifact(
        Path(artifact),
        load_target(target),
        model_files=as_paths(models),
        input_files=as_paths(inputs),
        options=options,
    )


def _refuse_other_settings(output: Output, target: PathLike | None, options: VerifyOptions) -> None:
    """A proof that is recorded in an output must be the one that its recipe asks for."""
    if target is not None and str(target) != output.target and load_target(target).name != output.target:
        raise BadInput(f"{output.folder} was built for {output.target}, not {target}.", "Leave --target out.")

    recorded_providers = {"cpu", *(proof.provider for proof in output.report.verification)}
    has_settings = (
        not recorded_providers.issuperset(options.providers)
        or options.provider_options
        or options.session.model_dump(exclude_defaults=True)
        or options.verify.model_dump(exclude={"device", "models"}, exclude_defaults=True)
        or any(settings.model_fields_set for settings in options.verify.models.values())
    )
    if has_settings:
        raise BadInput(
            f"{output.folder} is a build's output, which is proven with the settings of its recipe.",
            "Give only --device, --model or --inputs. To try other settings, name the artifact in that folder.",
        )
