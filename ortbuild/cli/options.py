"""Arguments that several commands share."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ortbuild.errors import BadInput


class Where(StrEnum):
    auto = "auto"
    host = "host"
    docker = "docker"


Runner = Annotated[Where, Option(case_sensitive=False, help="Where to build. auto: in the recipe's image, if any.")]
Recipes = Annotated[list[str], Argument(metavar="RECIPE...", help="Paths, or names in ./recipes or shipped.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a recipe key.")]
Locked = Annotated[bool, Option("--locked", help="Fail unless the recipe has a current lock.")]
Artifact = Annotated[Path, Argument(help="A wheel, a folder, a .zip or a .tar.gz.")]
Target = Annotated[str, Option("--target", metavar="TARGET", help="A target's name or file.")]
Models = Annotated[list[Path] | None, Option("--model", help="A model that must run. Repeatable.")]
Providers = Annotated[list[str] | None, Option("--provider", help="A provider that must work. Repeatable.")]
Python = Annotated[str | None, Option("--python", metavar="3.X", help="The target's Python, if not its usual one.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Debug = Annotated[bool, Option("--debug", help="Show commands and tracebacks.")]
Interpreter = Annotated[str | None, Option("--python", metavar="EXE", help="The interpreter. Default: `python`.")]
ProviderOptions = Annotated[
    list[str] | None, Option("--provider-option", metavar="PROVIDER.KEY=VALUE", help="Repeatable.")
]


def by_provider(options: list[str] | None) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for option in options or ():
        if not (parts := re.fullmatch(r"(\w+)\.([^=]+)=(.*)", option)):
            raise BadInput(f"--provider-option {option} is not PROVIDER.KEY=VALUE.", "Such as cuda.device_id=1")
        found.setdefault(parts[1], {})[parts[2]] = parts[3]
    return found
