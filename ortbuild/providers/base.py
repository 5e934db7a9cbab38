"""What ortbuild knows about an execution provider."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ortbuild.binary.loader import Opens


@dataclass(frozen=True)
class Provider:
    name: str
    ort_name: str
    aliases: tuple[str, ...] = ()
    systems: tuple[str, ...] = ("linux", "windows", "macos")
    distribution: str | None = "onnxruntime"
    """The published wheel that has it."""
    builds_on: tuple[str, ...] = ()
    """Providers that it cannot work without."""

    build_arguments: tuple[str, ...] = ()
    cmake_definitions: dict[str, str] = field(default_factory=dict)
    wheel_arguments: tuple[str, ...] = ()
    """For ORT's setup.py, which build.sh calls by itself."""

    added_operators: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For an operator in a model, or `*`, what the optimizer adds for this provider and not for the CPU."""

    library: str | None = None
    """The stem of the shared library that ORT opens for it."""
    linked_with: str | None = None
    """For a built-in provider: part of the name of a library that ORT then imports."""
    stack: tuple[str, ...] = ()
    """Patterns for its vendor's libraries, which find one another by name and must keep theirs."""
    optional_parts: tuple[str, ...] = ()
    """Patterns for those of them that only some devices load."""
    opens: Opens = lambda binary: ()
    device: Callable[[Mapping[str, str]], str | None] = lambda options: None
    """The kind of device that it needs with these options, as the probe names it."""
