"""The command line: parse, call the library, render. Commands import the library only when they run."""

import signal
import sys
from typing import Annotated

import typer

from ortbuild.cli import (
    audit,
    bench,
    build,
    cache,
    doctor,
    fetch,
    index,
    init,
    listing,
    lock,
    matrix,
    repair,
    schema,
    verify,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (build.build, lock.lock, fetch.fetch, audit.audit, repair.repair, verify.verify, doctor.doctor):
    app.command()(command)
app.command("list")(listing.listing)
for chore in (bench.bench, init.init, schema.schema, matrix.matrix, index.index, cache.cache):
    app.command()(chore)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ortbuild {version('ortbuild')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Build, trim and repair ONNX Runtime from a recipe, and prove that it runs on its target."""


def main() -> None:
    # As an exception, so that compilers are stopped and scratch folders removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    arguments = sys.argv[1:]
    if arguments[:1] == ["--debug"] and len(arguments) > 1:  # allowed before the command too
        arguments = [arguments[1], "--debug", *arguments[2:]]
    app(arguments, prog_name="ortbuild")
