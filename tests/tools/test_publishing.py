"""Getting a build installed from its index, and telling afterwards that it is the one."""

import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from support.machine import output_of
from support.wheels import ORT, make_wheel

pytestmark = pytest.mark.needs("linux")
RECIPE = f"runtime: {{pip: {ORT}}}\nwheel: {{local_version: acme.7}}"
WHICH_BUILD = "import onnxruntime; print(getattr(onnxruntime, '__ortbuild__', None))"


@contextmanager
def web_server(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def install(command, python, *more):
    """Run a printed command for another environment."""
    tool, *arguments = shlex.split(command)
    words = ["--python", python, *arguments, "--no-compile"] if tool == "pip" else [*arguments, "--python", python]
    environment = os.environ | {"UV_NO_CACHE": "1", "PIP_NO_CACHE_DIR": "1"}
    return subprocess.run(
        [sys.executable, "-m", tool, *words, *more], capture_output=True, text=True, env=environment, check=False
    )


@pytest.mark.heavy
@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_the_printed_command_puts_our_build_under_fastembed_and_never_the_public_one(build, cli, venv, tool):
    wheel = build(RECIPE)["wheel"]
    with web_server(Path.cwd()) as address:
        (index,) = cli("index", "--out=site", f"--url={address}/site", "--json", expect=0).json["indexes"]
        command = index["builds"][0][tool]
        python = venv()
        result = install(command, python, "fastembed")
        assert result.returncode == 0, result.stderr
        assert output_of(python, "-c", f"import fastembed; {WHICH_BUILD}").strip() == "onnxruntime==1.23.2+acme.7"

        Path("site/onnxruntime").rename("gone")
        empty = venv(name="empty")
        assert install(command, empty).returncode != 0
        assert not list(empty.parents[1].glob("lib/*/site-packages/onnxruntime*"))
    cli("doctor", "--python", python, "--expect", wheel, expect=0)


def test_the_public_wheel_is_not_installed_over_a_renamed_build(build, cli, venv):
    build(RECIPE, "--set=wheel.name=acme-ort")
    command = cli("index", "--out=a folder", "--json", expect=0).json["indexes"][0]["builds"][0]["uv"]
    app = make_wheel({"app.py": b""}, tag="py3-none-any", metadata="Requires-Dist: onnxruntime\n")
    python = venv()
    assert "onnxruntime<0" in install(command, python, app).stderr
    assert install(command, python).returncode == 0
    assert output_of(python, "-c", WHICH_BUILD).strip() == "acme-ort==1.23.2+acme.7"


def test_pins_that_a_team_adds_to_the_constraints_stay(build, cli):
    build(RECIPE)
    file = Path(cli("index", "--json", expect=0).json["indexes"][0]["builds"][0]["constraints"])
    file.write_text(file.read_text() + "numpy<3\n")
    cli("index", expect=0)
    assert file.read_text().endswith("numpy<3\n")
    file.write_text("mine\n")
    assert "is not ortbuild's" in cli("index", expect=2).err
    assert file.read_text() == "mine\n"


def test_doctor_insists_on_a_build(build, cli, venv):
    wheel = build(RECIPE)["wheel"]
    python = venv(wheel)

    def verdict(expected, exit_code):
        return cli("doctor", "--python", python, "--expect", expected, "--json", expect=exit_code)

    assert verdict("onnxruntime==1.23.2+acme.7", 0).json["environment"]["build"] == "onnxruntime==1.23.2+acme.7"
    assert "has onnxruntime 1.23.2+acme.7" in verdict("1.23.2", 1).findings()[0]["message"]
    verdict("latest", 2)

    (init_file,) = python.parents[1].glob("lib/*/site-packages/onnxruntime/__init__.py")
    init_file.write_text(init_file.read_text().replace("__ortbuild__", "other"))
    for expected in ("1.23.2+acme.7", wheel):
        assert "1 of its files are missing or differ" in verdict(expected, 1).findings()[0]["message"]
