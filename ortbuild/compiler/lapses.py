"""Telling that a speed-up or a saving in size does not apply. The build goes on without it, and is still right."""

from pathlib import Path

from ortbuild.progress import log


def note_lapse(what: str, reason: str) -> None:
    log.info("Going without %s: %s", what, reason)


def note_lapses_of_hook(build: Path) -> None:
    """Tell what `ortbuild_note_lapse` in hook.cmake has recorded."""
    for file in build.glob("ortbuild/lapses.txt"):
        for line in file.read_text(encoding="utf-8").splitlines():
            note_lapse(*line.split("\t"))
