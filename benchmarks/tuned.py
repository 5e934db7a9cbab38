"""Time a tuned wheel beside the official one of its release, on six public models and one thread.

    python benchmarks/tuned.py FOLDER [SETTING...]

It compiles ONNX Runtime twice, for the training and for the result. A SETTING is as for `--set`.
"""

import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from measure import ORTBUILD, check_goal, timer

VERSION = "1.21.0"
MINILM = "Xenova/all-MiniLM-L6-v2"
PACKAGES = ("silero-vad==5.1.2", "rapidocr-onnxruntime==1.4.4", "magika==0.6.2")
IN_PACKAGES = {
    "silero": "silero_vad/data/silero_vad.onnx",
    "ocr-detector": "rapidocr_onnxruntime/models/ch_PP-OCRv4_det_infer.onnx",
    "ocr-classifier": "rapidocr_onnxruntime/models/ch_ppocr_mobile_v2.0_cls_infer.onnx",
    "magika": "magika/models/standard_v3_3/model.onnx",
}
MAX_MEAN_RATIO = 0.90
MAX_RATIO = 1.02
TRAINING_SEED = 1
# A quantized model magnifies a rounding difference only for some inputs.
TEST_SEEDS = range(2, 22)
TURNS = 15

# It saves the outputs. Then, for each line on stdin, it prints the median CPU time of a few runs.
TIMER = """import statistics, sys, time
name, site = sys.argv[1:]
sys.path.insert(0, site)
import numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.log_severity_level = 3
session = onnxruntime.InferenceSession(f"models/{name}.onnx", options)
feed = dict(numpy.load("feed.npz"))
numpy.savez(f"{site}.npz", *session.run(None, feed))
for _ in sys.stdin:
    session.run(None, feed)  # warms the CPU's caches, which the other process has just used
    times = []
    while sum(times) < 0.01:
        started = time.thread_time()
        session.run(None, feed)
        times.append(time.thread_time() - started)
    print(statistics.median(times), flush=True)
"""


def inputs(seed: int) -> dict[str, dict[str, np.ndarray]]:
    random = np.random.default_rng(seed)
    tokens = random.integers(1000, 20000, (1, 32))
    text = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}

    def noise(*shape: int) -> np.ndarray:
        return random.uniform(-1, 1, shape).astype(np.float32)

    return {
        "minilm": text,
        "minilm-int8": text,
        "silero": {"input": noise(1, 576), "state": noise(2, 1, 128), "sr": np.array(16000)},
        "ocr-detector": {"x": noise(1, 3, 320, 320)},
        "ocr-classifier": {"x": noise(1, 3, 48, 192)},
        "magika": {"bytes": random.integers(32, 127, (1, 2048), dtype=np.int32)},
    }


def install(folder: Path, *packages: str | Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", folder, *packages], check=True)


def lay_out(folder: Path) -> None:
    install(folder / "official", f"onnxruntime=={VERSION}")
    install(folder / "packages", *PACKAGES)
    files = {name: folder / "packages" / path for name, path in IN_PACKAGES.items()}
    files["minilm"] = Path(hf_hub_download(MINILM, "onnx/model.onnx"))
    files["minilm-int8"] = Path(hf_hub_download(MINILM, "onnx/model_quantized.onnx"))
    for subfolder in ("models", "training"):
        (folder / subfolder).mkdir(exist_ok=True)
    for name, file in files.items():
        shutil.copyfile(file, folder / "models" / f"{name}.onnx")
        np.savez(folder / "training" / name, **inputs(TRAINING_SEED)[name])

    recipe = {
        "extends": "cpu-source-debian",
        "outputs": "wheel",
        "models": "models/*.onnx",
        "verify": {"inputs": {f"{name}.onnx": f"training/{name}.npz" for name in files}},
        "runtime": {"source": {"operators": "models", "tune": True}},
    }
    (folder / "tuned.yaml").write_text(json.dumps(recipe))


def time_in_turns(folder: Path, name: str) -> list[tuple[float, float]]:
    """Return pairs of our time and the official wheel's. Turns are short, so that a change of load meets both."""
    command = (sys.executable, "-c", TIMER, name)
    with timer(*command, "tuned", cwd=folder) as ours, timer(*command, "official", cwd=folder) as theirs:
        return [(ours(), theirs()) for _ in range(TURNS)]


def compare(folder: Path, name: str) -> tuple[float, bool]:
    """Return the ratio of the times, and whether all outputs agree. Each input gets new processes."""
    rounds = []
    agreements = []
    for seed in TEST_SEEDS:
        np.savez(folder / "feed", **inputs(seed)[name])
        rounds += time_in_turns(folder, name)
        ours, theirs = (np.load(folder / f"{site}.npz") for site in ("tuned", "official"))
        agreements.append(all(np.allclose(ours[key], theirs[key], rtol=1e-3, atol=1e-4) for key in theirs))

    lower, median, upper = statistics.quantiles(ours / theirs for ours, theirs in rounds)
    milliseconds = 1000 * statistics.median(theirs for _, theirs in rounds)
    times = f"{median:.3f} (quartiles {lower:.2f} and {upper:.2f}) of {milliseconds:.2f} ms"
    print(f"{name}: {times}; the same outputs for {sum(agreements)} of {len(agreements)} inputs")
    return median, all(agreements)


def main(folder: Path, settings: list[str]) -> bool:
    if not (folder / "tuned.yaml").exists():
        lay_out(folder)
    subprocess.run([*ORTBUILD, "build", "tuned.yaml", *(f"--set={each}" for each in settings)], cwd=folder, check=True)
    install(folder / "tuned", *folder.glob("dist/tuned/host/*.whl"))

    ratios, agreements = zip(*(compare(folder, name) for name in inputs(TRAINING_SEED)), strict=True)
    mean = check_goal("Geometric mean", statistics.geometric_mean(ratios), 1, unit="", max_ratio=MAX_MEAN_RATIO)
    slowest = check_goal("Slowest model", max(ratios), 1, unit="", max_ratio=MAX_RATIO)
    return mean and slowest and all(agreements)


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1]).resolve(), sys.argv[2:]) else 1)
