"""The small model that is run when a recipe names none."""

from pathlib import Path

from ortbuild.models.info import ModelInfo, read_model
from ortbuild.store import Store

SAMPLE_NAME = "sample-conv.onnx"


def sample_model(store: Store) -> ModelInfo:
    """Return the sample model, which is generated once and kept in the store."""
    folder = store.tree("sample-1", write_sample)
    return read_model(folder / SAMPLE_NAME)


def write_sample(folder: Path) -> Path:
    """Write the sample model into `folder`, and return its path.

    It has a Conv, since an Add would pass on CUDA without cuDNN. Its versions are old enough for every ORT to load.
    """
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper

    weight_shape = (8, 3, 3, 3)  # output channels, input channels, height, width
    steps = np.arange(np.prod(weight_shape), dtype=np.float32)
    weights = np.sin(steps).reshape(weight_shape).round(3)

    graph = helper.make_graph(
        nodes=[
            helper.make_node("Conv", ["image", "weights"], ["features"], name="conv", pads=[1, 1, 1, 1]),
            helper.make_node("Relu", ["features"], ["output"], name="relu"),
        ],
        name="sample",
        inputs=[helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 16, 16])],
        outputs=[helper.make_tensor_value_info("output", TensorProto.FLOAT, ["batch", 8, 16, 16])],
        initializer=[numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])

    file = folder / SAMPLE_NAME
    file.write_bytes(model.SerializeToString())
    return file
