"""Compare a compiled wheel with the official 1.21.0: the size of its module, its start, and its inference time.

    python benchmarks/inference.py WHEEL MODEL...

Both run on one thread, in processes that take turns for each single run, so that both meet the same load.
The goals for the size and the start apply to a wheel that was built for cnn.onnx alone, with `optimize: size`.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import BYTES_PER_MEGABYTE, check_goal, measure, side_by_side, timer

OFFICIAL_WHEEL = "onnxruntime==1.21.0"
MIN_TURNS = 100
MIN_TOTAL_SECONDS = 2
MAX_TIME_RATIO = 1.03
MAX_CNN_SIZE_RATIO = 0.25
MAX_START_RATIO = 0.6
START_RUNS = 21

SESSION_SCRIPT = """import sys, time, numpy, onnxruntime

BATCH_SIZE = 1
SEQUENCE_LENGTH = 128

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)

random = numpy.random.default_rng(0)
feed = {}
for model_input in session.get_inputs():
    shape = list(model_input.shape)
    for axis, size in enumerate(shape):
        if not isinstance(size, int):
            shape[axis] = BATCH_SIZE if axis == 0 else SEQUENCE_LENGTH
    if "int64" in model_input.type:
        feed[model_input.name] = numpy.ones(shape, "int64")
    else:
        feed[model_input.name] = random.random(shape, "float32")
"""
START_SCRIPT = f"{SESSION_SCRIPT}session.run(None, feed)"
# For each line on stdin, it runs the model and prints the CPU seconds that this took.
WORKER_SCRIPT = f"""{SESSION_SCRIPT}
for _ in sys.stdin:
    session.run(None, feed)  # warms the CPU's caches, which the other process has just used
    started = time.process_time()
    session.run(None, feed)
    print(time.process_time() - started, flush=True)
"""


def create_venv(folder: Path, package: str) -> Path:
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", package, "numpy"], check=True)
    return folder


def module_megabytes(venv: Path) -> float:
    module = next(venv.glob("**/capi/onnxruntime_pybind11_state*.so"))
    return module.stat().st_size / BYTES_PER_MEGABYTE


def compare_size(our_venv: Path, official_venv: Path, models: list[Path]) -> bool:
    model_names = [model.name for model in models]
    max_ratio = MAX_CNN_SIZE_RATIO if model_names == ["cnn.onnx"] else 1
    our_size = module_megabytes(our_venv)
    official_size = module_megabytes(official_venv)
    return check_goal("module", our_size, official_size, unit="MB", max_ratio=max_ratio)


def compare_speed(our_venv: Path, official_venv: Path, model: Path) -> bool:
    our_times, official_times = [], []
    with (
        timer(our_venv / "bin" / "python", "-c", WORKER_SCRIPT, model) as ours,
        timer(official_venv / "bin" / "python", "-c", WORKER_SCRIPT, model) as official,
    ):
        while len(our_times) < MIN_TURNS or sum(our_times) < MIN_TOTAL_SECONDS:
            our_times.append(ours())
            official_times.append(official())

    our_median, official_median = (1000 * statistics.median(times) for times in (our_times, official_times))
    return check_goal(model.name, our_median, official_median, unit="ms", max_ratio=MAX_TIME_RATIO)


def compare_start(our_venv: Path, official_venv: Path, model: Path) -> bool:
    """Compare whole processes that import ONNX Runtime, make a session and get one result."""
    ours, official, numpy_alone = side_by_side(
        partial(measure, our_venv / "bin" / "python", "-c", START_SCRIPT, model),
        partial(measure, official_venv / "bin" / "python", "-c", START_SCRIPT, model),
        partial(measure, official_venv / "bin" / "python", "-c", "import numpy.random"),
        runs=START_RUNS,
    )
    print(f"{model.name}: Python and NumPy alone take {numpy_alone.cpu * 1000:.0f} ms to start")
    print(f"{model.name}: the process peaks at {ours.megabytes:.0f} MB against {official.megabytes:.0f}")
    name = f"{model.name}, to the first result"
    return check_goal(name, ours.cpu * 1000, official.cpu * 1000, unit="ms", max_ratio=MAX_START_RATIO)


def main(arguments: list[str]) -> int:
    if not arguments:
        sys.exit(__doc__)
    wheel, *model_paths = arguments
    models = [Path(path) for path in model_paths]

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or NumPy's idle threads would count towards each start
    with tempfile.TemporaryDirectory() as temporary:
        our_venv = create_venv(Path(temporary, "ours"), wheel)
        official_venv = create_venv(Path(temporary, "official"), OFFICIAL_WHEEL)

        goals_met = [compare_size(our_venv, official_venv, models)]
        for model in models:
            goals_met.append(compare_speed(our_venv, official_venv, model))
            goals_met.append(compare_start(our_venv, official_venv, model))
    return 0 if all(goals_met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
