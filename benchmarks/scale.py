"""Check that time and memory grow no faster than the files, the model and the recipes, and time `ortbuild --help`."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import onnx
from measure import ORTBUILD, Contender, Cost, check_goal, measure, side_by_side
from onnx import TensorProto, helper

RUNS = 3
HELP_RUNS = 21
MAX_HELP_SECONDS = 0.3
MAX_CUDA_BUNDLE_MEGABYTES = 500

FILES_PER_FOLDER = 100
LINES_PER_FILE = 500
LAYER_WIDTH = 5000  # a square of float32 weights of this width has 100 MB
WEIGHTS_FILE = "weights.bin"

BUNDLE_RECIPE = """\
target: linux-x86_64
runtime: {pip: onnxruntime==1.23.2}
outputs: []
bundle:
  entry: main.py
"""

Setup = Callable[[Path, int], Contender]
"""A function that fills a folder with an input of the given size, and returns what to measure there."""


def edit_and_build(folder: Path) -> Cost:
    with (folder / "main.py").open("a") as script:
        script.write("import onnxruntime\n")
    return measure(*ORTBUILD, "build", "r.yaml", cwd=folder)


def set_up_files(folder: Path, file_count: int) -> Contender:
    for number in range(file_count):
        subfolder = folder / "data" / str(number // FILES_PER_FOLDER)
        subfolder.mkdir(parents=True, exist_ok=True)
        (subfolder / f"{number}.txt").write_text(f"{number}\n" * LINES_PER_FILE)

    (folder / "r.yaml").write_text(f"{BUNDLE_RECIPE}  files: data\n")
    return partial(edit_and_build, folder)


def set_up_model(folder: Path, layer_count: int) -> Contender:
    write_large_model(folder / "m.onnx", layer_count)
    (folder / "r.yaml").write_text(f"{BUNDLE_RECIPE}models: m.onnx\n")
    return partial(edit_and_build, folder)


def set_up_recipes(folder: Path, recipe_count: int) -> Contender:
    recipes = folder / "recipes"
    recipes.mkdir()
    for number in range(recipe_count):
        (recipes / f"r{number}.yaml").write_text("extends: rpi4-bundle\n")
    return partial(measure, *ORTBUILD, "matrix", cwd=folder)


def write_large_model(path: Path, layer_count: int) -> None:
    """Write a chain of MatMul layers, with their weights in a file beside the model."""
    random = np.random.default_rng(0)
    nodes = []
    weights = []
    with path.with_name(WEIGHTS_FILE).open("wb") as stream:
        for layer in range(layer_count):
            values = random.standard_normal((LAYER_WIDTH, LAYER_WIDTH), np.float32) / LAYER_WIDTH**0.5
            weights.append(write_external_tensor(f"w{layer}", values, stream))
            nodes.append(helper.make_node("MatMul", [f"x{layer}", f"w{layer}"], [f"x{layer + 1}"]))

    model_input = helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, LAYER_WIDTH])
    model_output = helper.make_tensor_value_info(f"x{layer_count}", TensorProto.FLOAT, [1, LAYER_WIDTH])
    graph = helper.make_graph(nodes, "layers", [model_input], [model_output], weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, path)


def write_external_tensor(name: str, values: np.ndarray, stream: BinaryIO) -> TensorProto:
    """Append the values to the weights file, and return a tensor that points to them."""
    tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=values.shape)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=WEIGHTS_FILE)
    tensor.external_data.add(key="offset", value=str(stream.tell()))
    tensor.external_data.add(key="length", value=str(values.nbytes))
    values.tofile(stream)
    return tensor


def check_growth(name: str, set_up: Setup, *, small: int, large: int) -> bool:
    """Check that neither CPU time nor peak memory grows faster than the input."""
    with tempfile.TemporaryDirectory() as small_folder, tempfile.TemporaryDirectory() as large_folder:
        run_small = set_up(Path(small_folder), small)
        run_large = set_up(Path(large_folder), large)
        side_by_side(run_small, run_large, runs=1)  # not counted, since it downloads and runs the reference
        small_cost, large_cost = side_by_side(run_small, run_large, runs=RUNS)

    title = f"{large} against {small} {name}"
    growth = large / small
    goals_met = [
        check_goal(f"{title}, CPU", large_cost.cpu, small_cost.cpu, unit="s", max_ratio=growth),
        check_goal(f"{title}, peak", large_cost.megabytes, small_cost.megabytes, unit="MB", max_ratio=growth),
    ]
    return all(goals_met)


def check_help_time() -> bool:
    run_help = partial(measure, *ORTBUILD, "--help")
    run_python_alone = partial(measure, sys.executable, "-c", "")
    help_cost, python_cost = side_by_side(run_help, run_python_alone, runs=HELP_RUNS)

    print(f"Python alone: {python_cost.wall:.3f} s")
    return check_goal("--help, wall", help_cost.wall, MAX_HELP_SECONDS, unit="s")


def check_cuda_bundle_memory() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        cost = measure(*ORTBUILD, "build", "cuda-bundle", cwd=Path(folder))
    return check_goal("cuda-bundle, peak", cost.megabytes, MAX_CUDA_BUNDLE_MEGABYTES, unit="MB")


def main() -> int:
    goals_met = [
        check_help_time(),
        check_growth("files", set_up_files, small=2_000, large=20_000),
        check_growth("layers of 100 MB", set_up_model, small=2, large=22),
        check_growth("recipes", set_up_recipes, small=20, large=200),
        check_cuda_bundle_memory(),
    ]
    return 0 if all(goals_met) else 1


if __name__ == "__main__":
    sys.exit(main())
