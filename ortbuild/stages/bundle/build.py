"""The app as a folder, from the recipe's runtime and the fetched inputs."""

from ortbuild.binary.contents import Contents
from ortbuild.binary.packages import Package, conda_packages
from ortbuild.binary.wheel import WheelTree
from ortbuild.files import file_hash
from ortbuild.inputs.provenance import Input, describe_wheel
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.results import Report
from ortbuild.stages.bundle.engines import BuiltApp, EngineTools, find_engine
from ortbuild.stages.bundle.inputs import BundleInputs
from ortbuild.stages.bundle.needs import modules_to_drop, unmet_needs
from ortbuild.store import Store


def build_app(inputs: BundleInputs, runtime: StoredWheel, tools: EngineTools) -> tuple[BuiltApp, Report]:
    store = tools.fetcher.store
    wheels = [WheelTree(wheel.unpacked(store)) for wheel in (runtime, *inputs.packages)]
    dropped = modules_to_drop(store, inputs, wheels)
    report = Report(tuple(unmet_needs(inputs, wheels)))
    engine = find_engine(inputs.settings.options.engine)
    return engine.build(inputs, wheels, dropped, tools), report


def describe_bundled(store: Store, inputs: BundleInputs, contents: Contents) -> list[Input]:
    """What the bundle holds besides ONNX Runtime, for the SBOM."""
    # Of PyInstaller's packages, only its launcher is in the result.
    launchers = [wheel for wheel in inputs.freezer if wheel.name.startswith("pyinstaller-")]
    found = [describe_wheel(store, wheel) for wheel in (*inputs.packages, *launchers)]
    if inputs.prefix:
        binary_names = {binary.path.name for binary in contents.all_binaries}
        found += [Input(package) for package in conda_packages(inputs.prefix, binary_names)]
    for model in inputs.settings.models:
        found.append(Input(Package(model.path.name, None, None, None), sha256=file_hash(model.path)))
    return found
