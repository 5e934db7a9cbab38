"""The kernels that a reduced build left out. They are listed in a file beside the runtime's library."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ortbuild.models.operator_set import Operator

FILE_NAME = "ortbuild-left-out.json"


class Kernel(NamedTuple):
    """The implementation of an operator for a range of opsets."""

    domain: str
    name: str
    first: int
    """The first opset that it implements."""
    last: int | None
    """The last opset that it implements, or None if it implements all later ones."""

    def serves(self, operator: Operator) -> bool:
        """Return whether this kernel would run the operator."""
        is_in_range = self.first <= operator.opset <= (self.last or operator.opset)
        return self.domain == operator.domain and self.name == operator.name and is_in_range


def write_left_out(folder: Path, kernels: Iterable[Kernel]) -> None:
    """Write the list into the folder that holds the runtime's library."""
    rows = sorted(kernels, key=lambda kernel: (kernel.domain, kernel.name, kernel.first))
    document = {"format_version": 1, "kernels": rows}
    text = json.dumps(document, separators=(",", ":"))
    (folder / FILE_NAME).write_text(text, encoding="ascii")


def read_left_out(runtime: Path) -> list[Kernel]:
    """Return the kernels that are listed beside the library `runtime`. A full build has no list."""
    file = runtime.with_name(FILE_NAME)
    if not file.exists():
        return []
    document = json.loads(file.read_bytes())
    return [Kernel(*row) for row in document["kernels"]]
