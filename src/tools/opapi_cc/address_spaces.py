"""A pointer into one of a core's memories cannot point into another. g++ knows no address spaces, so this reads the
plain cases from the text: a pointer that gets another pointer of the same function, or a cast, plus any offset.
"""

from __future__ import annotations

import re

from .definitions import Definition
from .text import Text

SPACE = r"__(?:gm|ubuf|cbuf|ca|cb|cc)__"
POINTER = re.compile(rf"({SPACE})[\w\s:]*\*\s*(?:(?:const|__restrict__|__restrict)\s+)*(\w+)\s*(?=[=,;)])")
ASSIGNMENT = re.compile(r"(\w+)\s*=([^;,?.[]*);")
PLAIN_SOURCE = re.compile(r"\s*(\w+)\s*(?:\+.*)?", re.DOTALL)
CAST = re.compile(rf"\s*(?:\(|\w+_cast\s*<)\s*(?:const\s+)?({SPACE})[\w\s:]*\*\s*[)>]")


def check(marked: Text, defined: Definition) -> None:
    begin, end = defined.function.parameters, defined.body.end
    declarations = list(POINTER.finditer(marked.code, begin, end))
    spaces: dict[str, set[str]] = {}
    for each in declarations:
        spaces.setdefault(each[2], set()).add(each[1])
    declared_at = {each.start(2) for each in declarations}
    for assignment in ASSIGNMENT.finditer(marked.code, defined.body.begin, end) if spaces else []:
        if assignment.start() not in declared_at and marked.token_before(assignment.start())[1] not in ";{})":
            continue
        target, source = spaces.get(assignment[1], set()), set()
        if cast := CAST.match(assignment[2]):
            source = {cast[1]}
        elif plain := PLAIN_SOURCE.fullmatch(assignment[2]):
            source = spaces.get(plain[1], set())
        if len(target) == len(source) == 1 and target != source:
            raise marked.error(
                assignment.start(),
                f"the {min(target)} pointer {assignment[1]} cannot take a {min(source)} address; copy the data instead",
            )
