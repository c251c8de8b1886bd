"""One source becomes one object file, which holds its host code and its kernels for each kind of core.

The source is compiled once for each of these sides. All symbols of a core's side are then made private, so that they
clash neither with another side's nor with those of another source.
"""

from __future__ import annotations

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import address_spaces, device_variables, half_scalars, host_calls, initialisers, lookup, response_files, twins
from .assembly import DeviceCode, link_stubs, plain_name, symbol_on
from .definitions import Definition, definitions
from .device_functions import KEEP_QUALIFIERS, removed_bodies, without_qualifiers
from .division import without_traps
from .errors import CompileError, ToolFailed
from .kernels import Side, find_kernels
from .options import ARCHITECTURES, DEFAULT_ARCHITECTURE, Options
from .rewrite import rewrite
from .separate import SharedFunctions, calls_to_other_sources, strong_symbols
from .text import Text
from .toolchain import Toolchain

# Each operation rounds on its own, as on the chip, and kernels reinterpret memory freely and may divide by zero.
DEVICE_FLAGS = (
    *("-ffp-contract=off", "-fno-strict-aliasing", "-fexceptions", "-fno-math-errno"),
    "-fno-isolate-erroneous-paths-dereference",
    "-fno-allocation-dce",  # A kernel that uses the heap must show it.
    "-fno-optimize-sibling-calls",  # The checker finds an instruction's line from its return address.
)
ISOLATION_FLAGS = (
    *("-fwhole-program", "-ftoplevel-reorder", "-fno-gnu-unique", "-ffunction-sections", "-fdata-sections"),
    "-fno-section-anchors",  # The assembly must name each variable that it uses.
)
# A source whose kernels do not name their cores is compiled for a cube core only if it has one of these words.
CUBE_WORDS = re.compile(r"Mmad|Fixpipe|LoadData|Matmul|Position::(A1|B1|CO1)\b|KERNEL_TYPE_(MIX_)?AIC_")
CORE_MACRO = re.compile(rb"__DAV_\w*(CUBE|VEC)__")
UNIFIED_CORES = (2002, 3002)


def read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")


def write(path: Path, text: str) -> Path:
    path.write_bytes(text.encode(errors="surrogateescape"))
    return path


def side_macros(side: Side, npu_arch: int, options: Options) -> list[str]:
    macros = ["__OPAPI_CC__", "__CCE__"]
    of_chip = [f"__NPU_ARCH__={npu_arch}", *ARCHITECTURES[npu_arch]]
    if side is Side.HOST:
        # A source that has only kernels was never meant to be read without the chip's macros.
        return [*macros, "__NPU_HOST__", *([] if options.has_host_code else of_chip)]
    macros += ["__NPU_DEVICE__", *of_chip]
    if options.npu_arch:
        macros.append(f"__OPAPI_CHIP__={npu_arch}")  # See ascendc/rules.h.
    if npu_arch not in UNIFIED_CORES:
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
        self.shared: dict[Side, SharedFunctions] = {}  # Only with -dc.
        self.marked: dict[Side, tuple[Text, list[Definition]]] = {}  # Each core's text with its qualifiers.
        self.has_variables = False

    def compiler(self, side: Side) -> list[str]:
        # Kernels are optimised unless the user chooses a level or wants to debug them.
        debugging = any(re.fullmatch(r"-g(gdb)?[23]?", flag) for flag in self.options.compiler)
        # Comments that excuse a fall-through are gone after preprocessing.
        defaults = ["-std=gnu++17", "-fconcepts", "-fPIC", "-Wno-narrowing", "-Wno-implicit-fallthrough"]
        if side is Side.HOST:
            return [self.tools.cxx, *defaults, *self.options.compiler, *self.options.only_for["host"]]
        defaults += ["-gdwarf-4"]  # In version 5, addr2line takes the lines of a header for those of the source.
        if not debugging:
            defaults += ["-O2", "-g1"]  # The checker names a kernel's lines.
        return [self.tools.cxx, *defaults, *self.options.compiler, *self.options.only_for["aicore"], *DEVICE_FLAGS]

    def preprocess(self, side: Side, *flags: str | Path) -> None:
        macros = [f"-D{macro}" for macro in side_macros(side, self.npu_arch, self.options)]
        prelude = ["-include", "opapi/compiler_prelude.h"]
        paths = [*self.options.preprocessor, *self.tools.include_flags]
        paths += ["-isystem", str(self.tools.include / "opapi" / "compiler")]
        cxx, *settings = self.compiler(side)
        self.tools.run(cxx, *prelude, *settings, "-E", *macros, *paths, *flags, "-x", "c++", self.source)

    def text(self, side: Side, *flags: str | Path) -> Text:
        path = self.folder / f"{side.value}.ii"
        self.preprocess(side, *flags, "-o", path)
        return device_variables.marked(Text(read(path))) if self.has_variables else Text(read(path))

    def first_text(self, side: Side, dependency_flags: list[str]) -> Text:
        rule = ["-MF", str(self.folder / f"{side.value}.d")] if dependency_flags else []
        if side is Side.HOST:
            return self.text(side, *dependency_flags, *rule)
        marked = self.text(side, *dependency_flags, *rule, KEEP_QUALIFIERS)
        defined = list(definitions(marked))
        self.marked[side] = marked, defined
        edits = [*twins.edits(marked, defined, side), *lookup.edits(marked)]
        if not self.options.debugs_on_cpu:
            edits += host_calls.marks(marked, defined)
            for each in defined:
                address_spaces.check(marked, each)
        if self.options.shares_device_code:
            self.shared[side] = SharedFunctions(marked)
            edits += self.shared[side].edits
        return without_qualifiers(marked, edits)

    def compile(self, side: Side, text: Text) -> str:
        """The assembly."""
        try:
            return self.compile_as_it_is(side, text)
        except ToolFailed:
            if side is not Side.HOST:
                raise
        marked = self.text(side, KEEP_QUALIFIERS)
        edits = [*removed_bodies(marked), *twins.edits(marked, list(definitions(marked)), side), *lookup.edits(marked)]
        return self.compile_as_it_is(side, without_qualifiers(marked, edits))

    def compile_as_it_is(self, side: Side, text: Text) -> str:
        source = write(self.folder / f"{side.value}.ii", rewrite(text, side))
        output = self.folder / f"{side.value}.s"
        # A side does not use what only the other sides call.
        quiet = ["-Wno-unused-function", "-Wno-unused-variable", "-Wno-unused-parameter"]
        flags = ["-Wno-unused-function"] if side is Side.HOST else [*ISOLATION_FLAGS, *quiet]
        self.tools.run(*self.compiler(side), *flags, "-S", source, "-o", output)
        return without_traps(read(output))

    def own_code(self, text: Text) -> list[tuple[str, str]]:
        return [(name, code) for name, code in text.by_file() if not name.startswith(f"{self.tools.include}/")]

    def own_files_have(self, text: Text, pattern: re.Pattern[bytes]) -> bool:
        files = {name for name, _ in self.own_code(text) if os.path.isfile(name)}
        return any(pattern.search(Path(name).read_bytes()) for name in files)

    def may_use_cube(self, vector: Text) -> bool:
        """A vector core's text does not show what stands under `#ifdef __DAV_CUBE__`, so the files are searched too."""
        has_word = any(CUBE_WORDS.search(code) for _, code in self.own_code(vector))
        return has_word or self.own_files_have(vector, CORE_MACRO)

    def device_texts(self, host: Text, dependency_flags: list[str]) -> dict[Side, Text]:
        kernels = [kernel for kernel in find_kernels(host) if kernel.function.body]
        if self.options.shares_device_code:
            sides = [Side.VECTOR] if self.npu_arch in UNIFIED_CORES else [Side.VECTOR, Side.CUBE]
            every = {side: self.first_text(side, dependency_flags) for side in sides}
            return {side: text for side, text in every.items() if kernels or self.shared[side].edits}
        texts = {}
        if any(kernel.may_run_on(Side.VECTOR) for kernel in kernels):
            texts[Side.VECTOR] = self.first_text(Side.VECTOR, dependency_flags)
        may_infer = self.npu_arch not in UNIFIED_CORES and any(not kernel.cores for kernel in kernels)
        if any(kernel.cores and kernel.may_run_on(Side.CUBE) for kernel in kernels):
            texts[Side.CUBE] = self.first_text(Side.CUBE, dependency_flags)
        elif may_infer and self.may_use_cube(texts[Side.VECTOR]):
            cube = self.first_text(Side.CUBE, dependency_flags)
            if any(CUBE_WORDS.search(code) for _, code in self.own_code(cube) + self.own_code(texts[Side.VECTOR])):
                texts[Side.CUBE] = cube
        return texts

    def assemble(self, side: Side, assembly: str) -> Path:
        output = self.folder / f"{side.value}.o"
        source = write(output.with_suffix(".s"), assembly)
        self.tools.run(self.tools.cxx, *self.options.assembler, "-c", source, "-o", output)
        return output

    def arguments_file(self, words: list[str]) -> str:
        """Symbols are in UTF-8, whatever the locale."""
        return response_files.write(self.folder / "arguments", map(str.encode, words))

    def imports(self, side: Side, device: DeviceCode, symbols: list[str], assembled: Path) -> list[str]:
        """The __aicore__ functions that come from other sources."""
        if self.shared:
            return self.shared[side].among(self.tools, self.tools.undefined_symbols(assembled))
        if called := calls_to_other_sources(device, symbols):
            for symbol in SharedFunctions(self.marked[side][0]).among(self.tools, called):
                raise CompileError(
                    f"{self.source}: a kernel calls {plain_name(symbol)}, which this source does not define; "
                    "compile it and the source that does with -dc"
                )
            of_host = [symbol for symbol in called if symbol.startswith("_Z")]
            if of_host and not self.options.debugs_on_cpu:
                raise CompileError(
                    f"{self.source}: a kernel calls the host function {plain_name(min(of_host))}; declare it __aicore__"
                )
        return []

    def isolate(self, side: Side, device: DeviceCode, symbols: list[str]) -> Path:
        """An object with these functions, under their names for this side, and what they need."""
        whole, kept = self.assemble(side, device.assembly), self.folder / f"{side.value}.kernels.o"
        names = [symbol_on(side, symbol) for symbol in symbols]
        imports = self.imports(side, device, symbols, whole)
        initialises = initialisers.are_needed(self.tools, self.source, device, whole, symbols)
        dropped = [".fini_array*", *(initialisers.INSTRUMENTATION_SECTIONS if initialises else [".init_array*"])]
        changes = [f"--remove-section={section}" for section in dropped]
        changes += [f"--redefine-sym={symbol}={symbol_on(side, symbol)}" for symbol in symbols + imports]
        changes += [f"--globalize-symbol={name}" for name in names]
        self.tools.run("objcopy", self.arguments_file(changes), whole)
        roots = self.arguments_file([f"--undefined={name}" for name in names])
        self.tools.run("ld", "-r", "--gc-sections", "--force-group-allocation", roots, whole, "-o", kept)
        self.tools.run("objcopy", self.arguments_file([f"--keep-global-symbol={name}" for name in names]), kept)
        return kept

    def build(self, output: Path, dependency_flags: list[str]) -> None:
        """With dependency flags, each side leaves a `.d` file in the folder."""
        host = self.first_text(Side.HOST, dependency_flags)
        self.has_variables = self.own_files_have(host, device_variables.LIKELY_DEFINITION)
        if self.has_variables:
            host = without_qualifiers(self.text(Side.HOST, KEEP_QUALIFIERS), [])
        texts = {**self.device_texts(host, dependency_flags), Side.HOST: host}
        with ThreadPoolExecutor() as pool:
            assemblies = dict(zip(texts, pool.map(self.compile, texts, texts.values())))
        host_assembly = assemblies.pop(Side.HOST)
        variables = device_variables.sizes_in(host_assembly) if self.has_variables else {}
        host_assembly += device_variables.offered(variables)
        devices = {side: DeviceCode(device_variables.redirected(code, variables)) for side, code in assemblies.items()}
        host_assembly, kernels = link_stubs(host_assembly, devices, self.options)
        objects = []
        entries = [f"--localize-symbol={device_variables.alias_of(symbol)}" for symbol in variables]
        for side, device in devices.items():
            needed = [kernel.symbol for kernel in kernels if kernel.runs_on(side)]
            for symbol in [] if self.options.debugs_on_cpu else needed:
                host_calls.check(self.source, *self.marked[side], device, symbol)
                half_scalars.check(self.source, self.tools.include, device, symbol)
            entries += [f"--localize-symbol={symbol_on(side, symbol)}" for symbol in needed]
            if self.shared:
                defined = strong_symbols(host_assembly) & device.definitions.keys()
                needed += self.shared[side].among(self.tools, defined - {kernel.symbol for kernel in kernels})
            if needed:
                objects.append(self.isolate(side, device, needed))
        # The host's initialisers come last, because they may launch kernels.
        objects.append(self.assemble(Side.HOST, host_assembly))
        joined = self.folder / "joined.o"
        self.tools.run("ld", "-r", *objects, "-o", joined)
        self.tools.run("objcopy", self.arguments_file(entries), joined, output)
