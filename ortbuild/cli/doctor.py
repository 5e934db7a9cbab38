"""`ortbuild doctor`."""

from collections.abc import Mapping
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

        tool_rows = []
        for tool in diagnosis.tools:
            if tool.path:
                tool_rows.append([tool.name, tool.path])
            else:
                tool_rows.append([tool.name, f"absent; for {tool.purpose}: {tool.get}"])

        console.print("Tools:")
        console.print_table(tool_rows)
        console.print("Environment:")
        console.print_table(_environment_rows(diagnosis.environment))
        console.add_report(diagnosis)


def _environment_rows(environment: Mapping[str, object]) -> list[list[str]]:
    rows = []
    for name, value in environment.items():
        text = _as_one_line(value)
        if text:
            rows.append([name, text])
    return rows


def _as_one_line(value: object) -> str:
    """Flatten a JSON-like value into one line. An empty value gives empty text."""
    if not value:
        return ""
    if isinstance(value, list):
        return ", ".join(str(item) for item in value)
    if isinstance(value, dict):
        parts = []
        for key, item in value.items():
            if item != []:
                parts.append(f"{key} {_as_one_line(item)}")
        return "; ".join(parts)
    return str(value)
