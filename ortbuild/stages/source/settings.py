"""What the source stage is told: what to compile, and on which machine."""

from dataclasses import dataclass, field, replace

from ortbuild.providers import Provider, with_foundations
from ortbuild.recipe import KeyOrigins, Source
from ortbuild.stages.source.cross import is_cross
from ortbuild.targets import Target, host


@dataclass(frozen=True)
class CompileSettings:
    name: str
    """The recipe's, for the log."""
    source: Source
    target: Target
    provider_names: tuple[str, ...]
    pythons: tuple[str, ...]
    makes_wheel: bool
    makes_sdk: bool
    has_custom_ops: bool
    keeps_symbols: bool
    jobs: int | None
    """None is as many as the machine can feed."""
    origins: KeyOrigins

    @property
    def providers(self) -> list[Provider]:
        """The recipe's, and those that they build on."""
        return with_foundations(self.provider_names)

    def can_cross_compile_on(self, machine: Target) -> bool:
        if not is_cross(self.target, machine):
            return False
        return all(provider.cross_compiles(self.target, machine) for provider in self.providers)

    def with_sdk_homes(self, homes: dict[str, str]) -> "CompileSettings":
        """`homes` are CMake definitions. The recipe's own win."""
        source = self.source.model_copy(update={"defines": homes | self.source.defines})
        return replace(self, source=source)


@dataclass(frozen=True)
class ResourceLimits:
    cores: int
    memory: int


@dataclass(frozen=True)
class Builder:
    """The machine that compiles: this one, or a container."""

    machine: Target = field(default_factory=host)
    image: str | None = None
    manylinux_pythons: bool = False
    """Whether the image's own interpreters are used."""
    limits: ResourceLimits | None = None
    """A container's. From inside, it sees all of the host's cores and memory."""
