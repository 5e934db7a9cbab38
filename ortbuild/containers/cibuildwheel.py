"""cibuildwheel as the driver of a manylinux build. The project that it sees is a shim whose backend calls ortbuild."""

import csv
import io
import json
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.runners.container import Container, Mounts

_PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def run_cibuildwheel(
    container: Container,
    results: Mapping[str, Path],
    command: Sequence[str],
    mounts: Mounts,
    env: Mapping[str, str],
    scratch: Path,
    on_line: Callable[[str], None],
) -> None:
    """Each wheel is in the cache as soon as it is made: cibuildwheel's own copies are lost if a later one fails."""
    if not (program := process.find_tool("docker", "podman")):
        raise MissingPrerequisiteError(
            "cibuildwheel needs the docker command.", "Install it, or set `image.cibuildwheel: false`."
        )
    project, arch = scratch / "project", container.engine.arch
    project.mkdir()
    shutil.copy(Path(__file__).with_name("backend.py"), project)
    (project / "pyproject.toml").write_text(_PROJECT)
    call = {"command": command, "env": {"HOME": "/tmp", **env}, "user": container.engine.user, "results": results}
    (project / "call.json").write_text(json.dumps(call, default=str))
    with container.claimed() as labels:
        arguments = ["--network=none", "--security-opt=label=disable", "--entrypoint="]
        arguments += [f"--label={name}={value}" for name, value in labels.items()]
        arguments += [f"--memory={container.memory}", f"--memory-swap={container.memory}", f"--cpus={container.cpus}"]
        arguments += [_mount_argument(path, writable) for path, writable in mounts.items()]
        settings = {
            "build": [f"cp{python.replace('.', '')}-manylinux_{arch}" for python in results],
            "archs": [arch],
            "enable": ["cpython-prerelease"],
            f"manylinux-{arch}-image": container.image.name,
            "container-engine.name": Path(program).name,
            "container-engine.create-args": arguments,
            "container-engine.disable-host-mount": True,
            "build-frontend.name": "build",
            "build-frontend.args": ["--no-isolation"],
            "dependency-versions": "latest",
            "repair-wheel-command": "",  # the backend returns a repaired wheel
        }
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
        (scratch / "settings.toml").write_text("[tool.cibuildwheel]\n" + "".join(lines), encoding="utf-8")
        run = [sys.executable, "-m", "cibuildwheel", "--platform=linux", f"--config-file={scratch / 'settings.toml'}"]
        changes: dict[str, str | None] = dict.fromkeys(process.variables_like("CIBW_", "GITHUB_"))
        changes |= {"DOCKER_HOST": container.engine.address, "CONTAINER_HOST": container.engine.address}
        process.stream(run, cwd=project, env=changes, log_file=scratch / "cibuildwheel.log", on_line=on_line)


def _mount_argument(path: Path, writable: bool) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(["type=bind", f"source={path}", f"target={path}", *["readonly"] * (not writable)])
    return f"--mount={text.getvalue().rstrip()}"
