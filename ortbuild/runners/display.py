"""A virtual display, on which a proof can open windows."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.runners.base import Runner
from ortbuild.runners.host import HostRunner
from ortbuild.runners.namespace import NamespaceRunner
from ortbuild.runners.qemu import QemuRunner
from ortbuild.runners.wine import WineRunner
from ortbuild.targets import host


@contextmanager
def on_a_display(runner: Runner) -> Iterator[Runner]:
    """Yield the runner with a display of its own. A device, Windows and macOS use the one that they have."""
    if not host().platform.uses_x11 or not isinstance(runner, HostRunner | NamespaceRunner | QemuRunner | WineRunner):
        yield runner
        return
    with _x_server() as display:
        yield replace(runner, display=display)


@contextmanager
def _x_server() -> Iterator[str]:
    xvfb = process.find_tool("Xvfb")
    if not xvfb:
        raise MissingPrerequisiteError("A window needs a virtual display, and Xvfb is absent.", "Install xvfb.")

    # It picks a free display, and writes its number to standard output when it is ready.
    command = [xvfb, "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            number = server.stdout.readline().strip() if server.stdout else ""
            if not number:
                raise MissingPrerequisiteError("Xvfb does not start.", f"Run `{xvfb} :99` to see why.")
            yield f":{number}"
        finally:
            server.terminate()
