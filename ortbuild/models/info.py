"""What a model file says about itself: versions, inputs and external data."""

import importlib.util
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ortbuild.binary.archive import safe_parts
from ortbuild.errors import BadInput
from ortbuild.models.probe.types import NUMPY_TYPES
from ortbuild.targets.compatibility import lowest_loading, model_ceilings


@dataclass(frozen=True)
class InputSpec:
    name: str
    dtype: str | None
    """NumPy's name for it; None for what NumPy cannot hold."""
    shape: tuple[int | str, ...] | None
    """A name, possibly empty, stands for a dynamic size. None is any rank."""
    required: bool


@dataclass(frozen=True)
class ModelInfo:
    path: Path
    ir_version: int
    opset: int
    inputs: tuple[InputSpec, ...]
    outputs: tuple[str, ...]
    external_data: dict[str, int]
    """Files beside the model, and the least size of each."""

    @property
    def files(self) -> dict[str, Path]:
        """The model and its data, by the relative names under which they must stay together."""
        return {name: self.path.parent / name for name in (self.path.name, *self.external_data)}

    def stored_as(self, file: Path) -> "ModelInfo":
        """The same model, converted to a single file."""
        return replace(self, path=file, external_data={})

    def data_problems(self) -> list[str]:
        found = []
        for name, size in self.external_data.items():
            if safe_parts(name) is None:
                found.append(f"its external data {name!r} lies outside the model's folder")
            elif not self.files[name].is_file():
                found.append(f"its external data file {name} is missing")
            elif self.files[name].stat().st_size < size:
                found.append(f"its external data file {name} is shorter than {size} bytes")
        return found

    def too_new_for(self, ort: str) -> tuple[str, str] | None:
        """Why that version of ONNX Runtime refuses it, and what to do."""
        ceilings = model_ceilings(ort)
        if ceilings is None or (self.ir_version <= ceilings[0] and self.opset <= ceilings[1]):
            return None
        lowest = lowest_loading(self.ir_version, self.opset)
        upgrade = f"Use ONNX Runtime {lowest} or later, or export" if lowest else "No known release loads it. Export"
        return (
            f"{self.path.name} has IR version {self.ir_version} and opset {self.opset}, "
            f"and ONNX Runtime {ort} loads at most IR {ceilings[0]} and opset {ceilings[1]}.",
            f"{upgrade} the model with ir_version={ceilings[0]} and opset {ceilings[1]} or lower.",
        )


def read_model(path: Path) -> ModelInfo:
    """Several stages ask, and a model may be gigabytes, so it is parsed once."""
    try:
        status = path.stat()
        return _parse(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))
    except OSError as error:
        raise BadInput(f"Cannot read the model {path}: {error.strerror}.", "Check the path.") from error


@cache
def messages() -> Any:
    """onnx's protobuf classes alone: the package itself takes a second to import."""
    package: Any = importlib.util.find_spec("onnx")
    spec: Any = importlib.util.spec_from_file_location("onnx_ml_pb2", Path(package.origin).with_name("onnx_ml_pb2.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def _parse(path: Path, _state: object) -> ModelInfo:
    from google.protobuf.message import DecodeError

    fix = "Export or download it again. A Git LFS pointer needs `git lfs pull`; an .ort file is not supported."
    try:
        model = messages().ModelProto.FromString(path.read_bytes())
    except DecodeError as error:
        raise BadInput(f"{path} is truncated, or not an ONNX model.", fix) from error
    if not (model.ir_version and model.graph.output and model.opset_import):
        raise BadInput(f"{path} is empty, truncated, or not an ONNX model.", fix)
    external: dict[str, int] = {}
    for tensor in _tensors(model.graph, *model.functions):
        entries = {entry.key: entry.value for entry in tensor.external_data}
        if "location" in entries and tensor.data_location == messages().TensorProto.EXTERNAL:
            end = sum(int(entries[key]) for key in ("offset", "length") if entries.get(key, "").isdigit())
            external[entries["location"]] = max(end, external.get(entries["location"], 0))
    defaults = {tensor.name for tensor in model.graph.initializer}
    return ModelInfo(
        path,
        model.ir_version,
        max((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), default=0),
        tuple(_input_spec(value, value.name not in defaults) for value in model.graph.input),
        tuple(value.name for value in model.graph.output),
        external,
    )


def read_complete_model(path: Path) -> ModelInfo:
    model = read_model(path)
    for problem in model.data_problems():
        raise BadInput(f"{path}: {problem}.", "Keep the model and all of its data files together.")
    return model


def _tensors(*graphs: Any) -> Iterator[Any]:
    for graph in graphs:
        yield from getattr(graph, "initializer", ())
        for node in graph.node:
            for attribute in node.attribute:
                yield from (attribute.t, *attribute.tensors)
            yield from _tensors(*subgraphs(node))


def subgraphs(node: Any) -> list[Any]:
    return [graph for attribute in node.attribute for graph in (attribute.g, *attribute.graphs) if graph.node]


def _input_spec(value: Any, required: bool) -> InputSpec:
    tensor = value.type.tensor_type
    shape = tuple(size.dim_value if size.dim_value > 0 else size.dim_param for size in tensor.shape.dim)
    return InputSpec(
        value.name,
        NUMPY_TYPES.get(tensor.elem_type),
        shape if tensor.HasField("shape") else None,
        required and not value.type.HasField("optional_type"),
    )


def require_loadable(models: Iterable[ModelInfo], version: str, where: str) -> None:
    """Refuse models that are too new for that version of ONNX Runtime."""
    refusals = list(filter(None, (model.too_new_for(version) for model in models)))
    if refusals:
        problems, fixes = zip(*refusals, strict=True)
        raise BadInput(f"{where}: " + "\n".join(problems), fixes[0])
