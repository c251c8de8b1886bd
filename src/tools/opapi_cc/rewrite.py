"""Turns preprocessed Ascend C into C++, for the host or for one kind of core."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from . import constructors, specialisations
from .declarations import parameters
from .text import Edit, Span, Text, insertion


class Side(Enum):
    HOST = "host"
    VECTOR = "vector"
    CUBE = "cube"


QUALIFIER = re.compile(
    r"__(?:(?:vector|cube|kfc_workspace)__\b|(?:mix|schedmode)__\s*\([^)]*\))"
    r"|\[\s*(?:host\s*,\s*aicore|aicore\s*,\s*host)\s*\]|\[(?<=inline\[)aicore\]|\[(?<=inline \[)aicore\]"
)
BLOCK_SHAPE = re.compile(r"__(vector|cube)__|__mix__\s*\(\s*(\d+)\s*,\s*(\d+)\s*\)")
NOT_THE_PARAMETERS = re.compile(r"\b(__mix__|__schedmode__|__attribute__|decltype|alignas)\s*$")
MAIN = re.compile(r"main\s*\([^(){};]*\)\s*(?:try\s*)?\{")


@dataclass(frozen=True)
class Shape:
    """The cores of one block."""

    cubes: int
    vectors: int

    def has(self, side: Side) -> bool:
        return (self.cubes if side is Side.CUBE else self.vectors) > 0


SHAPES = (Shape(0, 1), Shape(1, 0), Shape(1, 1), Shape(1, 2))


@dataclass(frozen=True)
class Kernel:
    qualifier: Span  # __global__
    parameters: int  # The `(`.
    body: Span | None  # Without its braces. None for a declaration.
    shape: Shape | None  # None if its qualifiers do not say.


def read_shape(text: Text, head: Span) -> Shape | None:
    match = BLOCK_SHAPE.search(text.code, head.begin, head.end)
    if not match:
        return None
    if match[1]:
        return Shape(0, 1) if match[1] == "vector" else Shape(1, 0)
    if (shape := Shape(int(match[2]), int(match[3]))) not in SHAPES:
        raise text.error(match.start(), f"__mix__ takes (0, 1), (1, 0), (1, 1) or (1, 2), got {match[0]}")
    return shape


def find_kernels(text: Text) -> Iterator[Kernel]:
    for match in re.finditer(r"__global__\b", text.code):
        opener = None
        for at, mark in text.outermost(Span(match.end(), len(text.code))):
            if mark == "(" and not opener and not NOT_THE_PARAMETERS.search(text.code, match.end(), at):
                opener = at
            elif mark in ("{", ";"):
                break
        if not opener:
            raise text.error(match.start(), "__global__ must qualify a function")
        body = Span(at + 1, text.closer(at)) if mark == "{" else None
        shape = read_shape(text, Span(text.statement_start(match.start()), opener))
        yield Kernel(Span(*match.span()), opener, body, shape)


def callee_start(text: Text, end: int) -> int:
    """Where the expression before `<<<` starts: `a::b<c>`, `table[i]`, `(*pointer)` and the like."""
    position = text.skip_space_back(end)
    while True:
        while text.code[position - 1] in ">])":
            position = text.skip_space_back(text.opener(position - 1))
            if text.code[position:end].lstrip().startswith("("):
                return position
        word = re.search(r"\w*$", text.code[max(0, position - 256) : position])
        if not word or word[0] in ("", "return", "else", "do"):
            return position
        position -= len(word[0])
        joint = re.search(r"(::|\.|->)\s*(template\s+)?$", text.code[max(0, position - 256) : position])
        if not joint:
            return position
        position -= len(joint[0])
        if text.code[text.skip_space_back(position) - 1] == ")" and joint[1] == "::":
            return position
        position = text.skip_space_back(position)


def launch_edits(text: Text) -> Iterator[Edit]:
    for match in re.finditer(r"<<<", text.code):
        if text.code.endswith("operator", 0, text.skip_space_back(match.start())):
            continue
        end = re.compile(r"([^;]*?)>>>\s*\(").match(text.code, match.end())
        if not end:
            raise text.error(match.start(), "a launch is written kernel<<<blocks, x, stream>>>(arguments)")
        configuration = text.one_line(Span(*end.span(1)))
        start = callee_start(text, match.start())
        start += len(text.code[start : match.start()]) - len(text.code[start : match.start()].lstrip())
        yield insertion(start, f"(::opapi::aicore::PendingLaunch({configuration}), ")
        yield Edit(Span(match.start(), end.end(1) + 3))
        yield insertion(text.closer(end.end() - 1) + 1, ")")


def stub_edits(text: Text, kernel: Kernel, body: Span) -> Iterator[Edit]:
    types, arguments = [], ["::opapi_this_kernel"]
    for index, parameter in enumerate(parameters(text, kernel.parameters)):
        name = text.one_line(parameter.name) if parameter.name else f"opapi_unnamed{index}"
        if not parameter.name:
            yield insertion(parameter.declaration.end, f" {name}")
        expansion = "..." if parameter.is_pack else ""
        types.append(f"decltype({name}){expansion}")
        arguments.append(name + expansion)
    yield Edit(body, f"::opapi::aicore::enter_kernel<{', '.join(types)}>({', '.join(arguments)});")


def entry_code(text: Text, kernel: Kernel) -> str:
    """What a kernel starts with on a core. The comment tells the assembly's reader the kernel's shape."""
    code = ""
    if kernel.shape:
        code += f'__asm__ volatile("/* opapi_shape {kernel.shape.cubes} {kernel.shape.vectors} */");'
    for parameter in parameters(text, kernel.parameters):
        if parameter.name and "__kfc_workspace__" in text.one_line(parameter.declaration):
            code += f"::AscendC::SetSysWorkspace((uint8_t*){text.one_line(parameter.name)});"
    return code


def kernel_edits(text: Text, kernel: Kernel, side: Side) -> Iterator[Edit]:
    if not kernel.body:
        yield Edit(kernel.qualifier)
    elif side is Side.HOST:
        # The stub must stay a function of its own, because its symbol is what pairs it with the device's code.
        yield Edit(kernel.qualifier, "__attribute__((noipa))")
        yield from stub_edits(text, kernel, kernel.body)
    elif kernel.shape is None or kernel.shape.has(side):
        yield Edit(kernel.qualifier, "__attribute__((used, noipa))")
        yield insertion(kernel.body.begin, entry_code(text, kernel))
    else:
        yield Edit(kernel.qualifier)
        yield Edit(kernel.body)


def rewrite(text: Text, side: Side) -> str:
    edits = [Edit(Span(*match.span())) for match in QUALIFIER.finditer(text.code)]
    edits += specialisations.edits(text)
    edits += constructors.edits(text)
    edits += launch_edits(text)
    for kernel in find_kernels(text):
        edits += kernel_edits(text, kernel, side)
    if side is not Side.HOST:
        # Host code still instantiates the kernels, but nothing reaches it, so it is not generated again.
        for match in MAIN.finditer(text.code):
            if re.fullmatch(
                r"\s*(extern\s+)?(int|int32_t)\s+", text.code[text.statement_start(match.start()) : match.start()]
            ):
                edits.append(insertion(match.end(), "return 0;"))
    return text.edited(edits)
