"""Rids a folder of libraries of its symbolic links, for the wheel: link_names.py FOLDER READELF CC

A copy under a second name would be loaded as a second library, with a state of its own. So each library keeps only its
soname, and each other name becomes an ELF filter: it lists the symbols for the linker, and sends the loader on.
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

SECTIONS = {"FUNC": (".text", "function"), "OBJECT": (".bss", "object"), "TLS": ('.section .tbss,"awT"', "tls_object")}


def placeholders(readelf: str, library: Path) -> str:
    """Assembly that defines each symbol of the library, with its kind and size and no content."""
    lines = []
    for row in subprocess.check_output([readelf, "--dyn-syms", "--wide", library], text=True).splitlines():
        fields = row.split()
        if len(fields) == 8 and fields[3] in SECTIONS and "@@" in fields[7]:
            name, (section, kind) = fields[7].partition("@")[0], SECTIONS[fields[3]]
            size = 4 if kind == "function" else int(fields[2], 0)
            lines += [section, ".balign 16", f".globl {name}", f".type {name}, %{kind}", f".size {name}, {size}"]
            lines += [f"{name}: .zero {size}"]
    return "\n".join(lines) + "\n"


def soname_of(readelf: str, library: Path) -> str:
    (name,) = re.findall(r"\(SONAME\).*\[(.+)\]", subprocess.check_output([readelf, "-d", library], text=True))
    return str(name)


def main(folder: Path, readelf: str, cc: str) -> None:
    links = {path: path.resolve() for path in folder.rglob("*") if path.is_symlink()}
    for link in links:
        link.unlink()
    for library in set(links.values()):
        soname = soname_of(readelf, library)
        assembly = placeholders(readelf, library)
        library.rename(library.with_name(soname))
        for link, target in links.items():
            if target == library and link.name != soname:
                options = ["-shared", "-nostdlib", "-s", "-Wl,-z,noexecstack,-z,nodelete,-rpath,$ORIGIN"]
                command = [cc, *options, f"-Wl,--filter={soname},-soname,{link.name}", "-xassembler", "-"]
                subprocess.run([*command, "-o", link], input=assembly, text=True, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:4])
