"""nox sessions for recipes. In a noxfile: `import ortbuild.nox`, then `ortbuild.nox.register()`."""

import ast
import os
import sys
from collections.abc import Callable

import nox

from ortbuild.catalog import available_recipes

Interpreter = Callable[[nox.Session], str]
"""A function that returns the path of a Python that has ortbuild."""


def _current_interpreter(session: nox.Session) -> str:
    return sys.executable


def register(*, python: Interpreter = _current_interpreter) -> None:
    """Add `build(recipe=NAME)` and `build(recipe='NAME')` for ./recipes and the shipped recipes.

    Arguments after `--` go to `ortbuild build`. A bare `nox` runs none of these sessions.
    `python` gives the interpreter that has ortbuild: by default, the one that runs nox.
    """
    recipes = list(available_recipes())
    _register_unquoted(recipes, python)
    for recipe in recipes:
        _register_quoted(recipe, python)


def _register_unquoted(recipes: list[str], python: Interpreter) -> None:
    session_ids = [f"recipe={recipe}" for recipe in recipes]

    @nox.session(python=False, default=False)
    @nox.parametrize("recipe", recipes, ids=session_ids)
    def build(session: nox.Session, recipe: str) -> None:
        """Build and prove a recipe."""
        lookalike = _requested_lookalike(recipe, recipes)
        if lookalike:
            session.skip(f"{lookalike} was asked for")
        _run_build(session, recipe, python)


def _register_quoted(recipe: str, python: Interpreter) -> None:
    @nox.session(name=f"build(recipe={recipe!r})", python=False, default=False)
    def build(session: nox.Session) -> None:
        """Build and prove a recipe, with its name in quotes."""
        _run_build(session, recipe, python)


def _run_build(session: nox.Session, recipe: str, python: Interpreter) -> None:
    session.run(python(session), "-m", "ortbuild", "build", recipe, *session.posargs, external=True)


def _requested_lookalike(recipe: str, all_recipes: list[str]) -> str | None:
    """Return the recipe that the user really asked for, if nox selected `recipe` only because it looks the same.

    nox compares session names as Python expressions, so asking for ort-1.20 also selects ort-1.2.
    """
    words = [*sys.argv, os.environ.get("NOXSESSION", "")]
    command_line = "".join(words).replace(" ", "")
    requested = [name for name in all_recipes if f"(recipe={name})" in command_line]
    if recipe in requested:
        return None

    for name in requested:
        if _as_nox_compares(name) == _as_nox_compares(recipe):
            return name
    return None


def _as_nox_compares(name: str) -> str:
    try:
        return ast.dump(ast.parse(name))
    except SyntaxError:
        return name
