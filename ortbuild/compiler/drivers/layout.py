"""Where things lie in the workspace of a compile."""

from pathlib import Path


class Workspace:
    def __init__(self, root: Path, python: Path, config: str) -> None:
        """`python` is of the environment that holds CMake and Ninja. `config` is the build type, such as Release."""
        self.python = python
        self.cmake = python.with_stem("cmake")
        self.ninja = python.with_stem("ninja")

        self.root = root
        self.tree = root / "src"
        """The private, patched copy of ORT's source."""
        self.build_script = self.tree / "tools" / "ci_build" / "build.py"
        self.build = root / "build" / config
        self.operators = root / "operators.config"
        self.sdk = root / "sdk"
        """The folder that CMake installs the headers and libraries into."""
        self.log = root / "build.log"
        self.cache_statistics = root / "ccache.log"
        self.hook = root / "hook" / "hook.cmake"
        """Our CMake code, which ORT's project includes."""
