"""Compare a compiled wheel with the official 1.21.0: the size of its module, and its inference time.

    python benchmarks/inference.py WHEEL MODEL...

Both run on one thread, in processes that take turns for each single run, so that both meet the same load.
The goal of half the size applies to a wheel that was built for cnn.onnx alone.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import BYTES_PER_MEGABYTE, check_goal

OFFICIAL_WHEEL = "onnxruntime==1.21.0"
MIN_TURNS = 100
MIN_TOTAL_MILLISECONDS = 2000
MAX_TIME_RATIO = 1.03
MAX_CNN_SIZE_RATIO = 0.5

# For each line on stdin, it runs the model and prints the CPU seconds that this took.
WORKER_SCRIPT = """import sys, time, numpy, onnxruntime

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

for _ in sys.stdin:
    session.run(None, feed)  # warms the CPU's caches, which the other process has just used
    started = time.process_time()
    session.run(None, feed)
    print(time.process_time() - started, flush=True)
"""


class Worker:
    """A process that holds one model in one environment's ONNX Runtime, and times a run when asked."""

    def __init__(self, venv: Path, model: Path) -> None:
        self.milliseconds: list[float] = []
        self._process = subprocess.Popen(
            [venv / "bin" / "python", "-c", WORKER_SCRIPT, model],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={"ORT_DISABLE_TELEMETRY": "1"},
        )

    def time_one_run(self) -> None:
        print(file=self._process.stdin, flush=True)
        seconds = float(self._process.stdout.readline())
        self.milliseconds.append(seconds * 1000)

    def has_enough_runs(self) -> bool:
        return len(self.milliseconds) >= MIN_TURNS and sum(self.milliseconds) >= MIN_TOTAL_MILLISECONDS

    def stop(self) -> None:
        self._process.communicate()


def create_venv(folder: Path, package: str) -> Path:
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", "--no-deps", package, "numpy"], check=True)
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
    ours = Worker(our_venv, model)
    official = Worker(official_venv, model)
    while not ours.has_enough_runs():
        ours.time_one_run()
        official.time_one_run()
    ours.stop()
    official.stop()

    our_median = statistics.median(ours.milliseconds)
    official_median = statistics.median(official.milliseconds)
    return check_goal(model.name, our_median, official_median, unit="ms", max_ratio=MAX_TIME_RATIO)


def main(arguments: list[str]) -> int:
    if not arguments:
        sys.exit(__doc__)
    wheel, *model_paths = arguments
    models = [Path(path) for path in model_paths]

    with tempfile.TemporaryDirectory() as temporary:
        our_venv = create_venv(Path(temporary, "ours"), wheel)
        official_venv = create_venv(Path(temporary, "official"), OFFICIAL_WHEEL)

        goals_met = [compare_size(our_venv, official_venv, models)]
        for model in models:
            goals_met.append(compare_speed(our_venv, official_venv, model))
    return 0 if all(goals_met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
