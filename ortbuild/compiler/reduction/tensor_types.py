"""The tensor types that each operator is used with, as the tree's own tool reads them from .ort files."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.compiler.inputs import SourceInputs
from ortbuild.models.operator_set import OperatorSet, read_config
from ortbuild.store import Store

# The last argument of create_config_from_models asks for the types.
_SCRIPT = """import pathlib, sys
tools, flatbuffers, config, *models = sys.argv[1:]
sys.path[:0] = tools, flatbuffers
from util.ort_format_model import create_config_from_models
create_config_from_models(list(map(pathlib.Path, models)), pathlib.Path(config), True)
"""


def typed_operators(store: Store, inputs: SourceInputs, ort_files: Sequence[Path]) -> OperatorSet:
    """Return the operators of these .ort files, with their tensor types."""
    tree_tools = inputs.tree.folder / "tools" / "python"
    wheels = inputs.first_tools.wheels
    flatbuffers_wheel = next(wheel for wheel in wheels if wheel.name.startswith("flatbuffers-"))
    flatbuffers = flatbuffers_wheel.unpacked(store)

    with store.scratch() as scratch:
        config = scratch / "types.config"
        process.run([sys.executable, "-B", "-I", "-c", _SCRIPT, tree_tools, flatbuffers, config, *ort_files])
        return read_config(config)
