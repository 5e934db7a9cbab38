"""From a published or compiled runtime to the recipe's wheel and SDK: assemble, then repair."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ortbuild.assemble import add_to_sdk, assemble_wheel
from ortbuild.binary.contents import Contents
from ortbuild.binary.pack import write_tar, write_zip
from ortbuild.binary.wheel import WheelTree
from ortbuild.files import file_hash
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.mend import Supply, fetch_vc_runtime, repair_contents
from ortbuild.plan import Plan
from ortbuild.progress import log
from ortbuild.recipe import Recipe
from ortbuild.results import Finding, Report
from ortbuild.store import code_fingerprint, fingerprint


def library_paths(recipe: Recipe) -> list[Path]:
    return [*recipe.lib_paths, *dict.fromkeys(library.parent for library in recipe.custom_ops)]


def repaired(plan: Plan, fetcher: Fetcher, contents: Contents, also: Sequence[Path] = ()) -> Contents:
    supply = Supply(fetcher, plan.bare_target, [*library_paths(plan.recipe), *also])
    return repair_contents(contents, plan.providers, supply, strip=plan.recipe.strip)


def repair_settings(plan: Plan, fetcher: Fetcher) -> object:
    """Everything besides the artifact on which a repair's result depends."""
    supply = Supply(fetcher, plan.target, library_paths(plan.recipe))
    vc_runtime = fetch_vc_runtime(fetcher, plan.target) if plan.target.os == "windows" else None
    return [
        code_fingerprint(),
        plan.bare_target.model_dump(),
        plan.providers,
        plan.recipe.strip,
        supply.state(),
        vc_runtime,
    ]


def finish_wheel(
    plan: Plan, fetcher: Fetcher, original: StoredWheel, libraries: Sequence[Path]
) -> tuple[StoredWheel, Report]:
    """Made once and kept in the store, since an edit to an app or a model does not change it."""
    recipe, store = plan.recipe, fetcher.store

    def fill(folder: Path) -> None:
        log.info("Assembling and repairing the wheel")
        with store.scratch() as scratch:
            contents, report = assemble_wheel(plan, original.unpacked(store), scratch / "wheel")
            wheel = StoredWheel.of(WheelTree(repaired(plan, fetcher, contents, libraries).root).pack(folder))
        notes = {"name": wheel.name, "sha256": wheel.sha256, "findings": list(map(asdict, report.findings))}
        (folder / "notes.json").write_text(json.dumps(notes), encoding="ascii")

    identity = [
        recipe.wheel.name,
        plan.local_version,
        recipe.gpu_libraries,
        recipe.exclude_modules,
        recipe.where("exclude_modules"),
    ]
    operators = [(library.name, file_hash(library)) for library in recipe.custom_ops]
    key = fingerprint(original.sha256, identity, operators, libraries, repair_settings(plan, fetcher))
    folder = store.tree(f"finished-{key}", fill)
    notes = json.loads((folder / "notes.json").read_bytes())
    findings = tuple(Finding(**finding) for finding in notes["findings"])
    return StoredWheel(notes["name"], folder / notes["name"], notes["sha256"]), Report(findings)


def finish_sdk(
    plan: Plan,
    fetcher: Fetcher,
    installed: Path,
    version: str,
    models: Sequence[Path],
    libraries: Sequence[Path],
    out: Path,
) -> Path:
    name = f"{plan.recipe.wheel.name or 'onnxruntime'}-{version}+{plan.local_version}-{plan.target.system}"
    add_to_sdk(installed, plan.recipe.custom_ops)
    for model in models:
        (installed / "models").mkdir(exist_ok=True)
        shutil.copyfile(model, installed / "models" / model.name)
    repaired(plan, fetcher, Contents(installed, name, plan.bare_target), libraries)
    write, suffix = (write_zip, ".zip") if plan.target.os == "windows" else (write_tar, ".tar.gz")
    write(installed, out / f"{name}{suffix}", name)
    return out / f"{name}{suffix}"
