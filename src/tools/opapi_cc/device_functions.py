"""The vendor's compiler overlooks, for the host, what is wrong inside a function that only the cores run.

Such a function may use what it declares under `#if __NPU_ARCH__ == ...`. g++ gets it without its body.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .declarations import Function, read_function
from .text import Edit, Span, Text

# Keeps these words through preprocessing; see opapi/compiler_prelude.h.
KEEP_QUALIFIERS = "-D__OPAPI_KEEP_QUALIFIERS__"
QUALIFIER = re.compile(r"__(?<!\w__)(aicore|host|gm|ubuf|cbuf|ca|cb|cc)__\b")
HOST_NEEDS_BODY = re.compile(r"\b(__host__|__global__|constexpr|auto)\b")
NO_BODY = '::opapi::aicore::fault("the host called an __aicore__ function");'


def device_functions(marked: Text) -> Iterator[tuple[int, Function]]:
    """Each, after the position of its __aicore__. A lambda, whose `(` comes at once, is not among them."""
    for match in QUALIFIER.finditer(marked.code):
        function = read_function(marked, match.end()) if match[1] == "aicore" else None
        if function and function.name.begin >= match.end():
            yield match.start(), function


def without_qualifiers(marked: Text, edits: list[Edit]) -> Text:
    plain = [Edit(edit.span, QUALIFIER.sub("", edit.text)) for edit in edits]
    return Text(marked.edited([*plain, *(Edit(Span(*match.span())) for match in QUALIFIER.finditer(marked.code))]))


def removed_bodies(marked: Text) -> list[Edit]:
    return [
        Edit(function.body, NO_BODY)
        for at, function in device_functions(marked)
        if function.body and not HOST_NEEDS_BODY.search(marked.code, marked.statement_start(at), function.body.begin)
    ]
