"""Writes docs/reference/ascendc-api.md from the Ascend C headers.

With --check, fails if that page is out of date, or if a function that kernels can call has no row in the tests' tables.
"""

from __future__ import annotations

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = ROOT / "include"
PAGE = ROOT / "docs" / "reference" / "ascendc-api.md"
TABLES = ROOT / "tests" / "unit" / "aicore" / "rows"
HOST_FOLDER = "tiling"
FOLDERS = ("ascendc", "c_api", "lib", HOST_FOLDER)
INTRODUCTION = """\
# The Ascend C API

The names that kernels and their tiling code can use, by the header that declares them. Any other name is a compile
error. [kernels.md](../guide/kernels.md) says where the emulator differs from the chip.

`python3 -m codegen.api_table` writes this page from the headers.

| Header | Names |
|---|---|
"""
RULES_INTRODUCTION = """
## What each chip takes

[kernels.md](../guide/kernels.md#what-the-chip-refuses) says what happens to a call that breaks these rules. Older
names, such as `WholeReduceSum` and `CompareScalar`, and the pointer forms, such as `asc_add`, follow the row of the
call that they stand for. A call without a row is not held to the chip's types.

- Modes in brackets are the only ones for that entry.
- A star marks types that the vendor's compiler does not check, so that others are a fault and not a compile error.
- Temporary space is the least that the call uses on the 310P and the 910B, in copies of its source or of one row of
  it, for floats and for halves. An elementwise call needs no more than 256 bytes of each copy.

| Calls | 310P | 910B | 950 | Overlap | On 32 bytes | Temporary space |
|---|---|---|---|---|---|---|
"""
OVERLAPS = {
    **{"": "Whole repeats", "kInPlace": "The same tensor", "kApart": "None"},
    **{"kTolerated": "None; the same tensor is a warning", "Overlap::kAny": "Not checked"},
}
ALIGNMENTS = {"": "All operands", "kSources": "Sources", "Alignment::kResults": "Results"}

RULE = re.compile(r'kRule\{\s*"([^"]*)",\s*\{(.*?)\},\s*([\w:]*)[\s,]*(?:\{(.*?)\})?[\s,]*([\w:]*)[\s,]*\};')
CELL = re.compile(r'(?:"[^"]*"\s*)+')
TOKEN = re.compile(r'^# \d+ "(.*)".*|^#.*|"(?:[^"\\\n]|\\.)*"|[{};]', re.MULTILINE)
NAMESPACE = re.compile(r"\bnamespace\s*([\w:]*)\s*$")
BRACKETS = re.compile(r"<[^<>]*>|\[\[.*?\]\]|\balignas\(\w+\)")
DECLARED = re.compile(r"\b(?:struct|class|enum|using)\s+(?:class\s+)?(\w+)\s*(?:[=:]|$)|(\w+)\s*([(=[]|$)")
MACRO = re.compile(r"^#define ((?!_*OPAPI_)\w+)", re.MULTILINE)
ROW = re.compile(r"\b\w*ROW\(")
CALLED = re.compile(r"(?<![\w.:])(?:AscendC::)?([\w:]+)[(<]")


class Name(NamedTuple):
    text: str
    is_function: bool = False


def declared_name(head: str) -> Name | None:
    """Of a statement, up to its `;` or `{`."""
    while (shorter := BRACKETS.sub(" ", head)) != head:
        head = shorter
    if re.search(r"\b(operator|static_assert|namespace)\b|^\s*using\b[^=]*$", head):
        return None
    match = DECLARED.search(head.strip())
    return Name(match[1] or match[2], match[3] == "(") if match else None


def declarations(text: str) -> Iterator[tuple[str, Name]]:
    """The file and name of what preprocessed code declares outside classes, functions and our own namespace."""
    scopes: list[str | None] = []  # A namespace's name, or None for any other braces.
    file, head, position = "", "", 0
    for token in TOKEN.finditer(text):
        head += text[position : token.start()]
        position = token.end()
        file = token[1] or file
        if token[0] not in ("{", "}", ";") or head.count("(") > head.count(")"):
            continue
        namespace = NAMESPACE.search(head) if token[0] == "{" else None
        visible = all(scope and not scope.startswith("opapi") for scope in scopes)
        if visible and token[0] != "}" and (name := declared_name(head)):
            qualifiers = [part for scope in scopes for part in str(scope).split("::") if part != "AscendC"]
            yield file, name._replace(text="::".join([*qualifiers, name.text]))
        if token[0] == "{":
            scopes.append(namespace[1] if namespace else None)
        elif token[0] == "}":
            scopes.pop()
        head = ""


def preprocessed(headers: list[Path], *flags: str) -> str:
    source = "".join(f'#include "{path}"\n' for path in headers)
    command = ["g++", "-std=c++17", "-E", *flags, "-I", str(INCLUDE), "-x", "c++", "-"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def cell_text(literals: str) -> str:
    cell = "".join(re.findall(r'"([^"]*)"', literals))
    text = "Lacking" if "nothing:" in cell else re.sub(r", \w+ to \w+ \(no mode\)", "", cell.lstrip("~"))
    return text + (" \\*" if cell.startswith("~") else "")


def rule_rows() -> Iterator[str]:
    """Calls with the same rule share a row."""
    calls: dict[str, list[str]] = {}
    for name, cells, overlap, copies, alignment in RULE.findall(preprocessed([INCLUDE / "ascendc/rule_table.h"], "-P")):
        columns = [*map(cell_text, CELL.findall(cells)), OVERLAPS[overlap], ALIGNMENTS[alignment], copies]
        calls.setdefault(" | ".join(columns), []).append(re.sub(r"^\w+", r"`\g<0>`", name))
    return (f"| {', '.join(names)} | {columns} |\n" for columns, names in calls.items())


def names_by_header() -> dict[Path, set[Name]]:
    headers = sorted(path for folder in FOLDERS for path in (INCLUDE / folder).rglob("*.h"))
    text = preprocessed(headers)
    names = {path: {Name(macro) for macro in MACRO.findall(path.read_text(encoding="utf-8"))} for path in headers}
    for file, name in declarations(text):
        names.get(Path(file), set()).add(name)
    return {path.relative_to(INCLUDE): own for path, own in names.items() if own}


def page(names: dict[Path, set[Name]]) -> str:
    rows = (
        f"| `{path}` | {', '.join(f'`{text}`' for text in sorted({name.text for name in own}))} |\n"
        for path, own in names.items()
    )
    return INTRODUCTION + "".join(rows) + RULES_INTRODUCTION + "".join(rule_rows())


def first_argument(text: str, start: int) -> str:
    """Of the macro whose opening parenthesis ends at `start`."""
    depth = 0
    for end in range(start, len(text)):
        depth += (text[end] == "(") - (text[end] == ")")
        if depth < 0 or (depth == 0 and text[end] == ","):
            break
    return text[start:end]


def functions_without_a_row(names: dict[Path, set[Name]]) -> list[str]:
    """Types, constants and macros are not instructions, and nor is what the host's tiling code calls."""
    missing = {
        name.text for path, own in names.items() if HOST_FOLDER not in path.parts for name in own if name.is_function
    }
    for table in TABLES.glob("*.cpp"):
        text = re.sub(r"//.*|#define(?:.*\\\n)*.*", "", table.read_text(encoding="utf-8"))
        for row in ROW.finditer(text):
            missing -= set(CALLED.findall(first_argument(text, row.end())))
    return sorted(missing)


def main(arguments: list[str]) -> None:
    names = names_by_header()
    if arguments != ["--check"]:
        PAGE.write_text(page(names), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page(names):
        sys.exit(f"{PAGE.name} is out of date: run python3 -m codegen.api_table")
    elif missing := functions_without_a_row(names):
        sys.exit(f"No row in {TABLES.relative_to(ROOT)} calls {', '.join(missing)}")


if __name__ == "__main__":
    main(sys.argv[1:])
