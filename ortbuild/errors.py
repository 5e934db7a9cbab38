"""One error family. Each error names its cause and the next step, and carries an exit code."""

from ortbuild.redaction import redact


class OrtbuildError(Exception):
    """Base of every error that ortbuild reports without a traceback."""

    exit_code = 3

    def __init__(self, message: str, fix: str) -> None:
        self.message, self.fix = redact(message), redact(fix)
        super().__init__(self.message, self.fix)

    def __str__(self) -> str:
        return f"{self.message}\n{self.fix}"


class BadInput(OrtbuildError):
    """An argument, file or recipe that no machine could work with."""

    exit_code = 2


class BuildFailed(OrtbuildError):
    """A tool or a download failed."""


class MissingPrerequisiteError(OrtbuildError):
    """The request is sound, but this machine is missing something."""


MachineLacks = MissingPrerequisiteError
"""Its earlier name."""
