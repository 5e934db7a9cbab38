import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def other_disk(tmp_path):
    """A folder on another file system than the test's own."""
    if Path("/dev/shm").stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs /dev/shm to be a file system of its own")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)
