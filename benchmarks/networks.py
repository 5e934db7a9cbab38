"""The models of the source-build benchmarks, with seeded weights."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class _Graph:
    def __init__(self) -> None:
        self.nodes: list = []
        self.weights: list = []
        self.random = np.random.default_rng(0)

    def constant(self, array: np.ndarray) -> str:
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def normal(self, *shape: int) -> str:
        return self.constant((self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32))

    def add(self, operator: str, *inputs: str, **attributes: object) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def conv(self, value: str, before: int, after: int, size: int, stride: int) -> str:
        value = self.add(
            "Conv", value, self.normal(after, before, size, size), pads=[size // 2] * 4, strides=[stride] * 2
        )
        ones = self.constant(np.ones(after, np.float32))
        return self.add("BatchNormalization", value, ones, self.normal(after), self.normal(after), ones)

    def quantized(self, value: str, scale: float) -> str:
        grid = self.constant(np.array(scale, np.float32)), self.constant(np.array(128, np.uint8))
        return self.add("DequantizeLinear", self.add("QuantizeLinear", value, *grid), *grid)

    def save(self, path: Path, side: int, classes: int) -> Path:
        image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, side, side])
        scores = helper.make_tensor_value_info(self.nodes[-1].output[0], TensorProto.FLOAT, [1, classes])
        graph = helper.make_graph(self.nodes, path.stem, [image], [scores], self.weights)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        path.write_bytes(model.SerializeToString())
        return path


def write_cnn(path: Path) -> Path:
    """The layers of ResNet-18."""
    graph = _Graph()
    value = graph.add("Relu", graph.conv("image", 3, 64, 7, 2))
    value, width = graph.add("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for wider in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = wider // width
        branch = graph.conv(graph.add("Relu", graph.conv(value, width, wider, 3, stride)), wider, wider, 3, 1)
        shortcut = value if stride == 1 else graph.conv(value, width, wider, 1, stride)
        value, width = graph.add("Relu", graph.add("Add", branch, shortcut)), wider
    value = graph.add("Flatten", graph.add("GlobalAveragePool", value))
    graph.add("Softmax", graph.add("Gemm", value, graph.normal(1000, 512), graph.normal(1000), transB=1))
    return graph.save(path, 224, 1000)


def write_quantized(path: Path) -> Path:
    """A small CNN in QDQ form. Its 7-bit weights cannot saturate, so every CPU gives the same sums."""
    graph = _Graph()
    value, width = graph.quantized("image", 0.03), 3
    for wider in (16, 32):
        weights = graph.constant(graph.random.integers(-63, 64, (wider, width, 3, 3), dtype=np.int8))
        grid = graph.constant(np.array(0.004, np.float32)), graph.constant(np.array(0, np.int8))
        value = graph.quantized(
            graph.add("Conv", value, graph.add("DequantizeLinear", weights, *grid), pads=[1] * 4), 0.05
        )
        value, width = graph.quantized(graph.add("MaxPool", value, kernel_shape=[2, 2], strides=[2, 2]), 0.05), wider
    graph.add("Flatten", graph.add("GlobalAveragePool", value))
    return graph.save(path, 64, 32)
