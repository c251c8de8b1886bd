"""The vendor's compiler overlooks, for the host, what is wrong inside a function that only the cores run.

Such a function may use what it declares under `#if __NPU_ARCH__ == ...`. g++ gets it without its body.
"""

import re
from collections.abc import Iterator

from .text import Edit, Span, Text

# Keeps these words through preprocessing; see opapi/compiler_prelude.h.
KEEP_QUALIFIERS = "-D__OPAPI_KEEP_QUALIFIERS__"
QUALIFIER = re.compile(r"\b__(aicore|host)__\b")
HOST_NEEDS_BODY = re.compile(r"\b(__host__|__global__|constexpr|auto)\b")
BEFORE_BODY = re.compile(r"(\)|\}|\bconst|\bnoexcept)\s*$")
NO_BODY = '::opapi::aicore::fault("the host called an __aicore__ function");'


def edits(text: Text) -> Iterator[Edit]:
    for match in QUALIFIER.finditer(text.code):
        yield Edit(Span(*match.span()))
        start = text.statement_start(match.start())
        for at, mark in text.outermost(Span(match.end(), len(text.code))):
            if mark == ";":
                break
            if mark == "{" and BEFORE_BODY.search(text.code, start, at):
                if not HOST_NEEDS_BODY.search(text.code, start, at):
                    yield Edit(Span(at + 1, text.closer(at)), NO_BODY)
                break


def without_bodies(text: Text) -> Text:
    return Text(text.edited(list(edits(text))))
