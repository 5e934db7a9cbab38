"""A container reports how a program ended as the other runners do."""

import signal
import subprocess

import pytest

from ortbuild.inputs.images.engine import connect
from ortbuild.inputs.images.local import LocalImage
from ortbuild.runners.container import Container
from ortbuild.store import Store

pytestmark = [pytest.mark.heavy, pytest.mark.needs("engine"), pytest.mark.xdist_group("engine")]


def test_signals_timeouts_and_an_unfinished_last_line(engine, tmp_path):
    image = LocalImage(engine.image, engine.client.images.get(engine.image).id, {})
    container = Container(connect(), image, Store())

    def run(script, timeout=600):
        (tmp_path / "script").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "script").chmod(0o755)
        return container.run(tmp_path, [], program="script", timeout=timeout)

    finished = run("printf 'no newline'; exit 124")
    assert (finished.returncode, finished.stderr) == (124, "no newline")
    assert [run("sleep 0.05; printf last").stderr for _ in range(10)] == ["last"] * 10  # a race needs several tries
    assert run("kill -ILL $$").returncode == -signal.SIGILL
    with pytest.raises(subprocess.TimeoutExpired):
        run("sleep 600", timeout=1)
