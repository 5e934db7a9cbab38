"""Where things lie in the workspace of a compile."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workspace:
    """The folder of one compile, and the tools that work in it."""

    root: Path
    python: Path
    """The interpreter of the environment that holds CMake and Ninja."""
    config: str
    """The CMake build type, such as Release."""

    @property
    def tree(self) -> Path:
        """The private, patched copy of ORT's source."""
        return self.root / "src"

    @property
    def build_script(self) -> Path:
        """ORT's build.py, which build.sh and build.bat run."""
        return self.tree / "tools" / "ci_build" / "build.py"

    @property
    def build(self) -> Path:
        """CMake's build folder."""
        return self.root / "build" / self.config

    @property
    def operators(self) -> Path:
        """The operator config of a reduced build."""
        return self.root / "operators.config"

    @property
    def sdk(self) -> Path:
        """The folder that CMake installs the headers and libraries into."""
        return self.root / "sdk"

    @property
    def log(self) -> Path:
        return self.root / "build.log"

    @property
    def cache_statistics(self) -> Path:
        """ccache's log of hits and misses."""
        return self.root / "ccache.log"

    @property
    def cmake(self) -> Path:
        return self.python.with_stem("cmake")

    @property
    def ninja(self) -> Path:
        return self.python.with_stem("ninja")

    @property
    def hook(self) -> Path:
        """Our CMake code, which ORT's project includes."""
        return self.root / "hook" / "hook.cmake"
