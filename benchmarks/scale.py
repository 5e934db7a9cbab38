"""Whether time and memory keep in proportion to files, model size and recipes, and how fast the command starts."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from measure import Cost, measure, report, side_by_side
from onnx import TensorProto, helper

ORTBUILD = (sys.executable, "-m", "ortbuild")
RUNTIME = "runtime: {pip: onnxruntime==1.23.2}\n"
BUNDLE = f"target: linux-x86_64\n{RUNTIME}outputs: []\nbundle:\n  entry: main.py\n"
RUNS, FACTOR = 3, 10
LAYER = 5000  # 100 MB of weights


def after_an_edit(folder: Path) -> Cost:
    with (folder / "main.py").open("a") as source:
        source.write("import onnxruntime\n")
    return measure(*ORTBUILD, "build", "r.yaml", cwd=folder)


def with_files(folder: Path, count: int) -> Callable[[], Cost]:
    for number in range(count):
        file = folder / "data" / str(number // 100) / f"{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{number}\n" * 500)
    (folder / "r.yaml").write_text(f"{BUNDLE}  files: data\n")
    return partial(after_an_edit, folder)


def with_model(folder: Path, layers: int) -> Callable[[], Cost]:
    weights, random = [], np.random.default_rng(0)
    with (folder / "weights.bin").open("wb") as sink:
        for number in range(layers):
            weight = TensorProto(name=f"w{number}", data_type=TensorProto.FLOAT, dims=[LAYER, LAYER])
            weight.data_location = TensorProto.EXTERNAL
            for key, value in {"location": "weights.bin", "offset": sink.tell(), "length": 4 * LAYER**2}.items():
                weight.external_data.add(key=key, value=str(value))
            (random.standard_normal((LAYER, LAYER), np.float32) / LAYER**0.5).tofile(sink)
            weights.append(weight)
    nodes = [helper.make_node("MatMul", [f"x{n}", f"w{n}"], [f"x{n + 1}"]) for n in range(layers)]
    first, last = (helper.make_tensor_value_info(f"x{n}", TensorProto.FLOAT, [1, LAYER]) for n in (0, layers))
    graph = helper.make_graph(nodes, "layers", [first], [last], weights)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), folder / "m.onnx")
    (folder / "r.yaml").write_text(f"{BUNDLE}models: m.onnx\n")
    return partial(after_an_edit, folder)


def with_recipes(folder: Path, count: int) -> Callable[[], Cost]:
    (folder / "recipes").mkdir()
    for number in range(count):
        (folder / "recipes" / f"r{number}.yaml").write_text("extends: rpi4-bundle\n")
    return partial(measure, *ORTBUILD, "matrix", cwd=folder)


def in_proportion(name: str, prepare: Callable[[Path, int], Callable[[], Cost]], small: int, large: int) -> bool:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        contenders = prepare(Path(one), small), prepare(Path(other), large)
        side_by_side(1, *contenders)  # downloads, and the reference's run
        few, many = side_by_side(RUNS, *contenders)
    name = f"{large} against {small} {name}"
    time = report(f"{name}, CPU", many.cpu, few.cpu, "s", large / small)
    return report(f"{name}, peak", many.megabytes, few.megabytes, "MB", large / small) and time


def carrying_cuda() -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        return measure(*ORTBUILD, "build", "cuda-bundle", cwd=Path(folder))


def main() -> int:
    start, bare = side_by_side(21, partial(measure, *ORTBUILD, "--help"), partial(measure, sys.executable, "-c", ""))
    print(f"Python alone: {bare.wall:.3f} s")
    met = [
        report("--help, wall", start.wall, 0.3, "s", 1),
        in_proportion("files", with_files, 2000, 2000 * FACTOR),
        in_proportion("layers of 100 MB", with_model, 2, 22),
        in_proportion("recipes", with_recipes, 20, 20 * FACTOR),
        report("cuda-bundle, peak", carrying_cuda().megabytes, 500, "MB", 1),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
