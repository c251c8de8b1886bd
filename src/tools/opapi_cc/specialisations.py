"""Explicit specialisations inside a class, which g++ refuses, become templates that mean the same.

template <int N> void f();        template <int N> void f();
template <> void f<1>() {}   ->   template <int A = 1> requires(A == (1)) void f() {}

template <int N> struct S;        template <int N, class = void> struct S;
template <> struct S<1> {};  ->   template <class Spare> struct S<1, Spare> {};
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .declarations import parameters
from .text import Edit, Span, Text, insertion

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


def find_primaries(text: Text, special: Specialisation, templates: list[int]) -> list[int]:
    """The `<` of each of the class's earlier templates that has the same name."""
    name = r"\s*".join(re.escape(token) for token in re.findall(r"\w+|\S", special.name))
    declares = re.compile(rf"\s*(struct|class|union)\s+{name}\b" if special.is_class else rf"[^;{{]*?\b{name}\s*\(")
    return [at for at in templates if declares.match(text.code, text.closer(at) + 1)]


def make_partial(text: Text, special: Specialisation) -> list[Edit]:
    return [
        Edit(special.head, "template <class OpapiSpare>"),
        insertion(text.closer(special.arguments), ", OpapiSpare"),
    ]


def add_spare_parameter(text: Text, declarations: list[int]) -> Iterator[Edit]:
    """To the primary template, whose first declaration gives the default, and to its partial specialisations."""
    for at in declarations:
        yield insertion(text.closer(at), ", class OpapiSpare" + (" = void" if at == declarations[0] else ""))
        if partial := CLASS_NAME.match(text.code, text.closer(at) + 1):
            yield insertion(text.closer(partial.end() - 1), ", OpapiSpare")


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
        heads.append(f"{head} = {default}")
    return [
        Edit(special.head, f"template <{', '.join(heads)}> requires({' && '.join(conditions)})"),
        Edit(Span(special.arguments, text.closer(special.arguments) + 1)),
    ]


def edits(text: Text) -> Iterator[Edit]:
    scopes: list[tuple[int, list[int]]] = []  # Each open brace, and the templates directly inside it so far.
    classes: dict[int, tuple[Specialisation, list[int]]] = {}  # By the first declaration.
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
            if not special or not (primaries := find_primaries(text, special, templates)):
                continue
            if special.is_class:
                classes[primaries[0]] = special, templates
                yield from make_partial(text, special)
            else:
                yield from constrain(text, special, primaries[-1])
    for special, templates in classes.values():
        yield from add_spare_parameter(text, find_primaries(text, special, templates))
