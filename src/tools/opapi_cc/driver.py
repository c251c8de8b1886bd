"""The command: preprocesses, compiles or links, as g++ would."""

import sys
import tempfile
from pathlib import Path

from .options import CompileError, Options, Source, parse
from .rewrite import Side
from .toolchain import Toolchain, ToolFailed
from .translation import Translation

USAGE = """\
Usage: opapi-cc [OPTION]... FILE...

Compiles Ascend C (.asc, .cce, .cpp) for the emulated AI core, and links it with the runtime.

  --npu-arch=ARCH  dav-2201 (910B), dav-3510 (950) or dav-2002 (310P). The kernels then run only on that chip.
                   Without it they are compiled as for dav-2201, and run on any.
  -c, -E, -o FILE  as for g++, like -I, -D, -O, -g, -W, -MD, -shared, -l and its other options
  -lib             make a static library
  -v               print each command that is run

Kernels are compiled with -O2 unless -O or -g is given. OPAPI_CXX names the g++ to use.
"""


def dependency_flags(options: Options, target: str) -> list[str]:
    """g++ would name the file and its target after the temporary output."""
    flags = list(options.dependencies)
    if flags and not any(flag.startswith("-MF") for flag in flags):
        flags += ["-MF", str(Path(target).with_suffix(".d"))]
    if flags and not any(flag.startswith(("-MT", "-MQ")) for flag in flags):
        flags += ["-MQ", target]
    return flags


def link(tools: Toolchain, options: Options, inputs: list[str]) -> None:
    output = options.output or "a.out"
    if options.bundle == "-lib":
        Path(output).unlink(missing_ok=True)
        tools.run("ar", "qcs", output, *(each for each in inputs if not each.startswith("-")))
    else:
        libraries = ["-r", "-nostdlib"] if options.bundle else tools.library_flags()
        tools.run(tools.cxx, *options.compiler, *options.preprocessor, *inputs, *libraries, "-o", output)


def run(tools: Toolchain, options: Options, scratch: Path) -> None:
    link_line = []
    for index, item in enumerate(options.link_line):
        if not isinstance(item, Source):
            link_line.append(item)
            continue
        folder = scratch / str(index)
        folder.mkdir()
        translation = Translation(tools, options, item.path, folder)
        if options.stage in ("-E", "-M", "-MM"):
            output = ["-o", options.output] if options.output else []
            translation.preprocess(Side.VECTOR, options.stage, *options.dependencies, *output)
            continue
        target = options.output or f"{Path(item.path).stem}.o"
        link_line.append(target if options.stage == "-c" else str(folder / f"{Path(item.path).stem}.{index}.o"))
        translation.build(link_line[-1], dependency_flags(options, target))
    if options.stage == "link":
        link(tools, options, link_line)


def main(prefix: Path, arguments: list[str]) -> int:
    if "--help" in arguments:
        print(USAGE, end="")
        return 0
    try:
        if "--version" in arguments:
            print("opapi-cc, which compiles with:", flush=True)
            tools = Toolchain(prefix, verbose=False)
            tools.run(tools.cxx, "--version")
            return 0
        options = parse(arguments)
        with tempfile.TemporaryDirectory(prefix="opapi-cc-") as scratch:
            run(Toolchain(prefix, options.verbose), options, Path(scratch))
    except ToolFailed as failure:
        sys.stderr.write(str(failure))
    except (CompileError, OSError) as error:
        print(f"opapi-cc: error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    else:
        return 0
    return 1
