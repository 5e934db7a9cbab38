"""Finds the names that a C++ source keeps to itself, and the names that it uses.

This is a guess from the text, not a parse. It relies on the style of ORT and its dependencies, in which only
declarations at namespace level start at the left margin. The code must be free of comments and literals.
"""

import re

# Any identifier, unless it follows `.` or `->` and so is a member.
_USED_NAME = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")
_UNNAMED_NAMESPACE = re.compile(r"namespace\s*\{")
_DECLARES_NOTHING = re.compile(
    r"""
      namespace \b
    | using [ ] (?: namespace | [\w:]+ ; )
    | (?: class | struct ) [ ] \w+ ;        # a forward declaration
    | extern \b
    | [A-Z_\d]+ \(                          # a macro call
    | template \s* < .* > $                 # what it declares is on the next line
    """,
    re.VERBOSE,
)
# A list of template arguments, which may hold one more level of them.
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*(<[^<>]*>[^<>]*)*>")
_AFTER_PARENTHESIS_OR_EQUALS = re.compile(r"(?<=[(=])")
_DECLARED_NAME = re.compile(
    r"""
    (?<! [\w:~] )                           # not a member that is defined outside its class
    (?P<name> [A-Za-z_] \w* ) \s*
    (?P<follower> \( | [=\[;{] | :(?!:) | final\b )
    """,
    re.VERBOSE,
)
_SPECIALIZATION = re.compile(r"\btemplate\s*<\s*>(?P<head>[^;{(]*)")
# These can stand where a declared name does.
_KEYWORDS = {"enum", "final", "operator", "private", "public", "static_assert", "struct"}


def used_names(code: str) -> set[str]:
    return set(_USED_NAME.findall(code))


def specialized_names(code: str) -> set[str]:
    """Return the templates that the code specializes. For a member, that is its class."""
    names = set()
    for specialization in _SPECIALIZATION.finditer(code):
        head = _TEMPLATE_ARGUMENTS.sub("", specialization["head"])
        qualified_names = re.findall(r"\w+(?:::\w+)*", head)
        if qualified_names:
            names.add(qualified_names[-1].split("::")[-2:][0])
    return names - _KEYWORDS


def private_names(code: str) -> set[str]:
    """Return the names that are declared at the left margin, except for functions that other files may call."""
    names = set()
    depth = 0
    unnamed_namespace_depth = None  # the depth at which the enclosing `namespace {` opened, if there is one
    for line in code.splitlines():
        if unnamed_namespace_depth is None and _UNNAMED_NAMESPACE.match(line):
            unnamed_namespace_depth = depth

        name = _private_name_in(line.rstrip(), in_unnamed_namespace=unnamed_namespace_depth is not None)
        if name:
            names.add(name)

        depth += line.count("{") - line.count("}")
        if unnamed_namespace_depth is not None and depth <= unnamed_namespace_depth:
            unnamed_namespace_depth = None
    return names - _KEYWORDS


def _private_name_in(line: str, *, in_unnamed_namespace: bool) -> str | None:
    starts_at_margin = line[:1].isalpha()
    if not starts_at_margin or _DECLARES_NOTHING.match(line):
        return None

    # The declared name comes before any parameters or initializer.
    without_templates = _TEMPLATE_ARGUMENTS.sub(" ", line)
    head, *_ = _AFTER_PARENTHESIS_OR_EQUALS.split(without_templates)
    declaration = _DECLARED_NAME.search(head)
    if not declaration:
        return None

    is_function = declaration["follower"] == "("
    is_file_local = in_unnamed_namespace or line.startswith(("static", "inline"))
    if is_function and not is_file_local:
        return None
    return declaration["name"]
