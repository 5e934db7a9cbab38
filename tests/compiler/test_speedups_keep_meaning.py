"""What one source's headers declare must not change another source. Each case compiles cleanly if it goes wrong."""

import subprocess
from pathlib import Path

import pytest

from ortbuild.compiler.speedups.header import PrecompiledHeader
from ortbuild.compiler.speedups.plan import plan_units
from ortbuild.compiler.speedups.slots import Slot, SlotTable
from ortbuild.compiler.speedups.unity import batch_text

pytestmark = pytest.mark.needs("linux", "g++")

COMMON = """#pragma once
namespace ort {
struct Stream { static const int kind = 1; };
inline int Pick(long) { return 1; }
constexpr int kLimit = 1;
template <class T> int Schema() { return 1; }
namespace fast { inline int Pick(int) { return 2; } }
}
#define SPECIALIZE(type) template <> int Schema<type>() { return 2; }
#define REGISTER(type) SPECIALIZE(type)
"""
# What the neighbour's header holds, and the victim's code. By itself, the victim answers 1.
CASES = {
    "a type in an inner namespace": (
        "namespace ort { namespace ep { struct Stream { static const int kind = 2; }; } }",
        "namespace ort::ep { int Answer() { return Stream::kind; } }",
    ),
    "an overload": (
        "namespace ort {\ntemplate <class T>\n[[nodiscard]] inline int Pick(T, int = {}) { return 2; }\n}",
        "namespace ort::ep { int Answer() { return Pick(0); } }",
    ),
    "an overload of a qualified call": (
        "namespace ort { inline int Pick(int) { return 2; } }",
        "namespace ort::ep { int Answer() { return ort::Pick(0); } }",
    ),
    "an overload of a call through a namespace's alias": (
        "namespace ort::fast { inline int Pick(short) { return 3; } }",
        "namespace quick = ort::fast;\nnamespace ort::ep { int Answer() { return quick::Pick(short{}) - 1; } }",
    ),
    "an overload that an argument's namespace brings": (
        "namespace ort { inline int Kind(Stream&) { return 2; } }",
        "namespace ort::ep { int Kind(const Stream&) { return 1; } int Answer() { Stream s; return Kind(s); } }",
    ),
    "an enumerator": (
        "namespace ort::ep { enum Limits { kNone, kLimit = 2 }; }",
        "namespace ort::ep { int Answer() { return kLimit; } }",
    ),
    "an alias": (
        "namespace ort::ep { struct Other { static const int kind = 2; }; using Stream = Other; }",
        "namespace ort::ep { int Answer() { return Stream::kind; } }",
    ),
    "a using-declaration": (
        "namespace ort::ep { using fast::Pick; }",
        "namespace ort::ep { int Answer() { return Pick(0); } }",
    ),
    "a using-directive": (
        "namespace ort { using namespace fast; }",
        "namespace ort::ep { int Answer() { return Pick(0); } }",
    ),
    "a macro": (
        "#define FAST_PATH",
        "namespace ort::ep { int Answer() {\n#ifdef FAST_PATH\nreturn 2;\n#endif\nreturn 1; } }",
    ),
    "a name of the C library": (
        "namespace ort { inline int atoi(const char*) { return 2; } }",
        '#include <cstdlib>\nnamespace ort::ep { int Answer() { return atoi("1"); } }',
    ),
    "the C library's overloads": (
        "#include <math.h>",
        "#include <cmath>\nnamespace ort::ep { int Answer() { return 8 / sizeof(sqrt(1.0f)); } }",
    ),
}
MAIN = "namespace ort::ep { int Answer(); }\nint main() { return ort::ep::Answer(); }\n"


def table_of(files):
    """Write the files as a configured tree, with a slot for each source."""
    tree = Path("workspace/src").absolute()
    folder = tree.parent / "build/Release/ortbuild"
    tree.mkdir(parents=True)
    folder.mkdir(parents=True)
    for name, text in ({"common.h": COMMON} | files).items():
        (tree / name).write_text(text if name == "common.h" else f'#include "common.h"\n{text}\n')
    slots = tuple(Slot("core", folder / name, f"../../../src/{name}") for name in files if name.endswith(".cc"))
    return SlotTable(folder, "GNU", "nm", ("core",), frozenset(), {}, slots, {"core": ["g++", f"-I{tree}"]})


def answer(table, texts):
    units = []
    for number, text in enumerate([*texts, MAIN]):
        units.append(table.folder / f"unit{number}.cc")
        units[-1].write_text(text)
    subprocess.run([*table.commands["core"], "-std=c++17", *units, "-o", "program"], check=True)
    return subprocess.run(["./program"], check=False).returncode


def names_in(plan):
    return sorted(sorted(slot.name for slot in batch) for batch in plan.batches)


@pytest.mark.parametrize(("header", "victim"), CASES.values(), ids=CASES)
def test_a_name_that_a_header_brings_reaches_no_other_source(header, victim):
    table = table_of(
        {
            "deep.h": f"#pragma once\n{header}",
            "near.h": '#pragma once\n#include "deep.h"',
            "neighbour.cc": '#include "near.h"',
            "victim.cc": victim,
        }
    )
    neighbour, _ = table.slots
    assert answer(table, [batch_text(table.slots)]) == 2

    plan = plan_units(table, [PrecompiledHeader("first.h", '#include "near.h"\n', ("core",))], alone=())
    assert names_in(plan) == [["neighbour.cc"], ["victim.cc"]]
    assert plan.headers == {neighbour: "first.h"}


def test_a_using_directive_in_a_dependencys_header_reaches_no_other_source():
    header, victim = CASES["a using-directive"]
    table = table_of({"a.cc": "#include <parser.h>", "b.cc": victim})
    dependency = table.folder.parent / "_deps/onnx-src"
    dependency.mkdir(parents=True)
    (dependency / "parser.h").write_text(f"#pragma once\n{header}")
    table.commands["core"].append(f"-I{dependency}")

    assert answer(table, [batch_text(table.slots)]) == 2
    assert answer(table, map(batch_text, plan_units(table, [], alone=()).batches)) == 1


@pytest.mark.parametrize(("header", "victim"), CASES.values(), ids=CASES)
def test_no_header_comes_in_earlier_than_the_source_has_it(header, victim):
    table = table_of(
        {
            "late.h": f"#pragma once\n{header}",
            "early.h": f"#pragma once\n{victim}",
            "a.cc": '#include "late.h"',
            "b.cc": '#include "early.h"\n#include "late.h"',
        }
    )
    neighbour, _ = table.slots
    assert answer(table, [batch_text(table.slots)]) == 2

    plan = plan_units(table, [PrecompiledHeader("first.h", '#include "late.h"\n', ("core",))], alone=())
    assert answer(table, map(batch_text, plan.batches)) == 1
    assert plan.headers == {neighbour: "first.h"}


def test_a_source_that_has_the_headers_in_the_same_order_keeps_the_precompiled_one():
    header, victim = CASES["a type in an inner namespace"]
    files = {
        "first.h": f"#pragma once\n{header}",
        "second.h": f"#pragma once\n{victim}",
        "a.cc": '#include "first.h"\n#include "second.h"',
    }
    plan = plan_units(table_of(files), [PrecompiledHeader("all.h", '#include "first.h"\n', ("core",))], alone=())
    assert list(plan.headers.values()) == ["all.h"]


@pytest.mark.parametrize(
    ("header", "used"),
    [
        ("namespace status { struct Code; }\nusing status::Code;", "Code::kind"),
        ("namespace ort { struct Code; }", "ort::ep::Code::kind * other::kOne"),
    ],
    ids=["a type hides an outer alias", "a qualified name is not another namespace's"],
)
def test_a_name_that_cannot_be_mistaken_keeps_the_precompiled_header(header, used):
    files = {
        "first.h": f"#pragma once\n{header}",
        "other.h": "#pragma once\nnamespace other { struct Code; const int kOne = 1; }",
        "a.cc": '#include "other.h"\n'
        f"namespace ort::ep {{ struct Code {{ static const int kind = 1; }}; int Answer() {{ return {used}; }} }}",
    }
    table = table_of(files)
    plan = plan_units(table, [PrecompiledHeader("all.h", '#include "first.h"\n', ("core",))], alone=())
    assert list(plan.headers.values()) == ["all.h"]
    assert answer(table, ['#include "all.h"\n' + batch_text(table.slots)]) == 1


@pytest.mark.parametrize(("setting", "keeps_header"), [("NO_IMPORT_ARRAY", True), ("EIGEN_DONT_VECTORIZE", False)])
def test_of_the_macros_before_an_include_only_numpys_keep_the_precompiled_header(setting, keeps_header):
    table = table_of({"a.cc": f"#define {setting}\n#include <vector>"})
    plan = plan_units(table, [PrecompiledHeader("all.h", '#include "common.h"\n', ("core",))], alone=())
    assert bool(plan.headers) == keeps_header


def test_a_source_that_defines_an_overload_is_kept_from_its_callers():
    victim = "namespace ort::ep { int Answer() { return Pick(0); } }"
    table = table_of({"a.cc": "namespace ort { int Pick(int) { return 2; } }", "b.cc": victim})
    assert answer(table, map(batch_text, plan_units(table, [], alone=()).batches)) == 1


@pytest.mark.parametrize(
    "files",
    [
        {"bare.h": "struct Bare {};", "a.cc": '#include "bare.h"', "b.cc": '#include "bare.h"'},
        {
            "table.h": "#pragma once\ninline int Table() { return ort::Schema<int>(); }",
            "a.cc": '#include "table.h"',
            "b.cc": "namespace ort { REGISTER(int) }",
        },
        {"a.cc": "struct Helper { int a; };", "b.cc": "struct Helper { int b; };"},
    ],
    ids=["a header without a guard", "a macro that specializes", "two types of one name"],
)
def test_sources_that_would_not_compile_together_stay_apart(files):
    assert names_in(plan_units(table_of(files), [], alone=())) == [["a.cc"], ["b.cc"]]


def test_what_is_only_declared_again_keeps_no_sources_apart():
    files = {
        "a.h": "#pragma once\nnamespace ort { struct Stream; int First(Stream&); }\nusing ort::Stream;",
        "a.cc": '#include "a.h"\nnamespace py = ort;\nnamespace ort { int First(Stream&) { return 1; } }',
        "b.cc": "namespace py = ort;\nnamespace ort { struct Second { int First(Stream&); }; REGISTER(int) }",
        "c.cc": '#include "a.h"\nusing namespace ort;\nint Third(Stream& stream) { return First(stream); }',
    }
    assert names_in(plan_units(table_of(files), [], alone=())) == [["a.cc", "b.cc", "c.cc"]]


def test_a_precompiled_header_that_gcc_does_not_take_is_found_out():
    table = table_of({"a.cc": ""})
    table.commands.update(
        alike=[*table.commands["core"], "-w", "-fpch-deps"], small=[*table.commands["core"], "-w", "-Os"]
    )
    header = PrecompiledHeader("first.h", '#include "common.h"\n', ("core", "alike", "small"))
    plan_units(table, [header], alone=())
    subprocess.run([*table.commands["core"], "-x", "c++-header", table.folder / header.name], check=True)

    ((target, reason),) = header.refusals(table)
    assert (target, "__OPTIMIZE" in reason or "__NO_INLINE__" in reason) == ("small", True)
