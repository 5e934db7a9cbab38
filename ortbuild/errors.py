"""One error family. Each error names its cause and the next step, and carries an exit code."""

from pathlib import Path

from ortbuild.redaction import redact


class OrtbuildError(Exception):
    """The base class of every error that ortbuild reports without a traceback."""

    exit_code = 3

    def __init__(self, message: str, fix: str) -> None:
        self.message = redact(message)
        self.fix = redact(fix)
        super().__init__(self.message, self.fix)

    def __str__(self) -> str:
        return f"{self.message}\n{self.fix}"


class BadInput(OrtbuildError):
    """An argument, file or recipe is wrong, and would fail on any machine."""

    exit_code = 2


class BuildFailed(OrtbuildError):
    """A tool or a download failed."""


class MissingPrerequisiteError(OrtbuildError):
    """The request is valid, but this machine is missing something."""


def check_format(file: Path, format_version: object, *, newest: int) -> None:
    """Refuse a file that a later ortbuild wrote, before its unknown keys are taken for damage."""
    if str(format_version).isdecimal() and int(str(format_version)) > newest:
        problem = f"{file} has format {format_version}, and this ortbuild reads formats up to {newest}."
        raise BadInput(problem, "Upgrade ortbuild.")
