"""Pairs each kernel's stub in the host's assembly with its code for the cores, by their common symbol."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .errors import CompileError
from .kernels import MIX_RULE, SHAPES, Shape, Side
from .options import Options

PLACEHOLDER = "opapi_this_kernel"
FUNCTION = re.compile(r"\n\t\.type\t([^\s,]+), [@%]function\n(?s:.*?)\n\t\.size\t\1, ")
DATA = re.compile(
    r"\n(\.LC\d+|[^\s.:][^\s:]*):((?:\n\t\.(?:quad|xword|long|word|value|hword|byte|zero|string|ascii|base64)\b.*)+)"
)
POINTER = re.compile(r"\t\.(?:quad|xword)\t(.*)")
NAME = r"(?!\$)(?:[\w.$]+|[^\0-\x7f])+"
SYMBOL = re.compile(NAME)
CALL = re.compile(rf"\t(?:call|j[a-z]+|bl?)\t\*?({NAME})")
ALIAS = re.compile(r"\n\t\.set\t([^\s,]+),(\S+)")
SIGNATURE = re.compile(rf"_ZN5opapi6aicore12signature_ofI{NAME}")
DECLARED_SHAPE = re.compile(r"opapi_shape \$?(-?\d+) \$?(-?\d+)")
NO_AUTO_SYNC = "/* opapi_no_auto_sync */"
TASK_TYPE = re.compile(r"opapi_task_type \$?(\d+) (?:\$?(-?\d+) )?")
TILING_KEY = re.compile(r"opapi_tiling_key \$?(-?\d+) ")

VECTOR, CUBE, MIXED = Shape(0, 1), Shape(1, 0), Shape(1, 2)
NO_CORES = Shape(0, 0)  # For a tiling key that an operator's kernel does not have.
# In the order of KernelMetaType. The last four are the 310P's, whose cores are of one kind.
TASK_SHAPES = (VECTOR, CUBE, VECTOR, CUBE, Shape(1, 1), MIXED, VECTOR, VECTOR, VECTOR, VECTOR)

# Mangled names of the emulator's instructions. Every vector instruction takes a Span.
CUBE_INSTRUCTION = re.compile(r"5opapi(4cube|6aicore\d+(mmad|fixpipe|load_fractals|load_img2col|copy_nd_to_nz))")
SERVES_VECTOR_CORES = re.compile(r"5opapi4cube\d+serve_vector_cores")
VECTOR_INSTRUCTION = re.compile(r"5opapi6aicore\w*4Span")


class DeviceCode:
    """The functions of one device compilation, and the data through which one may reach another."""

    def __init__(self, assembly: str) -> None:
        self.assembly = assembly
        self.definitions = {name: " ".join(POINTER.findall(data)) for name, data in DATA.findall(assembly)}
        self.definitions.update((match[1], match[0]) for match in FUNCTION.finditer(assembly))
        self.definitions.update((name, f"\tjmp\t{target}") for name, target in ALIAS.findall(assembly))

    def _follow(self, roots: list[str], reference: re.Pattern[str], avoiding: set[str]) -> list[str]:
        order, seen = list(roots), {*roots, *avoiding}
        for name in order:
            found = (set(reference.findall(self.definitions[name])) & self.definitions.keys()) - seen
            seen |= found
            order += sorted(found)
        return order

    def reached_from(self, roots: list[str]) -> list[str]:
        """These functions, and all that they may call or refer to."""
        return self._follow(roots, SYMBOL, set())

    def called_from(self, roots: list[str], avoiding: set[str]) -> list[str]:
        """These functions, and all that they call by name."""
        return self._follow(roots, CALL, avoiding)

    def text_of(self, names: Iterable[str]) -> str:
        return "\n".join(self.definitions[name] for name in names)

    def symbols_in(self, names: Iterable[str]) -> set[str]:
        return set(SYMBOL.findall(self.text_of(names)))


@dataclass(frozen=True)
class LinkedKernel:
    symbol: str
    shape: Shape
    shapes_by_key: dict[int, Shape]

    def runs_on(self, side: Side) -> bool:
        return any(shape.has(side) for shape in (self.shape, *self.shapes_by_key.values()))


def symbol_on(side: Side, symbol: str) -> str:
    return f"{symbol}.{side.value}"


def infer_shape(code: dict[Side, str]) -> Shape:
    """A kernel that does not name its cores gets those whose instructions it uses."""
    on_vector = code.get(Side.VECTOR, "")
    if SERVES_VECTOR_CORES.search(code.get(Side.CUBE, "")):
        return MIXED
    if not CUBE_INSTRUCTION.search(code.get(Side.CUBE, "")):
        return VECTOR
    only_cube_work = CUBE_INSTRUCTION.search(on_vector) and not VECTOR_INSTRUCTION.search(on_vector)
    return CUBE if only_cube_work else MIXED


def link_kernel(symbol: str, devices: dict[Side, DeviceCode]) -> LinkedKernel:
    code = {
        side: device.text_of(device.reached_from([symbol]))
        for side, device in devices.items()
        if symbol in device.definitions
    }
    everything = "".join(code.values())
    task_types = [(key, TASK_SHAPES[int(number)]) for number, key in TASK_TYPE.findall(everything)]
    if declared := DECLARED_SHAPE.search(everything):
        kernel = LinkedKernel(symbol, Shape(int(declared[1]), int(declared[2])), {})
        if kernel.shape not in SHAPES:
            raise CompileError(f"the kernel {plain_name(symbol)}: {MIX_RULE}, got ({declared[1]}, {declared[2]})")
    else:
        default = next((shape for key, shape in task_types if not key), None) or infer_shape(code)
        kernel = LinkedKernel(symbol, default, {int(key): shape for key, shape in task_types if key})
    if keys := TILING_KEY.findall(everything):
        kernel = LinkedKernel(symbol, NO_CORES, dict.fromkeys(map(int, keys), kernel.shape) | kernel.shapes_by_key)
    for side in (Side.VECTOR, Side.CUBE):
        if kernel.runs_on(side) and side not in code:
            raise CompileError(
                f"the kernel {plain_name(symbol)} exists for the host, but not when compiled for a {side.value} core"
            )
    return kernel


def plain_name(symbol: str) -> str:
    """`ns::kernel` from a mangled name."""
    mangled = symbol.encode()  # Its lengths count bytes.
    prefix = re.match(rb"_Z[NLK]*", mangled)
    if not prefix:
        return symbol
    parts, position = [], prefix.end()
    while length := re.compile(rb"L?(\d+)").match(mangled, position):
        position = length.end() + int(length[1])
        parts.append(mangled[length.end() : position].decode())
        if b"N" not in prefix[0]:
            break
    return "::".join(part for part in parts if not part.startswith("_GLOBAL__N")) or symbol


def describe(kernel: LinkedKernel, label: str, npu_arch: int, has_auto_sync: bool) -> str:
    """A CompiledKernel of include/opapi/kernel_launch.h."""
    entries = [symbol_on(side, kernel.symbol) if kernel.runs_on(side) else "0" for side in (Side.CUBE, Side.VECTOR)]
    shapes = [*kernel.shapes_by_key.items(), (0, kernel.shape)]
    lines = [
        '\t.section .data.rel.ro,"aw"',
        "\t.balign 8",
        f"{label}: .quad .L{label}.name, {', '.join(entries)}, {npu_arch}, {len(shapes)}",
        f"\t.quad .L{label}.shapes, {int(not has_auto_sync)}",
        f".L{label}.shapes:",
        *(f"\t.quad {key}, {shape.cubes}, {shape.vectors}" for key, shape in shapes),
        f'.L{label}.name: .string "{plain_name(kernel.symbol)}"',
    ]
    return "\n".join(lines) + "\n"


def announce(label: str, symbol: str, size: int = 0, kernel: str = "0", signature: str = "0") -> str:
    """A DeviceSymbol of include/opapi/kernel_launch.h, and the note that holds its distance."""
    lines = [
        '\t.section .data.rel.ro,"aw"',
        "\t.balign 8",
        f".L{label}.symbol: .quad .L{label}.linker_name, .L{label}.plain, {symbol}, {size}, {kernel}, {signature}",
        f'.L{label}.linker_name: .string "{symbol}"',
        f'.L{label}.plain: .string "{plain_name(symbol)}"',
        '\t.section .note.opapi,"a",%note',
        "\t.balign 4",
        "\t.long 6, 4, 1",
        '\t.string "opapi"',
        "\t.balign 4",
        f"\t.long .L{label}.symbol - .",
    ]
    return "\n".join(lines) + "\n"


def link_stubs(host: str, devices: dict[Side, DeviceCode], options: Options) -> tuple[str, list[LinkedKernel]]:
    """The host's assembly with a description for each stub, and the kernels that it needs."""
    kernels: list[LinkedKernel] = []
    notes: list[str] = []

    def link(function: re.Match[str]) -> str:
        if PLACEHOLDER not in function[0]:
            return function[0]
        label = f"opapi_kernel.{len(kernels)}"
        kernels.append(link_kernel(function[1], devices))
        notes.extend(announce(label, function[1], 0, label, name) for name in SIGNATURE.findall(function[0])[:1])
        return function[0].replace(PLACEHOLDER, label)

    linked = FUNCTION.sub(link, host).replace(f"\t.hidden\t{PLACEHOLDER}\n", "")
    settings = options.npu_arch or 0, options.has_auto_sync and NO_AUTO_SYNC not in host
    descriptions = (describe(kernel, f"opapi_kernel.{index}", *settings) for index, kernel in enumerate(kernels))
    return "".join([linked, *descriptions, *notes]), kernels
