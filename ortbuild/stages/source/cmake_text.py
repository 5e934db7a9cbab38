"""CMake code in which values stay text."""

from collections.abc import Mapping, Sequence


def cmake_settings(values: Mapping[str, Sequence[str]]) -> str:
    return "".join(f"set({name} {' '.join(map(_literal, texts))})\n" for name, texts in values.items())


def _literal(text: str) -> str:
    """A bracket argument, in which CMake expands nothing."""
    fence = "="
    while f"]{fence}" in text:
        fence += "="
    return f"[{fence}[{text}]{fence}]"
