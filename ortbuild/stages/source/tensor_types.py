"""The tensor types that each operator meets, as the tree's own tool reads them from .ort files."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.models.operator_set import OperatorSet, read_config
from ortbuild.stages.source.inputs import SourceInputs
from ortbuild.store import Store

_SCRIPT = """import pathlib, sys
tools, flatbuffers, config, *models = sys.argv[1:]
sys.path[:0] = tools, flatbuffers
from util.ort_format_model import create_config_from_models
create_config_from_models(list(map(pathlib.Path, models)), pathlib.Path(config), True)
"""


def typed_operators(store: Store, inputs: SourceInputs, ort_files: Sequence[Path]) -> OperatorSet:
    wheels = next(iter(inputs.tools.values())).wheels
    flatbuffers = next(wheel for wheel in wheels if wheel.name.startswith("flatbuffers-")).unpacked(store)
    with store.scratch() as scratch:
        arguments = [inputs.tree.folder / "tools" / "python", flatbuffers, scratch / "types.config", *ort_files]
        process.run([sys.executable, "-B", "-I", "-c", _SCRIPT, *arguments])
        return read_config(scratch / "types.config")
