"""What ortbuild knows about an execution provider."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ortbuild.binary.loader import Opens
from ortbuild.providers.sdk import Sdk, SdkPackages, SdkQuery
from ortbuild.targets import Target

Values = tuple[str, str]
"""A pattern for an option's values, and the same in words."""
SWITCH: Values = ("[01]|[Tt]rue|[Ff]alse", "true or false")
NUMBER: Values = (r"-?\d+", "a whole number")
TEXT: Values = (r"(?s).*", "any text")


def one_of(*words: str) -> Values:
    return "|".join(words), f"one of {', '.join(words)}"


def each(names: str, values: Values, prefix: str = "") -> dict[str, Values]:
    return {prefix + name: values for name in names.split()}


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

    reduction_arguments: tuple[str, ...] = ()
    """For ORT's reduce_op_kernels.py, so that it reduces this provider's kernels too."""
    cmake_languages: tuple[str, ...] = ()
    """Those that it needs beyond C and C++."""
    gib_per_job: int = 2
    """The memory that a compiler takes for its largest file."""

    find_sdk: Callable[[SdkQuery], Sdk] = lambda query: Sdk()
    home_variables: tuple[str, ...] = ()
    """The CMake variables through which `find_sdk` finds a fetched SDK."""
    sdk_packages: Callable[[Target, str], SdkPackages] | None = None
    """For a target and an ORT version."""
    cross_sdk: Literal["cuda-toolkit", "jetpack"] | None = None
    """Where a cross compile takes its SDK from."""
    cross_compiles: Callable[[Target, Target], bool] = lambda target, builder: False
    """Whether `builder`, a Linux machine of another architecture, can compile it for an Arm Linux target."""
    target_keys: tuple[str, ...] = ()
    """The keys of a target that state the versions of its stack."""
    options: Mapping[str, Values] = field(default_factory=dict)
    """Empty if they are passed on unchecked."""
    added_operators: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """What the optimizer adds for this provider and not for the CPU, by the operators that a model must have for it.

    `*` stands for any model.
    """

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
    no_driver_error: str | None = None
    """A pattern for what it logs if it has loaded, with every symbol resolved, and finds no driver."""

    @property
    def is_cpu(self) -> bool:
        """Every build has this one, and it takes the nodes that the others leave."""
        return self.name == "cpu"
