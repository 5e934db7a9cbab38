"""Lets cibuildwheel drive a manylinux build. The project that it sees is a shim whose backend calls ortbuild."""

import csv
import io
import json
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.runners.container import BindMount, Container
from ortbuild.targets import python_tag

_PYPROJECT = """\
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""


def run_cibuildwheel(
    container: Container,
    command: Sequence[str],
    result_files: Mapping[str, Path],
    *,
    mounts: Sequence[BindMount],
    env: Mapping[str, str],
    scratch: Path,
    on_line: Callable[[str], None],
) -> None:
    """Have cibuildwheel run the worker's `command` once for each Python version in `result_files`.

    The worker puts each wheel in the cache as soon as it is built. cibuildwheel's own copies are not used, since it
    loses them if a later Python fails.
    """
    engine_program = process.find_tool("docker", "podman")
    if not engine_program:
        raise MissingPrerequisiteError(
            "cibuildwheel needs the docker command.", "Install it, or set `image.cibuildwheel: false`."
        )

    project = scratch / "project"
    project.mkdir()
    shutil.copy(Path(__file__).with_name("backend.py"), project)
    (project / "pyproject.toml").write_text(_PYPROJECT)
    # This tells the backend how to start the worker.
    call = {"command": command, "env": {"HOME": "/tmp", **env}, "user": container.engine.user, "results": result_files}
    (project / "call.json").write_text(json.dumps(call, default=str))

    with container.cleanup_labels() as labels:
        create_arguments = _create_arguments(container, labels, mounts)
        config = _config(container, result_files.keys(), Path(engine_program).name, create_arguments)
        config_file = scratch / "settings.toml"
        config_file.write_text(config, encoding="utf-8")

        process.stream(
            [sys.executable, "-m", "cibuildwheel", "--platform=linux", f"--config-file={config_file}"],
            cwd=project,
            env=_environment(container),
            log_file=scratch / "cibuildwheel.log",
            on_line=on_line,
        )


def _config(container: Container, pythons: Iterable[str], engine_name: str, create_arguments: list[str]) -> str:
    arch = container.engine.arch
    settings = {
        "build": [f"{python_tag(python)}-manylinux_{arch}" for python in pythons],
        "archs": [arch],
        "enable": ["cpython-prerelease"],
        f"manylinux-{arch}-image": container.image.name,
        "container-engine.name": engine_name,
        "container-engine.create-args": create_arguments,
        "container-engine.disable-host-mount": True,
        "build-frontend.name": "build",
        "build-frontend.args": ["--no-isolation"],
        "dependency-versions": "latest",
        "repair-wheel-command": "",  # the backend returns a repaired wheel
    }
    text = "[tool.cibuildwheel]\n"
    for key, value in settings.items():
        # Strings, booleans and lists are written the same way in JSON and in TOML.
        text += f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
    return text


def _create_arguments(container: Container, labels: Mapping[str, str], mounts: Sequence[BindMount]) -> list[str]:
    """Return the arguments of `docker create` that isolate and limit the container like one of ortbuild's own."""
    arguments = ["--network=none", "--security-opt=label=disable", "--entrypoint="]
    arguments += [f"--label={name}={value}" for name, value in labels.items()]
    arguments += [f"--memory={container.memory}", f"--memory-swap={container.memory}", f"--cpus={container.cpus}"]
    arguments += [_mount_argument(mount) for mount in mounts]
    return arguments


def _mount_argument(mount: BindMount) -> str:
    fields = ["type=bind", f"source={mount.path}", f"target={mount.path}"]
    if not mount.writable:
        fields.append("readonly")

    # The value of --mount is a row of CSV, so a path with a comma or a quote must be quoted.
    row = io.StringIO()
    csv.writer(row).writerow(fields)
    return f"--mount={row.getvalue().rstrip()}"


def _environment(container: Container) -> process.Environment:
    """Return changes that hide the user's cibuildwheel and GitHub variables, and select the engine."""
    hidden = dict.fromkeys(process.variables_starting_with("CIBW_", "GITHUB_"))
    return hidden | {"DOCKER_HOST": container.engine.address, "CONTAINER_HOST": container.engine.address}
