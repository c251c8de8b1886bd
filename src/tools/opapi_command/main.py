"""The command line, and the commands `run` and `env`."""

from __future__ import annotations

import argparse
import os
import shlex
import signal
import sys

from . import doctor, toolkit


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--soc", metavar="S", help="the chip, such as Ascend910B3 (the default) or Ascend950")
    parser.add_argument("--devices", metavar="N", help="how many devices there are; 1 by default")
    parser.add_argument("--check", action="store_true", help="report missing syncs, races and overruns")
    parser.add_argument("--trace", metavar="FILE", help="write a timeline that Perfetto opens")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="opapi", description="Runs programs for Ascend NPUs on this machine's CPU.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, action, summary in (
        ("run", run, "run a program on opapi, and end with its exit status"),
        ("env", env, 'print the variables that `run` sets, for eval "$(opapi env)"'),
        ("doctor", doctor.examine, "name what is wrong with this set-up"),
    ):
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(action=action)
        add_settings(command)
        if action is run:
            command.add_argument("program", nargs=argparse.REMAINDER, help="after --, the program and its arguments")
    return parser


def settings(options: argparse.Namespace) -> dict[str, str]:
    chosen = {
        "OPAPI_SOC": options.soc,
        "OPAPI_DEVICES": options.devices,
        # A variable that asks for more checks stands.
        "OPAPI_CHECK": ("all" if os.environ.get("OPAPI_CHECK") == "all" else "1") if options.check else None,
        # The program may change its folder.
        "OPAPI_TRACE": os.path.abspath(options.trace) if options.trace else None,
    }
    return toolkit.variables() | {name: value for name, value in chosen.items() if value is not None}


def env(_options: argparse.Namespace, variables: dict[str, str]) -> int:
    for name, value in variables.items():
        print(f"export {name}={shlex.quote(value)}")
    return 0


def run(options: argparse.Namespace, variables: dict[str, str]) -> int:
    program = options.program[1:] if options.program[:1] == ["--"] else options.program
    if not program:
        print("opapi run: name a program, as in: opapi run -- python train.py", file=sys.stderr)
        return 2
    # PyTorch would turn a wrong chip or count into "no devices".
    if complaint := doctor.complaint_about_settings(variables):
        print(f"opapi run: {complaint}", file=sys.stderr)
        return 2
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Python ignores it, and so would the program.
    try:
        os.execvpe(program[0], program, os.environ | variables)
    except (OSError, ValueError) as error:
        print(f"opapi run: cannot run {program[0]!r}: {getattr(error, 'strerror', error)}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    options = make_parser().parse_args()
    status: int = options.action(options, settings(options))
    return status
