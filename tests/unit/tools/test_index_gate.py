"""`index` publishes only what is proven, and what is as it was built."""

from dataclasses import replace
from pathlib import Path

import pytest
from support.wheelhouse import release

from ortbuild.output.manifest import describe, write_manifest
from ortbuild.results import Output, Proof, Report

MODULE = {"onnxruntime/capi/onnxruntime_pybind11_state.so": b""}
RESULTS = {
    "passed": ("native", True),
    "failed": ("native", False),
    "not proven": ("native", None),
    "not run": ("not-run", None),
}

pytestmark = pytest.mark.usefixtures("own_cache")


def output_with(*proofs, target="host"):
    """Write an output folder. Each proof is a model, a provider and a verdict."""
    wheel = release(f"dist/r/{target}", "onnxruntime", f"1.0+{target}", files=MODULE)
    rows = [Proof(wheel.name, "3.11", model, provider, *RESULTS[verdict], "why") for model, provider, verdict in proofs]
    rows = [replace(row, kind="import") if row.model.startswith("import ") else row for row in rows]
    artifacts = describe(wheel.parent, {wheel.name: "wheel"})
    write_manifest(Output("r", target, wheel.parent, artifacts, Report((), tuple(rows))), wheel.parent)
    return wheel


@pytest.mark.parametrize(
    ("proofs", "reason"),
    [
        ([("a", "cpu", "not run")], "a on cpu: not run"),
        ([("a", "cpu", "passed"), ("a", "cuda", "not run")], "a on cuda: not run"),
        ([("a", "cpu", "not proven"), ("import six 1", "cpu", "passed")], "a on cpu: not proven"),
        ([("a", "cpu", "passed"), ("b", "cpu", "failed")], "b on cpu: failed"),
        ([], "no proof"),
    ],
)
def test_a_wheel_needs_a_passed_proof_for_each_provider(cli, proofs, reason):
    output_with(("a", "cpu", "passed"), ("b", "cpu", "not proven"), target="good")
    output_with(*proofs)
    error = cli("index", "--by-target", expect=2).err
    assert (reason in error, "good" in error, Path("index").exists()) == (True, False, False)

    assert reason in cli("index", "--allow-unproven", expect=0).err
    assert len(list(Path("index").glob("*/*.whl"))) == 2


def test_a_wheel_that_differs_from_its_manifest_is_never_published(cli):
    wheel = output_with(("a", "cpu", "passed"))
    release(wheel.parent, "onnxruntime", "1.0+host", files=MODULE | {"extra.py": b""})
    for source in ("dist", wheel):
        assert "differs from its manifest" in cli("index", source, "--allow-unproven", expect=2).err

    wheel.with_name("manifest.json").write_text('{"verification": [')
    assert "is damaged" in cli("index", "--allow-unproven", expect=2).err
    assert not Path("index").exists()


def test_a_runtime_needs_a_manifest_that_lists_it_and_other_packages_need_none(cli):
    release("wheels", "helper", "1.0")
    Path("wheels/manifest.json").write_text("another program's")
    cli("index", "wheels", expect=0)

    stray = release("wheels", "onnxruntime", "2.0", files=MODULE)
    assert "no build's manifest" in cli("index", "wheels", expect=2).err
    stray.rename(output_with(("a", "cpu", "passed")).with_name(stray.name))
    assert "does not list it" in cli("index", expect=2).err
