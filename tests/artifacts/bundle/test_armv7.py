"""The packages of a 32-bit bundle. Its runtime takes a real compile, and is proven in slow/."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.natives import library
from support.wheels import make_wheel

from ortbuild import load_recipe
from ortbuild.artifacts.base import Workbench
from ortbuild.artifacts.bundle.inputs import fetch_bundle_inputs
from ortbuild.artifacts.bundle.kind import BundleBuild
from ortbuild.artifacts.runtime import Product
from ortbuild.binary.contents import Contents
from ortbuild.checks.proof.testbed import fetch_testbed
from ortbuild.errors import BadInput
from ortbuild.files import file_hash
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.output.report.inventory import read_inventory
from ortbuild.pipeline.context import build_context
from ortbuild.pipeline.make import add_artifact
from ortbuild.pipeline.outputs import PendingOutput
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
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
    (plan,) = make_plans(load_recipe("r.yaml"), BuildOptions())
    return plan, fetch_bundle_inputs(Fetcher(Store()), plan.bundle, ["numpy"])


@pytest.mark.heavy
def test_debians_numpy_and_pillow_are_carried_with_their_libraries():
    module = library("module.so", "int nothing;", compiler="arm-linux-gnueabihf-gcc")
    files = {"onnxruntime/__init__.py": b"", "onnxruntime/capi/onnxruntime_pybind11_state.so": module}
    files["onnxruntime/capi/libonnxruntime_providers_shared.so"] = module
    runtime = make_wheel(files, "cp311-cp311-linux_armv7l", "onnxruntime")
    plan, inputs = fetched("requirements: pillow, test: []")
    fetcher = Fetcher(Store())
    bundle = BundleBuild(plan, fetcher)
    bundle.inputs = inputs
    bundle.testbed = fetch_testbed(fetcher, plan.target, "3.11", [], plan.proof.options)
    product = Product(runtime, file_hash(runtime))
    without_reference = SimpleNamespace(proof=plan.proof, reference=None)
    with build_context(plan, fetcher) as context:
        output = PendingOutput(context)
        bench = Workbench(without_reference, [], product, None, context.scratch, context.scratch)
        add_artifact(context, output, bundle, bench)
        shutil.copytree(output.folder, "out", symlinks=True)
    report = output.report
    inventory = read_inventory(Contents(Path("out/r").absolute(), "r", plan.target))
    assert [proof.passed for proof in report.verification] == [True]
    # Debian's Pillow links with two libraries under the GPL.
    warnings = [(finding.code, finding.message.split()[2]) for finding in report.findings if finding.severity != "note"]
    assert warnings == [("gpl-library", "libimagequant0"), ("gpl-library", "libjbig0")]
    assert list(Path("out").rglob("libjpeg.so*"))
    grafts = {name: part.package for role, part in inventory.parts if role == "grafted" for name in part.libraries}
    assert grafts["libjpeg.so.62"].purl.startswith("pkg:deb/debian/libjpeg62-turbo@")
    assert {f"packages/licenses/{package.name}/copyright" for package in grafts.values()} <= set(inventory.notices)


@pytest.mark.heavy
def test_a_version_that_debian_lacks_points_to_an_extra_index():
    with pytest.raises(BadInput, match=r"(?s)has pillow 9\.4.*bundle\.extra_index"):
        fetched("requirements: 'pillow>=10'")


def test_an_extra_index_serves_them_instead(cli):
    for name, needs in (("numpy", ""), ("ortbuild_test_seeing", "Requires-Dist: numpy\nRequires-Dist: onnxruntime\n")):
        make_wheel({f"{name}.py": b""}, "cp311-cp311-linux_armv7l", name, needs)
    cli("index", ".", expect=0)
    _, inputs = fetched(f"requirements: ortbuild_test_seeing, extra_index: '{Path('index').absolute().as_uri()}'")
    assert [wheel.name.partition("-cp")[0] for wheel in inputs.packages] == [
        "numpy-1.0",
        "ortbuild_test_seeing-1.0",
    ]
