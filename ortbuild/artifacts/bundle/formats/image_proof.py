"""The proof of an image: the models run in its own files, and a container engine loads and starts it."""

import json
from dataclasses import replace
from pathlib import Path

from ortbuild import process
from ortbuild.artifacts.bundle.formats.base import InstalledPackage, InstallRequest
from ortbuild.artifacts.bundle.formats.image_files import APP_PLACE
from ortbuild.artifacts.bundle.launcher import CHECK_IMPORTS
from ortbuild.binary.archives.tar_layout import Written, layout_of, write_layout
from ortbuild.binary.archives.unpack import unpack
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.images.engine import Engine, connect, engine_errors
from ortbuild.models.session import TIMEOUT_SECONDS
from ortbuild.progress import log
from ortbuild.results import Finding, Proof, Report, finished_report, not_run
from ortbuild.runners.customer import with_paths_of_files
from ortbuild.runners.namespace import NamespaceRunner
from ortbuild.runners.qemu import QemuRunner
from ortbuild.runners.roots import SystemRoot

_MOUNT_POINTS = ("dev", "proc", "sys", "job", "python")


def install_image(request: InstallRequest) -> InstalledPackage:
    archive = request.scratch / "archive"
    unpack(request.package, archive)
    (manifest,) = json.loads((archive / "manifest.json").read_bytes())

    files = request.scratch / "files"
    for layer in manifest["Layers"]:
        unpack(archive / layer, files, name="layer.tar.gz", as_root=True)
    for name in _MOUNT_POINTS:
        (files / name).mkdir()

    arguments = with_paths_of_files(request.test_arguments, files / APP_PLACE, f"/{APP_PLACE}")
    request = replace(request, test_arguments=arguments)
    runner = request.runner
    if isinstance(runner, NamespaceRunner | QemuRunner):
        python = next(files.glob("usr/bin/python3*"), None)
        runner = replace(runner, root=SystemRoot(files, "the image's own files", python))
    return InstalledPackage(files / APP_PLACE, runner, _run_in_engine(request, archive, manifest))


def _run_in_engine(request: InstallRequest, archive: Path, manifest: dict[str, str]) -> Report:
    pending = Proof(request.package.name, request.python, "docker", "cpu", mode="not-run", passed=None, kind="package")
    try:
        engine = connect()
    except MissingPrerequisiteError as error:
        return not_run(pending, f"{error.message} {error.fix}")
    if engine.arch != request.target.arch:
        return not_run(pending, f"the container engine runs {engine.arch}, and the image is for {request.target.arch}.")

    log.info("Loading and starting the image in %s", engine.address)
    with engine_errors("load and start the image"):
        exit_code, output = _load_and_run(engine, _without_its_name(archive, manifest), request)
    proof = replace(
        pending, mode="native", machine=f"a container without a network, in Docker {engine.info['ServerVersion']}"
    )
    if exit_code == 0:
        remark = "The image starts. The app was only imported" if CHECK_IMPORTS in request.test_arguments else None
        return finished_report(replace(proof, reason=remark))

    message = f"The container exited with {exit_code}:\n{process.last_lines(output)}"
    fix = "It runs without a network or privileges, and may write only to /tmp."
    return finished_report(proof, Finding("run-failed", "error", request.package.name, message, fix))


def _without_its_name(archive: Path, manifest: dict[str, str]) -> Path:
    """Return a copy that has no tag. Loading the original would take the tag from an image of the user's."""
    copy = archive.with_name("unnamed.tar")
    unnamed = Written(json.dumps([{**manifest, "RepoTags": []}]).encode())
    with copy.open("wb") as stream:
        write_layout({**layout_of(archive / "blobs", "blobs"), "manifest.json": unnamed}, stream)
    return copy


def _load_and_run(engine: Engine, archive: Path, request: InstallRequest) -> tuple[int, str]:
    """Leave the engine as it was: the image stays only if it was there before."""
    client = engine.client
    known_images = {image["Id"] for image in client.api.images(all=True)}
    with archive.open("rb") as stream:
        (image,) = client.images.load(stream)
    try:
        container = client.containers.create(image, list(request.test_arguments), network_mode="none")
        try:
            container.start()
            exit_code = container.wait(timeout=TIMEOUT_SECONDS)["StatusCode"]
            return exit_code, container.logs().decode(errors="replace")
        finally:
            container.remove(force=True)
    finally:
        if image.id not in known_images:
            client.images.remove(str(image.id))
