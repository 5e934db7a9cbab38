"""auditwheel's command, for a Windows machine.

auditwheel puts a binary's folder into a regular expression, where a backslash is an escape. Windows takes slashes too.
"""

import os
import runpy

_absolute_path = os.path.abspath


def _absolute_path_with_slashes(path: str) -> str:
    return _absolute_path(path).replace("\\", "/")


if __name__ == "__main__":
    os.path.abspath = _absolute_path_with_slashes  # type: ignore[assignment]
    runpy.run_module("auditwheel", run_name="__main__")
