"""Which libraries an artifact loads on its target, given the providers that the user asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.binary.layout import has_extension_suffix
from ortbuild.binary.links import BrokenLink, damaged_links, left_out_link
from ortbuild.binary.loader import BRIDGE_STEM, LibraryRequest, Link, Process, load_processes
from ortbuild.binary.opened_runtime import opened_runtime
from ortbuild.binary.optional_modules import is_optional_module
from ortbuild.providers import Provider, all_providers, with_dependencies
from ortbuild.targets.libraries import gpu_stack_majors, matches


def opened_at_run_time(binary: Binary) -> list[LibraryRequest]:
    """Return the libraries that a binary is known to open by itself, beyond those that its headers list."""
    return [request for provider in all_providers() for request in provider.opens(binary)]


def always_loaded_by(binary: Binary) -> list[str]:
    """Return the names of the libraries that a binary cannot work without."""
    names = list(binary.needed)
    for request in opened_at_run_time(binary):
        if not request.optional and not request.if_available:
            names.append(request.name)
    return names


def needed_majors(binary: Binary) -> dict[str, int]:
    """Return the major versions of CUDA, cuDNN and TensorRT that a binary needs."""
    return gpu_stack_majors(always_loaded_by(binary))


def owner_of(name: str) -> Provider | None:
    """Return the provider that a library serves, if it serves only one."""
    if has_extension_suffix(name):  # numba's tbbpool is no part of OpenVINO's TBB
        return None
    for provider in all_providers():
        if provider.is_library(name) or matches(name, provider.stack):
            return provider
    return None


@dataclass(frozen=True)
class DependencyGraph:
    """The requests that an artifact's binaries make of the loader, and which of them matter for these providers."""

    contents: Contents
    providers: Sequence[str]
    _optional: dict[Path, bool] = field(default_factory=dict, init=False, compare=False)
    """The answers of `is_optional`. Each looks at all Python code, so it is asked only of a module with a fault."""

    def rescanned(self) -> "DependencyGraph":
        return DependencyGraph(self.contents.rescanned(), self.providers)

    @cached_property
    def requested(self) -> list[Provider]:
        """The requested providers, and those that they build on."""
        return with_dependencies(self.providers)

    @cached_property
    def processes(self) -> list[Process]:
        return load_processes(self.contents, self._opened_by)

    @cached_property
    def links(self) -> list[Link]:
        return [link for process in self.processes for link in process.links]

    def _opened_by(self, binary: Binary) -> list[LibraryRequest]:
        return opened_at_run_time(binary) + opened_runtime(binary, self.contents)

    @cached_property
    def broken_links(self) -> list[BrokenLink]:
        """The symbolic links to libraries that are damaged, and the absent ones that the loader asks for."""
        broken = damaged_links(self.contents)
        present = {file.name for file in self.contents.loadable}
        missing = {link.file_name for link in self.links if link.missing and not link.request.if_available}
        for name in sorted(missing - present):
            left_out = left_out_link(name, self.contents)
            if left_out:
                broken.append(left_out)
        return broken

    def is_unused(self, entry: Binary) -> bool:
        """Return whether a binary is loaded only for a provider or a device that nobody asked for."""
        owner = owner_of(entry.path.name)
        if owner is None or entry.is_program:
            return False
        return owner not in self.requested or matches(entry.path.name, owner.optional_parts)

    def is_optional(self, entry: Binary) -> bool:
        """Return whether it is an extension module that its package loads only if it can."""
        if entry.path not in self._optional:
            self._optional[entry.path] = is_optional_module(entry, self.contents)
        return self._optional[entry.path]

    @cached_property
    def used(self) -> set[Path]:
        """The binaries that will really be loaded."""
        paths = {path for path, binary in self.contents.binaries.items() if not self.is_unused(binary)}
        for link in self.links:
            if link.found and not self.is_unused(link.entry):
                paths.add(link.found.path)
        return paths

    @property
    def unmet(self) -> list[Link]:
        """The requests that find no library, from binaries that will be loaded."""
        return [link for link in self.links if link.missing and not self.is_unused(link.entry)]


def copies_of(link: Link, contents: Contents) -> list[Path]:
    """Return the artifact's libraries with the requested name, whether or not the loader would find them."""
    return [file for file in contents.loadable if matches(file.name, [link.file_name])]


def missing_runtime_libraries(graph: DependencyGraph) -> dict[str, Provider | None]:
    """Return the missing libraries that ONNX Runtime will open beside itself. All but the bridge have a provider."""
    contents = graph.contents
    platform = contents.target.platform
    if contents.runtime is None:
        return {}

    expected: dict[str, Provider | None] = {}
    for provider in graph.requested:
        if provider.library:
            expected[platform.library_name(provider.library)] = provider

    if expected or (contents.modules and platform.opens_bridge_at_import):
        expected[platform.library_name(BRIDGE_STEM)] = None

    folder = contents.runtime.path.parent
    return {name: provider for name, provider in expected.items() if not (folder / name).exists()}
