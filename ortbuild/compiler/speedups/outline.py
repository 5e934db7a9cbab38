"""What a C++ file declares at namespace level, and which names it uses.

This is a reading of the text, not a parse: no macro is expanded, and every branch of an #if counts.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

Namespace = tuple[str, ...]

_COMMENT_OR_LITERAL = re.compile(
    r"""
      R" (?P<delimiter> \w* ) \( .*? \) (?P=delimiter) "    # a raw string
    | " (?: \\. | [^"\\\n] )* "                             # a string
    | ' (?: \\. | [^'\\\n] ) '                              # a character
    | // [^\n]*                                             # a line comment
    | /\* .*? \*/                                           # a block comment
    """,
    re.DOTALL | re.VERBOSE,
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?P<keyword>\w+)(?P<rest>(?:.*\\\n)*.*)", re.MULTILINE)
_INCLUDE = re.compile(r"#[ \t]*include\b.*")
_PLAIN_USE = re.compile(r"(?<!\.)(?<!->)(?<!::)\b[A-Za-z_]\w*")
_QUALIFIED_USE = re.compile(r"(?P<qualifier>\b\w+)?::(?=(?P<name>[A-Za-z_]\w*))")
_STATEMENT_END = re.compile(r"([{};])")
_INNERMOST_BRACKETS = re.compile(r"\([^()]*\)|<[^<>()]*>|\[\[.*?\]\]")
_ARGUMENTS = "@"
_MACRO_CALL = re.compile(rf"\b(?:[A-Z_][A-Z_\d]+|alignas|decltype|__\w+)\s*{_ARGUMENTS}")
_OPENS_NAMESPACE = re.compile(r"(?<!using )\bnamespace\b\s*(?P<name>[\w:]*)[\sA-Z_]*$|\bextern\s*$")
_USING_NAMESPACE = re.compile(r"\busing namespace\s+(?:[\w:]*::)?(?P<name>\w+)")
_TYPE = re.compile(
    r"""
    \b (?: class | struct | union | enum ) \s+ (?: \w+ \s+ )*?
    (?P<name> \w+ ) \s* (?: final\b \s* )?
    (?: :(?!:) .* )? $                      # its bases
    """,
    re.DOTALL | re.VERBOSE,
)
_ALIAS = re.compile(r"\b(?:using|namespace)\s+(?:(?:[\w:]*::)?(?P<home>\w*)::)?(?P<name>\w+)\s*(?:=|$)")
# The first name that parameters, an initializer or nothing follows. With a scope, it was declared elsewhere.
_OTHER = re.compile(rf"(?P<scope>::\s*~?)?\b(?P<name>[A-Za-z_]\w*)\s*(?P<follower>[{_ARGUMENTS}=\[]|$)")
_PARAMETER_TYPE = re.compile(r"(?:^|,)\s*(?:const\s+)?(?:[\w:]*::)?(\w+)")
_PLAIN_ENUM = re.compile(r"\benum\b(?!\s+(?:class|struct))")
_ENUMERATOR = re.compile(r"(?:^|,)\s*([A-Za-z_]\w*)")
_SPECIALIZATION = re.compile(r"\btemplate\s*<\s*>(?P<head>[^;{(]*)")
# A list of template arguments, which may hold one more level of them, or go on in a macro's call.
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*(<[^<>]*>[^<>]*)*(>|$)")
# These can stand where a declared name does. Some headers define them, for old compilers.
_KEYWORDS = "bool char class const constexpr enum float int new noexcept nullptr operator static_assert struct void"
KEYWORDS = frozenset(_KEYWORDS.split())


class Declaration(NamedTuple):
    namespace: Namespace
    name: str
    home: str
    """The innermost namespace of what it names. After `using`, that is another than its own."""
    parameters: tuple[str, ...] | None = None
    """For a function, the outermost type of each."""
    is_private: bool = False
    """Whether it is static or in an unnamed namespace."""
    is_alias: bool = False


@dataclass
class Outline:
    declarations: set[Declaration] = field(default_factory=set)
    has_definitions: bool = False
    """Whether it defines a type or a function, and so cannot be read twice."""
    macros: dict[str, str] = field(default_factory=dict)
    """The body of each macro that stays defined."""
    namespaces: set[Namespace] = field(default_factory=lambda: {()})
    """Those that it opens, with the ones around them."""
    directives: set[tuple[Namespace, str]] = field(default_factory=set)
    """For each `using namespace`: where it stands, and the last part of the name."""
    specialized: set[str] = field(default_factory=set)
    """The templates that it specializes."""
    plain_names: set[str] = field(default_factory=set)
    qualifiers: dict[str, set[str]] = field(default_factory=dict)
    """For each name that it uses after `::`, the words before that."""


def without_comments_and_literals(text: str) -> str:
    return _COMMENT_OR_LITERAL.sub(" ", text)


def read_outline(code: str) -> Outline:
    """The code must be free of comments and literals."""
    uses = _INCLUDE.sub("", code)
    outline = Outline(specialized=specialized_names(code), plain_names=set(_PLAIN_USE.findall(uses)))
    for qualifier, name in set(_QUALIFIED_USE.findall(uses)):
        outline.qualifiers.setdefault(name, set()).add(qualifier)

    for keyword, rest in _DIRECTIVE.findall(code):
        macro = re.match(r"\s*(\w+)", rest)
        if macro and keyword == "define":
            outline.macros[macro[1]] = rest[macro.end() :]
        elif macro and keyword == "undef":
            outline.macros.pop(macro[1], None)

    _read_statements(_DIRECTIVE.sub("", code), outline)
    return outline


def _read_statements(code: str, outline: Outline) -> None:
    blocks: list[Namespace] = []  # for each open namespace block, the names that it adds
    depth = 0  # of the braces inside the innermost one
    pieces = _STATEMENT_END.split(code)
    for text, end, following in zip(pieces[:-1:2], pieces[1::2], pieces[2::2], strict=True):
        opened = end == "{" and ("namespace" in text or not depth) and _OPENS_NAMESPACE.search(text)
        if opened:
            depth = 0  # the branches of an #if may have opened one function twice
            blocks.append(tuple(filter(None, (opened["name"] or "").split("::"))))
            namespace = sum(blocks, ())
            outline.namespaces.update(namespace[: length + 1] for length in range(len(namespace)))
        elif depth:
            depth += (end == "{") - (end == "}")
        elif end == "}":
            del blocks[-1:]
        else:
            depth += end == "{"
            outline.has_definitions |= end == "{"
            outline.directives.update((sum(blocks, ()), name) for name in _USING_NAMESPACE.findall(text))
            outline.declarations.update(_declarations_in(text, following if depth else "", blocks))


def _declarations_in(statement: str, body: str, blocks: list[Namespace]) -> Iterator[Declaration]:
    head = _without_brackets(statement).strip()
    if head.startswith((",", ".")) or "using namespace" in head or _SPECIALIZATION.search(statement):
        return

    namespace = sum(blocks, ())
    home = namespace[-1] if namespace else ""
    is_private = () in blocks or "static" in head.split()
    if _PLAIN_ENUM.search(head):
        yield from (Declaration(namespace, name, home) for name in _ENUMERATOR.findall(body))

    if found := _ALIAS.search(head):
        yield Declaration(namespace, found["name"], found["home"] or home, is_alias=True)
    elif found := _TYPE.search(head):
        yield Declaration(namespace, found["name"], home, is_private=is_private)
    elif (found := _OTHER.search(head)) and not found["scope"] and found["name"] not in KEYWORDS:
        parameters = _parameter_types(statement, found["name"]) if found["follower"] == _ARGUMENTS else None
        yield Declaration(namespace, found["name"], home, parameters, is_private)


def _parameter_types(statement: str, function: str) -> tuple[str, ...]:
    _, _, after_name = statement.partition(f"{function}(")
    return tuple(_PARAMETER_TYPE.findall(_without_brackets(after_name.rpartition(")")[0])))


def _without_brackets(statement: str) -> str:
    """Leave a mark for parameters, and nothing of template arguments, attributes and calls of macros."""
    count = 1
    while count:
        statement, count = _INNERMOST_BRACKETS.subn(lambda found: _ARGUMENTS if found[0][0] == "(" else " ", statement)
    # A brace between parentheses cuts a statement in two.
    before, parenthesis, _ = statement.rpartition(")")[2].partition("(")
    return _MACRO_CALL.sub(" ", before + _ARGUMENTS * len(parenthesis))


def specialized_names(code: str) -> set[str]:
    """Return the templates that the code specializes. For a member, that is its class."""
    names = set()
    for specialization in _SPECIALIZATION.finditer(code):
        head = _TEMPLATE_ARGUMENTS.sub("", specialization["head"])
        qualified_names = re.findall(r"\w+(?:::\w+)*", head)
        if qualified_names:
            names.add(qualified_names[-1].split("::")[-2:][0])
    return names - KEYWORDS
