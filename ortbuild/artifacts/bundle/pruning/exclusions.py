"""Choosing the modules to leave out of a bundle, and refusing to leave out one that is needed."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.binary.python_imports import certainly_imported
from ortbuild.errors import BadInput
from ortbuild.store import Store

# The launcher and the proof need these, whatever the app does.
_NEEDED_BY_EVERY_BUNDLE = ("encodings", "runpy", "pkgutil", "json", "zipfile", "ctypes", "numpy", "onnxruntime")
_TK_MODULES = ("tkinter", "_tkinter", "turtle")
GPL_MODULES = ("readline", "_gdbm")  # they link with libraries under the GPL, and Python works without them


def modules_to_drop(store: Store, settings: BundleSettings, import_roots: Sequence[Path]) -> list[str]:
    """Return the recipe's `exclude_modules`, and Tk's and the GPL's modules unless the app can reach them."""
    excluded = settings.exclude_modules
    app_imports = settings.app.imports

    if excluded:
        origin = settings.origins.where("exclude_modules")
        required = [imported.module for imported in app_imports if imported.is_required]
        for dependent, modules in (("the app", required), ("every bundle", _NEEDED_BY_EVERY_BUNDLE)):
            importer_of = _cached_certainly_imported(store, modules, import_roots)
            _refuse_needed_modules(excluded, importer_of, dependent, origin)

    reachable = _cached_certainly_imported(store, [imported.module for imported in app_imports], import_roots)
    prunes_tk = settings.options.prune and "tkinter" not in reachable

    dropped = {*excluded, *(module for module in GPL_MODULES if module not in reachable)}
    if prunes_tk or "tkinter" in excluded:
        dropped.update(_TK_MODULES)
    return sorted(dropped)


def _refuse_needed_modules(excluded: Sequence[str], importer_of: dict[str, str], dependent: str, origin: str) -> None:
    for module in excluded:
        if module not in importer_of:
            continue
        chain = [module]
        while importer_of[chain[0]]:
            chain.insert(0, importer_of[chain[0]])
        message = f"{origin}: {dependent} needs {module}: {' imports '.join([dependent, *chain])}."
        raise BadInput(message, f"Take {module} out of `exclude_modules`.")


def _cached_certainly_imported(store: Store, modules: Sequence[str], import_roots: Sequence[Path]) -> dict[str, str]:
    """Return `certainly_imported`, which is kept in the store because most edits to an app leave its imports alone.

    The roots' paths are enough for the key, since their files never change.
    """
    unique_modules = sorted(set(modules))
    key = [unique_modules, import_roots]
    return store.memo("imports", key, dict[str, str], lambda: certainly_imported(unique_modules, import_roots))
