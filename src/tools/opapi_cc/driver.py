"""The command: preprocesses, compiles or links, as g++ would."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from .errors import CompileError, ToolFailed
from .kernels import Side
from .launchers import LibraryTranslation
from .options import Input, Options, parse
from .toolchain import Toolchain, show
from .translation import Translation

USAGE = """\
Usage: opapi-cc [OPTION]... FILE...

Compiles Ascend C (.asc, .cce, .cpp) for the emulated AI core, and links it with the runtime.

  --npu-arch=ARCH  dav-2201 (910B), dav-3510 (950), dav-2002 (310P) or dav-3002 (310B). The kernels then run only on
                   that chip. Without it they are compiled as for dav-2201, and run on any.
  -c, -E, -o FILE  as for g++, like -I, -D, -O, -g, -W, -MD, -shared, -l and its other options
  -dc              like -c, for sources whose kernels call __aicore__ functions of one another
  -lib             make a static library
  -v               print each command that is run

Kernels are compiled with -O2 unless -O or -g is given. OPAPI_CXX names the g++ to use.
"""
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def remove_if_ordinary(path: str) -> None:
    """Neither a device nor a link such as /dev/stdout."""
    if os.path.isfile(path) and not os.path.islink(path):
        with contextlib.suppress(OSError):
            os.unlink(path)


def deliver(content: bytes, output: str) -> None:
    """Half a file would look up to date to make."""
    if output == "-":
        sys.stdout.buffer.write(content)
        return
    remove_if_ordinary(output)
    try:
        Path(output).write_bytes(content)
    except OSError as error:
        remove_if_ordinary(output)
        raise CompileError(f"cannot write {output}: {error.strerror}") from error


def run_plain_compiler(tools: Toolchain, options: Options, source: Input, *flags: str | Path) -> None:
    """For C and assembly."""
    settings = [*options.compiler, *options.preprocessor, *options.only_for["host"], *tools.include_flags]
    language = [] if source.language == "none" else ["-x", source.language]
    tools.run(tools.cxx, "-fPIC", *settings, *flags, *language, source.path)


def preprocess(tools: Toolchain, options: Options, source: Input) -> None:
    flags = [options.stage, *options.listing, *options.dependencies]
    flags += ["-MF", options.dependency_file] if options.dependency_file else []
    flags += ["-o", options.output] if options.output else []
    if source.is_ascend_c:
        Translation(tools, options, source.path, tools.scratch).preprocess(Side.VECTOR, *flags)
    else:
        run_plain_compiler(tools, options, source, *flags)


def compile_source(tools: Toolchain, options: Options, source: Input, folder: Path) -> Path:
    folder.mkdir()
    stem = Path(source.path).stem
    target, built = options.output or f"{stem}.o", folder / f"{stem}.{folder.name}.o"
    # g++ would name the rule's target after the temporary output.
    dependency_flags = list(options.dependencies)
    if dependency_flags and not any(flag.startswith(("-MT", "-MQ")) for flag in dependency_flags):
        dependency_flags += ["-MQ", target]
    if source.is_ascend_c:
        translation = LibraryTranslation if options.launchers else Translation
        translation(tools, options, source.path, folder).build(built, dependency_flags)
    else:
        dependency_flags += ["-MF", str(folder / "plain.d")] if dependency_flags else []
        run_plain_compiler(tools, options, source, *dependency_flags, "-c", "-o", built)
    # Each side has a rule of its own, because it may include headers that the others do not.
    if rules := b"".join(dict.fromkeys(path.read_bytes() for path in sorted(folder.glob("*.d")))):
        deliver(rules, options.dependency_file or f"{os.path.splitext(target)[0]}.d")
    if options.stage == "-c":
        deliver(built.read_bytes(), target)
    return built


def link(tools: Toolchain, options: Options, files: dict[int, str]) -> None:
    """`files` has the object or library for each input's place in the link line."""
    output = options.output or "a.out"
    if options.bundle == "-lib":
        archive = tools.scratch / "library.a"
        tools.run("ar", "qcs", archive, *files.values())
        deliver(archive.read_bytes(), output)
    else:
        line = [files.get(index, str(item)) for index, item in enumerate(options.link_line)]
        libraries = ["-r", "-nostdlib"] if options.bundle else tools.library_flags()
        tools.run(tools.cxx, *options.compiler, *options.only_for["host"], *line, *libraries, "-o", output)


def run(tools: Toolchain, options: Options) -> None:
    if options.question == "--help":
        print(USAGE, end="", flush=True)
        return
    if options.question:
        if options.question == "--version":
            print("opapi-cc, which compiles with:", flush=True)
        tools.run(tools.cxx, options.question)
        return
    files = {}
    for index, item in enumerate(options.link_line):
        if not isinstance(item, Input):
            continue
        if not item.is_source:
            files[index] = item.path
        elif options.only_preprocesses:
            preprocess(tools, options, item)
        else:
            files[index] = str(compile_source(tools, options, item, tools.scratch / str(index)))
    if options.stage == "link":
        link(tools, options, files)


def run_until_signalled(prefix: Path, options: Options) -> None:
    """The work has a thread of its own, so that a handler never breaks into it."""
    received: list[int] = []
    with tempfile.TemporaryDirectory(prefix="opapi-cc-") as scratch, ThreadPoolExecutor() as pool:
        tools = Toolchain(prefix, options.verbose, Path(scratch).absolute())

        def stop(number: int, _frame: object) -> None:
            received.append(number)
            tools.stop()

        for number in ENDING_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, stop)
        work = pool.submit(run, tools, options)
        # Python runs a handler only when this thread wakes, and the signal may have gone to another.
        while not work.done():
            wait([work], timeout=0.1)
    if received:
        # A shell ends its loop only if the command dies of the signal.
        signal.signal(received[0], signal.SIG_DFL)
        signal.raise_signal(received[0])
    work.result()


def main(prefix: Path, arguments: list[str]) -> int:
    try:
        run_until_signalled(prefix, parse(arguments))
    except ToolFailed as failure:
        show(str(failure))
    except CompileError as error:
        show(f"opapi-cc: error: {error}\n")
    except OSError as error:
        show(f"opapi-cc: error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}\n")
    except Exception as error:
        show(f"opapi-cc: internal error: {error!r}\n")
    else:
        return 0
    return 1
