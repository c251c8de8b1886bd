"""Writes the version script of a library: exports.py SCRIPT VERSION NM OBJECT...

A C++ symbol is public if an installed header declares it. It is private if another header does, because the other
libraries and the unit tests may then need it. All else is hidden, such as the loops of each SIMD target and third
parties' code.
"""

from __future__ import annotations

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Mangled, because a third party's template that returns one of our types also starts with `opapi::` once demangled.
OURS = re.compile(r"_Z(?:T[ISV])?NK?(?=5opapi|7AscendC|4l0op|16platform_ascendc)")
# Our templates, instantiated for a third party's type. Only the sources that include its headers can use them.
THIRD_PARTY = re.compile(r"NK?(3hwy|5Eigen|5boost|6spdlog|3fmt|8nlohmann)")
LENGTH = re.compile(r"\d+")


class Headers:
    def __init__(self, *folders: str) -> None:
        self.users: dict[str, set[Path]] = defaultdict(set)
        for folder in folders:
            for path in (ROOT / folder).rglob("*.h"):
                code = re.sub(r"//.*", "", path.read_text(encoding="utf-8"))
                for word in set(re.findall(r"\w+", code)):
                    self.users[word].add(path)

    def declare(self, name: list[str]) -> bool:
        """Whether one header has every part of the name. This may err only towards yes."""
        return bool(set.intersection(*(self.users[part] for part in name)))


def parts_of_name(mangled: str) -> Iterator[str]:
    """The namespaces, classes and name, as far as the first template argument, operator or constructor."""
    while length := LENGTH.match(mangled):
        end = length.end() + int(length[0])
        yield mangled[length.end() : end]
        mangled = mangled[end:]


def version_script(symbols: set[str], version: str) -> str:
    installed, internal = Headers("include"), Headers("src", "op_host", "op_kernel")
    public, private = (
        [
            "acl*",
            "AclSet*",
            "Hccl*",
            "mstx*",
            "halGetAPIVersion",
            *(ROOT / "src/absent/symbols.txt").read_text().split(),
        ],
        [],
    )
    for symbol in sorted(symbols):
        if (prefix := OURS.match(symbol)) and not THIRD_PARTY.search(symbol):
            name = list(parts_of_name(symbol[prefix.end() :]))
            if installed.declare(name):
                public.append(symbol)
            elif internal.declare(name):
                private.append(symbol)

    def node(name: str, members: list[str], rest: str = "") -> str:
        return f"{name} {{\nglobal:\n" + "".join(f"  {member};\n" for member in members) + f"{rest}}};\n"

    # The private node names the whole version, so that libraries of different releases refuse to load together.
    return node(f"OPAPI_{version.split('.')[0]}", public, "local: *;\n") + node(f"OPAPI_PRIVATE_{version}", private)


def main(script: str, version: str, nm: str, *objects: str) -> None:
    listing = subprocess.check_output([nm, "--defined-only", "--extern-only", "--portability", *objects], text=True)
    symbols = {line.partition(" ")[0] for line in listing.splitlines()}
    Path(script).write_text(version_script(symbols, version))


if __name__ == "__main__":
    main(*sys.argv[1:])
