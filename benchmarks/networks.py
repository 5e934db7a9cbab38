"""Write the models of the source-build benchmarks and the slow tests, with seeded weights."""

from pathlib import Path

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

_INPUT_NAME = "image"
_COLOUR_CHANNELS = 3
_IR_VERSION = 8
OPSET = 17

_RESNET_BLOCK_CHANNELS = (64, 64, 128, 128, 256, 256, 512, 512)
_RESNET_CLASSES = 1000
_UINT8_ZERO_POINT = 128
_MAX_7_BIT_WEIGHT = 63


class _GraphBuilder:
    """Builds a graph node by node. Its methods take and return the names of tensors."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def constant(self, array: np.ndarray) -> str:
        name = f"w{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def scalar(self, value: float, dtype: type) -> str:
        return self.constant(np.array(value, dtype))

    def random_weights(self, *shape: int) -> str:
        inputs_per_output = np.prod(shape[1:])
        weights = self.random.normal(size=shape) / np.sqrt(inputs_per_output)
        return self.constant(weights.astype(np.float32))

    def node(self, operator: str, *inputs: str, **attributes: object) -> str:
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def save(self, path: Path, *, output: str, image_size: int, classes: int) -> Path:
        image_shape = [1, _COLOUR_CHANNELS, image_size, image_size]
        image = helper.make_tensor_value_info(_INPUT_NAME, TensorProto.FLOAT, image_shape)
        scores = helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, classes])

        graph = helper.make_graph(self.nodes, path.stem, [image], [scores], self.initializers)
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
        path.write_bytes(model.SerializeToString())
        return path


def write_cnn(path: Path) -> Path:
    """Write a model with the layers of ResNet-18."""
    graph = _GraphBuilder()
    channels = _RESNET_BLOCK_CHANNELS[0]
    tensor = _conv_and_batch_norm(graph, _INPUT_NAME, _COLOUR_CHANNELS, channels, kernel_size=7, stride=2)
    tensor = graph.node("Relu", tensor)
    tensor = graph.node("MaxPool", tensor, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])

    for block_channels in _RESNET_BLOCK_CHANNELS:
        tensor = _residual_block(graph, tensor, channels, block_channels)
        channels = block_channels

    tensor = graph.node("GlobalAveragePool", tensor)
    tensor = graph.node("Flatten", tensor)
    weights = graph.random_weights(_RESNET_CLASSES, channels)
    bias = graph.random_weights(_RESNET_CLASSES)
    tensor = graph.node("Gemm", tensor, weights, bias, transB=1)
    tensor = graph.node("Softmax", tensor)
    return graph.save(path, output=tensor, image_size=224, classes=_RESNET_CLASSES)


def _residual_block(graph: _GraphBuilder, tensor: str, in_channels: int, out_channels: int) -> str:
    stride = out_channels // in_channels  # a block that doubles the channels halves the image
    branch = _conv_and_batch_norm(graph, tensor, in_channels, out_channels, kernel_size=3, stride=stride)
    branch = graph.node("Relu", branch)
    branch = _conv_and_batch_norm(graph, branch, out_channels, out_channels, kernel_size=3, stride=1)

    shortcut = tensor
    if stride != 1:
        shortcut = _conv_and_batch_norm(graph, tensor, in_channels, out_channels, kernel_size=1, stride=stride)

    total = graph.node("Add", branch, shortcut)
    return graph.node("Relu", total)


def _conv_and_batch_norm(
    graph: _GraphBuilder, tensor: str, in_channels: int, out_channels: int, *, kernel_size: int, stride: int
) -> str:
    weights = graph.random_weights(out_channels, in_channels, kernel_size, kernel_size)
    padding = kernel_size // 2
    tensor = graph.node("Conv", tensor, weights, pads=[padding] * 4, strides=[stride, stride])

    ones = graph.constant(np.ones(out_channels, np.float32))  # the scale and the variance
    bias = graph.random_weights(out_channels)
    mean = graph.random_weights(out_channels)
    return graph.node("BatchNormalization", tensor, ones, bias, mean, ones)


def write_quantized(path: Path) -> Path:
    """Write a small CNN in QDQ form. Its 7-bit weights cannot saturate, so every CPU gives the same sums."""
    graph = _GraphBuilder()
    channels = _COLOUR_CHANNELS
    tensor = _quantize_and_dequantize(graph, _INPUT_NAME, scale=0.03)

    for layer_channels in (16, 32):
        weights = _quantized_weights(graph, shape=(layer_channels, channels, 3, 3), scale=0.004)
        tensor = graph.node("Conv", tensor, weights, pads=[1, 1, 1, 1])
        tensor = _quantize_and_dequantize(graph, tensor, scale=0.05)
        tensor = graph.node("MaxPool", tensor, kernel_shape=[2, 2], strides=[2, 2])
        tensor = _quantize_and_dequantize(graph, tensor, scale=0.05)
        channels = layer_channels

    tensor = graph.node("GlobalAveragePool", tensor)
    tensor = graph.node("Flatten", tensor)
    return graph.save(path, output=tensor, image_size=64, classes=channels)


def _quantize_and_dequantize(graph: _GraphBuilder, tensor: str, scale: float) -> str:
    scale_tensor = graph.scalar(scale, np.float32)
    zero_point = graph.scalar(_UINT8_ZERO_POINT, np.uint8)
    quantized = graph.node("QuantizeLinear", tensor, scale_tensor, zero_point)
    return graph.node("DequantizeLinear", quantized, scale_tensor, zero_point)


def _quantized_weights(graph: _GraphBuilder, shape: tuple[int, ...], scale: float) -> str:
    values = graph.random.integers(-_MAX_7_BIT_WEIGHT, _MAX_7_BIT_WEIGHT + 1, shape, dtype=np.int8)
    weights = graph.constant(values)
    scale_tensor = graph.scalar(scale, np.float32)
    zero_point = graph.scalar(0, np.int8)
    return graph.node("DequantizeLinear", weights, scale_tensor, zero_point)
