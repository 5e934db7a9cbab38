"""One bundle of an app that reports on its own process."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import models
from support.machine import output_of
from support.wheels import ORT, make_wheel

pytestmark = [pytest.mark.needs("linux"), pytest.mark.xdist_group("launcher")]
APP = """import importlib, json, multiprocessing, os, signal, ssl, sys, time
from pathlib import Path
import demo
from helpers.numbers import square

def facts():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        squares = pool.map(square, [3])
    for name in "sqlite3 lzma bz2 decimal xml.etree.ElementTree zoneinfo encodings.idna numpy.testing".split():
        importlib.import_module(name)
    here = Path(__file__).parent
    return {
        "arguments": sys.argv[1:], "stdin": sys.stdin.read(), "squares": squares, "demo": demo.VALUE,
        "telemetry": os.environ.get("ORT_DISABLE_TELEMETRY"),
        "certificates": ssl.create_default_context().cert_store_stats()["x509_ca"],
        "files": sorted(str(p.relative_to(here)) for p in here.rglob("*") if p.is_file() and p.suffix != ".pyc"),
    }

if __name__ == "__main__":
    if sys.argv[1:] == ["wait"]:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
        print("ready", flush=True)
        time.sleep(60)
    print(json.dumps(facts()))
    sys.exit(5)
"""
RECIPE = f"""runtime: {{pip: {ORT}}}
models: models/big.onnx
bundle:
  name: my app
  entry: "src/it's $main.py"
  requirements: requirements.txt
  files: [{{from: notes/*.txt, to: text/}}, {{from: notes/a.txt, to: renamed.txt}}]
"""


@pytest.fixture(scope="module")
def launcher(tmp_path_factory, build):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("project"))
        files = {
            "src/it's $main.py": APP,
            "src/helpers/numbers.py": "def square(x): return x * x",
            "src/secret.env": "",
            "notes/a.txt": "",
        }
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        models.with_external_data("models/big.onnx")
        # It asks for a runtime that does not exist, and gets the recipe's.
        wheel = make_wheel({"demo.py": b"VALUE = 42"}, "py3-none-any", metadata="Requires-Dist: onnxruntime-gpu>=99\n")
        Path("requirements.txt").write_text(f"# frozen by PowerShell\n{wheel}\nonnxruntime\n", "utf-16", newline="\r\n")
        output = build(RECIPE)
        assert [artifact["kind"] for artifact in output["artifacts"]] == ["wheel", "bundle"]
        assert [finding["code"] for finding in output["findings"]] == ["runtime-version"]
        moved = Path(shutil.move(output["bundle"], "moved é $x")).absolute()
    output_of("chmod", "-R", "a-w", moved)
    yield moved / "my app"
    output_of("chmod", "-R", "u+w", moved)


@pytest.mark.heavy
def test_it_starts_through_links_in_a_hostile_environment_and_changes_nothing(launcher):
    Path("bin").mkdir()
    Path("bin/first").symlink_to(launcher)
    Path("bin/second").symlink_to("first")
    Path("json.py").write_text("raise SystemExit('the wrong json')")
    env = {"PATH": f"{Path('bin').absolute()}:{os.defpath}", "PYTHONPATH": str(Path.cwd()), "PYTHONHOME": "/nowhere"}
    before, arguments = sorted(launcher.parent.rglob("*")), ["-c", "a b", "", "$HOME", "*", "é"]
    result = subprocess.run(["second", *arguments], env=env, input="typed", capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (5, "")
    facts = json.loads(result.stdout)
    assert facts.pop("certificates") > 0
    files = ["big.onnx", "helpers/numbers.py", "it's $main.py", "renamed.txt", "text/a.txt", "weights.bin"]
    assert facts == {
        "arguments": arguments,
        "stdin": "typed",
        "squares": [9],
        "demo": 42,
        "telemetry": "1",
        "files": files,
    }
    assert sorted(launcher.parent.rglob("*")) == before


def test_a_signal_reaches_the_app(launcher):
    with subprocess.Popen([launcher, "wait"], stdout=subprocess.PIPE, text=True) as app:
        assert app.stdout.readline() == "ready\n"
        app.send_signal(signal.SIGTERM)
    assert app.returncode == 7


def test_audit_and_verify_take_a_bundle(cli, launcher):
    assert cli("audit", launcher.parent, "--target", "host", "--json", expect=0).json["findings"] == []
    assert "passed (native)" in cli("verify", launcher.parent, "--target", "host", expect=0).out
