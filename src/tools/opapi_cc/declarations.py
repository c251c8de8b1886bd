"""Declarations of functions, and the parameters of functions and templates."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .text import Span, Text

# Words whose brackets hold no parameters.
ATTRIBUTES = {"__attribute__", "__attribute", "alignas", "__mix__", "__schedmode__", "explicit"}
TYPE_OPERATORS = {"decltype", "__decltype", "typeof", "__typeof", "__typeof__", "__underlying_type"}
NO_PART_OF_THE_TYPE = re.compile(
    r"\b(const|volatile|struct|class|enum|union|typename|template|mutable|register|static|extern|inline"
    r"|__(inline|restrict)(__)?|__kfc_workspace__|__BLOCK_LOCAL__|__(gm|ubuf|cbuf|ca|cb|cc)__)\b"
)
BUILT_IN = r"(?:void|bool|char|short|int|long|signed|unsigned|float|double|auto|__int128|_Complex)\b"
TYPE = re.compile(rf"\s*(?:(?:{BUILT_IN}\s*)+|(?:::\s*)?\w+(?:\s*::\s*\w+)*(?:\s+auto\b)?)")
TO_MEMBER = r"(?:::\s*)?(?:\w+\s*::\s*)+\*"
DECLARATOR = re.compile(
    rf"(?P<prefix>(?:\s|[*&]|\.\.\.|{TO_MEMBER}|\((?=\s*(?:[*&(]|{TO_MEMBER}|(?!{BUILT_IN})\w+\s*\))))*)(?P<name>\w*)"
)
TYPE_PARAMETER = re.compile(r"\b(?:class|typename)\b(?=[\s.]*\w*\s*$)")
REQUIREMENTS = re.compile(r"(?:\brequires\s|&&|\|\|)\s*requires\s*(?:\([^{}]*\)\s*)?$")


@dataclass(frozen=True)
class Parameter:
    declaration: Span  # Without the default.
    default: Span | None
    name: Span  # If it has none, the empty span where one would stand.
    is_pack: bool

    @property
    def is_named(self) -> bool:
        return self.name.end > self.name.begin


@dataclass(frozen=True)
class Function:
    name: Span  # Without scopes and template arguments.
    arguments: int | None  # The `<` after the name.
    parameters: int  # The `(`.
    body: Span | None  # Without its braces. None for a declaration.


def simplified(text: Text, declaration: Span) -> str:
    """At the same offsets, but without attributes, qualifiers and template arguments."""
    code = list(text.code_of(declaration))
    for group, mark in text.groups(declaration.begin, declaration.end):
        word_begin, word = text.token_before(group.begin)
        if mark == "(" and word in ATTRIBUTES | TYPE_OPERATORS:
            begin, filler = word_begin, " " if word in ATTRIBUTES else "_"
        elif mark == "<" or is_attribute(text, group.begin):
            begin, filler = group.begin, " "
        else:
            continue
        code[begin - declaration.begin : group.end - declaration.begin] = filler * (group.end - begin)
    return NO_PART_OF_THE_TYPE.sub(lambda word: " " * len(word[0]), "".join(code))


def is_attribute(text: Text, bracket: int) -> bool:
    return re.compile(r"\[\s*\[").match(text.code, bracket) is not None


def read_parameter(text: Text, item: Span, *, of_template: bool = False, has_type: bool = True) -> Parameter:
    equals = next((group.begin for group, mark in text.groups(item.begin, item.end) if mark == "="), None)
    declaration = Span(item.begin, equals or item.end)
    code, start = simplified(text, declaration), 0
    if of_template and (keyword := TYPE_PARAMETER.search(text.code, item.begin, declaration.end)):
        start = keyword.end() - item.begin
    elif has_type and (type_name := TYPE.match(code)):
        start = type_name.end()
    declarator = DECLARATOR.match(code, start)
    assert declarator  # Each of its parts is optional.
    name = Span(item.begin + declarator.start("name"), item.begin + declarator.end("name"))
    return Parameter(declaration, Span(equals + 1, item.end) if equals else None, name, "..." in declarator["prefix"])


def parameters(text: Text, opener: int) -> list[Parameter]:
    """Of the list that opens at `opener`, with `(` or `<`."""
    items = [item for item in text.split(text.inside(opener)) if text.code_of(item).strip() != "void"]
    return [read_parameter(text, item, of_template=text.code[opener] == "<") for item in items]


def find_body(text: Text, after_parameters: int) -> Span | None:
    for at, mark in text.marks(after_parameters):
        if mark == ";":
            break
        if mark == "{" and not REQUIREMENTS.search(text.code, after_parameters, at):
            initialises_members = re.search(r"(?<!:):(?!:)", text.code[after_parameters:at])
            if not initialises_members or text.token_before(at)[1] in (")", "}", "."):
                return text.inside(at)
    return None


def read_function(text: Text, position: int) -> Function | None:
    """The function that is declared from here on, if it is one."""
    angles = {}
    for group, mark in text.groups(position):
        begin, word = text.token_before(group.begin)
        if mark == "<":
            angles[group.end - 1] = group.begin
        elif mark in "={;":
            break
        elif mark == "(" and word not in ATTRIBUTES | TYPE_OPERATORS | {"requires", "void"}:
            if arguments := angles.get(begin):
                begin, word = text.token_before(arguments)
            elif word == ")":  # The name is in brackets.
                begin, word = text.token_before(begin)
            return Function(Span(begin, begin + len(word)), arguments, group.begin, find_body(text, group.end))
    return None
