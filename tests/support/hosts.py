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
from ortbuild.inputs.network.settings import conda_channel
from ortbuild.inputs.python import conda_python
from ortbuild.runners.qemu import cpuinfo, find_qemu
from ortbuild.runners.roots import system_root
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


def on_an_arm_machine(target):
    """Return a command prefix under which the kernel starts Arm programs with qemu, in a namespace of its own."""
    root = system_root(Fetcher(Store()), target, None).folder
    guest = Path("guest").absolute()
    (guest / "proc").mkdir(parents=True)
    (guest / "proc/cpuinfo").write_text(cpuinfo(target))
    for name in ("usr", "lib"):
        (guest / name).symlink_to(root / name)

    # An ELF header of 64 bits whose machine, at offset 18, is AArch64.
    magic = r"\x7fELF\x02" + r"\x00" * 13 + r"\xb7\x00"
    mask = r"\xff" * 5 + r"\x00" * 13 + r"\xff\xff"
    Path("rule").write_text(f":arm:M::{magic}:{mask}:{find_qemu(target)}:")
    Path("formats").mkdir()
    script = 'mount -t binfmt_misc none formats && cat rule >formats/register && exec "$@"'
    variables = [f"QEMU_LD_PREFIX={guest}", f"QEMU_CPU={target.cpu}"]
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", "env", *variables]
