"""The commands that configure, compile and package ORT.

A driver is one way to run ORT's build: through its own script (`build_script`), or with plain CMake (`cmake`).
Both work in the same folders (`layout`), and share their CMake `definitions` and their environment (`variables`).
"""

from ortbuild.compiler.drivers.base import Driver
from ortbuild.compiler.drivers.layout import Workspace
from ortbuild.compiler.drivers.variables import environment

__all__ = ["Driver", "Workspace", "environment"]
