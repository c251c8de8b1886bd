"""One source becomes one object file, which holds its host code and its kernels for each kind of core.

The source is compiled once for each of these sides. All symbols of a core's side are then made private, so that they
clash neither with another side's nor with those of another source.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .assembly import DeviceCode, LinkedKernel, link_stubs
from .device_functions import KEEP_QUALIFIERS, without_bodies
from .division import without_traps
from .options import ARCHITECTURES, DEFAULT_ARCHITECTURE, Options
from .rewrite import Side, find_kernels, rewrite
from .text import Text
from .toolchain import Toolchain, ToolFailed

# Each operation rounds on its own, as on the chip, and kernels reinterpret memory freely and may divide by zero.
DEVICE_FLAGS = (
    *("-ffp-contract=off", "-fno-strict-aliasing", "-fexceptions", "-fno-math-errno"),
    "-fno-isolate-erroneous-paths-dereference",
    "-fno-optimize-sibling-calls",  # The checker finds an instruction's line from its return address.
)
ISOLATION_FLAGS = ("-fwhole-program", "-ftoplevel-reorder", "-fno-gnu-unique", "-ffunction-sections", "-fdata-sections")
# A source whose kernels do not name their cores is compiled for a cube core only if it has one of these words.
CUBE_WORDS = re.compile(r"Mmad|Fixpipe|LoadData|Matmul|Position::(A1|B1|CO1)\b|KERNEL_TYPE_(MIX_)?AIC_")
UNIFIED_CORES = 2002


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="surrogateescape")


def write(path: Path, text: str) -> Path:
    path.write_text(text, encoding="utf-8", errors="surrogateescape")
    return path


def side_macros(side: Side, npu_arch: int) -> list[str]:
    macros = ["__OPAPI_CC__", "__CCE__"]
    if side is Side.HOST:
        return [*macros, "__NPU_HOST__"]
    macros += ["__NPU_DEVICE__", f"__NPU_ARCH__={npu_arch}", *ARCHITECTURES[npu_arch]]
    if npu_arch != UNIFIED_CORES:
        kind = "VEC" if side is Side.VECTOR else "CUBE"
        macros += [f"__DAV_{kind}__", f"{ARCHITECTURES[npu_arch][1][:-1]}{kind}__"]
    return macros


class Translation:
    def __init__(self, tools: Toolchain, options: Options, source: str, folder: Path) -> None:
        self.tools = tools
        self.options = options
        self.source = source
        self.folder = folder
        self.npu_arch = options.npu_arch or DEFAULT_ARCHITECTURE

    def compiler(self, side: Side) -> list[str]:
        # Kernels are optimised unless the user chooses a level or wants to debug them.
        debugging = any(re.fullmatch(r"-g(gdb)?[23]?", flag) for flag in self.options.compiler)
        defaults = ["-std=gnu++17", "-fconcepts", "-fPIC", "-Wno-narrowing"]
        if side is not Side.HOST and not debugging:
            defaults += ["-O2", "-g1"]  # The checker names a kernel's lines.
        return [self.tools.cxx, *defaults, *self.options.compiler, *([] if side is Side.HOST else DEVICE_FLAGS)]

    def preprocess(self, side: Side, *flags: str | Path) -> None:
        macros = [f"-D{macro}" for macro in side_macros(side, self.npu_arch)]
        prelude = ["-include", "opapi/compiler_prelude.h"]
        paths = [*self.options.preprocessor, *self.tools.include_flags]
        self.tools.run(*self.compiler(side), "-E", *macros, *prelude, *paths, *flags, "-x", "c++", self.source)

    def text(self, side: Side, *flags: str | Path) -> Text:
        path = self.folder / f"{side.value}.ii"
        self.preprocess(side, *flags, "-o", path)
        return Text(read(path))

    def compile(self, side: Side, text: Text) -> str:
        """The assembly."""
        try:
            return self.compile_as_it_is(side, text)
        except ToolFailed:
            if side is not Side.HOST:
                raise
        return self.compile_as_it_is(side, without_bodies(self.text(side, KEEP_QUALIFIERS)))

    def compile_as_it_is(self, side: Side, text: Text) -> str:
        source = write(self.folder / f"{side.value}.ii", rewrite(text, side))
        output = self.folder / f"{side.value}.s"
        # A side does not use what only the other sides call.
        quiet = ["-Wno-unused-function", "-Wno-unused-variable", "-Wno-unused-parameter"]
        flags = ["-Wno-unused-function"] if side is Side.HOST else [*ISOLATION_FLAGS, *quiet]
        self.tools.run(*self.compiler(side), *flags, "-S", source, "-o", output)
        return without_traps(read(output))

    def device_texts(self, host: Text, dependency_flags: list[str]) -> dict[Side, Text]:
        shapes = [kernel.shape for kernel in find_kernels(host) if kernel.body]
        if not shapes:
            return {}
        texts = {}
        if any(shape is None or shape.vectors for shape in shapes):
            texts[Side.VECTOR] = self.text(Side.VECTOR, *dependency_flags)
        may_use_cube = None in shapes and CUBE_WORDS.search(texts[Side.VECTOR].code_outside(str(self.tools.include)))
        if any(shape and shape.cubes for shape in shapes) or (may_use_cube and self.npu_arch != UNIFIED_CORES):
            texts[Side.CUBE] = self.text(Side.CUBE, *dependency_flags)
        return texts

    def assemble(self, side: Side, assembly: str) -> Path:
        output = self.folder / f"{side.value}.o"
        source = write(output.with_suffix(".s"), assembly)
        flags = [flag for flag in self.options.compiler if flag.startswith(("-m", "-Wa,", "-gdwarf", "-gz"))]
        self.tools.run(self.tools.cxx, *flags, "-c", source, "-o", output)
        return output

    def arguments_file(self, words: list[str]) -> str:
        """Mangled names are too long for a command line."""
        return f"@{write(self.folder / 'arguments', ' '.join(words))}"

    def isolate(self, side: Side, assembly: str, kernels: list[LinkedKernel]) -> Path:
        """An object with these kernels and what they call. A core runs no constructors of globals."""
        whole, kept = self.assemble(side, assembly), self.folder / f"{side.value}.kernels.o"
        names = [kernel.symbol_on(side) for kernel in kernels]
        renames = [f"--redefine-sym={kernel.symbol}={kernel.symbol_on(side)}" for kernel in kernels]
        exports = [f"--globalize-symbol={name}" for name in names]
        self.tools.run(
            "objcopy", "-R", ".init_array*", "-R", ".fini_array*", self.arguments_file(renames + exports), whole
        )
        roots = self.arguments_file([f"--undefined={name}" for name in names])
        self.tools.run("ld", "-r", "--gc-sections", "--force-group-allocation", roots, whole, "-o", kept)
        self.tools.run("objcopy", self.arguments_file([f"--keep-global-symbol={name}" for name in names]), kept)
        return kept

    def build(self, output: str | Path, dependency_flags: list[str]) -> None:
        # Each side writes the dependency file anew. The last is a core's, which also sees the host's headers.
        host = self.text(Side.HOST, *dependency_flags)
        texts = {**self.device_texts(host, dependency_flags), Side.HOST: host}
        with ThreadPoolExecutor() as pool:
            assemblies = dict(zip(texts, pool.map(self.compile, texts, texts.values()), strict=True))
        host_assembly = assemblies.pop(Side.HOST)
        devices = {side: DeviceCode(assembly) for side, assembly in assemblies.items()}
        host_assembly, kernels = link_stubs(host_assembly, devices, self.options.npu_arch or 0)
        objects, entries = [self.assemble(Side.HOST, host_assembly)], []
        for side, assembly in assemblies.items():
            if needed := [kernel for kernel in kernels if kernel.runs_on(side)]:
                objects.append(self.isolate(side, assembly, needed))
                entries += [f"--localize-symbol={kernel.symbol_on(side)}" for kernel in needed]
        joined = self.folder / "joined.o"
        self.tools.run("ld", "-r", *objects, "-o", joined)
        self.tools.run("objcopy", self.arguments_file(entries), joined, output)
