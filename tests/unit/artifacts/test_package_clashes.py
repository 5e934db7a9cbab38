"""A recipe can replace a dependency, and two packages never share a file in silence."""

from pathlib import Path

import pytest
from support.wheelhouse import app_wheels, release, releases_of, use_only

from ortbuild.artifacts.bundle.packages.clashes import overwritten_files
from ortbuild.checks.audit.missing_libraries import with_opencv_advice
from ortbuild.errors import BadInput
from ortbuild.results import Finding, Report
from ortbuild.store import Store

REPLACE = "{OpenCV_Python: opencv-python-headless}"


@pytest.fixture(autouse=True)
def wheelhouse(own_cache, monkeypatch):
    use_only(Path("wheels").absolute(), monkeypatch)
    release("wheels", "ocr", "1.0", ["opencv-python>=4"])
    release("wheels", "gui", "1.0")
    release("wheels", "opencv-python", "4.0", ["gui"], files={"cv2/cv2.abi3.so": b"with windows"})
    release("wheels", "opencv-python-headless", "4.0", files={"cv2/cv2.abi3.so": b"without"})


def test_two_packages_with_one_module_are_refused_with_the_cure():
    with pytest.raises(BadInput, match=r"overwrite each other's cv2.cv2.abi3.so") as caught:
        app_wheels("[ocr, opencv-python-headless]")
    assert "`replace: {opencv-python: opencv-python-headless}`" in caught.value.fix


@pytest.mark.parametrize("target", ["linux-x86_64", "rpi-armv7"])
def test_a_replaced_package_goes_with_what_only_it_needs(target):
    wheels = app_wheels(f"[ocr, opencv-python], replace: {REPLACE}", target)
    assert releases_of(wheel.name for wheel in wheels) == ["ocr-1.0", "opencv_python_headless-4.0"]


def test_a_replacement_holds_where_its_marker_does():
    wheels = app_wheels("""ocr, replace: {opencv-python: "opencv-python-headless; os_name == 'nt'"}""")
    assert releases_of(wheel.name for wheel in wheels) == ["gui-1.0", "ocr-1.0", "opencv_python-4.0"]


def test_a_package_cannot_replace_itself():
    with pytest.raises(BadInput, match="both leaves out gui and takes it"):
        app_wheels("ocr, replace: {gui: gui<2}")


def test_a_namespace_and_stray_files_are_only_reported():
    extend = b"__path__ = __import__('pkgutil').extend_path(__path__, __name__)"
    release("wheels", "a", "1", files={"ns/__init__.py": b"# a", "ns/same.py": b"x = 1", "tests/t.py": b"a"})
    release("wheels", "b", "1", files={"ns/__init__.py": extend, "ns/same.py": b"x = 1", "tests/t.py": b"b"})
    (finding,) = overwritten_files(Store(), app_wheels("[a, b]"))
    assert (finding.code, finding.path) == ("package-clash", "b-1-py3-none-any.whl")
    assert finding.message == f"It overwrites a's {Path('ns/__init__.py')}, {Path('tests/t.py')}."


def test_a_library_that_opencv_lacks_on_a_server_points_to_the_headless_package():
    finding = Finding("library-missing", "error", "site-packages/opencv_python.libs/libQt5Gui.so.5", "No libGL.", "")
    (advised,) = Report((with_opencv_advice(finding),)).with_recipe_fixes().findings
    assert "`replace: {opencv-python: opencv-python-headless}`" in advised.fix
