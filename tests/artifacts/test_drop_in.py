"""Our wheel stands in for the official one, and a bundle that passes also starts."""

from pathlib import Path

import pytest
from support import models
from support.machine import output_of
from support.wheels import ORT, names_in, published

pytestmark = pytest.mark.needs("linux")
PIP = f"runtime: {{pip: {ORT}}}\n"
GENAI = "onnxruntime-genai==0.11.4"
APP = PIP + "outputs: []\n"


def results(output):
    return {proof["model"]: proof["passed"] for proof in output["verification"]}


def c_libraries(folder):
    return [file.name for file in folder.rglob("libonnxruntime.so*")]


def test_genai_imports_beside_our_wheel_and_the_proof_says_so(build, venv):
    output = build("cpu-wheel", f"--set=verify.with={GENAI}")
    assert results(output)["import onnxruntime-genai 0.11.4"] is True
    python = venv("--no-deps", output["wheel"], published("numpy"), published(GENAI))
    assert output_of(python, "-c", "import onnxruntime_genai as og; print(og.__version__)").strip() == "0.11.4"


def test_without_the_c_library_the_proof_of_genai_fails(build, cli):
    wheel = build("cpu-wheel", "--set=wheel.c_library=false")["wheel"]
    assert not [name for name in names_in(wheel) if "libonnxruntime.so" in name]
    (finding,) = cli("verify", wheel, "--target=host", "--with", GENAI, "--json", expect=1).findings()
    assert "importing onnxruntime_genai" in finding["message"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["verify.with=onnxruntime-genai"], "has to go back to an older release of onnxruntime-genai"),
        ([f"verify.with={GENAI}", "wheel.name=acme-ort"], "an installer would put that over acme-ort"),
        (["verify.with=opencv-python-headless", "runtime.pip=1.17.3"], "go back from opencv-python-headless"),
    ],
)
def test_a_package_that_an_installer_would_not_put_beside_the_wheel(cli, settings, cause):
    result = cli("build", "cpu-wheel", *(f"--set={setting}" for setting in settings), "--json", expect=1)
    assert result.codes() == {"dependent-conflict"}
    assert cause in result.findings()[0]["message"]


def test_with_needs_a_wheel(cli):
    assert "`outputs` has none" in cli("build", "linux-bundle", "--set=verify.with=six", expect=2).err


@pytest.mark.heavy
@pytest.mark.needs("wine")
def test_a_package_with_rust_extensions_imports_under_wine(build):
    output = build("cpu-wheel", "--set=target=windows-x64", "--set=verify.with=tokenizers")
    assert list(results(output).values()) == [True, True]


def test_a_module_that_stays_and_imports_an_excluded_one(build):
    (finding,) = build(PIP + "exclude_modules: onnxruntime.transformers")["findings"]
    assert (finding["code"], finding["severity"]) == ("import-excluded", "warning")
    assert "onnxruntime.quantization" in finding["message"]


@pytest.mark.heavy
@pytest.mark.parametrize(("requirements", "is_kept"), [("[]", False), (f"[{GENAI}]", True)])
def test_a_bundle_has_the_c_library_only_if_something_loads_it(build, requirements, is_kept):
    Path("main.py").write_text("import onnxruntime_genai" if is_kept else "import onnxruntime")
    output = build(APP + f"bundle: {{entry: main.py, requirements: {requirements}, test: []}}")
    assert bool(c_libraries(output["bundle"])) == is_kept
    assert results(output)["launcher"] is True


@pytest.mark.parametrize(
    ("entry", "main", "cause"),
    [
        ("helper:mian", "", "has no attribute 'mian'"),
        ("helper:LIMIT", "", "'int' object has no attribute '__call__'"),
        ("main.py", "from numpy import float_", "float_"),
        ("main.py", "from helper import mian", "cannot import name 'mian'"),
    ],
)
def test_an_app_that_would_die_at_its_start_fails(cli, entry, main, cause):
    Path("helper.py").write_text("LIMIT = 3\ndef main(): pass")
    Path("main.py").write_text(main)
    Path("app.yaml").write_text(APP + f"bundle: {{entry: '{entry}'}}")
    (finding,) = cli("build", "app.yaml", "--json", expect=1).findings()
    assert cause in finding["message"]


def test_the_report_says_when_the_app_itself_was_not_run(build):
    Path("main.py").write_text("import camera")
    Path("camera.py").write_text("")
    output = build(APP + "bundle: {entry: main.py}")
    assert [(proof["model"], proof["mode"]) for proof in output["verification"]][-1] == ("launcher", "not-run")
    assert "the app itself was not run" in (output["folder"] / "report.html").read_text()

    Path("camera.py").write_text("open('/no/such/camera')")
    launcher = build("mine.yaml")["verification"][-1]
    assert (launcher["passed"], "FileNotFoundError" in launcher["reason"]) == (None, True)


def test_a_bundle_gets_real_files_for_links_and_never_its_earlier_self(build):
    models.with_external_data("blobs/big.onnx")
    Path("snapshot").mkdir()
    for name in ("big.onnx", "weights.bin"):
        Path("snapshot", name).symlink_to(f"../blobs/{name}")
    Path("main.py").touch()
    for name in ("a.p12", "b.p12", "c.p12"):
        Path(name).touch()

    build(APP + "models: snapshot/big.onnx\nbundle: {entry: main.py, files: {from: ., to: all}}")
    app = build("mine.yaml")["bundle"] / "application"
    assert not (app / "all/snapshot/weights.bin").is_symlink()
    assert (app / "all/snapshot/weights.bin").read_bytes() == Path("blobs/weights.bin").read_bytes()
    assert not (app / "all/dist").exists()
    assert not list(app.rglob("*.p12"))
    assert "c.p12" in (app.parents[1] / "report.html").read_text(encoding="utf-8")


def test_pyinstaller_for_armv7_is_refused_when_planned(cli):
    error = cli("build", "pyinstaller-bundle", "--set=target=rpi-armv7", "--dry-run", expect=2).err
    assert "engine: portable" in error
