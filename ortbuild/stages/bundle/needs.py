"""What the app needs, against what the bundle will hold."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild.binary.layout import module_paths
from ortbuild.binary.wheel import WheelTree
from ortbuild.errors import BadInput
from ortbuild.results import Finding
from ortbuild.stages.bundle.imports import certainly_imported
from ortbuild.stages.bundle.inputs import BundleInputs, flavours
from ortbuild.stages.bundle.interpreter import standard_library
from ortbuild.store import Store, code_fingerprint, fingerprint

# The launcher and the proof need these whatever the app does.
_ALWAYS = ("encodings", "runpy", "pkgutil", "json", "zipfile", "ctypes", "numpy", "onnxruntime")


def _reached(store: Store, modules: Sequence[str], roots: Sequence[Path]) -> dict[str, str]:
    """Remembered, as most edits to an app leave its imports alone. The roots never change."""
    start = sorted(set(modules))

    def fill(folder: Path) -> None:
        (folder / "modules.json").write_text(json.dumps(certainly_imported(start, roots)), encoding="ascii")

    folder = store.tree(f"imports-{fingerprint(code_fingerprint(), start, roots)}", fill)
    found: dict[str, str] = json.loads((folder / "modules.json").read_bytes())
    return found


def _roots(inputs: BundleInputs, wheels: Sequence[WheelTree]) -> list[Path]:
    library = [standard_library(inputs.prefix, inputs.settings.target, inputs.settings.python)] if inputs.prefix else []
    return [*(wheel.root for wheel in wheels), *library]


def modules_to_drop(store: Store, inputs: BundleInputs, wheels: Sequence[WheelTree]) -> list[str]:
    """`exclude_modules`, checked against the app, and Tk unless the app can reach it."""
    excluded, roots = inputs.settings.exclude_modules, _roots(inputs, wheels)
    where = inputs.settings.origins.where("exclude_modules")
    for who, start in (
        ("the app", [each.module for each in inputs.settings.app.imports if each.need]),
        ("every bundle", _ALWAYS),
    ):
        needed = _reached(store, start, roots) if excluded else {}
        for module in (module for module in excluded if module in needed):
            chain = [module]
            while importer := needed[chain[0]]:
                chain.insert(0, importer)
            raise BadInput(
                f"{where}: {who} needs {module}: {' imports '.join([who, *chain])}.",
                f"Take {module} out of `exclude_modules`.",
            )
    uses_tk = "tkinter" in _reached(store, [each.module for each in inputs.settings.app.imports], roots)
    without_tk = "tkinter" in excluded or (inputs.settings.options.prune and not uses_tk)
    return sorted({*excluded, *(("tkinter", "_tkinter", "turtle") if without_tk else ())})


def unmet_needs(inputs: BundleInputs, wheels: Sequence[WheelTree]) -> Iterator[Finding]:
    """`wheels` starts with ONNX Runtime."""
    where, roots = inputs.settings.origins.where("bundle.requirements"), _roots(inputs, wheels)
    tops = {each.top for each in inputs.settings.app.imports if each.need}
    for top in sorted(tops - sys.stdlib_module_names) if inputs.prefix else ():
        if not any(module_paths(root, top) for root in roots):
            message = f"The app imports {top}, which no requirement seems to provide."
            yield Finding("import-not-found", "warning", where, message, "Add its package to `bundle.requirements`.")
    runtime, names = wheels[0].version.public, flavours(inputs.settings)
    for wheel in wheels[1:]:
        for line in wheel.metadata.get_all("Requires-Dist", []):
            wanted = Requirement(line) if "onnxruntime" in line.lower() else None
            if not wanted or canonicalize_name(wanted.name) not in names or wanted.specifier.contains(runtime):
                continue
            if not wanted.marker or wanted.marker.evaluate(
                {
                    "python_version": inputs.settings.python,
                    "python_full_version": f"{inputs.settings.python}.0",
                    "extra": "",
                }
            ):
                message = f"{wheel.name} asks for {wanted.name}{wanted.specifier}, and gets {runtime}."
                yield Finding("runtime-version", "warning", where, message, "Change `runtime`, or test the app well.")
