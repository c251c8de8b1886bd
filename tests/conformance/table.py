"""The table of rows: one for each operator, from the files in rows/."""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from codegen import catalogue

PARAM_NULLPTR = 161001
PARAM_INVALID = 161002

# As a row's magnitude: the reference itself, on the absolute values of its tensors and scalars.
OF_ABSOLUTES = "of absolutes"

OPERATORS = {operator.name: operator for operator in catalogue.load() if operator.exported}


@dataclass(frozen=True)
class Refusal:
    words: tuple[str, ...]
    status: int
    chips: tuple[str, ...]
    arguments: dict


def refusal(words: str | tuple[str, ...], status=PARAM_INVALID, chips=catalogue.CHIPS, /, **arguments) -> Refusal:
    """A call that must fail with `words` in its message. Arguments not given are those of the row's first sample."""
    return Refusal((words,) if isinstance(words, str) else words, status, chips, arguments)


@dataclass(frozen=True)
class Row:
    operator: catalogue.Operator  # The one that is called.
    parameters: tuple[catalogue.Parameter, ...]  # As the samples and the reference name them.
    samples: Callable[..., Iterable[dict]]
    reference: Callable
    magnitude: Callable | str | None = None
    exact: bool = False
    signed_zeros: bool = False
    verify: Callable | None = None
    dense: tuple[str, ...] = ()
    resized: tuple[str, ...] = ()
    lead: str | None = None
    tagged: bool = False
    errors: Iterable[Refusal] = ()
    forwarded: dict[str, str] = field(default_factory=dict)  # From a name in `parameters` to the operator's own.

    def own_name(self, name: str) -> str:
        return self.forwarded.get(name, name)

    def format_of(self, operand) -> str:
        is_tagged = self.tagged and operand.format == "ND"
        return {3: "NCL", 4: "NCHW", 5: "NCDHW"}.get(operand.values.dim(), "ND") if is_tagged else operand.format

    @functools.cached_property
    def inputs(self) -> tuple[catalogue.Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.role != "out")

    @functools.cached_property
    def outputs(self) -> tuple[catalogue.Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.role != "in")

    @functools.cached_property
    def overwritten(self) -> dict[str, str]:
        """From an output to the input whose tensor it is."""
        inputs = {self.own_name(parameter.name): parameter.name for parameter in self.inputs}
        return {out.name: inputs[own] for out in self.outputs if (own := self.own_name(out.name)) in inputs}

    def listed(self, name: str, chip: str) -> tuple[str, ...] | None:
        """The dtypes that the catalogue lists for a parameter."""
        parameter = next(own for own in self.operator.parameters if own.name == self.own_name(name))
        return parameter.dtypes and parameter.dtypes[chip]

    def lead_dtypes(self, chip: str) -> tuple[str, ...]:
        """Samples are drawn for each of these."""
        if chip not in self.operator.chips:
            return ()
        lists = (self.listed(name, chip) for name in ([self.lead] if self.lead else [p.name for p in self.parameters]))
        return next((names for names in lists if names is not None), ("f32",))


_written: dict[str, Row] = {}


def row(name: str, *, samples, reference, **options) -> None:
    """Adds an operator's row. The options are Row's fields."""
    assert name not in _written, f"{name} has two rows"
    assert name in OPERATORS, f"{name} has a row, but the catalogue does not export it"
    _written[name] = Row(OPERATORS[name], OPERATORS[name].parameters, samples, reference, **options)


def _derive(operator: catalogue.Operator) -> Row | None:
    """The row of an operator that only hands its own arguments to another."""
    callee, _, arguments = (operator.forward or "").removesuffix(")").partition("(")
    names = [argument.strip() for argument in arguments.split(",")]
    if callee not in OPERATORS or set(names) != {parameter.name for parameter in operator.parameters}:
        return None
    base = _find(OPERATORS[callee])
    if base is None:
        return None
    step = dict(zip((parameter.name for parameter in base.operator.parameters), names, strict=True))
    forwarded = {parameter.name: step[base.own_name(parameter.name)] for parameter in base.parameters}
    return replace(base, operator=operator, forwarded=forwarded, errors=())


def _find(operator: catalogue.Operator) -> Row | None:
    return _written.get(operator.name) or _derive(operator)


def import_all(package: str) -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")


@functools.cache
def rows() -> dict[str, Row]:
    import_all("tests.conformance.rows")
    return {name: found for name, operator in OPERATORS.items() if (found := _find(operator))}


@functools.cache
def _wanted(function) -> tuple[frozenset[str], bool]:
    """The names that a function asks for, and whether it takes any others."""
    if not inspect.isfunction(function):
        return frozenset(), False
    parameters = inspect.signature(function).parameters.values()
    named = (p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) and p.default is p.empty)
    return frozenset(named), any(p.kind == p.VAR_KEYWORD for p in parameters)


def bind(function, inputs: dict, **extras) -> Callable:
    """Gives a row's function the inputs and extras that it names, or failing that the inputs in order."""
    names, takes_others = _wanted(function)
    named_extras = {name: value for name, value in extras.items() if name in names}
    if takes_others:
        return functools.partial(function, **inputs, **named_extras)
    if inspect.isfunction(function) and names <= inputs.keys() | extras.keys():
        return functools.partial(function, **{name: inputs[name] for name in names & inputs.keys()} | named_extras)
    return functools.partial(function, *inputs.values(), **named_extras)
