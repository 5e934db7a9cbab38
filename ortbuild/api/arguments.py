"""Arguments that several public functions take."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ortbuild import yamlfile
from ortbuild.providers.options import check_session_config
from ortbuild.recipe import SessionSettings, VerifySettings
from ortbuild.targets import TargetSettings

PathLike = str | Path


def as_paths(paths: Iterable[PathLike]) -> tuple[Path, ...]:
    return tuple(Path(path) for path in paths)


def python_version(python: str | None) -> str | None:
    """Check a Python version as a target's `python` key is checked, and return it."""
    settings = yamlfile.validate(TargetSettings, {"python": python}, "--python", "Correct the option.")
    return settings.python


def verify_settings(
    rtol: float | None,
    atol: float | None,
    device: str | None,
    model_options: Mapping[str, Mapping[str, object]] | None,
    dependents: Sequence[str] = (),
) -> VerifySettings:
    """Check the arguments as a recipe's `verify` keys are checked, which come as text."""
    given = _as_text({"rtol": rtol, "atol": atol, "device": device})
    given["models"] = {str(name): _as_text(settings) for name, settings in (model_options or {}).items()}
    given["with"] = dependents if isinstance(dependents, str) else list(dependents)
    return yamlfile.validate(VerifySettings, given, "verify", "Correct the option.")


def session_settings(options: Mapping[str, object], flag: str) -> SessionSettings:
    """Check options as a recipe's `session_options` are checked. A key with a dot is an entry of `config`."""
    given = _as_text(options)
    config = {key: given.pop(key) for key in list(given) if "." in key}
    check_session_config(config, flag)
    return yamlfile.validate(SessionSettings, given | {"config": config}, flag, "Correct the option.")


def _as_text(settings: Mapping[str, object]) -> yamlfile.Document:
    return {key: str(value) for key, value in settings.items() if value is not None}
