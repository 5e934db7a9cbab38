"""`ortbuild verify`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import ortbuild
from ortbuild.cli.console import command
from ortbuild.cli.options import Artifact, Debug, Json, Models, ProviderOptions, Providers, Target, by_provider


def verify(
    artifact: Artifact,
    target: Target,
    models: Models = None,
    providers: Providers = None,
    options: ProviderOptions = None,
    inputs: Annotated[list[Path] | None, Option(help="An .npz of inputs for each model.")] = None,
    device: Annotated[str | None, Option(metavar="USER@HOST", help="Run it there, over ssh.")] = None,
    rtol: Annotated[float | None, Option(help="Allowed relative difference. Default: 1e-3.")] = None,
    atol: Annotated[float | None, Option(help="Allowed absolute difference. Default: 1e-4.")] = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Run models with an artifact, and compare with an official ONNX Runtime."""
    with command(as_json, debug, artifact=artifact, target=target, findings=[], verification=[]) as console:
        report = ortbuild.verify(
            artifact,
            target,
            models=models or (),
            providers=providers or (),
            provider_options=by_provider(options),
            inputs=inputs or (),
            device=device,
            rtol=rtol,
            atol=atol,
        )
        console.report(report)
