"""Turns preprocessed Ascend C into C++, for the host or for one kind of core."""

from __future__ import annotations

import re
from collections.abc import Iterator

from . import block_locals, constructors, launches, specialisations
from .declarations import parameters, read_function
from .kernels import Kernel, Side, find_kernels
from .text import Edit, Span, Text, insertion, word_pattern

QUALIFIER = re.compile(r"__(?<!\w__)(?:(?:global|vector|cube|kfc_workspace|BLOCK_LOCAL)__\b|(?:mix|schedmode)__\s*\()")
PLACES = re.compile(r"\[\s*(?:host\s*,\s*aicore|aicore\s*,\s*host|(?P<alone>aicore))\s*\]\s*(?=(?P<next>\w*))")
SPECIFIERS = {"inline", "static", "constexpr", "explicit", "friend", "extern"}
AFTER_AN_EXPRESSION = {"", "mutable", "noexcept", "and", "or", "xor", "bitand", "bitor", "not_eq"}
SIGNATURE = "::opapi::aicore::Signature (*)()"
ASSEMBLY = re.compile(r"asm(?:__)?\s*(?:(?:__)?volatile(?:__)?\s*)?\(")
MAIN = word_pattern("main", r"\s*\(")


def qualifier_edits(text: Text) -> Iterator[Edit]:
    for match in QUALIFIER.finditer(text.code):
        yield Edit(Span(match.start(), text.closer(match.end() - 1) + 1 if match[0].endswith("(") else match.end()))
    for match in PLACES.finditer(text.code):
        # These brackets could also be a subscript, a lambda's captures or a structured binding.
        before = text.token_before(match.start())[1]
        may_subscript = match["alone"] and (before.isidentifier() or before == "]")
        if before in SPECIFIERS or not (may_subscript or match["next"] in AFTER_AN_EXPRESSION):
            yield Edit(Span(match.start(), text.closer(match.start()) + 1))


def stub_edits(text: Text, kernel: Kernel, body: Span) -> Iterator[Edit]:
    types, arguments = [], ["::opapi_this_kernel"]
    for index, parameter in enumerate(parameters(text, kernel.function.parameters)):
        if text.one_line(parameter.declaration) == "...":
            raise text.error(parameter.name.begin, "a kernel cannot take C's variable arguments")
        name = text.one_line(parameter.name) or f"opapi_unnamed{index}"
        if not parameter.is_named:
            yield insertion(parameter.name.begin, f" {name}")
        expansion = "..." if parameter.is_pack else ""
        types.append(f"decltype({name}){expansion}")
        arguments.append(name + expansion)
    listed = ", ".join(types)
    names_signature = f'__asm__ volatile("" :: "r"(static_cast<{SIGNATURE}>(::opapi::aicore::signature_of<{listed}>)));'
    yield Edit(body, f"{names_signature} ::opapi::aicore::enter_kernel<{listed}>({', '.join(arguments)});")


def entry_code(text: Text, kernel: Kernel) -> str:
    """What a kernel starts with on a core. The comment tells the assembly's reader the kernel's shape."""
    code = block_locals.ENTRY_CODE if "__BLOCK_LOCAL__" in text.code else ""
    if kernel.cores:
        operands = ", ".join(f'"n"(::std::integral_constant<int, ({count})>::value)' for count in kernel.cores)
        code += f'__asm__ volatile("/* opapi_shape %0 %1 */" :: {operands});'
    for parameter in parameters(text, kernel.function.parameters):
        if parameter.is_named and re.search(r"\b__kfc_workspace__\b", text.one_line(parameter.declaration)):
            code += f"::AscendC::SetSysWorkspace((::uint8_t*){text.one_line(parameter.name)});"
    return code


def kernel_edits(text: Text, kernel: Kernel, body: Span, side: Side) -> Iterator[Edit]:
    if side is Side.HOST:
        # The stub must stay a function of its own, because its symbol is what pairs it with the device's code.
        yield insertion(kernel.start, "__attribute__((noipa))")
        yield from stub_edits(text, kernel, body)
    elif kernel.may_run_on(side):
        yield insertion(kernel.start, "__attribute__((used, noipa))")
        yield insertion(body.begin, entry_code(text, kernel))
    else:
        yield Edit(body)


def main_edits(text: Text) -> Iterator[Edit]:
    """Host code still instantiates the kernels, but nothing reaches it, so it is not generated again for a core."""
    for match in MAIN.finditer(text.code):
        is_the_programs = text.scope(match.start()) == 0 and text.token_before(match.start())[1] in ("int", "int32_t")
        if is_the_programs and (function := read_function(text, match.start())) and function.body:
            yield insertion(function.body.begin, "return 0;")


def trap_edits(text: Text) -> Iterator[Edit]:
    """The one instruction of the chip's assembly that kernels commonly spell out."""
    for match in ASSEMBLY.finditer(text.code):
        begin, word = text.token_before(match.start() + len("asm"))
        if word in ("asm", "__asm") and text.one_line(operands := text.inside(match.end() - 1)) == '"trap"':
            yield Edit(Span(begin, operands.end + 1), '::opapi::aicore::fault("the kernel ran a trap instruction")')


def rewrite(text: Text, side: Side) -> str:
    kernels = find_kernels(text)
    names = {text.code_of(kernel.function.name) for kernel in kernels}
    edits = [*qualifier_edits(text), *specialisations.edits(text), *constructors.edits(text)]
    edits += [*launches.edits(text, names), *trap_edits(text)]
    for kernel in kernels:
        if kernel.function.body:
            edits += kernel_edits(text, kernel, kernel.function.body, side)
    if side is not Side.HOST:
        edits += [*main_edits(text), *block_locals.edits(text)]
    return text.edited(edits)
