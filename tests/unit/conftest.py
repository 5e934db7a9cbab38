import tempfile
from pathlib import Path

import pytest

from ortbuild.targets import host


@pytest.fixture
def other_disk(tmp_path):
    """A folder on another file system than the test's own."""
    if Path("/dev/shm").stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs /dev/shm to be a file system of its own")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.fixture
def on_a_recent_python(monkeypatch):
    """The newest ONNX Runtime refuses 3.10, so there the host is said to have 3.11."""
    if host().python == "3.10":
        monkeypatch.setitem(vars(host()), "python", "3.11")
