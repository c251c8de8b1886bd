"""A source of ascendc_library: each kernel also gets the C function aclrtlaunch_<kernel>, and a header for it."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .declarations import Function, Parameter, parameters, simplified
from .kernels import Side, find_kernels, signature
from .options import Options
from .text import Edit, Span, Text, insertion
from .toolchain import Toolchain
from .translation import Translation, read, write

HEADER = """\
#pragma once

#include "acl/acl_base.h"
#include "{listing}"

#ifndef ACLRT_LAUNCH_KERNEL
#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel
#endif

{structs}{prototype};
"""


class Launcher:
    def __init__(self, text: Text, kernel: Function) -> None:
        self.kernel = text.code_of(kernel.name)
        self.structs: list[str] = []
        self.types = [self.host_type(text, each) for each in parameters(text, kernel.parameters)]

    def host_type(self, text: Text, parameter: Parameter) -> str:
        """The header includes none of the kernel's, so it names no pointer's type and takes a struct by address."""
        spelled = text.one_line(Span(parameter.declaration.begin, parameter.name.begin))
        bare = simplified(text, Span(parameter.declaration.begin, parameter.name.begin)).strip()
        const = "const " if re.match(r"[^*]*\bconst\b", spelled) else ""
        name = re.escape(bare)
        if "*" in bare or re.search(rf"using\s+{name}\s*=[^;]*\*\s*;|typedef[^;{{]*\*\s*{name}\s*;", text.code):
            return f"{const}void*"
        if re.search(rf"\bstruct\s+(?:\w+\s*\([^{{}};]*\)\s*)?{name}\s*[{{:]", text.code):
            self.structs.append(bare)
            return f"{const}{bare}*"
        # An unnamed struct, or one in a namespace, cannot be declared ahead.
        is_class = re.search(rf"\b(?<!enum )(?:struct|class)\s+{re.escape(bare.split('::')[-1])}\s*[{{:]", text.code)
        is_unnamed = re.search(rf"typedef\s+struct\b[^{{;]*\{{[^{{}}]*\}}\s*{name}\s*;", text.code)
        return "const void*" if is_class or is_unnamed else spelled

    @property
    def prototype(self) -> str:
        listed = "".join(f", {each} argument{index}" for index, each in enumerate(self.types))
        return f'extern "C" uint32_t aclrtlaunch_{self.kernel}(uint32_t opapi_blocks, void* opapi_stream{listed})'

    @property
    def definition(self) -> str:
        """Weak, because a kernel in a header may be in several sources."""
        prototype = self.prototype.replace("uint32_t", '__attribute__((weak, visibility("default"))) uint32_t', 1)
        arguments = ", ".join(f"argument{index}" for index in range(len(self.types)))
        launch = f"::opapi::aicore::launcher_of({self.kernel})<<<opapi_blocks, nullptr, opapi_stream>>>({arguments})"
        return f" {prototype} {{ return {launch}; }}"

    def header(self, listing: Path) -> str:
        structs = "".join(f"struct {name};\n" for name in self.structs)
        return HEADER.format(listing=listing.name, structs=structs, prototype=self.prototype)


def plain_kernels(text: Text) -> list[Function]:
    """Those whose name alone identifies them: neither templates nor overloaded."""
    kernels = find_kernels(text)
    signatures = {(text.code_of(each.function.name), *signature(text, each.function)) for each in kernels}
    forms = Counter(name for name, *_ in signatures)
    for kernel in kernels:
        if re.search(r"\btemplate\b", text.code[text.statement_start(kernel.start) : kernel.function.parameters]):
            forms[text.code_of(kernel.function.name)] = 0
    return [each.function for each in kernels if forms[text.code_of(each.function.name)] == 1]


def lenient_launches(text: Text, kernels: list[Function]) -> Iterator[Edit]:
    names = {text.code_of(kernel.name) for kernel in kernels}
    for launch in re.finditer("@@@", text.code):
        begin, name = text.token_before(launch.start())
        if name in names:
            yield insertion(text.name_start(begin), " ::opapi::aicore::launcher_of(")
            yield insertion(launch.start(), ")")


def workspace_code(text: Text, kernel: Function, has_tiling: bool) -> str:
    """The workspace is the last parameter, or the one before the tiling. The kernel sees only its own part."""
    candidates = parameters(text, kernel.parameters)[: -1 if has_tiling else None]
    if not candidates or not candidates[-1].is_named:
        return ""
    name = text.one_line(candidates[-1].name)
    return f"::opapi::aicore::split_workspace({name});"


def write_if_changed(path: Path, content: str) -> None:
    """Sources are compiled side by side, and what includes an unchanged header need not be compiled again."""
    if not path.exists() or read(path) != content:
        write(path.with_name(f"{path.name}.{os.getpid()}"), content).replace(path)


class LibraryTranslation(Translation):
    def __init__(self, tools: Toolchain, options: Options, source: str, folder: Path) -> None:
        # The vendor finds the kernels with the chip's macros defined. Only launches make a source need the host's view.
        has_host_code = options.has_host_code and "<<<" in read(Path(source))
        super().__init__(tools, replace(options, has_host_code=has_host_code), source, folder)

    def defines(self, macro: str) -> bool:
        return re.search(rf"(^| )-D ?{macro}\b", " ".join(self.options.preprocessor)) is not None

    def text(self, side: Side, *flags: str | Path) -> Text:
        text = super().text(side, "-include", "opapi/launcher.h", *flags)
        kernels = plain_kernels(text)
        edits = list(lenient_launches(text, kernels))
        if side is Side.HOST:
            launchers = {kernel.body.end + 1: Launcher(text, kernel) for kernel in kernels if kernel.body}
            edits += [insertion(end, launcher.definition) for end, launcher in launchers.items()]
            self.write_headers(list(launchers.values()))
        elif self.defines("HAVE_WORKSPACE"):
            for function in (kernel.function for kernel in find_kernels(text)):
                if function.body:
                    code = workspace_code(text, function, self.defines("HAVE_TILING"))
                    edits.append(insertion(function.body.begin, code))
        return Text(text.edited(edits))

    def write_headers(self, launchers: list[Launcher]) -> None:
        """A build tool cannot know the headers' names, so each includes a file that it does know."""
        listing = Path(self.options.launchers or "")
        for launcher in launchers:
            write_if_changed(listing.with_name(f"aclrtlaunch_{launcher.kernel}.h"), launcher.header(listing))
        write_if_changed(listing, "".join(f"// {launcher.prototype}\n" for launcher in launchers))
