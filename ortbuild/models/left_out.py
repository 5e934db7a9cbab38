"""The kernels that a reduced build left out. Their list lies beside the runtime's library."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ortbuild.models.operator_set import Operator

FILE_NAME = "ortbuild-left-out.json"


class Kernel(NamedTuple):
    domain: str
    name: str
    first: int
    last: int | None

    def serves(self, operator: Operator) -> bool:
        in_range = self.first <= operator.opset <= (self.last or operator.opset)
        return in_range and (self.domain, self.name) == (operator.domain, operator.name)


def write_left_out(folder: Path, kernels: Iterable[Kernel]) -> None:
    document = {"format_version": 1, "kernels": sorted(kernels, key=lambda kernel: kernel[:3])}
    (folder / FILE_NAME).write_text(json.dumps(document, separators=(",", ":")), encoding="ascii")


def read_left_out(runtime: Path) -> list[Kernel]:
    file = runtime.with_name(FILE_NAME)
    return [Kernel(*row) for row in json.loads(file.read_bytes())["kernels"]] if file.exists() else []
