"""`ortbuild doctor`."""

from typing import Annotated

from typer import Option

import ortbuild
from ortbuild.cli.console import run_command
from ortbuild.cli.options import DebugFlag, InterpreterOption, JsonFlag, ProvidersOption


def doctor(
    python: InterpreterOption = None,
    providers: ProvidersOption = None,
    expect: Annotated[
        str | None, Option(metavar="BUILD", help="Fail unless this version or wheel is the one imported.")
    ] = None,
    as_json: JsonFlag = False,
    debug: DebugFlag = False,
) -> None:
    """Find why ONNX Runtime is broken, or on the CPU, in an environment."""
    with run_command(as_json, debug, {"findings": []}) as console:
        diagnosis = ortbuild.doctor(python, providers=providers or (), expect=expect)

        tool_rows = [[tool.name, tool.path or f"absent; for {tool.purpose}: {tool.get}"] for tool in diagnosis.tools]
        facts = {name: _as_one_line(value) for name, value in diagnosis.environment.items()}

        console.print("Tools:")
        console.print_table(tool_rows)
        console.print("Environment:")
        console.print_table([[name, text] for name, text in facts.items() if text])
        console.add_report(diagnosis)


def _as_one_line(value: object) -> str:
    """Flatten a JSON-like value into one line. An empty value gives empty text."""
    if not value:
        return ""
    if isinstance(value, list):
        return ", ".join(str(item) for item in value)
    if isinstance(value, dict):
        return "; ".join(f"{key} {_as_one_line(item)}" for key, item in value.items() if item != [])
    return str(value)
