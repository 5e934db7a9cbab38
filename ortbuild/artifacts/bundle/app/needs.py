"""Warnings about what the app and its packages need and the bundle will not have."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.layout import module_paths
from ortbuild.binary.python_imports import Import
from ortbuild.inputs.wheels.markers import applies_to
from ortbuild.providers import requirements_on_runtime
from ortbuild.results import Finding


def missing_imports(app_imports: Sequence[Import], import_roots: Sequence[Path], origin: str) -> Iterator[Finding]:
    """Warn of each top-level module that the app requires and that is in none of the folders."""
    required = {imported.top_level for imported in app_imports if imported.is_required}
    for module in sorted(required - sys.stdlib_module_names):
        if not any(module_paths(root, module) for root in import_roots):
            message = f"The app imports {module}, which no requirement seems to provide."
            fix = "Add its package to `bundle.requirements`."
            yield Finding("import-not-found", "warning", origin, message, fix)


def runtime_version_conflicts(
    packages: Sequence[WheelTree], runtime_version: str, settings: BundleSettings, origin: str
) -> Iterator[Finding]:
    """Warn of each package that requires another version of ONNX Runtime than the bundle has."""
    for wheel in packages:
        for requirement in requirements_on_runtime(wheel, settings.runtime_name):
            if requirement.specifier.contains(runtime_version):
                continue
            if not applies_to(requirement, settings.target, settings.python):
                continue
            message = f"{wheel.name} asks for {requirement.name}{requirement.specifier}, and gets {runtime_version}."
            fix = "Change `runtime`, or test the app well."
            yield Finding("runtime-version", "warning", origin, message, fix)
