"""Build, trim and repair ONNX Runtime from a recipe, and prove that it runs on its target.

Only what is exported here, and `ortbuild.nox.register`, is public.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ortbuild.api.audit import audit as audit
    from ortbuild.api.build import build as build
    from ortbuild.api.compare import compare as compare
    from ortbuild.api.doctor import doctor as doctor
    from ortbuild.api.repair import repair as repair
    from ortbuild.api.verify import verify as verify
    from ortbuild.errors import OrtbuildError as OrtbuildError
    from ortbuild.recipe import load_recipe as load_recipe
    from ortbuild.results import CheckFailed as CheckFailed

# Loaded at first use, so that the command line starts quickly.
_HOMES = {
    "load_recipe": "recipe",
    "build": "api.build",
    "audit": "api.audit",
    "repair": "api.repair",
    "verify": "api.verify",
    "compare": "api.compare",
    "doctor": "api.doctor",
    "OrtbuildError": "errors",
    "CheckFailed": "results",
}
__all__ = ["CheckFailed", "OrtbuildError", "audit", "build", "compare", "doctor", "load_recipe", "repair", "verify"]


def __getattr__(name: str) -> Any:
    if name == "nox":
        return import_module("ortbuild.nox")
    if name not in _HOMES:
        raise AttributeError(f"module 'ortbuild' has no attribute {name!r}")
    return getattr(import_module(f"ortbuild.{_HOMES[name]}"), name)
