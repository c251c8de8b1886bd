"""In C++17, g++ wants a constexpr constructor to initialise each member before its body. The vendor's does not.

constexpr Point() { x = 1; }  ->  constexpr Point() : x{} { x = 1; }
"""

import re
from collections.abc import Iterator

from .text import Edit, Span, Text, insertion

CONSTRUCTOR = re.compile(r"constexpr\s+(?:explicit\s+|inline\s+)*(\w+)\s*\(")
BODY = re.compile(r"\s*(?:noexcept\s*)?\{")
ASSIGNED = re.compile(r"\b(\w+)\s*(?:\[[^;=]*\]\s*)?=(?!=)")
BARE_MEMBER = re.compile(r"(?![^=]*\b(?:static|using|typedef|friend)\b)[^=]*[\s*](\w+)\s*(?:\[[^=]*\]\s*)?")


def bare_members(text: Text, name: str, before: int) -> Iterator[str]:
    """The data members without an initialiser of the class `name` that starts last before a position."""
    heads = list(re.compile(rf"(?:struct|class)\s+{name}\b[^;{{]*\{{").finditer(text.code, 0, before))
    if not heads:
        return
    for at, mark in text.outermost(Span(heads[-1].end(), text.closer(heads[-1].end() - 1))):
        if mark == ";" and (member := BARE_MEMBER.fullmatch(text.code, text.statement_start(at), at)):
            yield member[1]


def edits(text: Text) -> Iterator[Edit]:
    for match in CONSTRUCTOR.finditer(text.code):
        if not (body := BODY.match(text.code, text.closer(match.end() - 1) + 1)):
            continue
        assigned = set(ASSIGNED.findall(text.code, body.end(), text.closer(body.end() - 1)))
        if assigned and (members := [each for each in bare_members(text, match[1], match.start()) if each in assigned]):
            yield insertion(body.end() - 1, f": {', '.join(each + '{}' for each in members)} ")
