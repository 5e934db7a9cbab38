"""Checking provider options and session config keys.

ONNX Runtime would not complain: it drops a provider that has a bad option, and it ignores an unknown key.
"""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence

from ortbuild import yamlfile
from ortbuild.errors import BadInput
from ortbuild.providers import Provider, find_provider
from ortbuild.targets.tables import compatibility_table

_SIMILARITY_OF_A_TYPO = 0.94


def checked_options(
    given: Mapping[str, Mapping[str, str]], where: str, plugins: Sequence[Provider] = ()
) -> dict[str, dict[str, str]]:
    """Check the options of each provider, and return them under the provider's canonical name."""
    checked = {}
    for name, options in given.items():
        provider = find_provider(name, where, plugins)
        _check_options(provider, options, where)
        checked[provider.name] = dict(options)
    return checked


def _check_options(provider: Provider, options: Mapping[str, str], where: str) -> None:
    if not provider.options:
        return
    for key, value in options.items():
        if key not in provider.options:
            fix = yamlfile.suggestion(key, list(provider.options))
            raise BadInput(f"{where}: {provider.name} has no option `{key}`.", fix)

        option_type = provider.options[key]
        if not re.fullmatch(option_type.pattern, str(value)):
            raise BadInput(f"{where}: `{key}` is {value!r}.", f"Give {option_type.description}.")


def check_session_config(keys: Iterable[str], where: str) -> None:
    """Refuse a key that looks like a typo of a known one, or whose group is unknown.

    Other unknown keys pass, since every release of ONNX Runtime adds some.
    """
    known_keys = compatibility_table().session_config.split()
    known_groups = {key.partition(".")[0] for key in known_keys}
    for key in keys:
        if key in known_keys:
            continue
        similar_keys = difflib.get_close_matches(key, known_keys, n=1, cutoff=_SIMILARITY_OF_A_TYPO)
        group, _, _ = key.partition(".")
        if similar_keys or group not in known_groups:
            fix = yamlfile.suggestion(key, similar_keys or known_keys)
            raise BadInput(f"{where}: ONNX Runtime would ignore `{key}`.", fix)
