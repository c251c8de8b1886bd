"""The functions that a source's own files define, and where each may run, from a text that has kept its qualifiers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .constructors import ACCESS
from .declarations import Function, read_function
from .text import Span, Text

ON_A_CORE = re.compile(r"\b(?:__aicore__|__global__)\b|\[\s*(?:host\s*,\s*)?aicore\s*[],]")
ON_THE_HOST = re.compile(r"\b__host__\b|\[\s*(?:aicore\s*,\s*)?host\s*[],]")
FURTHER_BRACKET = re.compile(r"\s*[([]")
HOLDS_DEFINITIONS = re.compile(r"\b(?:namespace|extern|struct|class|union)\b")


@dataclass(frozen=True)
class Definition:
    name: str
    head: Span  # Up to its body.
    function: Function
    body: Span
    runs_on_core: bool
    runs_on_host: bool


def is_pointer(text: Text, function: Function) -> bool:
    """`void (*call)(int) {}` is a variable with an initialiser."""
    has_second_brackets = FURTHER_BRACKET.match(text.code, text.closer(function.parameters) + 1) is not None
    return has_second_brackets or text.token_before(function.parameters)[1] == ")"


def definitions(marked: Text) -> Iterator[Definition]:
    """Neither lambdas nor what other functions hold."""
    position = 0
    for stretch in marked.own_stretches:
        while (brace := marked.code.find("{", max(position, stretch.begin), stretch.end)) >= 0:
            access = ACCESS.match(marked.code, marked.statement_start(brace))
            assert access  # It may be empty.
            head = marked.code[access.end() : brace]
            function = read_function(marked, access.end()) if "(" in head else None
            if function and function.body and not is_pointer(marked, function):
                position = function.body.end
                qualifiers = marked.code[access.end() : function.parameters]
                on_core = ON_A_CORE.search(qualifiers) is not None
                on_host = not on_core or ON_THE_HOST.search(qualifiers) is not None
                whole_head = Span(access.end(), function.body.begin - 1)
                yield Definition(marked.code_of(function.name), whole_head, function, function.body, on_core, on_host)
            else:
                position = brace + 1 if HOLDS_DEFINITIONS.search(head) and not function else marked.closer(brace)
