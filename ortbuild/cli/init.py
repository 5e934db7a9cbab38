"""`ortbuild init`."""

import json
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ortbuild.cli.console import command
from ortbuild.cli.options import Debug, Json
from ortbuild.errors import BadInput

_RECIPE = """\
# yaml-language-server: $schema=../ortbuild.schema.json
description: Our ONNX Runtime wheel
target: host  # `ortbuild list` shows the others; a list builds for each
# models: [../models/*.onnx]  # what must run; paths are relative to this file
runtime:
  pip: onnxruntime==1.23.2
exclude_modules: [onnxruntime.transformers]
"""
_NOXFILE = '''\
"""nox -s "build(recipe=runtime)" builds recipes/runtime.yaml. Words after -- go to `ortbuild build`."""

import ortbuild.nox

ortbuild.nox.register()
'''


def _workflow(copy: str) -> str:
    from ortbuild.recipe import SHIPPED

    if not (found := re.fullmatch(r"([\w.-]+/[\w.-]+)@([\w./-]+)", copy.strip(), re.ASCII)):
        raise BadInput(f"--github {copy}: expected OWNER/REPO@REF.", "Name ortbuild's repository, and a commit of it.")
    text = (SHIPPED.parent / "ci" / "caller.yml").read_text(encoding="utf-8")
    return text.replace("uses: ./ci", f"uses: {found[1]}/ci@{found[2]}")


def init(
    folder: Annotated[Path, Argument(help="The repository.")] = Path(),
    github: Annotated[
        str | None, Option(metavar="OWNER/REPO@REF", help="Also write a workflow that uses that copy of ortbuild.")
    ] = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Write a starter recipe and noxfile. Existing files are kept."""
    with command(as_json, debug, written=[], kept=[]) as console:
        from ortbuild.files import write_atomically
        from ortbuild.recipe.schema import recipe_schema
        from ortbuild.stages.report.publish import check_writable

        check_writable(folder)
        schema = json.dumps(recipe_schema(), indent=2) + "\n"
        for name, text in {
            "recipes/runtime.yaml": _RECIPE,
            "noxfile.py": _NOXFILE,
            "ortbuild.schema.json": schema,
            **({".github/workflows/ortbuild.yml": _workflow(github)} if github else {}),
        }.items():
            exists = (folder / name).exists()
            if not exists:
                write_atomically(folder / name, text)
            console.document["kept" if exists else "written"].append(folder / name)
            console.say(f"{'Kept' if exists else 'Wrote'} {folder / name}")
        if b"ortbuild.nox" not in (folder / "noxfile.py").read_bytes():
            console.say("Add `import ortbuild.nox` and `ortbuild.nox.register()` to your noxfile.")
        console.say("Next: ortbuild build runtime")
