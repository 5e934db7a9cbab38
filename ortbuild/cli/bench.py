"""`ortbuild bench`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ortbuild.cli.console import command
from ortbuild.cli.options import Debug, Interpreter, Json, ProviderOptions, Providers, by_provider
from ortbuild.cli.render import table

if TYPE_CHECKING:
    from ortbuild.tools.bench import Timing

_HEAD = ("provider", "nodes", "first ms", "mean ms", "p50 ms", "p95 ms", "speed-up", "host growth", "GPU growth")


def bench(
    model: Annotated[Path, Argument(help="An .onnx file.")],
    python: Interpreter = None,
    providers: Providers = None,
    options: ProviderOptions = None,
    inputs: Annotated[Path | None, Option(help="An .npz of inputs. Default: seeded ones.")] = None,
    threads: Annotated[int | None, Option(min=0, help="Threads within an operator. Default: ORT's.")] = None,
    optimization: Annotated[str | None, Option(help="none, basic, extended or all.")] = None,
    warmup: Annotated[int, Option(min=1, help="Runs that are not counted.")] = 5,
    runs: Annotated[int, Option(min=1, help="Runs that are.")] = 50,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Measure a model's latency and memory growth on each provider."""
    with command(as_json, debug, model=model, findings=[], results=[]) as console:
        from ortbuild import yamlfile
        from ortbuild.providers.options import checked_options
        from ortbuild.recipe import SessionSettings
        from ortbuild.tools import bench as benching

        given = {"intra_op_num_threads": threads, "graph_optimization_level": optimization}
        document: yamlfile.Document = {key: str(value) for key, value in given.items() if value is not None}
        session = yamlfile.validate(SessionSettings, document, "--optimization", "Correct the option.")
        trial = benching.Trial(checked_options(by_provider(options), "--provider-option"), session, warmup, runs)
        found = benching.bench(model, python, providers or (), inputs, trial)
        console.say(*table([_HEAD, *(_row(timing) for timing in found.results)]))
        console.say(
            *(f"{each.provider} was not run: {each.reason}" for each in found.results if each.status == "not-run")
        )
        console.report(found)
        if providers and not console.exit_code and any(each.status == "not-run" for each in found.results):
            console.exit_code = 3


def _row(timing: "Timing") -> list[str]:
    if timing.status != "ran":
        return [timing.provider, timing.status, *["-"] * (len(_HEAD) - 2)]
    figures = (timing.warmup_ms, timing.mean_ms, timing.p50_ms, timing.p95_ms, timing.speedup)
    growth = (timing.host_memory_growth, timing.gpu_memory_growth)
    return [
        timing.provider,
        f"{timing.share:.0%}",
        *("-" if figure is None else f"{figure:.2f}" for figure in figures),
        *("-" if size is None else f"{size / 1e6:+.1f} MB" for size in growth),
    ]
