"""With -dc, a kernel may call an __aicore__ function of another source, and must reach its code for the same core.

Such a function gets the name of the side after its symbol, where it is defined and where it is called.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from .assembly import CALL, DeviceCode
from .device_functions import device_functions
from .text import Edit, Text, insertion
from .toolchain import Toolchain

IN_EACH_SOURCE = re.compile(r"\b(inline|__inline__|__inline|constexpr|template|__global__)\b")
OF_A_LIBRARY = re.compile(r"\.L|__|mem|_Unwind|_Z[NK]*(5opapi|7AscendC|S[a-z]|[nd][wal])")
STRONG = re.compile(r"\n\t\.globa?l\t(\S+)")


class SharedFunctions:
    """Those that a source declares or defines for other sources, found in a text that has kept its qualifiers."""

    def __init__(self, marked: Text) -> None:
        self.names: set[str] = set()
        self.edits: list[Edit] = []  # They keep the definitions that only other sources call.
        for at, function in device_functions(marked):
            if IN_EACH_SOURCE.search(marked.code, marked.statement_start(at), function.parameters):
                continue
            if function.body and not marked.is_at_namespace_scope(at):
                continue
            self.names.add(marked.one_line(function.name).replace(" ", "").encode().decode("unicode_escape"))
            self.edits += [insertion(at, "__attribute__((used))")] if function.body else []

    def among(self, tools: Toolchain, symbols: Iterable[str]) -> list[str]:
        """A template's instance is no such function: any source may hold it, for the host alone."""
        ordered = sorted(symbols)
        names = tools.output_of("c++filt", "--no-params", *ordered).splitlines() if ordered else []
        return [
            symbol
            for symbol, name in zip(ordered, names)
            if name.rpartition("::")[2].lstrip("~").replace(" ", "") in self.names
            and "<" not in name.partition("operator")[0]
            and not name.startswith(("std::", "opapi::"))
        ]


def calls_to_other_sources(device: DeviceCode, kernels: list[str]) -> set[str]:
    """A superset, which is empty for most sources."""
    called = set(CALL.findall(device.text_of(device.reached_from(kernels)))) - device.definitions.keys()
    return {symbol for symbol in called if not OF_A_LIBRARY.match(symbol) and not symbol[0].isdigit()}


def strong_symbols(assembly: str) -> set[str]:
    return set(STRONG.findall(assembly))
