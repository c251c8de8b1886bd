"""Refuses scalar arithmetic in half, which ascendc/half_scalars.h marks in the assembly of a chip that lacks it."""

from __future__ import annotations

import re
from pathlib import Path

from .assembly import DeviceCode, plain_name
from .errors import CompileError

MARK = "opapi_half_arithmetic"
FILE = re.compile(r'\t\.file (\d+) "(.*)"')
LINE = re.compile(r"\t\.loc (\d+) (\d+)")


def check(source: str, own_headers: Path, device: DeviceCode, kernel: str) -> None:
    if MARK not in device.assembly:
        return
    before, mark, _ = device.text_of(device.called_from([kernel], avoiding=set())).partition(MARK)
    if not mark:
        return
    files = {number: name for number, name in FILE.findall(device.assembly) if f"{own_headers}/" not in name}
    places = [f", near {files[number]}:{line}" for number, line in LINE.findall(before) if number in files]
    raise CompileError(
        f"{source}: the kernel {plain_name(kernel)} computes with two half scalars{''.join(places[-1:])}, but this "
        "chip's compiler allows no half precision operation in an __aicore__ function; cast them to float"
    )
