"""A core cannot run the host's functions, and has no heap.

Each function of the host leaves a comment in a core's assembly, also where it is inlined. A kernel may reach none.
"""

from __future__ import annotations

import re

from .assembly import DeviceCode, plain_name
from .definitions import Definition
from .errors import CompileError
from .text import Edit, Text, insertion

MARK = re.compile(r"opapi_host_function (\d+)")
HEAP = re.compile(r"\t(?:call|jmp|bl?)\t\*?(_Zn[wa]m(?:RKSt9nothrow_t)?|malloc|calloc|realloc|aligned_alloc)\b")
DECLARED_FOR_A_CORE = re.compile(r"(?:__aicore__|__global__|aicore\s*[],])[^;{}]*")
CALLED = re.compile(r"(\w+)\s*[(<]")
CONSTANT = re.compile(r"\b(?:constexpr|consteval)\b")
BEFORE_A_CONSTRUCTOR = {";", "{", "}", ":", ">", "~", "explicit", "inline"}


def marks(marked: Text, defined: list[Definition]) -> list[Edit]:
    """A definition may leave __aicore__ to its declaration. What C++ calls unasked is let through."""
    for_cores = set(CALLED.findall(" ".join(DECLARED_FOR_A_CORE.findall(marked.code))))
    return [
        insertion(each.body.begin, f'__asm__ volatile("/* opapi_host_function {index} */");')
        for index, each in enumerate(defined)
        if not each.runs_on_core
        and each.name not in for_cores
        and not each.name.startswith("operator")
        and not CONSTANT.search(marked.code_of(each.head))
        and marked.token_before(marked.name_start(each.function.name.begin))[1] not in BEFORE_A_CONSTRUCTOR
    ]


def check(source: str, marked: Text, defined: list[Definition], device: DeviceCode, kernel: str) -> None:
    code = device.text_of(device.called_from([kernel], avoiding=set()))
    if mark := MARK.search(code):
        called = defined[int(mark[1])].function.name
        raise marked.error(
            called.begin,
            f"the kernel {plain_name(kernel)} calls the host function {marked.one_line(called)}; declare it __aicore__",
        )
    if HEAP.search(code):
        raise CompileError(
            f"{source}: the kernel {plain_name(kernel)} allocates memory, as new, malloc and containers such as "
            "std::vector do, but a core has no heap; use an array or a LocalTensor"
        )
