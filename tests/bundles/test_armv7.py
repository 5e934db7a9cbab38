"""The packages of a 32-bit bundle. Its runtime takes a real compile, and is proven in slow/."""

from pathlib import Path

import pytest
from support.natives import library
from support.wheels import make_wheel

from ortbuild import load_recipe
from ortbuild.errors import BadInput
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.pipeline.bundling import BundleMaker, fetch_bundle
from ortbuild.pipeline.planning import make_plans
from ortbuild.plan import Options
from ortbuild.store import Store

pytestmark = pytest.mark.needs("linux", "debian", "arm-linux-gnueabihf-gcc", "qemu-arm")
APP = """import io, numpy, PIL.Image
assert "/usr/" not in numpy.__file__ + PIL.__file__
PIL.Image.new("RGB", (8, 8), "white").save(file := io.BytesIO(), "JPEG")
assert numpy.linalg.norm(numpy.asarray(PIL.Image.open(file))[0, 0]) > 440
"""


def fetched(bundle):
    Path("main.py").write_text(APP)
    Path("r.yaml").write_text(f"target: rpi-armv7\nruntime: {{pip: onnxruntime}}\nbundle: {{entry: main.py, {bundle}}}")
    (plan,), fetcher = make_plans(load_recipe("r.yaml"), Options()), Fetcher(Store())
    return plan, fetch_bundle(fetcher, plan, plan.bundle, "3.11", ["numpy"], []), fetcher


@pytest.mark.heavy
def test_debians_numpy_and_pillow_are_carried_with_their_libraries(tmp_path):
    module = library("module.so", "int nothing;", compiler="arm-linux-gnueabihf-gcc")
    files = {"onnxruntime/__init__.py": b"", "onnxruntime/capi/onnxruntime_pybind11_state.so": module}
    files["onnxruntime/capi/libonnxruntime_providers_shared.so"] = module
    runtime = make_wheel(files, "cp311-cp311-linux_armv7l", "onnxruntime")
    plan, job, fetcher = fetched("requirements: pillow, test: []")
    maker = BundleMaker(plan, job, fetcher, [], None, None)
    report, makeup = maker.make(StoredWheel.of(runtime), tmp_path, tmp_path / "out", {})
    assert [proof.passed for proof in report.verification] == [True]
    assert [finding for finding in report.findings if finding.severity != "note"] == []
    assert list(Path("out").rglob("libjpeg.so*"))
    assert makeup.grafts["libjpeg.so.62"].purl.startswith("pkg:deb/debian/libjpeg62-turbo@")
    assert {f"packages/licenses/{package.name}/copyright" for package in makeup.grafts.values()} <= set(makeup.notices)


def test_a_version_that_debian_lacks_points_to_an_extra_index():
    with pytest.raises(BadInput, match=r"(?s)has pillow 9\.4.*bundle\.extra_index"):
        fetched("requirements: 'pillow>=10'")


def test_an_extra_index_serves_them_instead(cli):
    for name, needs in (("numpy", ""), ("ortbuild_test_seeing", "Requires-Dist: numpy\nRequires-Dist: onnxruntime\n")):
        make_wheel({f"{name}.py": b""}, "cp311-cp311-linux_armv7l", name, needs)
    cli("index", ".", expect=0)
    _, job, _ = fetched(f"requirements: ortbuild_test_seeing, extra_index: '{Path('index').absolute().as_uri()}'")
    assert [wheel.name.partition("-cp")[0] for wheel in job.inputs.packages] == [
        "numpy-1.0",
        "ortbuild_test_seeing-1.0",
    ]
