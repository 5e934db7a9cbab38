"""Links to libraries that were lost, and programs that open ONNX Runtime by name."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from support.machine import output_of
from support.natives import caller, library, program
from support.wheels import make_wheel, names_in

pytestmark = pytest.mark.needs("linux", "gcc")

OPENS_THE_RUNTIME = """#include <dlfcn.h>
int main(void) {
    void* runtime = dlopen("libonnxruntime.so", RTLD_NOW);
    return runtime && dlsym(runtime, "OrtGetApiBase") ? 42 : 1;
}"""


def runs(path):
    return subprocess.run([path], capture_output=True, check=False).returncode == 42


def versioned_library(folder, name, code="int answer(void) { return 42; }"):
    """Write NAME.so.1.2.3 with its two usual links, and return the link that is its soname."""
    link = library(f"{folder}/{name}.so.1", code)
    link.rename(f"{link}.2.3")
    link.symlink_to(f"{name}.so.1.2.3")
    link.with_name(f"{name}.so").symlink_to(link.name)
    return link


@pytest.fixture
def linked_app():
    return program("app/app", versioned_library("app/lib", "libleaf"), "-Wl,-rpath,$ORIGIN/lib")


@pytest.fixture
def opening_app():
    versioned_library("app/lib", "libonnxruntime", "int OrtGetApiBase(void) { return 1; }")
    output_of("gcc", "-o", "app/app", "-x", "c", "-", "-Wl,-rpath,$ORIGIN/lib", input=OPENS_THE_RUNTIME)
    return Path("app/app").absolute()


def test_intact_links_are_no_fault(audit, opening_app):
    Path("app/lib/libz.so").symlink_to("/usr/lib/libz.so.1")
    Path("app/lib/libscript.so").write_text("INPUT(libz.so.1)")
    assert runs(opening_app)
    assert audit("app", "host").json["findings"] == []


def test_only_dangling_links_of_the_runtime(audit, repair, opening_app):
    Path("sdk").mkdir()
    shutil.move("app/lib/libonnxruntime.so.1.2.3", "sdk")
    assert not runs(opening_app)

    errors = audit("app", "host").findings()
    assert [(error["code"], error["path"]) for error in errors] == [
        ("broken-link", "lib/libonnxruntime.so"),
        ("broken-link", "lib/libonnxruntime.so.1"),
    ]
    assert repair("app", "host", expect=1).codes() == {"broken-link"}
    assert runs(repair("app", "host", "--lib-path", "sdk") / "app")


def test_the_runtime_is_not_shipped_at_all(audit, repair, opening_app):
    Path("app/lib").rename("sdk")
    (error,) = audit("app", "host").findings()
    assert error["message"].startswith("It needs libonnxruntime.so.")
    assert audit("app", {"base": "host", "libraries": "libonnxruntime.so"}).codes() == set()
    assert runs(repair("app", "host", "--lib-path", "sdk") / "app")


def test_the_link_that_a_program_opens_is_left_out(audit, repair, opening_app):
    Path("app/lib/libonnxruntime.so").unlink()
    (error,) = audit("app", "host").findings()
    assert (error["code"], error["path"]) == ("broken-link", "lib/libonnxruntime.so")
    assert runs(repair("app", "host") / "app")


def test_a_runtime_off_the_search_path_may_be_found_through_a_script(audit, opening_app):
    Path("app/lib").rename("app/elsewhere")
    result = audit("app", "host")
    assert (result.codes(), result.codes("warning")) == (set(), {"library-unreachable"})


def test_the_soname_link_is_left_out(audit, repair, linked_app):
    Path("app/lib/libleaf.so.1").unlink()
    (error,) = audit("app", "host").findings()
    assert (error["code"], error["path"]) == ("broken-link", "lib/libleaf.so.1")
    assert "left out" in error["message"]
    assert "lib/libleaf.so.1.2.3" in error["message"]

    repaired = repair("app", "host")
    assert (repaired / "lib/libleaf.so.1").readlink() == Path("libleaf.so.1.2.3")
    assert runs(repaired / "app")


@pytest.mark.needs("git")
def test_a_git_checkout_without_links(audit, repair, linked_app):
    output_of("git", "init", "--quiet")
    output_of("git", "add", "app")
    shutil.rmtree("app")
    output_of("git", "-c", "core.symlinks=false", "checkout-index", "--all")
    assert not runs(linked_app)

    result = audit("app", "host")
    (error,) = result.findings()
    assert error["path"] == "lib/libleaf.so.1"
    assert "should be a link to libleaf.so.1.2.3, and is a text file" in error["message"]
    assert [warning["path"] for warning in result.findings("warning")] == ["lib/libleaf.so"]

    repaired = repair("app", "host")
    assert runs(repaired / "app")
    assert audit(repaired, "host").json["findings"] == []


def test_a_link_that_leads_out_of_the_artifact(audit, repair, linked_app):
    Path("app/lib").rename("installed")
    Path("app/lib").mkdir()
    Path("app/lib/libleaf.so.1").symlink_to(Path("installed/libleaf.so.1").absolute())
    (error,) = audit("app", "host").findings()
    assert "outside the artifact" in error["message"]

    repaired = repair("app", "host", "--lib-path", "installed")
    shutil.rmtree("installed")
    assert runs(repaired / "app")


def test_a_link_to_another_major_version_is_not_redirected(repair, linked_app):
    Path("app/lib/libleaf.so").unlink()
    Path("app/lib/libleaf.so").symlink_to("libleaf.so.2")
    assert (repair("app", "host") / "lib/libleaf.so").readlink() == Path("libleaf.so.2")


def test_a_dangling_link_is_an_error_only_if_something_names_it(audit):
    library("app/libother.so")
    Path("app/libplugin.so").symlink_to("libplugin.so.3")
    assert audit("app").codes("warning") == {"broken-link"}
    Path("app/main.py").write_text("ctypes.CDLL(here / 'libplugin.so')")
    assert audit("app").codes() == {"broken-link"}


def test_a_wheel_gets_a_copy_in_place_of_the_link(audit, repair):
    link = versioned_library("lib", "libleaf")
    files = {
        "demo/a.so": caller("a.so", link, "-Wl,-rpath,$ORIGIN"),
        "demo/libleaf.so.1": b"libleaf.so.1.2.3",
        "demo/libleaf.so.1.2.3": link,
    }
    assert audit(make_wheel(files)).codes() == {"broken-link"}

    repaired = repair(make_wheel(files))
    assert "demo/libleaf.so.1" in names_in(repaired)
    assert zipfile.Path(repaired, "demo/libleaf.so.1").read_bytes() == link.read_bytes()


def test_a_git_lfs_pointer_is_named(audit, linked_app):
    Path("app/lib/libleaf.so.1.2.3").write_text("version https://git-lfs.github.com/spec/v1\nsize 15000\n")
    (error,) = audit("app", "host").findings()
    assert (error["path"], error["fix"]) == ("lib/libleaf.so.1.2.3", "Run `git lfs pull` where it came from.")
