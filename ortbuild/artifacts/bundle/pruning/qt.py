"""Keeping only the parts of PySide6 or PyQt that an app can load.

Each has hundreds of megabytes of modules, plugins and tools. Many need libraries that no ordinary desktop has.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path, PurePosixPath

from ortbuild.artifacts.bundle.app.collect import App
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.contents import read_binary
from ortbuild.binary.facts import Binary
from ortbuild.binary.needs import Needs, follow_needs, lookup_name
from ortbuild.files import files_under
from ortbuild.targets import Target
from ortbuild.targets.libraries import system_provides

BINDINGS = {"pyside6-essentials": "PySide6", "pyqt6": "PyQt6", "pyqt5": "PyQt5"}
"""The import package of each project that binds Qt."""
_MENTION = re.compile(rb"\bQt[A-Z3]\w+|\b(?:QTranslator|QAxContainer|Qsci|uic|PyQt5\.Qt)\b")
_SOURCE_SUFFIXES = (".py", ".pyw", ".qml", ".ui")
_LIBRARY_NAME = re.compile(r".*\.(so(\.\d+)*|dll|dylib)|Qt[A-Z3]\w+")
_QT_LIBRARY = re.compile(r"(lib)?Qt[56]?(?P<module>[A-Z3]\w+).*")
# The rest of the Python code belongs to tools. `sip` is compiled, and every module of PyQt imports it.
_PYTHON_CODE = re.compile(r"\w+/((support/|QtAsyncio/|uic/.*)?[^/]+\.py|sip\..*(so|pyd))")

# The plugins that each module looks for, as patterns below the `plugins` folder.
_PLUGINS = {
    "QtGui": (
        *("platforms/*qxcb.*", "platforms/*qwayland*", "platforms/*qwindows.*", "platforms/*qcocoa.*"),
        *("platforms/*qoffscreen.*", "platforms/*qminimal.*", "platformthemes/*", "platforminputcontexts/*"),
        *("imageformats/*", "iconengines/*", "xcbglintegrations/*", "wayland-*-client/*", "wayland-shell-*/*"),
    ),
    "QtWidgets": ("styles/*",),
    "QtNetwork": ("tls/*", "networkinformation/*"),
    "QtSql": ("sqldrivers/*",),
    "QtPrintSupport": ("printsupport/*",),
    "QtMultimedia": ("multimedia/*",),
    "QtPositioning": ("position/*",),
    "QtSensors": ("sensors/*",),
    "QtTextToSpeech": ("texttospeech/*",),
    "QtSerialBus": ("canbus/*",),
    "QtLocation": ("geoservices/*",),
    "Qt3DRender": ("renderers/*", "renderplugins/*", "geometryloaders/*", "sceneparsers/*"),
}
# A plugin may bring these in. Any other, such as the virtual keyboard's QML engine, must be the app's own choice.
_SMALL_MODULES = re.compile(r"Qt(DBus|Svg|OpenGL|XcbQpa|Wayland.*|WlShell.*)")
# More files that a module or a class uses, as patterns for the end of a path.
_DATA = {
    "QTranslator": ("translations/*.qm",),
    "QtGui": ("_QOpenGLFunctions_*",),
    "QtOpenGL": ("opengl32sw.dll",),
    "QtQuick": ("opengl32sw.dll",),
    "QtWebEngineCore": ("QtWebEngineProcess*", "resources/*", "qtwebengine_locales/*"),
}
# The repair adds these to an app with windows.
_ADDED_BY_REPAIR = re.compile(
    r"libxcb-(cursor|icccm|image|keysyms|render-util|util|xinerama)\..*|(msvcp|vcruntime).*", re.IGNORECASE
)


def qt_modules_of_app(app: App) -> set[str]:
    return _mentions(file for name, file in app.files.items() if name.endswith(_SOURCE_SUFFIXES))


def _mentions(files: Iterable[Path], only_with: bytes = b"") -> set[str]:
    names: set[str] = set()
    for file in files:
        source = file.read_bytes()
        if only_with in source:
            names.update(name.decode() for name in _MENTION.findall(source))
    if "uic" in names:  # PyQt's loader of .ui files
        names.add("QtWidgets")
    return names


def wanted_qt_names(app: App, hidden_imports: Sequence[str], wheels: Sequence[WheelTree]) -> list[str]:
    """Return the modules of Qt that the app names. It is empty if there is no binding of Qt."""
    if not any((wheel.root / package).is_dir() for wheel in wheels for package in BINDINGS.values()):
        return []
    return sorted({"QtCore", *qt_modules_of_app(app), *(name.rpartition(".")[2] for name in hidden_imports)})


def unused_qt_files(wheels: Sequence[WheelTree], wanted: Sequence[str], target: Target) -> set[Path]:
    """Return the files of the bindings that neither the `wanted` modules nor another package can reach."""
    return {file for package in BINDINGS.values() for file in _unused_files(package, wheels, wanted, target)}


def _unused_files(package: str, wheels: Sequence[WheelTree], wanted: Sequence[str], target: Target) -> set[Path]:
    files = {}
    others = []
    for wheel in wheels:
        if (wheel.root / package).is_dir():
            for file in files_under(wheel.root / package):
                files[PurePosixPath(file.relative_to(wheel.root).as_posix())] = file
        elif wheel.name.lower() != "shiboken6":
            others.append(wheel)
    if not files:
        return set()

    sources = (file for wheel in others for file in wheel.root.rglob("*.py"))
    names = {*wanted, *_mentions(sources, only_with=package.encode())}
    return set(files.values()) - _Selection(package, files, target).keep(names)


class _Selection:
    def __init__(self, package: str, files: dict[PurePosixPath, Path], target: Target) -> None:
        self._package = package
        self._files = files
        self._target = target
        self._libraries = {}
        for path, file in files.items():
            if _LIBRARY_NAME.fullmatch(path.name) and not {"plugins", "qml"}.intersection(path.parts):
                self._libraries[path.name.lower()] = file
        self._read = cache(partial(read_binary, target=target))

    def keep(self, names: set[str]) -> set[Path]:
        if "PyQt5.Qt" in names:  # it imports every module that loads
            names |= {"Qt"} | {
                file.name.partition(".")[0] for file in self._extension_modules(["Qt*"]) if self._can_load(file)
            }
        # A module imports the modules whose libraries it links with.
        kept = self._with_libraries(self._extension_modules(names))
        modules = names | _modules_among(kept)
        kept |= self._with_libraries(self._extension_modules(modules))

        if "QtQml" in modules:
            kept |= self._with_libraries(self._qml_files(modules))
            modules |= _modules_among(kept)
        for module in modules:
            kept |= self._with_libraries(self._matching(_DATA.get(module, ())))
            plugins = self._matching(f"plugins/{pattern}" for pattern in _PLUGINS.get(module, ()))
            kept |= self._with_libraries(plugin for plugin in plugins if self._is_usable(plugin, modules))

        python_code = {file for path, file in self._files.items() if _PYTHON_CODE.fullmatch(str(path))}
        return kept | python_code | self._matching(["LICENSE*", "Info.plist"])

    def _matching(self, patterns: Iterable[str]) -> set[Path]:
        return {file for pattern in patterns for path, file in self._files.items() if path.match(pattern)}

    def _extension_modules(self, names: Iterable[str]) -> set[Path]:
        return self._matching(f"{self._package}/{name}{suffix}" for name in names for suffix in (".abi3.so", ".pyd"))

    def _qml_files(self, modules: set[str]) -> set[Path]:
        """QML may import any of its modules at run time. Only those go whose plugin could not load."""
        files = [file for path, file in self._files.items() if "qml" in path.parent.parts]
        dropped_folders = {
            file.parent for file in files if _LIBRARY_NAME.fullmatch(file.name) and not self._can_load(file)
        }
        if "QtWebEngineCore" not in modules:
            dropped_folders.update(file.parent for file in files if file.parent.name.startswith("QtWeb"))
        return {file for file in files if dropped_folders.isdisjoint(file.parents)}

    def _is_usable(self, plugin: Path, modules: set[str]) -> bool:
        new_modules = _modules_among(self._with_libraries([plugin])) - modules
        return self._can_load(plugin) and all(_SMALL_MODULES.fullmatch(module) for module in new_modules)

    def _can_load(self, file: Path) -> bool:
        return all(
            system_provides(self._target, name, with_python=True) or _ADDED_BY_REPAIR.fullmatch(name)
            for name in self._needs([file]).missing
        )

    def _with_libraries(self, files: Iterable[Path]) -> set[Path]:
        own_files = set(files)
        return own_files | {library.path for library in self._needs(own_files).libraries}

    def _needs(self, files: Iterable[Path]) -> Needs:
        binaries = [self._read(file) for file in files]
        return follow_needs([name for binary in binaries if binary for name in binary.needed], self._find)

    def _find(self, name: str) -> Binary | None:
        file = self._libraries.get(lookup_name(name))
        return self._read(file) if file else None


def _modules_among(files: Iterable[Path]) -> set[str]:
    matches = (_QT_LIBRARY.fullmatch(file.name) for file in files if _LIBRARY_NAME.fullmatch(file.name))
    return {f"Qt{match['module']}" for match in matches if match}
