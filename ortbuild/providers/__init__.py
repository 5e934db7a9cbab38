"""One module per execution provider. Each defines `PROVIDER`, and is found by that alone."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache

from ortbuild import yamlfile
from ortbuild.errors import BadInput
from ortbuild.providers.base import Provider
from ortbuild.recipe.fields import provider_key

__all__ = ["Provider", "all_providers", "find_provider", "is_cpu_only", "provider_names", "with_foundations"]


@cache
def all_providers() -> tuple[Provider, ...]:
    modules = (importlib.import_module(f"{__name__}.{entry.name}") for entry in pkgutil.iter_modules(__path__))
    return tuple(module.PROVIDER for module in modules if hasattr(module, "PROVIDER"))


def find_provider(name: str, where: str = "") -> Provider:
    key = provider_key(name)
    for provider in all_providers():
        if key in (provider.name, *provider.aliases):
            return provider
    raise BadInput(
        f"{where}{': ' if where else ''}there is no provider `{name}`.",
        yamlfile.suggestion(key, [provider.name for provider in all_providers()]),
    )


def with_foundations(names: Iterable[str]) -> list[Provider]:
    """The named providers and those that they build on."""
    needed = (key for name in names for key in (find_provider(name).name, *find_provider(name).builds_on))
    return [find_provider(name) for name in dict.fromkeys(needed)]


def is_cpu_only(names: Iterable[str]) -> bool:
    return all(find_provider(name).is_cpu for name in names)


def provider_names(names: Iterable[str]) -> tuple[str, ...]:
    """Each provider's own name, once. With none, the CPU's."""
    return tuple(dict.fromkeys(find_provider(name).name for name in names)) or ("cpu",)
