"""nox sessions for recipes. In a noxfile: `import ortbuild.nox`, then `ortbuild.nox.register()`."""

import ast
import os
import sys
from collections.abc import Callable
from contextlib import suppress

import nox

from ortbuild.catalog import available_recipes

Interpreter = Callable[[nox.Session], str]


def register(*, python: Interpreter = lambda session: sys.executable) -> None:
    """Add `build(recipe=NAME)` and `build(recipe='NAME')` for ./recipes and the shipped recipes.

    Words after `--` go to `ortbuild build`. A bare `nox` runs none of them.
    `python` gives the interpreter that has ortbuild: by default, the one that runs nox.
    """
    names = list(available_recipes())

    @nox.session(python=False, default=False)
    @nox.parametrize("recipe", names, ids=[f"recipe={name}" for name in names])
    def build(session: nox.Session, recipe: str) -> None:
        """Build and prove a recipe."""
        if twin := _twin_asked_for(recipe, names):
            session.skip(f"{twin} was asked for")
        _build(session, recipe, python)

    for name in names:
        _register_quoted(name, python)


def _register_quoted(recipe: str, python: Interpreter) -> None:
    @nox.session(name=f"build(recipe={recipe!r})", python=False, default=False)
    def quoted(session: nox.Session) -> None:
        """The same, with quotes."""
        _build(session, recipe, python)


def _build(session: nox.Session, recipe: str, python: Interpreter) -> None:
    session.run(python(session), "-m", "ortbuild", "build", recipe, *session.posargs, external=True)


def _twin_asked_for(recipe: str, names: list[str]) -> str | None:
    """nox compares names as Python expressions, so asking for ort-1.20 also selects ort-1.2."""
    typed = "".join([*sys.argv, os.environ.get("NOXSESSION", "")]).replace(" ", "")
    asked = [name for name in names if f"(recipe={name})" in typed]
    return None if recipe in asked else next((name for name in asked if _parsed(name) == _parsed(recipe)), None)


def _parsed(name: str) -> str:
    with suppress(SyntaxError):
        return ast.dump(ast.parse(name))
    return name
