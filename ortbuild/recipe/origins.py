"""Where each key of a recipe was written, for the messages of stages that never see the recipe."""

from dataclasses import dataclass

from ortbuild import yamlfile
from ortbuild.errors import BadInput


@dataclass(frozen=True)
class KeyOrigins:
    document: yamlfile.Document
    file: str

    def where(self, key: str, *more: str | int) -> str:
        """`file:line` of a dotted key. `more` are list positions, and names that may have dots of their own."""
        return yamlfile.origin_of(self.document, [*key.split("."), *more], self.file)

    def error(self, key: str, problem: str, fix: str) -> BadInput:
        return BadInput(f"{self.where(key)}: {problem}", fix)
