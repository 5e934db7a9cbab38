"""Real apps with their real models, each in a folder with a recipe.yaml."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import hf_hub_download

from ortbuild.store import Store

ROOT = Path(__file__).parents[2]
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def minilm(folder):
    for file in ("onnx/model_quantized.onnx", "tokenizer.json"):
        (folder / "minilm/onnx").mkdir(parents=True, exist_ok=True)
        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", file), folder / "minilm" / file)


def resnet(folder):
    subprocess.run([sys.executable, ROOT / "examples/camera/get_model.py"], cwd=folder, check=True)


def voice(folder):
    for suffix in ("", ".json"):
        shutil.copyfile(hf_hub_download("rhasspy/piper-voices", VOICE + suffix), folder / f"voice.onnx{suffix}")


def smollm(folder):
    """genai's own converter needs PyTorch, so its result is kept."""
    kept = Path(f"{Store().root}-smollm")
    if not (kept / "model/tokenizer.json").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", kept / "venv"], check=True)
        python = kept / "venv/bin/python"
        packages = ["torch==2.13.0", "transformers", "onnx", "onnx-ir", "onnxruntime-genai==0.18.0"]
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *packages], check=True)
        options = ["-m", "HuggingFaceTB/SmolLM2-135M-Instruct", "-p", "int4", "-e", "cpu", "-o", "model"]
        options += ["--extra_options", "hf_token=false"]
        subprocess.run([python, "-m", "onnxruntime_genai.models.builder", *options], cwd=kept, check=True)
        shutil.rmtree(kept / "venv")
    shutil.copytree(kept / "model", folder / "smollm")


class App(NamedTuple):
    source: str
    get_model: object
    arguments: list[str]
    prints: str


APPS = {
    "embedding-service": App("examples/embedding-service", minilm, ["--self-test"], "cat and kitten: 0."),
    "sentence-search": App("examples/desktop", minilm, ["--self-test"], "A kitten naps"),
    "tk": App("tests/data/apps/tk", resnet, [], "1000 scores"),
    "ocr": App("tests/data/apps/ocr", None, [], "2048"),
    "piper": App("tests/data/apps/piper", voice, [], "spoken"),
    "genai": App("tests/data/apps/genai", smollm, [], "Wednesday"),
    "camera-classifier": App("examples/camera", resnet, ["--self-test"], "clock"),
}


def copy_of(name, folder):
    """Return the app's recipe."""
    app = APPS[name]
    shutil.copytree(ROOT / app.source, folder)
    if app.get_model:
        app.get_model(folder)
    return folder / "recipe.yaml"
