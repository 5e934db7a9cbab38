"""From the name of a missing symbol to what the source that defines it must look like."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_KERNEL_SYMBOL = re.compile(r"BuildKernelCreateInfo<[\w:]*ExecutionProvider_(?P<operator>\w+?)_k\w+Domain")
_ABI_TAG_OR_OPERATOR_SIGN = re.compile(r"\[abi:\w+\]|(?<=operator)[^(]*")
_AT_LEFT_MARGIN = r"^(?=\S).*"


@dataclass(frozen=True)
class Clues:
    word: str
    """The defining file holds this, unless a macro pastes the name together."""
    patterns: tuple[str, ...]
    """For its code, from the surest to the vaguest."""


def registration_pattern(operators: Iterable[str]) -> str:
    """Match a call of a macro whose first argument is one of these operators."""
    names = "|".join(sorted(operators)) or "(?!)"
    return rf"\b[A-Z][A-Z_\d]{{5,}}\([\s\\]*(?:{names})[\s\\]*[,)]"


def clues_for(symbol: str) -> Clues:
    kernel = _KERNEL_SYMBOL.search(symbol)
    if kernel:
        operator = kernel["operator"]
        return Clues(operator, (registration_pattern([operator]), rf"\b{operator}\b"))

    *scopes, name = (re.escape(part) for part in qualified_name(symbol))
    scope = scopes[-1] if scopes else ""
    # A constructor, like a class's tables, may lie beside any of its members.
    if symbol.startswith(("vtable", "typeinfo", "VTT")) or scope == name:
        return _member_clues(name, r"\s*~?\w")
    function = rf"{_AT_LEFT_MARGIN}(?<![\w:]){name}\s*[(<]"
    in_namespace = rf"^namespace [\w:]*\b{scope}\b[\s\S]*?{function}"
    if not scope[:1].isupper():
        return Clues(name, (in_namespace if scope else function, function, rf"\b{name}\b"))

    # ORT's classes are capitalized, and so are a few of its namespaces.
    as_member, *vaguer = _member_clues(scope, rf"\s*{name}(?!\w)").patterns
    return Clues(scope, (f"{as_member}|{in_namespace}", *vaguer))


def _member_clues(owner: str, member: str) -> Clues:
    any_member = rf"\b{owner}(<.*>)?::"
    return Clues(owner, (f"{_AT_LEFT_MARGIN}{any_member}{member}", any_member, rf"\b{owner}\b"))


def qualified_name(symbol: str) -> list[str]:
    """`int a::B<float>::c<int>(long) const` gives a, B and c."""
    plain = _without_template_arguments(_ABI_TAG_OR_OPERATOR_SIGN.sub("", symbol))
    type_and_name = plain.partition("(")[0]
    return type_and_name.split()[-1].split("::")


def _without_template_arguments(text: str) -> str:
    depth = 0
    kept = []
    for character in text:
        if character == "<":
            depth += 1
        if depth == 0:
            kept.append(character)
        if character == ">":
            depth -= 1
    return "".join(kept)
