"""The vendor's compiler finds `ReduceSum<float>(t, ...)` through its arguments' namespace, as C++20 does.

In C++17, g++ does so only if it already knows a template of that name, so it gets one that nothing can call.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .text import Edit, Text, insertion, word_pattern

OPENS_THE_NAMESPACE = word_pattern("using", r"\s+namespace\s+AscendC\s*;")
STATEMENT = re.compile(r"(?:[;{})]|\belse\b)\s*([A-Z]\w*)\s*<")
BEFORE_A_CALL = {";", "{", "}", ")", "else", "::"}


def edits(text: Text) -> Iterator[Edit]:
    if any(text.scope(match.start()) == 0 for match in OPENS_THE_NAMESPACE.finditer(text.code)):
        return
    own = text.own_stretches
    for name in sorted({name for span in own for name in STATEMENT.findall(text.code, span.begin, span.end)}):
        if f"void {name}(const " not in text.code:
            continue
        uses = (use for span in own for use in word_pattern(name).finditer(text.code, span.begin, span.end))
        if all(text.token_before(use.start())[1] in BEFORE_A_CALL for use in uses):
            yield insertion(
                text.statement_start(own[0].begin), f"template <class = void> void {name}(struct OpapiNoArgument&);"
            )
