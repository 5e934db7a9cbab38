"""Large modules of Python and NumPy that few apps use. Each is left out only if nothing in the bundle mentions it.

A plain search for its name also finds the imports that no analysis would: lazy ones, and those in compiled modules.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ortbuild.artifacts.bundle.pruning.unused_files import bundled_files, is_kept
from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.facts import find_all, mentions
from ortbuild.store import Store


class _Part(NamedTuple):
    modules: tuple[str, ...]
    words: tuple[str, ...]
    """Code that may lead to the modules holds one of these."""


_PARTS = (
    _Part(("sqlite3", "_sqlite3"), words=("sqlite", "dbm", "shelve")),
    _Part(("curses", "_curses", "_curses_panel"), words=("curses", "_pyrepl")),
    _Part(("distutils", "numpy.distutils"), words=("distutils", "f2py")),
    _Part(("numpy._core._simd",), words=("_core._simd", "import _simd")),  # it serves NumPy's own tests
)
_WORDS = sorted(word for part in _PARTS for word in part.words)
# NumPy names its own parts, and imports them only when asked to.
_NOT_SEARCHED = "numpy"
_IMPORTABLE_FILE = re.compile(r".*\.(py|pyc|pyd|pth|zip)|(?!lib).*\.so|.*\.(abi3|cpython-.*)\.so")
_RUNS_UNKNOWN_CODE = re.compile(rb"importlib|__import__|runpy|pkgutil|pydoc|\b(exec|eval)\b")
_SETTINGS_SUFFIXES = (".cfg", ".conf", ".ini", ".json", ".toml", ".yaml", ".yml")


def unmentioned_modules(
    store: Store, settings: BundleSettings, wheels: Sequence[WheelTree], dropped: Sequence[str]
) -> list[str]:
    """Return the rarely used modules that neither the recipe, the app nor any of its packages mentions."""
    options = settings.options
    if not options.prune or _may_import_anything(settings.app.files):
        return []

    def search_packages() -> set[str]:
        files: list[Path] = []
        for wheel in wheels:
            if wheel.name.lower() != _NOT_SEARCHED:
                files += bundled_files(wheel, options, dropped).values()
        return _words_in(file for file in files if _IMPORTABLE_FILE.fullmatch(file.name))

    # The store keeps the result, so that an edit to the app does not have every package read again.
    key = [[wheel.root for wheel in wheels], dropped, options.keep]
    mentioned = store.memo("mentioned", key, set[str], search_packages)
    mentioned |= _words_in(file for file in settings.app.files.values() if _may_name_a_module(file))
    recipe_text = " ".join([*options.hidden_imports, *options.keep, *(options.test or ()), options.entry.module or ""])
    mentioned |= {word for word in _WORDS if word in recipe_text}

    modules: list[str] = []
    for part in _PARTS:
        is_asked_for = any(is_kept(Path(*module.split(".")), options.keep) for module in part.modules)
        if not is_asked_for and mentioned.isdisjoint(part.words):
            modules += part.modules
    return modules


def _may_import_anything(app_files: Mapping[str, Path]) -> bool:
    """Tell whether the app may compute a module's name, or run code that it gets from elsewhere."""
    scripts = [file for name, file in app_files.items() if name.endswith(".py")]
    return any(_RUNS_UNKNOWN_CODE.search(script.read_bytes()) for script in scripts)


def _may_name_a_module(app_file: Path) -> bool:
    return bool(_IMPORTABLE_FILE.fullmatch(app_file.name)) or app_file.suffix in _SETTINGS_SUFFIXES


def _words_in(files: Iterable[Path]) -> set[str]:
    found: set[str] = set()
    for file in files:
        if file.suffix == ".zip":  # its code is compressed, and may hold any word
            return set(_WORDS)
        found.update([word for word in _WORDS if word not in found and _has_word(file, word.encode())])
    return found


def _has_word(file: Path, word: bytes) -> bool:
    """Plain text is far quicker to find than a pattern. The pattern then tells `curses` from `recurses`."""
    return mentions(file, word) and bool(find_all(file, re.compile(rb"(?<![a-z])" + re.escape(word))))
