"""Reads the catalogue, op_host/<family>/*.ops. docs/internals/adding-an-operator.md describes its rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

OP_HOST = Path(__file__).resolve().parent.parent / "op_host"

# In the order of opapi::Arch.
CHIPS = ("310p", "910b", "950")

# A dtype's name in the catalogue is its opapi::DType enumerator in lower case.
DTYPES = {
    name.lower(): name
    for name in (
        *("F32", "F16", "BF16", "F64", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "Bool"),
        *("C32", "C64", "C128", "I4", "U1", "HiF8", "F8E5M2", "F8E4M3", "F8E8M0", "F4E2M1", "F4E1M2"),
    )
}

HANDLE_KINDS = {
    "aclTensor*": "tensor",
    "aclTensorList*": "tensor_list",
    "aclScalar*": "scalar",
    "aclScalarList*": "scalar_list",
    "aclIntArray*": "int_array",
    "aclFloatArray*": "float_array",
    "aclBoolArray*": "bool_array",
    "aclDataType": "dtype",
    "char*": "string",
}

PLAIN_FORMATS = ("nd", "nc", "ncl", "nchw", "nhwc", "hwcn", "ncdhw", "ndhwc")
PRIVATE_FORMATS = ("nc1hwc0", "ndc1hwc0", "fractal_z", "fractal_nz")

FLAGS = ("out", "inout", "optional", "omissible", "fractal", "anyformat", "plain", "overlapping")

TENSOR_KINDS = ("tensor", "tensor_list")
DEFAULT_MAX_RANK = 8

ROW = re.compile(
    r"(?P<declare>declare )?(?P<prefix>acl)?(?P<name>\w+)\((?P<parameters>.*?)\)"
    r"(?: @(?P<chips>\S+)(?: else (?P<status>ACLNN_ERR_\w+))?)?"
    r"(?: = (?P<forward>\w+\(.*\))| -> (?P<body>\w+))?"
)
TAKES = re.compile(r"takes (?P<name>\w+)\((?P<tensors>.*)\)(?: @(?P<chips>\S+))?")

DTypesByChip = dict[str, tuple[str, ...]]


class CatalogueError(Exception):
    pass


@dataclass(frozen=True)
class FormatRule:
    """On these chips a tensor has one of `formats`, or else the format of the parameter `like`."""

    chips: tuple[str, ...]
    formats: tuple[str, ...] = ()
    like: str = ""


@dataclass(frozen=True)
class Scope:
    """What the statements above a row have set."""

    sets: dict[str, DTypesByChip]
    any_format: bool = False
    max_rank: int = DEFAULT_MAX_RANK


@dataclass(frozen=True)
class Parameter:
    name: str
    c_type: str
    kind: str  # A value of HANDLE_KINDS, or "value".
    role: str  # "in", "out" or "inout"
    optional: bool
    fractal: bool  # Takes the private formats, such as FRACTAL_NZ.
    max_rank: int
    dtypes: DTypesByChip | None  # None takes any.
    field: str  # Its name in a struct of named arguments.
    default: str | None  # C++ for that field, in the versions that lack the parameter.
    empty_is_null: bool
    any_format: bool = False  # Takes the private formats too, and pays them no heed.
    format_rules: tuple[FormatRule, ...] = ()
    overlapping: bool = False  # Its elements may share memory although they are written.


@dataclass(frozen=True)
class Accepted:
    """What a combination asks of one tensor. With no dtypes, it must be null."""

    dtypes: tuple[str, ...] = ()
    optional: bool = True
    min_rank: int = 0
    max_rank: int | None = None


@dataclass(frozen=True)
class Combination:
    name: str
    chips: tuple[str, ...]
    tensors: dict[str, Accepted]  # By parameter. All combinations of an operator have the same keys.


@dataclass(frozen=True)
class Operator:
    name: str  # Without its prefix.
    header: str
    source: Path
    parameters: tuple[Parameter, ...]
    chips: tuple[str, ...]
    forward: str | None  # A call that implements the row, in place of a function of its own.
    exported: bool
    c_declaration: str = ""  # For a plain C function that shares the header, and is written by hand.
    include: str = ""  # The header of the functions, other than operators, to which it may forward.
    body: str = ""  # The function that takes its arguments in a struct, which other versions may share.
    combinations: tuple[Combination, ...] = ()  # With none, its dtypes combine freely.
    line: int = 0
    workspace_margin: str = ""  # The function that gives what GetMaxWorkspaceSize adds, if there is one.
    prefix: str = "aclnn"
    status_elsewhere: str = ""  # What other chips return, if not ACLNN_ERR_PARAM_INVALID.

    @property
    def symbol(self) -> str:
        """The C function of phase two."""
        return self.prefix + self.name


@dataclass(frozen=True)
class Takes:
    """A `takes` statement, before it is narrowed to each version."""

    body: str
    name: str
    by_chip: dict[str, dict[str, Accepted]]  # Then by field.
    line: int


@contextmanager
def errors_at(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except CatalogueError as error:
        raise CatalogueError(f"{path}:{line}: {error}") from None


def parse_chips(text: str) -> tuple[str, ...]:
    chips = tuple(text.split("+")) if text else CHIPS
    if not set(chips) <= set(CHIPS):
        raise CatalogueError(f"chips must be among {CHIPS}, got '{text}'")
    return chips


def parse_dtypes(words: list[str], sets: dict[str, DTypesByChip]) -> DTypesByChip:
    """Each word adds a dtype or a named set; `-word` removes it, and `word@910b+950` limits it to those chips."""
    chosen: dict[str, set[str]] = {chip: set() for chip in CHIPS}
    for word in words:
        name, _, chips = word.removeprefix("-").partition("@")
        if name not in DTYPES and name not in sets:
            raise CatalogueError(f"'{name}' is neither a dtype nor a set")
        for chip in parse_chips(chips):
            members = {name} if name in DTYPES else set(sets[name][chip])
            chosen[chip] = chosen[chip] - members if word.startswith("-") else chosen[chip] | members
    return {chip: tuple(dtype for dtype in DTYPES if dtype in chosen[chip]) for chip in CHIPS}


def take_setting(words: list[str], prefix: str) -> str | None:
    """Removes the word that starts with `prefix`, and returns the rest of it."""
    found = [word for word in words if word.startswith(prefix)]
    if len(found) > 1:
        raise CatalogueError(f"'{prefix}' may be given once, got '{' '.join(found)}'")
    if not found:
        return None
    words.remove(found[0])
    return found[0].removeprefix(prefix)


def take_rank(words: list[str], prefix: str) -> int | None:
    text = take_setting(words, prefix)
    if text is not None and not text.isdigit():
        raise CatalogueError(f"'{prefix}' needs a number, got '{text}'")
    return None if text is None else int(text)


def field_name(parameter: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", re.sub(r"(Optional)?(Ref)?$", "", parameter)).lower()


def parse_format_rule(word: str) -> FormatRule:
    rule, _, chips = word.partition("@")
    if rule == "plain":
        return FormatRule(parse_chips(chips), PLAIN_FORMATS)
    key, _, value = rule.partition("=")
    if key == "format":
        return FormatRule(parse_chips(chips), like=value)
    if not set(value.split("|")) <= {*PLAIN_FORMATS, *PRIVATE_FORMATS}:
        raise CatalogueError(f"formats must be among {PLAIN_FORMATS + PRIVATE_FORMATS}, got '{value}'")
    return FormatRule(parse_chips(chips), tuple(value.split("|")))


def parse_scope(words: list[str], sets: dict[str, DTypesByChip]) -> Scope:
    max_rank = take_rank(words, "rank<=")
    if words not in (["anyformat"], ["plain"]):
        raise CatalogueError(f"'tensors' needs 'anyformat' or 'plain', and perhaps 'rank<=', got '{' '.join(words)}'")
    return Scope(sets, words == ["anyformat"], DEFAULT_MAX_RANK if max_rank is None else max_rank)


def parse_parameter(text: str, scope: Scope) -> Parameter:
    declaration, _, annotations = text.partition(":")
    c_type, _, name = declaration.strip().rpartition(" ")
    if not c_type:
        raise CatalogueError(f"a parameter needs a type and a name, got '{text.strip()}'")
    words = annotations.split()
    max_rank = take_rank(words, "rank<=")
    field, default = take_setting(words, "as="), take_setting(words, "default=")
    rules = [word for word in words if word.startswith(("format=", "formats=", "plain@"))]
    dtypes = [word for word in words if word not in (*FLAGS, *rules)]
    kind = HANDLE_KINDS.get(c_type.removeprefix("const "), "value")
    if kind not in TENSOR_KINDS:
        scope = Scope(scope.sets)
    return Parameter(
        name=name,
        c_type=c_type,
        kind=kind,
        role=next((word for word in words if word in ("out", "inout")), "in"),
        optional="optional" in words or "omissible" in words,
        fractal="fractal" in words,
        max_rank=scope.max_rank if max_rank is None else max_rank,
        dtypes=parse_dtypes(dtypes, scope.sets) if dtypes else None,
        field=field or field_name(name),
        default=default,
        empty_is_null="omissible" in words,
        any_format="anyformat" in words or (scope.any_format and not {"plain", "fractal"} & set(words)),
        format_rules=tuple(map(parse_format_rule, rules)),
        overlapping="overlapping" in words,
    )


def apply_changes(base: Operator, changes: list[str], scope: Scope) -> list[Parameter]:
    parameters = list(base.parameters)

    def position(name: str) -> int:
        names = [parameter.name for parameter in parameters]
        if name not in names:
            raise CatalogueError(f"{base.name} has no parameter '{name}'")
        return names.index(name)

    for change in changes:
        if change.startswith("-"):
            del parameters[position(change[1:].strip())]
        elif change.startswith("+"):
            added, _, successor = change[1:].partition(" before ")
            parameters.insert(position(successor) if successor else len(parameters), parse_parameter(added, scope))
        else:
            changed = parse_parameter(change, scope)
            parameters[position(changed.name)] = changed
    return parameters


def parse_row(row: re.Match[str], blank: Operator, above: list[Operator], scope: Scope) -> Operator:
    """`blank` has what the row's place in its file decides."""
    items = [item.strip() for item in row["parameters"].split(",")]
    if items[0].startswith("like "):
        name = items[0].removeprefix("like ")
        base = next((op for op in above if op.name == name), None)
        if base is None:
            raise CatalogueError(f"'like' needs a row above it in the same file, got '{name}'")
        parameters = apply_changes(base, items[1:], scope)
        body = "" if row["forward"] else base.body
        blank = replace(blank, chips=base.chips, status_elsewhere=base.status_elsewhere, body=body)
    else:
        parameters = [parse_parameter(item, scope) for item in items]
    op = replace(
        blank,
        name=row["name"],
        prefix=row["prefix"] or blank.prefix,
        parameters=tuple(parameters),
        chips=parse_chips(row["chips"]) if row["chips"] else blank.chips,
        status_elsewhere=(row["status"] or "") if row["chips"] else blank.status_elsewhere,
        forward=row["forward"],
        exported=not row["declare"],
        body=row["body"] or blank.body,
    )
    for index, p in enumerate(parameters):
        if any(p.name == other.name or (op.body and p.field == other.field) for other in parameters[:index]):
            raise CatalogueError(f"{op.name} has two parameters for '{p.name}'")
        if not op.body and (p.empty_is_null or p.default or p.field != field_name(p.name)):
            raise CatalogueError(f"'{p.name}' has 'omissible', 'default=' or 'as=', which need a row with '->'")
        if unknown := {rule.like for rule in p.format_rules} - {"", *(other.name for other in parameters)}:
            raise CatalogueError(f"'{p.name}' needs the format of '{min(unknown)}', which {op.name} lacks")
    return op


def parse_accepted(text: str, chip: str, sets: dict[str, DTypesByChip]) -> tuple[str, Accepted]:
    field, _, annotations = text.partition(":")
    words = annotations.split()
    min_rank, max_rank = take_rank(words, "rank>="), take_rank(words, "rank<=")
    dtypes = [word for word in words if word != "optional"]
    if not dtypes:
        raise CatalogueError(f"a combination needs the dtypes of '{field.strip()}'")
    return field.strip(), Accepted(parse_dtypes(dtypes, sets)[chip], "optional" in words, min_rank or 0, max_rank)


def parse_takes(takes: re.Match[str], line: int, above: list[Operator], sets: dict[str, DTypesByChip]) -> Takes:
    if not above or not above[-1].body:
        raise CatalogueError("'takes' must follow a row with '->'")
    items = takes["tensors"].split(",")
    by_chip = {chip: dict(parse_accepted(item, chip, sets) for item in items) for chip in parse_chips(takes["chips"])}
    return Takes(above[-1].body, takes["name"], by_chip, line)


def narrow(asked: dict[str, Accepted], fields: set[str], op: Operator, chip: str) -> dict[str, Accepted] | None:
    """What is left of a combination within one version's own parameters. None if nothing is."""
    own = {p.field: p for p in op.parameters if p.field in fields}
    if chip not in op.chips or any(not it.optional and field not in own for field, it in asked.items()):
        return None
    tensors = {}
    for field, p in own.items():
        it = asked.get(field, Accepted())
        dtypes = tuple(d for d in it.dtypes if it.min_rank <= p.max_rank and (not p.dtypes or d in p.dtypes[chip]))
        optional = it.optional and p.optional
        if not dtypes and not optional:
            return None
        max_rank = it.max_rank if it.max_rank is not None and it.max_rank < p.max_rank else None
        tensors[p.name] = Accepted(dtypes, optional, it.min_rank, max_rank) if dtypes else Accepted()
    return tensors


def combinations_of(takes: Takes, fields: set[str], op: Operator) -> list[Combination]:
    """One for all the chips on which it comes to the same."""
    left = {chip: narrow(asked, fields, op, chip) for chip, asked in takes.by_chip.items()}
    distinct = [it for index, it in enumerate(left.values()) if it and it not in list(left.values())[:index]]
    return [Combination(takes.name, tuple(chip for chip in left if left[chip] == it), it) for it in distinct]


def add_combinations(operators: list[Operator], table: list[Takes], path: Path) -> None:
    for takes in table:
        versions = {index: op for index, op in enumerate(operators) if op.body == takes.body}
        fields = {field for it in table if it.body == takes.body for asked in it.by_chip.values() for field in asked}
        tensors = {p.field for op in versions.values() for p in op.parameters if p.kind in TENSOR_KINDS}
        found = {index: combinations_of(takes, fields & tensors, op) for index, op in versions.items()}
        with errors_at(path, takes.line):
            if unknown := {field for asked in takes.by_chip.values() for field in asked} - tensors:
                raise CatalogueError(
                    f"{takes.body} has no tensor '{min(unknown)}'; it has {', '.join(sorted(tensors))}"
                )
            if not any(found.values()):
                raise CatalogueError(f"no version of {takes.body} has parameters that allow this combination")
        for index, op in versions.items():
            operators[index] = replace(op, combinations=(*op.combinations, *found[index]))
    for op in operators:
        for chip in op.chips if any(takes.body == op.body for takes in table) else ():
            if not any(chip in combination.chips for combination in op.combinations):
                raise CatalogueError(f"{path}:{op.line}: {op.name} takes no combination on {chip}")


def add_margins(operators: list[Operator], names: list[str], margin: str) -> None:
    if unknown := set(names) - {op.name for op in operators}:
        raise CatalogueError(f"'max_workspace' needs rows above it in the same file, got '{min(unknown)}'")
    operators[:] = [replace(op, workspace_margin=margin) if op.name in names else op for op in operators]


def statements(path: Path) -> Iterator[tuple[int, str]]:
    """Yields (line number, text). An indented line continues the one before."""
    text = re.sub(r"[ \t]*#.*", "", path.read_text(encoding="utf-8"))
    for match in re.finditer(r"^\S.*(?:\n[ \t]+.*)*", text, re.MULTILINE):
        yield text.count("\n", 0, match.start()) + 1, " ".join(match.group().split())


def parse_file(path: Path, sets: dict[str, DTypesByChip]) -> list[Operator]:
    """Adds the file's dtype sets to `sets`."""
    operators: list[Operator] = []
    table = []
    header = include = ""
    scope = Scope(sets)
    for number, statement in statements(path):
        with errors_at(path, number):
            if match := re.fullmatch(r"dtypes (\w+) = (.*)", statement):
                sets[match[1]] = parse_dtypes(match[2].split(), sets)
            elif match := re.fullmatch(r"header (\w+\.h)", statement):
                header = match[1]
            elif match := re.fullmatch(r"tensors (.*)", statement):
                scope = parse_scope(match[1].split(), sets)
            elif match := re.fullmatch(r"include (\S+\.h)", statement):
                include = match[1]
            elif match := re.fullmatch(r"function (.*\baclnn(\w+)\(.*\))", statement):
                operators.append(Operator(match[2], header, path, (), CHIPS, None, False, match[1]))
            elif match := re.fullmatch(r"max_workspace (.*) \+ (\w+)", statement):
                add_margins(operators, match[1].split(), match[2])
            elif match := TAKES.fullmatch(statement):
                table.append(parse_takes(match, number, operators, sets))
            elif match := ROW.fullmatch(statement):
                blank = Operator("", header, path, (), CHIPS, None, True, include=include, line=number)
                operators.append(parse_row(match, blank, operators, scope))
            else:
                raise CatalogueError(
                    "expected 'dtypes', 'tensors', 'header', 'include', 'function', 'takes' or an operator, "
                    f"got '{statement}'"
                )
    add_combinations(operators, table, path)
    return operators


def load() -> list[Operator]:
    """Every row, the ones that are only declared too."""
    shared: dict[str, DTypesByChip] = {}
    parse_file(OP_HOST / "dtypes.ops", shared)
    return [operator for path in sorted(OP_HOST.glob("*/*.ops")) for operator in parse_file(path, dict(shared))]
