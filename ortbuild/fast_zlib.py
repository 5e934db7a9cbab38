"""ISA-L's zlib, which is several times faster, wherever it is published. Windows on Arm has only the standard one."""

import platform
from typing import TYPE_CHECKING

if TYPE_CHECKING or platform.machine() != "ARM64":
    from isal import isal_zlib as zlib
else:
    import zlib

__all__ = ["zlib"]
