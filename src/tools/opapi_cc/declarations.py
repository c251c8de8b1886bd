"""The parameters of functions and templates."""

import re
from dataclasses import dataclass

from .text import Span, Text

KEYWORD = re.compile(r"void|bool|char|short|int|long|signed|unsigned|float|double|auto|class|typename|const|volatile")
NOT_A_TYPE = re.compile(r"\b(const|volatile|struct|enum|union|__kfc_workspace__)\b")
LAST_WORD = re.compile(r"(\w+)\s*(\[[^]]*\]\s*)*$")
POINTER_TO_FUNCTION_OR_ARRAY = re.compile(r"\(\s*[*&]\s*(\w+)\s*\)\s*[(\[]")


@dataclass(frozen=True)
class Parameter:
    declaration: Span  # Without the default.
    default: Span | None
    name: Span | None
    is_pack: bool


def find_name(text: Text, declaration: Span) -> Span | None:
    if pointer := POINTER_TO_FUNCTION_OR_ARRAY.search(text.code, declaration.begin, declaration.end):
        return Span(*pointer.span(1))
    word = LAST_WORD.search(text.code, declaration.begin, declaration.end)
    if not word or KEYWORD.fullmatch(word[1]) or word[1].startswith("__restrict"):
        return None
    before = NOT_A_TYPE.sub("", text.code[declaration.begin : word.start()]).strip()
    return Span(*word.span(1)) if before and not before.endswith("::") else None


def parameters(text: Text, opener: int) -> list[Parameter]:
    """Of the list that opens at `opener`, with `(` or `<`."""
    found = []
    for item in text.items(opener):
        equals = next((at for at, mark in text.outermost(item) if mark == "="), None)
        declaration = Span(item.begin, equals or item.end)
        code = text.code[declaration.begin : declaration.end].strip()
        default = Span(equals + 1, item.end) if equals else None
        if code != "void":
            is_pack = re.search(r"\.\.\.\s*\w*$", code) is not None
            found.append(Parameter(declaration, default, find_name(text, declaration), is_pack))
    return found
