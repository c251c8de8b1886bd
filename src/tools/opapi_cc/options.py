"""Sorts a command line into what the preprocessor, the compiler and the linker each need."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


class CompileError(Exception):
    """A mistake in the command line or in a source, with the message for the user."""


# The macros of a device compilation, beside __NPU_ARCH__.
ARCHITECTURES = {
    2002: ("__CCE_AICORE__=200", "__DAV_M200__"),
    2201: ("__CCE_AICORE__=220", "__DAV_C220__"),
    3510: ("__CCE_AICORE__=310", "__DAV_C310__"),
}
DEFAULT_ARCHITECTURE = 2201
ARCHITECTURE_NAMES = {"m200": 2002, "c220": 2201, "c310": 3510}

SOURCE_SUFFIXES = {".asc", ".cce", ".cpp", ".cc", ".cxx", ".C"}
PREPROCESSOR_FLAGS = ("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-Wp,")
LINKER_FLAGS = ("-l", "-L", "-Wl,", "-Xlinker", "-shared", "-static", "-rdynamic", "-fuse-ld=", "-pie", "-no-pie")
TAKE_A_VALUE = {
    *("-o", "-x", "-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-MF", "-MT", "-MQ"),
    *("-l", "-L", "-Xlinker", "--param", "-mllvm", "--npu-arch"),
}
# Tuning of the vendor's code generator. Link-time optimisation would merge the compilations of one source again.
IGNORED_FLAGS = ("--cce-", "-mllvm", "-Xhost-", "-Xaicore-", "--gcc-toolchain=", "--asc-", "--sanitizer", "-flto")


@dataclass
class Source:
    path: str


@dataclass
class Options:
    stage: str = "link"  # Or the flag that stops earlier: -c, -E, -M, -MM or -fsyntax-only.
    bundle: str | None = None  # -lib for an archive, or -r for one object, in place of a program.
    output: str | None = None
    npu_arch: int | None = None
    verbose: bool = False
    preprocessor: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)
    compiler: list[str] = field(default_factory=list)
    link_line: list[str | Source] = field(default_factory=list)  # In the user's order, which matters to the linker.

    @property
    def sources(self) -> list[str]:
        return [item.path for item in self.link_line if isinstance(item, Source)]


def parse_architecture(name: str) -> int:
    short = re.sub(r"^dav-|-(vec|cube)$", "", name)
    number = int(short) if short.isdecimal() else ARCHITECTURE_NAMES.get(short)
    if number not in ARCHITECTURES:
        known = ", ".join(f"dav-{each}" for each in ARCHITECTURES)
        raise CompileError(f"--npu-arch must be one of {known}, got '{name}'")
    return number


def expand_response_files(arguments: list[str]) -> Iterator[str]:
    for argument in arguments:
        if argument.startswith("@") and Path(argument[1:]).is_file():
            yield from shlex.split(Path(argument[1:]).read_text())
        else:
            yield argument


def group(arguments: list[str]) -> Iterator[list[str]]:
    """Each argument, together with its value if that is a word of its own."""
    words = expand_response_files(arguments)
    for word in words:
        if word not in TAKE_A_VALUE:
            yield [word]
        elif (value := next(words, None)) is not None:
            yield [word, value]
        else:
            raise CompileError(f"{word} needs a value")


def parse(arguments: list[str]) -> Options:
    options = Options()
    language = "none"
    for words in group(arguments):
        flag = words[0]
        if not flag.startswith("-"):
            is_source = language in ("asc", "cce", "c++") or Path(flag).suffix in SOURCE_SUFFIXES
            options.link_line.append(Source(flag) if is_source else flag)
        elif flag in ("-c", "-E", "-M", "-MM", "-fsyntax-only"):
            options.stage = flag if options.stage in ("link", "-c") else options.stage
        elif flag == "-dc":
            options.stage = "-c"
        elif flag in ("-lib", "-r"):
            options.bundle = flag
        elif flag in ("-S", "-", "--enable-simt"):
            raise CompileError(f"{flag} is not supported")
        elif flag == "-v":
            options.verbose = True
        elif flag.startswith("-o"):
            options.output = "".join(words)[2:]
        elif flag.startswith("-x"):
            language = "".join(words)[2:]
        elif flag.startswith(("--npu-arch", "--cce-aicore-arch=")):
            options.npu_arch = parse_architecture(words[-1].rpartition("=")[2])
        elif flag.startswith("-M"):
            options.dependencies += words
        elif flag.startswith(PREPROCESSOR_FLAGS):
            options.preprocessor += words
        elif flag.startswith(LINKER_FLAGS):
            options.link_line += words
        elif not flag.startswith(IGNORED_FLAGS):
            options.compiler += words
    if all(isinstance(item, str) and item.startswith("-") for item in options.link_line):
        raise CompileError("no input files")
    if options.stage != "link" and not options.sources:
        raise CompileError(f"{options.stage} needs a source file: {', '.join(sorted(SOURCE_SUFFIXES))}, or -x asc")
    if options.stage != "link" and options.output and len(options.sources) > 1:
        raise CompileError(f"-o with {options.stage} takes one source file, got {len(options.sources)}")
    return options
