"""What an app with windows needs beyond its packages."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ortbuild.artifacts.bundle.pruning.qt import BINDINGS, qt_modules_of_app
from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.inputs.apt.debian import debian_root
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.progress import log
from ortbuild.targets.compatibility import closest_debian_release
from ortbuild.targets.libraries import needs_a_desktop

_MODULES_WITH_WINDOWS = {"QtGui", "QtWidgets", "QtQml", "QtQuick", "PyQt5.Qt"}
_TK_IMPORTS = ("tkinter", "customtkinter", "ttkbootstrap", "turtle")
# Qt's X11 plugin links with these, and many desktops lack them. They are small, and are bundled.
_XCB_HELPERS = (
    "xcb-util",
    "xcb-util-cursor",
    "xcb-util-image",
    "xcb-util-keysyms",
    "xcb-util-renderutil",
    "xcb-util-wm",
)
_DEBIAN_XCB_HELPERS = (
    "libxcb-util1",
    "libxcb-cursor0",
    "libxcb-image0",
    "libxcb-keysyms1",
    "libxcb-render-util0",
    "libxcb-icccm4",
)


def with_desktop_needs(settings: BundleSettings, packages: Sequence[StoredWheel]) -> BundleSettings:
    """Name the app's toolkit. A target that does not say whether it is a desktop becomes one if the app needs that."""
    projects = [wheel.project for wheel in packages]
    imported = {each.top_level for each in settings.app.imports if each.is_required}
    bindings = [package for project, package in BINDINGS.items() if project in projects]
    if bindings and not _MODULES_WITH_WINDOWS.isdisjoint(qt_modules_of_app(settings.app)):
        settings = replace(settings, toolkit=max(bindings, key=lambda package: package in imported))
    elif imported.intersection(_TK_IMPORTS):
        settings = replace(settings, toolkit="tk")

    target = settings.target
    needs_libraries = target.platform.uses_x11 and (settings.toolkit or needs_a_desktop(projects))
    if target.desktop is None and (needs_libraries or bindings):
        log.info("The app needs a desktop, so %s is taken to be one.", target.name)
        settings = replace(settings, target=target.model_copy(update={"desktop": True}))
    if target.desktop is False:
        settings = replace(settings, toolkit=None)
    return settings


def fetch_desktop_libraries(fetcher: Fetcher, settings: BundleSettings) -> list[Path]:
    """Return more folders for the repair to take libraries from."""
    target = settings.target
    if settings.toolkit not in BINDINGS.values() or not target.platform.uses_x11:
        return []
    if target.arch == "x86_64":
        return [conda_prefix(fetcher, _XCB_HELPERS, target) / "lib"]

    # The boards run Debian or a system made from it.
    release = closest_debian_release(target)
    root = debian_root(fetcher, release.name, target.arch, _DEBIAN_XCB_HELPERS, dependencies=False, owners=True)
    return sorted(root.glob("usr/lib/*-linux-*"))
