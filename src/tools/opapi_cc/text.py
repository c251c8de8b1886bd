"""Preprocessed C++ as text: enough of its structure to edit it without moving any line."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from .errors import CompileError
from .lexer import Kind, plain_code, scan

LINE_MARKER = re.compile(r'# (\d+) "(.*)"([ \d]*)')
# The directives whose effect goes beyond the next statement.
LASTING_DIRECTIVE = re.compile(r"#(?!pragma)|#pragma\s+(pack|GCC\s+(diagnostic|visibility))\b")
PUNCTUATION = re.compile(r"[][(){}<>,;=@]")
BEFORE_AN_EXPRESSION = {"return", "co_return", "else", "do", "sizeof", "__extension__"}
CLOSERS = {"(": ")", "[": "]", "{": "}"}
OPENERS = {closer: opener for opener, closer in CLOSERS.items()}

Mark = tuple[int, str]  # A punctuator, after its position.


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


def word_pattern(word: str, then: str = "") -> re.Pattern[str]:
    """A whole word. A pattern that began with \\b would be searched many times slower."""
    return re.compile(rf"{word}(?<!\w{word})\b{then}")


def file_name(marker: re.Match[str]) -> str:
    return re.sub(r"\\(.)", r"\1", marker[2])


class Text:
    def __init__(self, original: str) -> None:
        self.original = "\n" + original
        self._not_code = list(scan(self.original))
        self.code = plain_code(self.original, self._not_code)  # At the same offsets.

    def _not_code_in(self, span: Span) -> list[tuple[int, int, Kind]]:
        return self._not_code[bisect_left(self._not_code, (span.begin,)) : bisect_left(self._not_code, (span.end,))]

    def _line_markers(self, end: int) -> list[re.Match[str]]:
        found = (LINE_MARKER.match(self.original, begin) for begin, _, _ in self._not_code_in(Span(0, end)))
        return [marker for marker in found if marker]

    def error(self, position: int, message: str) -> CompileError:
        marker = self._line_markers(position)[-1]
        line = int(marker[1]) + self.original.count("\n", marker.end(), position) - 1
        return CompileError(f"{file_name(marker)}:{line}: {message}")

    def _stretches(self) -> Iterator[tuple[re.Match[str], Span]]:
        """The code after each line marker."""
        markers = self._line_markers(len(self.code))
        ends = [*(marker.start() for marker in markers[1:]), len(self.code)]
        return ((marker, Span(min(marker.end() + 1, end), end)) for marker, end in zip(markers, ends))

    def by_file(self) -> Iterator[tuple[str, str]]:
        """Each stretch of code, after the name of its file."""
        return ((file_name(marker), self.code_of(span)) for marker, span in self._stretches())

    @cached_property
    def own_stretches(self) -> list[Span]:
        """The code that comes neither from a system header, such as ours, nor from one of its macros."""
        return [span for marker, span in self._stretches() if "3" not in marker[3] and self.code_of(span).strip()]

    def one_line(self, span: Span) -> str:
        """The source of a span, to be put somewhere else. Only a raw string keeps its line ends."""
        parts, position = [], span.begin
        for begin, end, kind in self._not_code_in(span):
            parts.append(self.original[position:begin].replace("\n", " "))
            parts.append(self.original[begin:end] if kind is Kind.LITERAL else "")
            position = end
        return "".join([*parts, self.original[position : span.end].replace("\n", " ")]).strip()

    def code_of(self, span: Span) -> str:
        return self.code[span.begin : span.end]

    def token_before(self, position: int) -> Mark:
        """A word, `::` or one character."""
        end = position
        while end > 1 and self.code[end - 1].isspace():
            end -= 1
        begin = end
        while self.code[begin - 1].isalnum() or self.code[begin - 1] == "_":
            begin -= 1
        if begin == end:
            begin -= 2 if self.code.endswith("::", 0, end) else 1
        return begin, self.code[begin:end]

    def name_start(self, position: int) -> int:
        """Where the word at a position starts, together with its scopes."""
        while (joint := self.token_before(position))[1] == "::":
            position, scope = self.token_before(joint[0])
            if not scope.isidentifier() or scope in BEFORE_AN_EXPRESSION | {"void"}:
                return joint[0]
        return position

    def statement_start(self, position: int) -> int:
        while position > 0 and self.code[position - 1] not in ";{}":
            position -= 1
        return position

    @cached_property
    def _braces(self) -> tuple[list[int], list[int]]:
        """The position of each brace, and that of the innermost one which is open after it."""
        positions, innermost, stack = [0], [0], [0]
        for match in re.finditer(r"[{}]", self.code):
            if match[0] == "{":
                stack.append(match.start())
            elif len(stack) > 1:
                stack.pop()
            positions.append(match.start())
            innermost.append(stack[-1])
        return positions, innermost

    def scope(self, position: int) -> int:
        """The `{` around a position, or 0 if there is none."""
        positions, innermost = self._braces
        return innermost[bisect_left(positions, position) - 1]

    def head(self, brace: int) -> str:
        """The code that leads up to a `{`."""
        return self.code[self.statement_start(brace) : brace]

    def is_at_namespace_scope(self, position: int) -> bool:
        brace = self.scope(position)
        return not brace or re.search(r"\b(namespace|extern)\b", self.head(brace)) is not None

    def closer(self, opener: int) -> int:
        """Where the bracket at `opener` closes."""
        bracket = self.code[opener]
        if bracket == "<":
            if closer := self._angle_pairs(list(self._declaration_marks(opener)), opener).get(opener):
                return closer
        else:
            depth = 0
            for match in re.compile(f"[\\{bracket}\\{CLOSERS[bracket]}]").finditer(self.code, opener):
                depth += 1 if match[0] == bracket else -1
                if depth == 0:
                    return match.start()
        raise self.error(opener, f"this '{bracket}' is not closed")

    def opener(self, closer: int) -> int:
        """Where the round, square or curly bracket at `closer` opens."""
        bracket, depth = self.code[closer], 0
        for position in range(closer, 0, -1):
            depth += (self.code[position] == bracket) - (self.code[position] == OPENERS[bracket])
            if depth == 0:
                return position
        raise self.error(closer, f"this '{bracket}' is not opened")

    def marks(self, begin: int, end: int | None = None) -> Iterator[Mark]:
        """The punctuation outside round, square and curly brackets, and their openers. A stray closer is the last."""
        while match := PUNCTUATION.search(self.code, begin, end or len(self.code)):
            yield match.start(), match[0]
            if match[0] in OPENERS:
                return
            begin = self.closer(match.start()) + 1 if match[0] in CLOSERS else match.end()

    def _declaration_marks(self, begin: int) -> Iterator[Mark]:
        """Up to a `;` or a function's body, neither of which can be inside angle brackets."""
        for at, mark in self.marks(begin):
            yield at, mark
            if mark == ";" or (mark == "{" and self.token_before(at)[1] in (")", "const", "noexcept")):
                return

    def _evidence_of_comparison(self, at: int) -> tuple[bool, bool, bool, int]:
        """Only name lookup could tell for certain that a `<` compares. This sorts the likeliest last."""
        name = self.token_before(at)[1]
        if not name.isidentifier():
            return True, True, True, at
        is_number = re.compile(rf"(?:int|long|unsigned|bool|auto|_t) {name}\s*[=,;>){{]").search(self.code, 0, at)
        return False, bool(is_number), self.code[at - 1].isspace(), at

    def _angle_pairs(self, marks: list[Mark], certain: int = 0) -> dict[int, int]:
        """The `>` of each `<` that is no comparison. There are as few comparisons as lets all the others close."""
        comparisons: set[int] = set()

        def balance(stretch: list[Mark], keeps_lists_open: bool) -> None:
            opened: list[int] = []
            candidates: list[int] = []
            for at, mark in stretch:
                if mark == "<" and at not in comparisons:
                    is_sure = at == certain or self.token_before(at)[1] == "template"
                    if not opened:
                        candidates = []
                    opened += [] if is_sure and keeps_lists_open else [at]
                    candidates += [] if is_sure else [at]
                elif mark == ">" and opened:
                    opened.pop()
            if opened:
                comparisons.update(sorted(candidates, key=self._evidence_of_comparison)[-len(opened) :])

        # Template parameters may have an `=` among them, but template arguments may not.
        cuts = [index for index, (_, mark) in enumerate(marks) if mark == "="]
        for begin, end in zip([0, *cuts], cuts):
            balance(marks[begin:end], keeps_lists_open=True)
        balance(marks, keeps_lists_open=False)
        pairs, stack = {}, []
        for at, mark in marks:
            if mark == "<" and at not in comparisons:
                stack.append(at)
            elif mark == ">" and stack:
                pairs[stack.pop()] = at
        return pairs

    def groups(self, begin: int, end: int | None = None) -> Iterator[tuple[Span, str]]:
        """Like marks(), but a whole bracket of any kind is one span. Without an end, up to that of the declaration."""
        marks = list(self.marks(begin, end) if end else self._declaration_marks(begin))
        pairs, position = self._angle_pairs(marks), begin
        for at, mark in marks:
            if at >= position and (at in pairs or mark not in "<>"):
                position = (self.closer(at) if mark in CLOSERS else pairs.get(at, at)) + 1
                yield Span(at, position), mark

    def split(self, span: Span) -> list[Span]:
        """What the commas separate."""
        if not self.code_of(span).strip():
            return []
        cuts = [group.begin for group, mark in self.groups(span.begin, span.end) if mark == ","]
        return [Span(begin + 1, end) for begin, end in zip([span.begin - 1, *cuts], [*cuts, span.end])]

    def inside(self, opener: int) -> Span:
        return Span(opener + 1, self.closer(opener))

    def _layout(self, span: Span) -> str:
        """What removed text leaves behind, so that the lines after it keep their numbers and their settings."""
        parts, position = [], span.begin
        for begin, end, kind in self._not_code_in(span):
            if kind is Kind.DIRECTIVE and LASTING_DIRECTIVE.match(self.original, begin):
                parts += ["\n" * self.original.count("\n", position, begin), self.original[begin:end]]
                position = end
        return "".join([*parts, "\n" * self.original.count("\n", position, span.end)])

    def edited(self, edits: list[Edit]) -> str:
        """An edit within a removed span is dropped."""
        parts, position = [], 1
        for edit in sorted(edits, key=lambda each: (each.span.begin, each.span.end > each.span.begin, -each.span.end)):
            if edit.span.begin < position:
                continue
            padding = " " * (edit.span.end - edit.span.begin - len(edit.text))
            parts += [self.original[position : edit.span.begin], edit.text, self._layout(edit.span) or padding]
            position = edit.span.end
        return "".join([*parts, self.original[position:]])
