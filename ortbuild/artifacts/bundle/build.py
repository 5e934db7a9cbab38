"""Building the app's folder from the recipe's runtime and the fetched inputs."""

from collections.abc import Sequence

from ortbuild.artifacts.bundle.app.needs import missing_imports, runtime_version_conflicts
from ortbuild.artifacts.bundle.engines import find_engine
from ortbuild.artifacts.bundle.engines.base import BuiltApp, EngineTools
from ortbuild.artifacts.bundle.formats.image_files import owners_of, system_files
from ortbuild.artifacts.bundle.inputs import BundleInputs
from ortbuild.artifacts.bundle.packages.clashes import overwritten_files
from ortbuild.artifacts.bundle.packages.install import is_wholly_dropped
from ortbuild.artifacts.bundle.packages.requirements import differences_from_record
from ortbuild.artifacts.bundle.pruning.c_library import runtime_for_bundle
from ortbuild.artifacts.bundle.pruning.exclusions import modules_to_drop
from ortbuild.artifacts.bundle.system_needs import system_libraries
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.contents import Contents
from ortbuild.binary.origins.packages import Package, conda_packages, debian_package
from ortbuild.files import file_hash
from ortbuild.inputs.provenance import Input, describe_wheel
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.models.names import model_name
from ortbuild.results import Finding, Report
from ortbuild.store import Store


def build_app(inputs: BundleInputs, runtime: StoredWheel, tools: EngineTools) -> tuple[BuiltApp, Report]:
    """Build the app with the recipe's engine. The report warns of needs that the bundle does not meet."""
    settings = inputs.settings
    store = tools.fetcher.store
    runtime_wheel = WheelTree(runtime.unpacked(store))
    package_wheels = [WheelTree(wheel.unpacked(store)) for wheel in inputs.packages]

    import_roots = [wheel.root for wheel in (runtime_wheel, *package_wheels)]
    if inputs.bundled_python:
        import_roots.append(inputs.bundled_python.standard_library)
    dropped_modules = modules_to_drop(store, settings, import_roots)

    origin = settings.origins.where("bundle.requirements")
    findings: list[Finding] = []
    if inputs.bundled_python:  # the system's Python may have any package
        findings += missing_imports(settings.app.imports, import_roots, origin)
    project_wheels = [WheelTree(inputs.project.unpacked(store))] if inputs.project else []
    findings += runtime_version_conflicts(
        [*package_wheels, *project_wheels], runtime_wheel.version.public, settings, origin
    )
    findings += differences_from_record(store, inputs.packages)
    findings += overwritten_files(store, inputs.packages)

    bundled_runtime, library_findings = runtime_for_bundle(
        store, settings, runtime_wheel, package_wheels, dropped_modules
    )
    findings += library_findings

    engine = find_engine(settings.options.engine)
    app = engine.build(inputs, [bundled_runtime, *package_wheels], dropped_modules, tools)
    return app, Report(tuple(findings))


def describe_bundled(store: Store, inputs: BundleInputs, contents: Contents, providers: Sequence[str]) -> list[Input]:
    """List what the bundle holds besides ONNX Runtime, for the SBOM."""
    excluded = inputs.settings.exclude_modules
    wheels = [wheel for wheel in inputs.packages if not is_wholly_dropped(WheelTree(wheel.unpacked(store)), excluded)]
    if inputs.project:
        wheels.append(inputs.project)
    # PyInstaller's launcher ends up in the bundle, and its dependencies do not.
    wheels += [wheel for wheel in inputs.pyinstaller_wheels if wheel.name.startswith("pyinstaller-")]
    described = [describe_wheel(store, wheel) for wheel in wheels]

    if inputs.bundled_python:
        binary_names = {binary.path.name for binary in contents.all_binaries}
        for package, names in conda_packages(inputs.bundled_python.prefix, binary_names).items():
            described.append(Input(package, libraries=tuple(name for name in names if ".cpython-" not in name)))

    if inputs.image_root:
        libraries = system_libraries(contents, providers)
        files, _missing = system_files(inputs.image_root, libraries, inputs.settings)
        for pin, owned in owners_of(files, inputs.image_root):
            package = debian_package(inputs.image_root.folder, pin.name, str(pin.version))
            described.append(Input(package, libraries=owned))

    models = [*(model.path for model in inputs.settings.models), *inputs.settings.found_models.values()]
    for model in models:
        package = Package(name=model_name(model, models), version=None, license=None, purl=None)
        described.append(Input(package, sha256=file_hash(model)))
    return described
