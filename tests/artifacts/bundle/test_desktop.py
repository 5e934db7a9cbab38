"""Apps that open windows."""

import struct
from pathlib import Path

import pefile
import pytest
from support.wheels import ORT

from ortbuild import load_recipe
from ortbuild.artifacts.bundle.windows_exe import write_exe
from ortbuild.results import Finding, by_cause

QT_APP = "from PySide6.QtWidgets import QApplication, QLabel\napp = QApplication([])\nQLabel('a').show()\n"
TK_APP = "import tkinter\ntkinter.Tk().update()\n"
RECIPE = f"runtime: {{pip: {ORT}}}\noutputs: []\nbundle: {{name: app, entry: main.py, test: [], console: false}}\n"


@pytest.mark.heavy
@pytest.mark.needs("linux", "debian", "namespaces", "wine", "Xvfb")
@pytest.mark.parametrize("target", ["linux-x86_64", "windows-x64"])
@pytest.mark.parametrize("toolkit", ["qt", "tk"])
def test_a_window_opens_and_only_what_can_load_is_bundled(build, toolkit, target):
    Path("main.py").write_text(QT_APP if toolkit == "qt" else TK_APP)
    settings = ["--set=bundle.requirements=PySide6-Essentials"] if toolkit == "qt" else []
    output = build(RECIPE, f"--set=target={target}", *settings)
    assert {proof["model"] for proof in output["verification"] if proof["passed"]} == {
        "sample-conv.onnx",
        "window",
        "launcher",
    }
    assert [finding for finding in output["findings"] if finding["severity"] != "note"] == []

    qt_files = " ".join(file.name for file in output["bundle"].rglob("*") if "PySide6" in file.parts)
    assert ("Qt6Widgets" in qt_files, "qjpeg" in qt_files) == (toolkit == "qt",) * 2
    assert [name for name in ("Quick", "Qml", "Network", "designer", "eglfs", "gtk3") if name in qt_files] == []


@pytest.mark.heavy
@pytest.mark.needs("linux")
def test_on_a_machine_that_is_no_desktop_each_missing_library_is_named_once(cli):
    Path("main.py").write_text(QT_APP)
    Path("r.yaml").write_text(RECIPE + "target: {base: linux-x86_64, desktop: false}")
    (error,) = cli("build", "r.yaml", "--set=bundle.requirements=PySide6-Essentials", "--json", expect=1).json["errors"]
    findings = [finding for finding in error["findings"] if finding["code"] == "library-missing"]
    (about_fonts,) = [finding for finding in findings if "libfontconfig" in finding["message"]]
    assert len(findings) < 12
    assert "`lib_paths`" in about_fonts["fix"]
    assert "desktop: true" in about_fonts["fix"]
    assert not any("--lib-path" in finding["fix"] for finding in findings)
    assert any("files need that" in finding["message"] for finding in findings)


@pytest.mark.heavy
@pytest.mark.needs("linux", "debian", "namespaces")
def test_pyqt_is_pruned_like_pyside(build):
    Path("main.py").write_text("from PyQt6.QtCore import QDate\nassert QDate(2020, 1, 1).dayOfWeek() == 3\n")
    output = build(RECIPE, "--set=bundle.requirements=PyQt6==6.7.1")
    assert all(proof["passed"] for proof in output["verification"])
    assert [file.name for file in output["bundle"].rglob("libQt6*")] == ["libQt6Core.so.6"]


def test_the_same_finding_for_many_files_is_shown_once():
    findings = [
        Finding("glibc-too-new", "error", f"{n}.so", f"It needs more. Symbols: f{n}.", "Build it.", f"Symbols: f{n}.")
        for n in range(9)
    ]
    assert [finding.path for finding in by_cause(findings)] == ["0.so, and 8 more files"]
    assert by_cause(findings[:2]) == findings[:2]


@pytest.mark.parametrize(("console", "subsystem", "python"), [("true", 3, b"python.exe"), ("false", 2, b"pythonw.exe")])
def test_the_exe_has_the_icon_and_a_console_only_if_it_is_wanted(console, subsystem, python):
    images = [b"small image", b"large image" * 3]
    entries = struct.pack("<BB2xHHII", 16, 16, 1, 32, 11, 38) + struct.pack("<BB2xHHII", 0, 0, 1, 32, 33, 49)
    Path("app.ico").write_bytes(struct.pack("<HHH", 0, 1, 2) + entries + b"".join(images))
    Path("main.py").touch()
    Path("r.yaml").write_text(RECIPE + "target: windows-x64")
    recipe = load_recipe("r.yaml", ["bundle.icon=app.ico", f"bundle.console={console}"])
    write_exe(Path("app.exe"), recipe.targets[0], recipe.bundle)

    exe = pefile.PE(data=Path("app.exe").read_bytes())
    resources = {}
    for kind in exe.DIRECTORY_ENTRY_RESOURCE.entries:
        places = [entry.directory.entries[0].data.struct for entry in kind.directory.entries]
        resources[pefile.RESOURCE_TYPE[kind.id]] = [exe.get_data(place.OffsetToData, place.Size) for place in places]
    assert resources["RT_ICON"] == images
    assert resources["RT_GROUP_ICON"] == [
        bytes.fromhex("000001000200 10100000010020000b0000000100 0000000001002000210000000200")
    ]
    assert b"asInvoker" in resources["RT_MANIFEST"][0]
    assert (exe.OPTIONAL_HEADER.Subsystem, python in exe.get_overlay()) == (subsystem, True)
