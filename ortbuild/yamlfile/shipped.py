"""Reading the tables that ship with ortbuild. They need none of the care that users' files get."""

from pathlib import Path
from typing import Any

import yaml

# It is ten times as fast, and absent only if PyYAML was compiled without libyaml.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_shipped(file: Path) -> Any:
    return yaml.load(file.read_bytes(), _LOADER)
