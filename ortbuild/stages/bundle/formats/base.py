"""The interface of a bundle format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ortbuild.stages.bundle.settings import BundleSettings


@dataclass(frozen=True)
class BundleFormat:
    file_name: Callable[[BundleSettings], str]
    """Returns the name of the file or folder in the output."""
    write: Callable[[Path, Path, BundleSettings], None]
    """Copies the built app to the destination. It never links: an edit to the output must not reach the store."""
    is_single_program: bool = False
    """Whether the engine is to make one program of the folder, which is then proven and written."""
