"""`__gm__` variables. Unlike other globals, each exists once, for the host and every kind of core."""

from __future__ import annotations

import re

from .assembly import announce
from .text import Text, insertion, word_pattern

SECTION = ".data.opapi_variables"
# `used` stops the compiler from taking the initial value for the only one.
ATTRIBUTE = f'__attribute__((used, section("{SECTION}")))'

GM = word_pattern("__gm__")
# What a definition looks like before preprocessing. A source without one is spared the search.
LIKELY_DEFINITION = re.compile(rb"^[ \t]*(?:[\w:]+[ \t]+)*__gm__\b[^;(){}*&#]*[;={]", re.MULTILINE)
NO_VARIABLE = re.compile(r"[()*&]|\b(?:typedef|using|template|extern|const|constexpr|inline)\b")
DECLARATOR_END = re.compile(r"[;={\[]")
SECTION_CHANGE = re.compile(r"\n\t\.(?:section\t|text\b|data\b|bss\b)")
OBJECT = re.compile(r"\n\t\.size\t([^\s,]+), (\d+)\n\1:")


def defines_variable(text: Text, position: int) -> bool:
    """A pointer to global memory is not itself in it, and a constant may be copied freely."""
    end = DECLARATOR_END.search(text.code, position)
    head = text.code[text.statement_start(position) : end.start() if end else position]
    return text.is_at_namespace_scope(position) and not NO_VARIABLE.search(head)


def marked(text: Text) -> Text:
    """Text that has kept its qualifiers, with the variables in their section."""
    places = [match.start() for match in GM.finditer(text.code) if defines_variable(text, match.start())]
    return Text(text.edited([insertion(place, f"{ATTRIBUTE} ") for place in places]))


def sizes_in(assembly: str) -> dict[str, int]:
    """Of the variables, by their symbols."""
    stretches = [each for each in SECTION_CHANGE.split(assembly) if each.startswith(SECTION)]
    return {symbol: int(size) for each in stretches for symbol, size in OBJECT.findall(each)}


def alias_of(symbol: str) -> str:
    """The name under which the cores' code reaches the host's copy, even if that is static."""
    return f"{symbol}.gm"


def offered(variables: dict[str, int]) -> str:
    """What the host's assembly needs besides."""
    return "".join(
        f"\t.globl {alias_of(symbol)}\n\t.hidden {alias_of(symbol)}\n\t.set {alias_of(symbol)}, {symbol}\n"
        + announce(f"opapi_variable.{index}", symbol, size)
        for index, (symbol, size) in enumerate(variables.items())
    )


def redirected(assembly: str, variables: dict[str, int]) -> str:
    """A core's assembly, whose own copies are left unused."""
    if not variables:
        return assembly
    use = re.compile(rf"(?<![\w.%])(?:{'|'.join(map(re.escape, variables))})(?![\w.$:])")
    # An instruction's operands, or a pointer in data.
    operands = re.compile(r"^(\t(?:[a-z][\w.]*|\.quad|\.xword)[ \t])(.*)", re.MULTILINE)
    return operands.sub(lambda line: line[1] + use.sub(lambda name: alias_of(name[0]), line[2]), assembly)
