"""Seeded random damage to small apps. The audit must find an error exactly if the real loader fails."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import pytest
from support.chance import seeds
from support.machine import output_of
from support.natives import MINGW, library, program

import ortbuild
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.results import errors_in
from ortbuild.runners import choose_runner
from ortbuild.store import Store
from ortbuild.targets import load_target

pytestmark = pytest.mark.needs("linux", "gcc")

# The app calls libmiddle, which calls libleaf. Each is a file NAME.so.1.0 with a link NAME.so.1.
LEAF = "int base = 40; int two(void) { return 2; }"
MIDDLE = """extern int base; int two(void); int optional(void) __attribute__((weak)); int bonus = 0;
int call(void) { return base + two() + (optional ? optional() : 0); }"""
MAIN = "int call(void); extern int bonus; int start(void) { return call() + bonus; }"
PROGRAM = MAIN + "int main(void) { return start(); }"
MODULE = f"""#include <Python.h>
{MAIN}
PyMODINIT_FUNC PyInit_app(void) {{ Py_Exit(start()); }}"""

LEAF_SOURCES = {
    "whole": LEAF,
    "with the weak function": LEAF + "int optional(void) { return 0; }",
    "without the function": "int base = 40;",
    "without the variable": "int two(void) { return 2; }",
    "with a hidden function": 'int base = 40; __attribute__((visibility("hidden"))) int two(void) { return 2; }',
    "with a weak definition": "int base = 40; __attribute__((weak)) int two(void) { return 2; }",
    "with the C library": LEAF + 'int puts(const char*); void talk(void) { puts(""); }',
}
VERSION_SCRIPTS = {
    "none": None,
    "current": "V1 { base; }; V2 { two; } V1;",
    "old": "V1 { base; two; };",
    "moved": "V1 { base; two; }; V2 { } V1;",
    "partial": "V1 { base; }; V2 { } V1;",
}
SEARCH_PATHS = {
    "runpath": "-Wl,--enable-new-dtags,-rpath,{}",
    "rpath": "-Wl,--disable-new-dtags,-rpath,{}",
    "elsewhere": "-Wl,--enable-new-dtags,-rpath,$ORIGIN/none",
    "none": "-Wl,--enable-new-dtags",
}


class Parts:
    """Compiles each variant of a part once."""

    def __init__(self, folder):
        self.folder = folder
        self.built = {}

    def _once(self, key, name, build):
        if key not in self.built:
            self.built[key] = build(self.folder / str(len(self.built)) / name)
        return self.built[key]

    def leaf(self, source="whole", versions="none", hash_style="gnu"):
        flags = [f"-Wl,--hash-style={hash_style}"]
        if VERSION_SCRIPTS[versions]:
            script = self.folder / f"{versions}.map"
            script.write_text(VERSION_SCRIPTS[versions])
            flags.append(f"-Wl,--version-script={script}")
        key = ("leaf", source, versions, hash_style)
        return self._once(key, "libleaf.so.1", lambda path: library(path, LEAF_SOURCES[source], *flags))

    def middle(self, versions="none", search_path="runpath", code=MIDDLE):
        flags = [self.leaf(versions=versions), SEARCH_PATHS[search_path].format("$ORIGIN")]
        key = ("middle", versions, search_path, code)
        return self._once(key, "libmiddle.so.1", lambda path: library(path, code, *flags))

    def app(self, kind, search_path):
        flags = [self.middle(), SEARCH_PATHS[search_path].format("$ORIGIN/lib")]
        if kind == "module":
            flags.append(f"-I{sysconfig.get_path('include')}")
            return self._once((kind, search_path), "app.so", lambda path: library(path, MODULE, *flags))

        def link(path):
            path.parent.mkdir()
            output_of("gcc", "-o", path, "-x", "c", "-", "-x", "none", *flags, input=PROGRAM)
            return path

        flags.append(f"-Wl,-rpath-link,{self.leaf().parent}")
        return self._once((kind, search_path), "app", link)


def truncate(file, link, chance):
    file.write_bytes(file.read_bytes()[: chance.choice([0, 3, 40, 500, 4200, 8200])])


def cut_section_table(file, link, chance):
    file.write_bytes(file.read_bytes()[:-100])


def change_header(file, link, chance):
    # The class, the byte order, both versions, the system, the padding, the type, the machine and an entry's size
    content = bytearray(file.read_bytes())
    content[chance.choice([0, 4, 5, 6, 20, 7, 12, 16, 18, 54])] = chance.choice([0, 1, 2, 3, 9, 183])
    file.write_bytes(content)


def put_program_there(file, link, chance):
    shutil.copy(shutil.which("true"), file)


def put_text_there(file, link, chance):
    file.write_text("<html>404</html>")


def remove_file(file, link, chance):
    file.unlink()


def remove_link(file, link, chance):
    link.unlink()


def turn_link_into_text(file, link, chance):
    link.unlink()
    link.write_text(chance.choice([file.name, ""]))


def point_link_at_itself(file, link, chance):
    link.unlink()
    link.symlink_to(link.name)


def move_file_over_link(file, link, chance):
    file.replace(link)


def move_file_and_link_away(file, link, chance):
    folder = file.parent / "deeper"
    folder.mkdir(exist_ok=True)
    file.rename(folder / file.name)
    link.rename(folder / link.name)


def move_file_behind_link(file, link, chance):
    folder = file.parent.parent / "real"
    folder.mkdir(exist_ok=True)
    file.rename(folder / file.name)
    link.unlink()
    link.symlink_to(f"../real/{file.name}")


LINK_DAMAGE = [remove_link, turn_link_into_text, point_link_at_itself]
DAMAGE = [
    *LINK_DAMAGE,
    truncate,
    cut_section_table,
    change_header,
    put_program_there,
    put_text_there,
    remove_file,
    move_file_over_link,
    move_file_and_link_away,
    move_file_behind_link,
]


def usually(chance, usual, choices):
    return usual if chance.random() < 0.65 else chance.choice(list(choices))


def assemble(parts, chance, folder):
    """Make an app from random variants of its parts, and return its kind."""
    kind = chance.choice(["program", "module"])
    linked_versions = chance.choice(["none", "current"])
    leaf = parts.leaf(
        usually(chance, "whole", LEAF_SOURCES),
        usually(chance, linked_versions, VERSION_SCRIPTS),
        usually(chance, "gnu", ["sysv"]),
    )
    middle_code = usually(chance, MIDDLE, [MIDDLE, MIDDLE, MIDDLE.replace("bonus", "renamed")])
    middle = parts.middle(linked_versions, usually(chance, "runpath", SEARCH_PATHS), middle_code)

    (folder / "lib").mkdir(parents=True)
    shutil.copy(parts.app(kind, usually(chance, "rpath", SEARCH_PATHS)), folder)
    for part in (leaf, middle):
        shutil.copy(part, folder / "lib" / f"{part.name}.0")
        (folder / "lib" / part.name).symlink_to(f"{part.name}.0")
    return kind


def damage_a_library(folder, chance, kinds):
    link = folder / "lib" / chance.choice(["libleaf.so.1", "libmiddle.so.1"])
    damage = chance.choice(kinds)
    damage(link.with_name(f"{link.name}.0"), link, chance)
    return f"{damage.__name__}: {link.name}"


def loads(folder, kind):
    command = [folder / "app"] if kind == "program" else [sys.executable, "-S", "-c", "import app"]
    env = {**os.environ, "LD_BIND_NOW": "1"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False).returncode == 42


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    return Parts(tmp_path_factory.mktemp("parts"))


def test_the_audit_agrees_with_glibcs_loader(parts, tmp_path):
    verdicts = Counter()
    for number, chance in enumerate(seeds(300)):
        folder = tmp_path / str(number)
        kind = assemble(parts, chance, folder)
        damage = damage_a_library(folder, chance, DAMAGE) if chance.random() < 0.5 else None

        errors = errors_in(ortbuild.audit(folder, "host").findings)
        assert loads(folder, kind) == (not errors), (folder, kind, damage, errors)
        verdicts[bool(errors)] += 1
    assert min(verdicts[True], verdicts[False]) > 60


def test_repair_restores_any_lost_link(parts, tmp_path):
    repaired_count = 0
    for number, chance in enumerate(seeds(25)):
        folder = tmp_path / str(number)
        kind = assemble(parts, chance, folder)
        if not loads(folder, kind):
            continue
        damage = damage_a_library(folder, chance, LINK_DAMAGE)

        assert "broken-link" in {finding.code for finding in ortbuild.audit(folder, "host").findings}, damage
        assert loads(ortbuild.repair(folder, "host", tmp_path / "out").path, kind), damage
        repaired_count += 1
    assert repaired_count > 5


# Each is the code of leaf.dll and the lines of its .def file. The app imports `two` by name and `forty` as ordinal 7.
DLL_CODE = "int two(void) { return 2; } int forty(void) { return 40; }"
DLL_EXPORTS = {
    "whole": "two @1\nforty @7 NONAME",
    "renumbered": "two @3\nforty @7",
    "without the name": "two @1 NONAME\nforty @7 NONAME",
    "without the ordinal": "two @1\nforty @9",
    "in capitals": "TWO = two @1\nforty @7 NONAME",
}


def build_dll(variant):
    definitions = Path(f"{variant}.def")
    definitions.write_text(f"LIBRARY leaf.dll\nEXPORTS\n{DLL_EXPORTS[variant]}\n")
    return library(f"{variant}/leaf.dll", DLL_CODE, definitions, f"-Wl,--out-implib,{variant}.a", compiler=MINGW)


def damage_dll(dll, chance):
    choice = chance.choice(["none", "none", "none", "capitals", "moved", "removed", "text"])
    if choice == "capitals":
        dll.rename(dll.with_name("LEAF.DLL"))
    elif choice == "moved":
        (dll.parent / "lib").mkdir()
        dll.rename(dll.parent / "lib" / dll.name)
    elif choice == "removed":
        dll.unlink()
    elif choice == "text":
        dll.write_text("<html>404</html>")


@pytest.mark.heavy
@pytest.mark.needs(MINGW, "wine")
def test_the_audit_agrees_with_wines_loader(tmp_path):
    dlls = [build_dll(variant) for variant in DLL_EXPORTS]
    code = "int two(void); int forty(void); int call(void) { return two() + forty(); }"
    middle = library("middle.dll", code, "whole.a", compiler=MINGW)
    app = program("app.exe", middle, function="call", compiler=MINGW)
    runner = choose_runner(Fetcher(Store()), load_target("windows-x64"), None)

    verdicts = set()
    for number, chance in enumerate(seeds(15)):
        folder = tmp_path / str(number)
        folder.mkdir()
        for part in (app, middle, dlls[number % len(dlls)]):
            shutil.copy(part, folder)
        damage_dll(folder / "leaf.dll", chance)

        errors = errors_in(ortbuild.audit(folder, "windows-x64").findings)
        runs = runner.run(folder, [], program="app.exe", timeout=300).returncode == 42
        assert runs == (not errors), (folder, errors)
        verdicts.add(runs)
    assert verdicts == {True, False}
