"""Run a piece of code in a child process that is killed just before its Nth change to the file system."""

import os
import signal
import sys
import traceback

_CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "os.symlink"}


def killed_at(step, action):
    """Return whether the child was killed. If not, `action` has fewer steps, and ran to its end."""
    child = os.fork()
    if child == 0:
        _run_until(step, action)

    _, status = os.waitpid(child, 0)
    exit_code = os.waitstatus_to_exitcode(status)
    assert exit_code in (0, -signal.SIGKILL)
    return exit_code != 0


def _run_until(step, action):
    changes = []

    def count_change(event, arguments):
        opens_for_writing = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if event in _CHANGES or opens_for_writing:
            changes.append(event)
            if len(changes) > step:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count_change)
    try:
        action()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
