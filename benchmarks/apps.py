"""Real apps for x86-64 Linux: the size and the time of a first build, beside PyInstaller's.

Both start with every download done. Give the names of some apps to measure only those.
PyInstaller copies Qt's X11 libraries from this machine. On Debian, install them first:

    apt install libegl1 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxcb-xkb1 libxkbcommon-x11-0
"""

import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from bundle import mebibytes_in, requirements_of
from measure import ORTBUILD, check_goal, measure

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.apps import APPS, copy_of

MOST_CPU_SECONDS_FOR_QT_ON_WINDOWS = 60
MINILM = ["--add-data=minilm/onnx/model_quantized.onnx:.", "--add-data=minilm/tokenizer.json:."]
# What PyInstaller must be told, so that each app works.
PYINSTALLER_OPTIONS = {
    "embedding-service": [*MINILM, "--collect-data=embedding_service", "--copy-metadata=embedding-service"],
    "sentence-search": MINILM,
    "tk": ["--add-data=resnet18.onnx:."],
    "ocr": ["--collect-all=rapidocr"],
    "piper": ["--add-data=voice.onnx:.", "--add-data=voice.onnx.json:.", "--collect-data=piper"],
    "genai": ["--add-data=smollm:smollm", "--collect-binaries=onnxruntime_genai", "--collect-all=onnxruntime"],
}
SERVICE_SCRIPT = """import os, sys
from embedding_service.server import main
os.environ["ORTBUILD_APP_FOLDER"] = sys._MEIPASS
main()
"""


def with_ortbuild(folder: Path, target: str) -> tuple[float, Path]:
    """Return the CPU seconds and the bundle. Another local version makes it assemble and bundle everything anew."""
    settings = [f"--set=target={target}", "--set=bundle.format=dir", f"--set=wheel.local_version={uuid.uuid4().hex}"]
    subprocess.run([*ORTBUILD, "fetch", "recipe.yaml", *settings], cwd=folder, check=True, capture_output=True)
    cost = measure(*ORTBUILD, "build", "recipe.yaml", *settings, cwd=folder)
    return cost.cpu, folder / "dist/recipe" / target / folder.name


def with_pyinstaller(folder: Path, requirements: list[str]) -> tuple[float, Path]:
    environment = folder.with_name("venv")
    python = environment / "bin/python"
    if (folder / "pyproject.toml").exists():
        (folder / "main.py").write_text(SERVICE_SCRIPT, encoding="ascii")
        requirements = [*(each for each in requirements if not each.startswith("embedding")), str(folder)]
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, environment], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, "pyinstaller", *requirements], check=True)

    options = ["--distpath=frozen", *PYINSTALLER_OPTIONS[folder.name]]
    cost = measure(python, "-m", "PyInstaller", *options, "main.py", cwd=folder)
    measure("/usr/bin/env", "xvfb-run", "--auto-servernum", folder / "frozen/main/main", *APPS[folder.name].arguments)
    return cost.cpu, folder / "frozen/main"


def main() -> int:
    is_met = True
    for name in sys.argv[1:] or PYINSTALLER_OPTIONS:
        with tempfile.TemporaryDirectory() as work:
            folder = copy_of(name, Path(work, name)).parent
            our_seconds, ours = with_ortbuild(folder, "linux-x86_64")
            their_seconds, theirs = with_pyinstaller(folder, requirements_of(ours))
            sizes = f"{mebibytes_in(ours):.0f} and {mebibytes_in(theirs):.0f} MiB"
            print(
                f"{name}: ortbuild and PyInstaller: {our_seconds:.0f} and {their_seconds:.0f} CPU s; {sizes}",
                flush=True,
            )
            if name == "sentence-search":
                seconds, _bundle = with_ortbuild(folder, "windows-x64")
                is_met = check_goal("For Windows", seconds, MOST_CPU_SECONDS_FOR_QT_ON_WINDOWS, unit="CPU s")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
