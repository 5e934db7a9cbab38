"""Provider options and session config keys, checked here because ORT drops the provider, or ignores the key."""

import difflib
import re
from collections.abc import Iterable, Mapping

from ortbuild import yamlfile
from ortbuild.errors import BadInput
from ortbuild.providers import Provider, find_provider
from ortbuild.targets.tables import compatibility_table


def checked_options(given: Mapping[str, Mapping[str, str]], where: str) -> dict[str, dict[str, str]]:
    """By each provider's own name."""
    for name, options in given.items():
        _check(find_provider(name, where), options, where)
    return {find_provider(name).name: dict(options) for name, options in given.items()}


def _check(provider: Provider, options: Mapping[str, str], where: str) -> None:
    for key, value in options.items() if provider.options else ():
        if key not in provider.options:
            fix = yamlfile.suggestion(key, list(provider.options))
            raise BadInput(f"{where}: {provider.name} has no option `{key}`.", fix)
        pattern, expected = provider.options[key]
        if not re.fullmatch(pattern, str(value)):
            raise BadInput(f"{where}: `{key}` is {value!r}.", f"Give {expected}.")


def check_session_config(keys: Iterable[str], where: str) -> None:
    """Every release adds keys, so only one that is nearly a known one, or has no known group, is refused."""
    known = compatibility_table().session_config.keys.split()
    groups = {key.partition(".")[0] for key in known}
    for key in (key for key in keys if key not in known):
        near = difflib.get_close_matches(key, known, 1, cutoff=0.94)
        if near or key.partition(".")[0] not in groups:
            raise BadInput(f"{where}: ONNX Runtime would ignore `{key}`.", yamlfile.suggestion(key, near or known))
