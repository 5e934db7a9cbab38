import pytest

from ortbuild.runners.container import _lines
from ortbuild.runners.ssh import _system_name


@pytest.mark.parametrize(
    ("printed", "system"),
    [
        ("Linux x86_64 64", "linux-x86_64"),
        ("Linux x86_64 32", "linux-i686"),
        ("Linux i686 32", "linux-i686"),
        ("Linux aarch64 64", "linux-aarch64"),
        ("Linux aarch64 32", "linux-armv7l"),
        ("Linux armv8l 32", "linux-armv7l"),
        ("Linux armv7l 32", "linux-armv7l"),
        ("Linux armv6l 32", "linux-armv6l"),
        ("Linux riscv64 64", "linux-riscv64"),
        ("Darwin arm64 64", "macos-aarch64"),
    ],
)
def test_a_device_is_named_for_what_it_is(printed, system):
    assert _system_name(*printed.split()) == system


def test_a_containers_last_line_needs_no_newline():
    assert list(_lines([b"one\ntw", b"o\nlast \xc3", b"\xa9"])) == ["one", "two", "last é"]
    assert list(_lines([b"one\n"])) == ["one"]
