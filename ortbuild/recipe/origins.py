"""Where each key of a recipe was written. Code that never sees the recipe uses this in its messages."""

from dataclasses import dataclass

from ortbuild import yamlfile
from ortbuild.errors import BadInput


@dataclass(frozen=True)
class KeyOrigins:
    document: yamlfile.Document
    file: str
    """The recipe's file, which is shown for a key that was not written."""

    def where(self, key: str, *more: str | int) -> str:
        """Return the `file:line` of a dotted key.

        `more` continues the key with positions in lists, and with names that may have dots of their own.
        """
        keys = [*key.split("."), *more]
        return yamlfile.origin_of(self.document, keys, default=self.file)

    def error(self, key: str, problem: str, fix: str) -> BadInput:
        """Return an error whose message starts with the place of `key`."""
        return BadInput(f"{self.where(key)}: {problem}", fix)
