"""Sorts a command line into what the preprocessor, the compiler and the linker each need."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from . import response_files
from .errors import CompileError

# The macros of a device compilation, beside __NPU_ARCH__.
ARCHITECTURES = {
    2002: ("__CCE_AICORE__=200", "__DAV_M200__"),
    2201: ("__CCE_AICORE__=220", "__DAV_C220__"),
    3002: ("__CCE_AICORE__=300", "__DAV_M300__"),
    3510: ("__CCE_AICORE__=310", "__DAV_C310__"),
}
DEFAULT_ARCHITECTURE = 2201
ARCHITECTURE_NAMES = {"m200": 2002, "c220": 2201, "m300": 3002, "c310": 3510} | {str(n): n for n in ARCHITECTURES}

ASCEND_C_SUFFIXES = {".asc", ".cce", ".cpp", ".cc", ".cxx", ".C", ".c++", ".cp", ".CPP"}
OTHER_SOURCE_SUFFIXES = {".c", ".i", ".ii", ".s", ".S", ".sx"}
PREPROCESSOR_OPTIONS = (
    *("-I", "-D", "-U", "-A", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-iprefix", "-iwithprefix"),
    *("-iwithprefixbefore", "-isysroot", "-imultilib", "-imultiarch", "-Xpreprocessor"),
)
LINKER_OPTIONS = ("-l", "-L", "-Xlinker", "-z", "-T", "-Tbss", "-Tdata", "-Ttext")
TAKE_A_VALUE = {
    *PREPROCESSOR_OPTIONS,
    *LINKER_OPTIONS,
    *("-o", "-x", "-MF", "-MT", "-MQ", "-u", "-e", "-B", "-Xassembler", "-specs", "-wrapper", "-aux-info"),
    *("-dumpbase", "-dumpbase-ext", "-dumpdir", "--param", "--sysroot", "--specs", "--std", "-mllvm", "--npu-arch"),
}
LONG_NAMES = {
    **{"--output": "-o", "--language": "-x", "--define-macro": "-D", "--undefine-macro": "-U", "--assert": "-A"},
    **{"--include-directory": "-I", "--include-directory-after": "-idirafter", "--include": "-include"},
    **{"--imacros": "-imacros", "--include-prefix": "-iprefix", "--include-with-prefix": "-iwithprefix"},
    **{"--include-with-prefix-after": "-iwithprefix", "--include-with-prefix-before": "-iwithprefixbefore"},
    **{"--library-directory": "-L", "--for-linker": "-Xlinker", "--for-assembler": "-Xassembler", "--prefix": "-B"},
    **{"--force-link": "-u", "--entry": "-e", "--dumpbase": "-dumpbase", "--dumpdir": "-dumpdir", "--verbose": "-v"},
    **{"--compile": "-c", "--preprocess": "-E", "--assemble": "-S", "--dependencies": "-M", "--shared": "-shared"},
    **{"--user-dependencies": "-MM", "--write-dependencies": "-MD", "--write-user-dependencies": "-MMD"},
    **{"--comments": "-C", "--comments-in-macros": "-CC", "--no-line-commands": "-P"},
}
PREPROCESSOR_FLAGS = (*PREPROCESSOR_OPTIONS, "-Wp,", "-finput-charset=")
LINKER_FLAGS = (*LINKER_OPTIONS, "-Wl,", "-shared", "-static", "-rdynamic", "-fuse-ld=", "-pie", "-no-pie")
# These change the form of the preprocessor's output, which only -E shows.
LISTING_FLAG = re.compile(r"(-Wp,)?-(P|CC?|d[MDNIU]|fdirectives-only|fdebug-cpp)")
QUESTIONS = ("--version", "-dumpversion", "-dumpfullversion", "-dumpmachine", "-print-", "--print-")
# Tuning of the vendor's code generator. Link-time optimisation would merge the compilations of one source again.
IGNORED_FLAGS = ("--cce-", "-mllvm", "--gcc-toolchain=", "--asc-", "--sanitizer", "-flto", "-gsplit-dwarf")


@dataclass(frozen=True)
class Input:
    path: str
    language: str  # Of the last -x.

    @property
    def is_ascend_c(self) -> bool:
        if self.language == "none":
            return Path(self.path).suffix in ASCEND_C_SUFFIXES
        return self.language in ("asc", "cce", "c++")

    @property
    def is_source(self) -> bool:
        return self.is_ascend_c or self.language != "none" or Path(self.path).suffix in OTHER_SOURCE_SUFFIXES


@dataclass
class Options:
    stage: str = "link"  # Or the flag that stops earlier: -c, -E, -M, -MM or -fsyntax-only.
    bundle: str | None = None  # -lib for an archive, or -r for one object, in place of a program.
    output: str | None = None
    npu_arch: int | None = None
    has_auto_sync: bool = True
    verbose: bool = False
    has_host_code: bool = True  # False with --cce-aicore-only.
    shares_device_code: bool = False  # -dc
    launchers: str | None = None  # The file that lists them, in the folder for aclrtlaunch_<kernel>.h.
    question: str | None = None  # A flag such as --help, which is answered in place of any other work.
    preprocessor: list[str] = field(default_factory=list)
    listing: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)
    dependency_file: str | None = None
    compiler: list[str] = field(default_factory=list)
    assembler: list[str] = field(default_factory=list)
    only_for: dict[str, list[str]] = field(default_factory=lambda: {"host": [], "aicore": []})
    link_line: list[str | Input] = field(default_factory=list)  # In the user's order, which matters to the linker.

    @property
    def inputs(self) -> list[Input]:
        return [item for item in self.link_line if isinstance(item, Input)]

    @property
    def debugs_on_cpu(self) -> bool:
        """The vendor builds such a program with a compiler for the host alone."""
        return any(re.search(r"ASCENDC_CPU_DEBUG|__CCE_KT_TEST__", word) for word in self.preprocessor)

    @property
    def only_preprocesses(self) -> bool:
        return self.stage in ("-E", "-M", "-MM")


def parse_architecture(name: str) -> int:
    if number := ARCHITECTURE_NAMES.get(re.sub(r"^dav-|-(vec|cube)$", "", name)):
        return number
    known = ", ".join(f"dav-{each}" for each in ARCHITECTURES)
    raise CompileError(f"--npu-arch must be one of {known}, got '{name}'")


def group(arguments: list[str]) -> Iterator[list[str]]:
    """Each argument by its short name, together with its value if that is a word of its own."""
    words = response_files.expand(arguments)
    for word in words:
        long_name, equals, joined = word.partition("=")
        flag = LONG_NAMES.get(word, word)
        if equals and LONG_NAMES.get(long_name) in TAKE_A_VALUE:
            yield [LONG_NAMES[long_name], joined]
        elif flag not in TAKE_A_VALUE:
            yield [flag]
        elif (value := next(words, None)) is not None:
            yield [flag, value]
        else:
            raise CompileError(f"{word} needs a value")


def sort_flag(options: Options, words: list[str], side: str | None) -> None:
    flag, joined = words[0], "".join(words)
    if flag in ("-c", "-E", "-M", "-MM", "-fsyntax-only"):
        if options.stage in ("link", "-c") or flag.startswith("-M"):
            options.stage = flag
    elif flag == "-dc":
        options.shares_device_code = True
        sort_flag(options, ["-c"], side)
    elif flag == "--cce-aicore-only":
        options.has_host_code = False
    elif flag in ("-lib", "-r"):
        options.bundle = flag
    elif flag == "--cce-build-static-lib":
        options.bundle = "-lib"
    elif flag.startswith("--launchers="):
        options.launchers = flag.partition("=")[2]
    elif flag in ("-S", "-", "-###", "--enable-simt"):
        raise CompileError(f"{flag} is not supported")
    elif flag == "-v":
        options.verbose = True
    elif flag == "--help" or flag.startswith(QUESTIONS):
        options.question = flag
    elif flag.startswith("-o"):
        options.output = joined[len("-o") :]
    elif flag == "--npu-arch" or flag.startswith(("--npu-arch=", "--cce-aicore-arch=")):
        options.npu_arch = parse_architecture(words[-1].rpartition("=")[2])
    elif flag.partition("=")[0] == "--cce-auto-sync":
        options.has_auto_sync = flag != "--cce-auto-sync=off"
    elif flag.startswith("-MF"):
        options.dependency_file = joined[len("-MF") :]
    elif flag.startswith("-M"):
        options.dependencies += words
    elif LISTING_FLAG.fullmatch(flag):
        options.listing += words
    elif flag.startswith(LINKER_FLAGS):
        options.link_line += words
    elif flag.startswith(IGNORED_FLAGS):
        pass
    elif side:
        options.only_for[side] += words
    elif flag.startswith(PREPROCESSOR_FLAGS):
        options.preprocessor += words
    else:
        options.compiler += words
        if flag.startswith(("-m", "-Wa,", "-Xassembler", "-B", "-gdwarf", "-gz")):
            options.assembler += words


def check(options: Options) -> None:
    if not options.inputs and not any(str(item).startswith("-l") for item in options.link_line):
        raise CompileError("no input files")
    if options.output == "" or (options.output == "-" and not options.only_preprocesses):
        raise CompileError(f"-o needs the name of a file, got '{options.output}'")
    for each in options.inputs:
        if not os.path.exists(each.path):
            raise CompileError(f"{each.path}: No such file or directory")
        for output in (options.output, options.dependency_file):
            if output and os.path.isfile(output) and os.path.samefile(output, each.path):
                raise CompileError(f"{each.path} is both an input and an output")
    sources = sum(each.is_source for each in options.inputs)
    if options.stage != "link" and not sources:
        raise CompileError(f"{options.stage} needs a source file: .asc, .cce, .cpp, or any name after -x asc")
    if options.stage != "link" and options.output and sources > 1:
        raise CompileError(f"-o with {options.stage} takes one source file, got {sources}")


def parse(arguments: list[str]) -> Options:
    options, language, side = Options(), "none", None
    for words in group(arguments):
        if not words[0].startswith("-"):
            options.link_line.append(Input(words[0], language))
        elif words[0].startswith("-x"):
            language = "".join(words)[len("-x") :]
        elif bracket := re.fullmatch(r"-X(host|aicore)-(start|end)", words[0]):
            side = bracket[1] if bracket[2] == "start" else None
        else:
            sort_flag(options, words, side)
    if options.verbose and not options.link_line:
        options.question = options.question or "--version"
    if not options.question:
        check(options)
    return options
