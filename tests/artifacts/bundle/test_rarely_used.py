"""The large modules that a bundle leaves out if nothing mentions them."""

from pathlib import Path

import pytest
from support.machine import output_of
from support.wheels import make_wheel
from test_contents import recipe

pytestmark = pytest.mark.needs("linux")
LAZY_PACKAGE = b"""def version():
    return __import__("sqlite3").sqlite_version_info[0]
"""


def has_sqlite(bundle):
    return any(bundle.rglob("libsqlite3*"))


def test_what_nothing_mentions_is_left_out_and_the_rest_still_imports(cli):
    app = "# it recurses\nimport hashlib, ssl, urllib.request, numpy.testing\nfrom numpy import *\nprint(arange(3))"
    result = cli("build", recipe(app, test="[]"), expect=0)
    bundle = Path("dist/app/host/app")
    assert "Leaving out sqlite3, _sqlite3, curses," in result.err
    assert not has_sqlite(bundle)
    assert not list(bundle.rglob("*readline*"))
    assert "gpl-library" not in result.out
    assert not [*bundle.rglob("libncurses*"), *bundle.rglob("_simd.*"), *bundle.rglob("numpy/distutils")]
    assert output_of(bundle / "app").strip() == "[0 1 2]"


def test_a_lazy_import_in_a_package_keeps_its_module(build, monkeypatch):
    Path("wheels").mkdir()
    make_wheel({"lazy.py": LAZY_PACKAGE}, "py3-none-any", "acme_lazy", folder=Path("wheels"))
    monkeypatch.setenv("UV_FIND_LINKS", str(Path("wheels").absolute()))
    bundle = build(recipe("import lazy\nprint(lazy.version())", requirements="acme-lazy"))["bundle"]
    assert output_of(bundle / "app").strip() == "3"


def test_an_app_that_computes_a_modules_name_keeps_them_all(build):
    app = "import importlib, sys\nfor name in sys.argv[1:]:\n    print(importlib.import_module(name).__name__)"
    bundle = build(recipe(app))["bundle"]
    assert output_of(bundle / "app", "sqlite3", "curses").split() == ["sqlite3", "curses"]


def test_readline_comes_only_with_an_import_and_then_with_a_finding(build):
    output = build(recipe("import readline", test="[]"))
    (message,) = [finding["message"] for finding in output["findings"] if finding["code"] == "gpl-library"]
    assert message == "It holds readline (libreadline.so.8), whose licence is GPL-3.0-only."
