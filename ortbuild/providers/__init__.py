"""The execution providers, one module each. A module needs no registration: it only has to define `PROVIDER`."""

import importlib
import pkgutil
from collections.abc import Iterable, Sequence
from functools import cache

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild import yamlfile
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.errors import BadInput
from ortbuild.providers.base import Provider as Provider
from ortbuild.providers.plugins import PUBLISHED_PLUGINS
from ortbuild.recipe.fields import provider_key

# The published onnxruntime-* packages that are not the distribution of one of ortbuild's providers.
_OTHER_RUNTIME_VARIANTS = ("migraphx", "rocm", "silicon", "training", "webgpu")


@cache
def all_providers() -> tuple[Provider, ...]:
    providers = []
    for module_info in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{module_info.name}")
        if hasattr(module, "PROVIDER"):
            providers.append(module.PROVIDER)
    return tuple(providers)


def find_provider(name: str, where: str = "", plugins: Iterable[Provider] = ()) -> Provider:
    """Return the provider with this name or alias. `where` tells an error message where the name was written.

    One of `plugins` wins over a built-in provider of the same name.
    """
    key = provider_key(name)
    for provider in (*plugins, *all_providers()):
        if key == provider.name or key in provider.aliases:
            return provider

    prefix = f"{where}: " if where else ""
    if key in PUBLISHED_PLUGINS:
        fix = f"Install {PUBLISHED_PLUGINS[key]} beside ONNX Runtime, or name it in a recipe's `plugins`."
        raise BadInput(f"{prefix}{key} is a plugin, and it is not there.", fix)
    known_names = [provider.name for provider in all_providers()]
    raise BadInput(f"{prefix}there is no provider `{name}`.", yamlfile.suggestion(key, known_names))


def with_dependencies(names: Iterable[str]) -> list[Provider]:
    """Return the named providers and the providers that they build on, each once."""
    providers = {}
    for name in names:
        provider = find_provider(name)
        providers[provider.name] = provider
        for foundation in provider.builds_on:
            providers[foundation] = find_provider(foundation)
    return list(providers.values())


def built_in_names(names: Iterable[str], plugins: Sequence[Provider]) -> list[str]:
    """Return those of the names that mean none of the plugins."""
    return [name for name in names if find_provider(name, plugins=plugins) not in plugins]


def is_cpu_only(names: Iterable[str]) -> bool:
    return all(find_provider(name).is_cpu for name in names)


def provider_names(names: Iterable[str]) -> tuple[str, ...]:
    """Return the canonical name of each provider, once. No names at all stand for the CPU provider."""
    return tuple(dict.fromkeys(find_provider(name).name for name in names)) or ("cpu",)


def requirements_on_runtime(wheel: WheelTree, own_name: str | None = None) -> list[Requirement]:
    """Return what a package requires of any ONNX Runtime, whatever the markers."""
    lines = [line for line in wheel.metadata.get_all("Requires-Dist", []) if "onnxruntime" in line.lower()]
    names = runtime_package_names(own_name)
    return [requirement for requirement in map(Requirement, lines) if canonicalize_name(requirement.name) in names]


def runtime_package_names(own_name: str | None) -> list[str]:
    """Return every name under which a requirement could bring in a second ONNX Runtime."""
    names = {provider.distribution for provider in all_providers() if provider.distribution}
    names.update(f"onnxruntime-{variant}" for variant in _OTHER_RUNTIME_VARIANTS)
    if own_name:
        names.add(own_name)
    return sorted(canonicalize_name(name) for name in names)
