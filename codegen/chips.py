"""Writes what users' CMake projects need to know about each chip: chips.py OUTPUT"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from opapi_cc.options import ARCHITECTURES

PROFILES = Path(__file__).resolve().parent.parent / "src/runtime/device/chips.json"
# The part that stands for a family, where a project names no more than that.
USUAL_PARTS = {
    "Ascend310P": "Ascend310P3",
    "Ascend910B": "Ascend910B3",
    "Ascend950": "Ascend950",
    "Ascend910_93": "Ascend910_9391",
    "Ascend310B": "Ascend310B1",
}


def settings() -> Iterator[str]:
    """A variable's name ends in that of a part or a family, in lower case."""
    for family in json.loads(PROFILES.read_text(encoding="utf-8"))["families"]:
        short_name, npu_arch = family["short_name"], family["npu_arch"]
        yield f"set(opapi_macros_{npu_arch} __NPU_ARCH__={npu_arch} {' '.join(ARCHITECTURES[npu_arch])})"
        for name, part in ({each: each for each in family["parts"]} | {short_name: USUAL_PARTS[short_name]}).items():
            yield f"set(opapi_built_for_{name.lower()} -DOPAPI_BUILT_FOR={part} -includeopapi/built_for.h)"
            # As the name of a part, Ascend910B is an older chip than the family of that name.
            if name != "Ascend910B":
                yield f"set(opapi_arch_{name.lower()} {npu_arch})"
                yield f"list(APPEND opapi_chips {name})"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join(["set(opapi_chips)", *settings(), ""]), encoding="utf-8")
