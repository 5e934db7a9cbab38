"""Show the records of the `ortbuild` logger on stderr."""

import logging
import shutil
import sys
import time

_SECONDS_BETWEEN_LOGGED_UPDATES = 30


class ProgressHandler(logging.Handler):
    """Prints log records, and treats those that are marked `transient` as progress updates.

    On a terminal, each update overwrites the one before. In a log file, there are at most two a minute.
    """

    def __init__(self) -> None:
        super().__init__()
        self._is_terminal = sys.stderr.isatty()
        self._last_write_time = time.monotonic()
        self._update_length = 0

    def emit(self, record: logging.LogRecord) -> None:
        is_update = hasattr(record, "transient")
        is_due = self._is_terminal or time.monotonic() - self._last_write_time >= _SECONDS_BETWEEN_LOGGED_UPDATES
        if is_update and not is_due:
            return

        text = record.getMessage()
        if record.levelno >= logging.WARNING:
            text = f"warning: {text}"

        self.erase_update()
        self._last_write_time = time.monotonic()
        if is_update and self._is_terminal:
            max_length = shutil.get_terminal_size().columns - 1  # a line that wraps cannot be erased
            self._update_length = sys.stderr.write(text[:max_length])
        else:
            sys.stderr.write(f"{text}\n")
        sys.stderr.flush()

    def erase_update(self) -> None:
        """Erase the progress update that is on the terminal, if there is one."""
        if not self._update_length:
            return
        blanks = " " * self._update_length
        sys.stderr.write(f"\r{blanks}\r")
        self._update_length = 0
