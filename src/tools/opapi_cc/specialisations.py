"""Explicit specialisations inside a class, which g++ refuses, become constrained templates that mean the same.

template <int N> void f();        template <int N> void f();
template <> void f<1>() {}   ->   template <int A = 1> requires(A == (1)) void f() {}
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .declarations import parameters
from .text import Edit, Span, Text

SCOPE_OR_TEMPLATE = re.compile(r"[{}]|template\s*<(\s*>)?")
CLASS_NAME = re.compile(r"\s*(?:struct|class|union)\s+(\w+)\s*<")
FUNCTION_NAME = re.compile(r"[^;{]*?\b(operator\s*\(\s*\)|operator\s*\[\s*\]|\w+)\s*<")


@dataclass(frozen=True)
class Specialisation:
    head: Span  # `template <>`
    name: str
    arguments: int  # The `<` after the name.
    is_class: bool


def read_specialisation(text: Text, head: Span) -> Specialisation | None:
    if match := CLASS_NAME.match(text.code, head.end):
        return Specialisation(head, match[1], match.end() - 1, is_class=True)
    position = head.end
    while match := FUNCTION_NAME.match(text.code, position):
        position = text.closer(match.end() - 1) + 1
        if text.code[position : position + 256].lstrip().startswith("("):
            return Specialisation(head, match[1], match.end() - 1, is_class=False)
    return None


def find_primary(text: Text, special: Specialisation, templates: list[int]) -> int | None:
    """The `<` of the nearest of the class's earlier templates that has the same name."""
    name = r"\s*".join(re.escape(token) for token in re.findall(r"\w+|\S", special.name))
    declares = re.compile(rf"\s*(struct|class|union)\s+{name}\b" if special.is_class else rf"[^;{{]*?\b{name}\s*\(")
    return next((at for at in reversed(templates) if declares.match(text.code, text.closer(at) + 1)), None)


def constrain(text: Text, special: Specialisation, primary: int) -> list[Edit]:
    given = [text.one_line(item) for item in text.items(special.arguments)]
    declared = parameters(text, primary)
    if len(given) != len(declared) or any(parameter.is_pack for parameter in declared):
        raise text.error(special.head.begin, "an explicit specialisation in a class must give each template argument")
    names = [f"OpapiArgument{index}" for index in range(len(declared))]
    renamed = {text.one_line(each.name): name for each, name in zip(declared, names, strict=True) if each.name}

    def copy(span: Span) -> str:
        return re.sub(r"(?<!::)\b\w+", lambda word: renamed.get(word[0], word[0]), text.one_line(span))

    heads, conditions = [], []
    for parameter, name, argument in zip(declared, names, given, strict=True):
        head = copy(parameter.declaration) + ("" if parameter.name else f" {name}")
        is_type = re.fullmatch(r"(class|typename)\s+\w+", head)
        conditions.append(f"__is_same({name}, {argument})" if is_type else f"{name} == ({argument})")
        default = copy(parameter.default) if parameter.default else argument
        heads.append(head if special.is_class else f"{head} = {default}")
    return [
        Edit(special.head, f"template <{', '.join(heads)}> requires({' && '.join(conditions)})"),
        Edit(
            Span(special.arguments, text.closer(special.arguments) + 1),
            f"<{', '.join(names)}>" if special.is_class else "",
        ),
    ]


def edits(text: Text) -> Iterator[Edit]:
    scopes: list[tuple[int, list[int]]] = []  # Each open brace, and the templates directly inside it so far.
    for match in SCOPE_OR_TEMPLATE.finditer(text.code):
        if match[0] == "{":
            scopes.append((match.start(), []))
        elif not scopes:
            continue
        elif match[0] == "}":
            scopes.pop()
        elif not match[1]:
            scopes[-1][1].append(match.end() - 1)
        else:
            brace, templates = scopes[-1]
            if re.search(r"\b(namespace|extern)\b", text.code[text.statement_start(brace) : brace]):
                continue
            special = read_specialisation(text, Span(*match.span()))
            if special and (primary := find_primary(text, special, templates)):
                yield from constrain(text, special, primary)
