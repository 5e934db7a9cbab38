"""`ortbuild doctor`."""

import ortbuild
from ortbuild.cli.console import command
from ortbuild.cli.options import Debug, Interpreter, Json, Providers
from ortbuild.cli.render import table


def doctor(
    python: Interpreter = None,
    providers: Providers = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Find why ONNX Runtime is broken, or on the CPU, in an environment."""
    with command(as_json, debug, findings=[]) as console:
        diagnosis = ortbuild.doctor(python, providers=providers or ())
        facts = [(key, text) for key, value in diagnosis.environment.items() if (text := _text(value))]
        tools = [(tool.name, tool.path or f"absent; for {tool.purpose}: {tool.get}") for tool in diagnosis.tools]
        console.say("Tools:", *table(tools), "Environment:", *table(facts))
        console.report(diagnosis)


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} {_text(inner)}" for key, inner in value.items() if inner != [])
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value or "")
