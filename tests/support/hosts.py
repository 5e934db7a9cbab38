"""ortbuild on other machines' Pythons: installed from its wheel, as a user would have it."""

import shutil
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from rattler import Channel
from uv import find_uv_bin

from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.python import conda_python
from ortbuild.inputs.settings import conda_channel
from ortbuild.store import Store
from support.machine import output_of

ROOT = Path(__file__).parents[2]


def own_wheel():
    output_of(find_uv_bin(), "build", "--wheel", "--python", sys.executable, "--out-dir=wheel", ROOT)
    return next(Path("wheel").absolute().glob("*.whl"))


def python_with_ortbuild(target, version, platform, folder):
    """Return a copy of conda-forge's Python for the target, with ortbuild in its site-packages."""
    prefix, executable = conda_python(Fetcher(Store()), target, version)
    shutil.copytree(prefix, folder, symlinks=True)
    site = folder / ("Lib" if target.os == "windows" else f"lib/python{version}") / "site-packages"
    options = [
        f"--python-version={version}",
        f"--python-platform={platform}",
        "--only-binary=:all:",
        "--link-mode=copy",
    ]
    output_of(
        find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", site, *options, f"{own_wheel()}[nox]"
    )

    # The programs of uv and patchelf, in the place where an installer on that system would put them.
    for program in (site / "bin").iterdir():
        if program.stem in ("uv", "patchelf"):
            scripts = folder / ("Scripts" if target.os == "windows" else "bin")
            scripts.mkdir(exist_ok=True)
            shutil.move(program, scripts)
    return folder / executable.relative_to(prefix)


@contextmanager
def conda_channel_without_tls():
    """Yield the address of a relay on loopback. Under Wine, rattler's check of a certificate fails."""
    channel = Channel(conda_channel()).base_url.rstrip("/")

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self):
            request = urllib.request.Request(channel + self.path.removeprefix("/conda-forge"), method=self.command)
            try:
                response = urllib.request.urlopen(request)
            except urllib.error.HTTPError as error:
                response = error
            with response:
                self.send_response(response.status)
                self.end_headers()
                shutil.copyfileobj(response, self.wfile)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/conda-forge"
        server.shutdown()
