"""Preprocessed C++ as text: enough of its structure to edit it without moving any line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .options import CompileError

LINE_MARKER = re.compile(r'^# (\d+) "(.*)"(.*)\n', re.MULTILINE)
DIRECTIVE = re.compile(r"^#.*", re.MULTILINE)
NOT_CODE = re.compile(
    r"""\n\#.*|R"([^\s()\\"]*)\((?s:.*?)\)\1"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.[0-9a-fA-F]*)'""",
)
# `<` also compares and shifts. These are the spellings that never open or close template arguments.
PUNCTUATION = re.compile(r"->|<<|<=|(?<=\s)>=|[][(){}<>,;=]")
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


@dataclass(frozen=True)
class Span:
    begin: int
    end: int


@dataclass(frozen=True)
class Edit:
    span: Span
    text: str = ""


def insertion(position: int, text: str) -> Edit:
    return Edit(Span(position, position), text)


class Text:
    def __init__(self, original: str) -> None:
        self.original = "\n" + original
        # The same offsets, with literals and directives blanked.
        self.code = NOT_CODE.sub(lambda match: " " * len(match[0]), self.original)

    def error(self, position: int, message: str) -> CompileError:
        marker = list(LINE_MARKER.finditer(self.original, 0, position))[-1]
        line = int(marker[1]) + self.original.count("\n", marker.end(), position)
        return CompileError(f"{marker[2]}:{line}: {message}")

    def one_line(self, span: Span) -> str:
        return DIRECTIVE.sub("", self.original[span.begin : span.end]).replace("\n", " ").strip()

    def code_outside(self, folder: str) -> str:
        """The code that comes from files which are not below `folder`."""
        markers = list(LINE_MARKER.finditer(self.original))
        ends = [marker.start() for marker in markers[1:]] + [len(self.code)]
        pairs = zip(markers, ends, strict=True)
        return " ".join(self.code[marker.end() : end] for marker, end in pairs if not marker[2].startswith(folder))

    def skip_space_back(self, position: int) -> int:
        while position > 0 and self.code[position - 1].isspace():
            position -= 1
        return position

    def statement_start(self, position: int) -> int:
        while position > 0 and self.code[position - 1] not in ";{}":
            position -= 1
        return position

    def closer(self, opener: int) -> int:
        """Where the bracket at `opener` closes."""
        bracket = self.code[opener]
        if bracket == "<":
            found = (at for at, mark in self.outermost(Span(opener + 1, len(self.code))) if mark in (">", ";"))
            if self.code[(position := next(found, opener))] == ">":
                return position
        else:
            depth = 0
            for match in re.compile(f"[\\{bracket}\\{CLOSERS[bracket]}]").finditer(self.code, opener):
                depth += 1 if match[0] == bracket else -1
                if depth == 0:
                    return match.start()
        raise self.error(opener, f"this '{bracket}' is not closed")

    def opener(self, closer: int) -> int:
        """Where the bracket at `closer` opens."""
        bracket = self.code[closer]
        partner = next(key for key, value in CLOSERS.items() if value == bracket)
        position = closer - 1
        while position > 0 and self.code[position] != ";":
            pair = self.code[position - 1 : position + 1]
            if pair in ("->", "<<", "<="):
                position -= 1
            elif pair[1] == partner:
                return position
            elif pair[1] in ")]}" or pair[1] == bracket:
                position = self.opener(position)
            position -= 1
        raise self.error(closer, f"this '{bracket}' is not opened")

    def outermost(self, span: Span) -> Iterator[tuple[int, str]]:
        """The punctuation of a span that is inside none of its brackets, opening brackets included."""
        position, angles = span.begin, 0
        while match := PUNCTUATION.search(self.code, position, span.end):
            mark, position = match[0], match.end()
            if angles == 0 or mark == ";":
                yield match.start(), mark
            if mark in ("(", "[", "{"):
                position = self.closer(match.start()) + 1
            elif mark in ("<", ">"):
                angles = max(0, angles + (1 if mark == "<" else -1))

    def items(self, opener: int) -> list[Span]:
        """What the commas separate within the bracket at `opener`."""
        inside = Span(opener + 1, self.closer(opener))
        if not self.one_line(inside):
            return []
        cuts = [opener, *(at for at, mark in self.outermost(inside) if mark == ","), inside.end]
        return [Span(begin + 1, end) for begin, end in zip(cuts, cuts[1:], strict=False)]

    def edited(self, edits: list[Edit]) -> str:
        """Removed text leaves its line ends and directives behind. An edit within a removed span is dropped."""
        parts, position = [], 1
        for edit in sorted(edits, key=lambda each: (each.span.begin, each.span.end > each.span.begin, -each.span.end)):
            if edit.span.begin < position:
                continue
            removed = self.original[edit.span.begin : edit.span.end]
            layout = "".join(re.findall(r"\n(?:#.*)?", removed))
            parts += [self.original[position : edit.span.begin], edit.text, layout]
            if not layout:
                parts.append(" " * (len(removed) - len(edit.text)))
            position = edit.span.end
        return "".join([*parts, self.original[position:]])
