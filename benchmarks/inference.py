"""A compiled wheel against the official 1.21.0: the module's size, and inference, side by side.

    python benchmarks/inference.py WHEEL MODEL...

Both run on one thread, in processes that take turns for each single run, so that both meet the same load.
The goal for the size is that of a wheel for cnn.onnx alone.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import report

WORKER = """import sys, time, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session, random = onnxruntime.InferenceSession(sys.argv[1], options), numpy.random.default_rng(0)
feed = {}
for each in session.get_inputs():
    shape = [size if isinstance(size, int) else 128 if axis else 1 for axis, size in enumerate(each.shape)]
    feed[each.name] = numpy.ones(shape, "int64") if "int64" in each.type else random.random(shape, "float32")
for _ in sys.stdin:
    session.run(None, feed)  # the other process has had the caches
    started = time.process_time()
    session.run(None, feed)
    print(time.process_time() - started, flush=True)
"""
LEAST_TURNS, LEAST_MILLISECONDS = 100, 2000


def installed(package: str, folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--no-deps", package, "numpy"], check=True)
    return folder


def milliseconds(environments: list[Path], model: str) -> list[float]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": {"ORT_DISABLE_TELEMETRY": "1"}}
    workers = [subprocess.Popen([each / "bin/python", "-c", WORKER, model], **pipes) for each in environments]
    times: list[list[float]] = [[] for _ in workers]
    while len(times[0]) < LEAST_TURNS or sum(times[0]) < LEAST_MILLISECONDS:
        for worker, taken in zip(workers, times, strict=True):
            print(file=worker.stdin, flush=True)
            taken.append(float(worker.stdout.readline()) * 1000)
    for worker in workers:
        worker.communicate()
    return [statistics.median(taken) for taken in times]


def main(wheel: str, *models: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        both = [installed(wheel, Path(scratch, "ours")), installed("onnxruntime==1.21.0", Path(scratch, "official"))]
        sizes = [next(each.glob("**/capi/onnxruntime_pybind11_state*.so")).stat().st_size / 1e6 for each in both]
        is_the_cnns = [Path(model).name for model in models] == ["cnn.onnx"]
        met = [report("module", *sizes, "MB", 0.5 if is_the_cnns else 1)]
        met += [report(Path(model).name, *milliseconds(both, model), "ms", 1.03) for model in models]
    return all(met)


if __name__ == "__main__":
    sys.exit(__doc__ if len(sys.argv) < 2 else not main(*sys.argv[1:]))
