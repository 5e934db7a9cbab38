"""What a package loads only if it can is no error."""

from pathlib import Path

import pytest
from support.natives import caller, library
from support.wheels import published

from ortbuild.artifacts.bundle.system_needs import system_libraries
from ortbuild.binary.contents import Contents
from ortbuild.targets import host

pytestmark = pytest.mark.needs("linux", "gcc")
GUARDED = "try:\n    from . import fast\nexcept ImportError:\n    {}\n"


@pytest.mark.parametrize(
    ("sources", "is_optional"),
    [
        ([GUARDED.format("fast = None")], True),
        (["def load():\n try: import pkg.fast\n except Exception: pass"], True),
        (["with contextlib.suppress(ImportError):\n from .fast import *"], True),
        ([GUARDED.format("raise SystemError('reinstall')")], False),
        ([GUARDED.format("sys.exit(1)")], False),
        ([GUARDED.format("import fast")], False),
        ([GUARDED.format("pass").replace("ImportError", "KeyError")], False),
        ([GUARDED.format("pass"), "importlib.import_module('pkg.fast')"], False),
        ([""], False),
    ],
)
def test_a_module_is_optional_if_every_import_of_it_may_fail(audit, sources, is_optional):
    caller("site/pkg/fast.abi3.so", library("libabsent.so.1"))
    for number, source in enumerate(sources):
        Path(f"site/pkg/part{number}.py").write_text(source)

    assert audit("site", "host").codes("warning" if is_optional else "error") == {"library-missing"}
    needs = system_libraries(Contents(Path("site").resolve(), "site", host()), ())
    assert ("libabsent.so.1" in needs) != is_optional


def test_numbas_thread_pools_are_optional_and_no_part_of_openvino(audit):
    result = audit(published("numba"))
    messages = [warning["message"] for warning in result.findings("warning") if warning["code"] == "library-missing"]
    assert result.codes() == set()
    assert [message.endswith("carries on without this module.") for message in messages] == [True, True]
