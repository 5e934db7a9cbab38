"""Real servers on private sockets and loopback ports, for the length of a test or a run."""

import getpass
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from support.machine import output_of, tool


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _answers(address):
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
        return probe.connect_ex(address) == 0


@contextmanager
def running(command, address, log):
    with log.open("w") as output:
        server = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + 60
        while not _answers(address):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield
    finally:
        server.terminate()
        server.wait()


@contextmanager
def docker_engine():
    """An engine that leaves the machine's network alone. Yields its address."""
    folder = Path(tempfile.mkdtemp(prefix="engine-"))
    command = [tool("dockerd"), f"--host=unix://{folder}/docker.sock", f"--pidfile={folder}/pid"]
    command += [f"--data-root={folder}/data", f"--exec-root={folder}/exec", "--bridge=none"]
    command += [f"--{name}=false" for name in ("iptables", "ip6tables", "ip-forward", "ip-masq")]
    try:
        with running(command, f"{folder}/docker.sock", folder / "log"):
            yield f"unix://{folder}/docker.sock"
    finally:
        subprocess.run(["umount", "--quiet", f"{folder}/exec/netns/default"], check=False)
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def registry(folder):
    port = free_port()
    storage = f"{{filesystem: {{rootdirectory: {folder}/images}}}}"
    (folder / "registry.yml").write_text(f"version: 0.1\nstorage: {storage}\nhttp: {{addr: '127.0.0.1:{port}'}}\n")
    with running(
        [tool("docker-registry"), "serve", folder / "registry.yml"], ("127.0.0.1", port), folder / "registry.log"
    ):
        yield f"127.0.0.1:{port}"


@contextmanager
def redis(folder):
    port = free_port()
    command = [tool("redis-server"), "--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", ""]
    with running(command, ("127.0.0.1", port), folder / "redis.log"):
        yield f"redis://127.0.0.1:{port}"


@contextmanager
def distccd(log):
    port = free_port()
    command = [tool("distccd"), "--daemon", "--no-detach", "--log-stderr", "--log-level=info", "--enable-tcp-insecure"]
    command += ["--listen=127.0.0.1", "--allow=127.0.0.1", f"--port={port}", "--user=nobody", "--jobs=2"]
    with running(command, ("127.0.0.1", port), log):
        yield f"127.0.0.1:{port}"


@contextmanager
def sshd(folder, *settings):
    """A real sshd on loopback, whose `python3` is this one. Yields its address, and the ssh command for it."""
    for name in ("host", "client"):
        output_of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name)
    port = free_port()
    (folder / "remote").mkdir()
    lines = [
        f"ListenAddress 127.0.0.1:{port}",
        f"HostKey {folder}/host",
        f"AuthorizedKeysFile {folder}/client.pub",
        "StrictModes no",
        "PidFile none",
        f"SetEnv TMPDIR={folder}/remote PATH={Path(sys.executable).parent}:/usr/bin:/bin",
        *settings,
    ]
    (folder / "sshd_config").write_text("\n".join(lines) + "\n")
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    if getpass.getuser() == "root":
        Path("/run/sshd").mkdir(exist_ok=True)
    ssh = f"ssh -F none -i {folder}/client -o UserKnownHostsFile={folder}/known"
    with running([tool("sshd"), "-D", "-f", folder / "sshd_config"], ("127.0.0.1", port), folder / "sshd.log"):
        yield f"ssh://{getpass.getuser()}@127.0.0.1:{port}", ssh
