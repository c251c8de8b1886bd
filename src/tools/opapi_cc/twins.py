"""A function of the host and one of the cores may have the same signature. Each side gets only its own.

int twice(int x) {...}  __aicore__ int twice(int x) {...}
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .declarations import parameters
from .definitions import Definition
from .kernels import Side, signature
from .text import Edit, Span, Text, word_pattern

TEMPLATE = word_pattern("template", r"\s*<")


def identity(text: Text, defined: Definition) -> str:
    """The same for two definitions that C++ cannot tell apart, whatever they call their template parameters."""
    parts, names = signature(text, defined.function), []
    if template := TEMPLATE.search(text.code, defined.head.begin, defined.function.name.begin):
        for each in parameters(text, template.end() - 1):
            parts.append(text.code[each.declaration.begin : each.name.begin].replace("typename", "class").strip())
            names += [text.code_of(each.name)] if each.is_named else []
    spelled = ",".join(parts)
    for index, name in enumerate(names):
        spelled = re.sub(rf"(?<=\W)(const)?{name}\b", rf"\1#{index}", spelled)
    return spelled


def edits(text: Text, defined: list[Definition], side: Side) -> Iterator[Edit]:
    of_cores: dict[str, list[Definition]] = {}
    for each in defined:
        if not each.runs_on_host:
            of_cores.setdefault(each.name, []).append(each)
    for of_host in (each for each in defined if not each.runs_on_core):
        for of_core in of_cores.get(of_host.name, []):
            if identity(text, of_core) != identity(text, of_host):
                continue
            kept, dropped = (of_host, of_core) if side is Side.HOST else (of_core, of_host)
            # The other side's code is still parsed, and may name the function before the kept one is defined.
            is_needed = word_pattern(kept.name).search(text.code, dropped.body.end, kept.head.begin)
            declaration = f"{text.one_line(kept.head)};" if is_needed else ""
            yield Edit(Span(dropped.head.begin, dropped.body.end + 1), declaration)
