"""What an artifact loads on its target, given the providers that are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import BRIDGE_STEM, LibraryRequest, Link, resolve_links
from ortbuild.providers import Provider, all_providers, with_foundations
from ortbuild.targets.libraries import gpu_stack_of, matches


def opened_at_run_time(binary: Binary) -> list[LibraryRequest]:
    return [wanted for provider in all_providers() for wanted in provider.opens(binary)]


def always_loaded_by(binary: Binary) -> list[str]:
    opened = (wanted.name for wanted in opened_at_run_time(binary) if not (wanted.optional or wanted.if_at_hand))
    return [*binary.needed, *opened]


def needed_majors(binary: Binary) -> dict[str, int]:
    """Of CUDA, cuDNN and TensorRT."""
    return dict(stack for name in always_loaded_by(binary) if (stack := gpu_stack_of(name)) and stack[1])


def owner_of(name: str) -> Provider | None:
    """The provider that a library serves, if it serves only one."""
    for provider in all_providers():
        if (provider.library and f"{provider.library}." in name) or matches(name, provider.stack):
            return provider
    return None


def library_name(stem: str, system: str) -> str:
    return {"linux": f"lib{stem}.so", "macos": f"lib{stem}.dylib", "windows": f"{stem}.dll"}[system]


@dataclass(frozen=True)
class DependencyGraph:
    contents: Contents
    providers: Sequence[str]

    @cached_property
    def asked(self) -> list[Provider]:
        return with_foundations(self.providers)

    @cached_property
    def links(self) -> list[Link]:
        return resolve_links(self.contents, opened_at_run_time)

    def is_dormant(self, entry: Binary) -> bool:
        """Whether it loads only for a provider or a device that nobody asked for."""
        owner = owner_of(entry.path.name)
        if owner is None or entry.is_program:
            return False
        return owner not in self.asked or matches(entry.path.name, owner.optional_parts)

    @cached_property
    def used(self) -> set[Path]:
        """The binaries that will really be loaded."""
        found = {path for path, binary in self.contents.binaries.items() if not self.is_dormant(binary)}
        return found | {link.found.path for link in self.links if link.found and not self.is_dormant(link.entry)}

    @property
    def unmet(self) -> list[Link]:
        """Requests that find nothing, from binaries that will be loaded."""
        return [link for link in self.links if link.missing and not self.is_dormant(link.entry)]


def copies_of(link: Link, contents: Contents) -> list[Path]:
    """The artifact's libraries that bear the wanted name, wherever they lie."""
    return [file for file in contents.loadable if matches(file.name, [link.file_name])]


def absent_parts(graph: DependencyGraph) -> dict[str, Provider | None]:
    """Libraries that ORT will open beside itself and that are not there, each with its provider."""
    contents, system = graph.contents, graph.contents.target.os
    if contents.runtime is None:
        return {}
    stems: dict[str, Provider | None] = {each.library: each for each in graph.asked if each.library}
    # The Python package opens the bridge at import, whatever the providers.
    if stems or (contents.modules and system != "macos"):
        stems[BRIDGE_STEM] = None
    parts = {library_name(stem, system): provider for stem, provider in stems.items()}
    return {name: each for name, each in parts.items() if not contents.runtime.path.with_name(name).exists()}
