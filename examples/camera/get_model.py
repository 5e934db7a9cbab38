"""Writes resnet18.onnx and labels.txt from timm's public weights. This needs no PyTorch."""

import json
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

WEIGHTS = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
NODES: list[onnx.NodeProto] = []


def node(operator: str, *inputs: str, **attributes: object) -> str:
    output = f"{operator}{len(NODES)}"
    NODES.append(helper.make_node(operator, inputs, [output], name=output, **attributes))
    return output


def convolution(source: str, name: str, normalization: str, stride: int = 1) -> str:
    padding = WEIGHTS[f"{name}.weight"].shape[-1] // 2
    result = node("Conv", source, f"{name}.weight", strides=[stride] * 2, pads=[padding] * 4)
    parameters = [f"{normalization}.{part}" for part in ("weight", "bias", "running_mean", "running_var")]
    return node("BatchNormalization", result, *parameters)


def block(source: str, name: str) -> str:
    shrinks = f"{name}.downsample.0.weight" in WEIGHTS
    result = node("Relu", convolution(source, f"{name}.conv1", f"{name}.bn1", stride=2 if shrinks else 1))
    result = convolution(result, f"{name}.conv2", f"{name}.bn2")
    shortcut = convolution(source, f"{name}.downsample.0", f"{name}.downsample.1", stride=2) if shrinks else source
    return node("Relu", node("Add", result, shortcut))


def main() -> None:
    features = node("Relu", convolution("image", "conv1", "bn1", stride=2))
    features = node("MaxPool", features, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer in range(1, 5):
        features = block(block(features, f"layer{layer}.0"), f"layer{layer}.1")
    scores = node("Gemm", node("Flatten", node("GlobalAveragePool", features)), "fc.weight", "fc.bias", transB=1)

    used = {name for each in NODES for name in each.input}
    graph = helper.make_graph(
        NODES,
        "resnet18",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info(scores, TensorProto.FLOAT, [1, 1000])],
        [numpy_helper.from_array(WEIGHTS[name], name) for name in sorted(used & WEIGHTS.keys())],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), "resnet18.onnx")

    labels = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_bytes())["id2label"]
    Path("labels.txt").write_text("".join(f"{labels[str(index)]}\n" for index in range(1000)), encoding="utf-8")


if __name__ == "__main__":
    main()
