"""Each operator on lists applies one of PyTorch's functions, or another row's reference, member by member."""

import functools
import math

import torch

from tests.conformance import PARAM_INVALID, Draw, refusal, row
from tests.conformance.rows.arithmetic import add, add_product, add_quotient, lerp, lerp_terms, subtract, terms
from tests.conformance.table import OPERATORS

TILING_ERROR = 561002
STRICT = {"Sqrt", "Copy", "AddList", "MulList", "DivList", "DivScalar", "LerpList", "LerpScalar"}
STRICT |= {"AddcdivScalar", "AddcdivScalarList"}


def factor_dtype(dtype):
    return torch.int32 if not dtype.is_floating_point else torch.float32 if dtype == torch.bfloat16 else dtype


def list_samples(parameters, special, low, high):
    """One call per dtype: its members have all the shapes."""

    def argument(draw: Draw, parameter, shapes):
        def number():
            return torch.as_tensor(draw.scalar(low=-4 if low is None else low)).item()

        if parameter.kind == "tensor_list":
            members = [draw.tensor(shape, low=low, high=high) for shape in shapes]
            return [*members, draw.specials()] if special else members
        numbers = [number() for _ in range(len(shapes) + special)]
        if parameter.kind != "tensor":
            return numbers if parameter.kind == "scalar_list" else numbers[0]
        if parameter.name == "scalars":
            return torch.tensor(numbers, dtype=draw.dtype)
        return torch.tensor(numbers[:1], dtype=factor_dtype(draw.dtype))

    def samples(draw: Draw):
        shapes = draw.shapes()
        yield {parameter.name: argument(draw, parameter, shapes) for parameter in parameters}

    return samples


class InSteps:
    """The 910B rounds the term of an fp16 sum, and then its product with the factor."""

    def __init__(self, term, at_once):
        self.term, self.at_once = term, at_once

    def __call__(self, a, b, c, factor, context):
        if (context.chip, context.dtype) != ("910b", torch.float16):
            return self.at_once(a, b, c, factor)
        return a + (self.term(b, c).half().double() * factor).half().double()


def member_by_member(function):
    def reference(context, **inputs):
        apply = functools.partial(function, context=context) if isinstance(function, InSteps) else function
        count = next(len(value) for value in inputs.values() if isinstance(value, list))

        def column(value):
            values = (
                value.tolist() if isinstance(value, torch.Tensor) else value if isinstance(value, list) else [value]
            )
            return values if len(values) == count else values * count

        return [apply(*arguments) for arguments in zip(*map(column, inputs.values()), strict=True)]

    return reference


def list_errors(name, parameters):
    status = PARAM_INVALID if name.endswith("V2") or name.removeprefix("Foreach") in STRICT else TILING_ERROR
    lists = [p.name for p in OPERATORS[name].parameters if p.kind == "tensor_list"]
    three = torch.ones(3)
    valid = dict.fromkeys(lists, [three, three])
    valid |= {p.name: torch.ones(2) if p.kind == "tensor" else [1.0, 1.0] for p in parameters if p.name == "scalars"}

    def bad(words, status, **changes):
        return refusal(words, status, **valid | changes)

    errors = [bad(f"{lists[0]}[1]", status, **{lists[0]: [three, three.half()]})]
    for other in lists[1:]:
        errors += [
            bad(other, status, **{other: [three]}),
            bad(f"{other}[1]", status, **{other: [three, torch.ones(2)]}),
        ]
        errors += [bad(other, PARAM_INVALID, **{other: [three.half()] * 2})] * (name != "ForeachCopy")
    if status == PARAM_INVALID and name != "ForeachCopy":
        errors.append(bad("out[1]", status, out=[three, torch.ones(4)]))
    for p in parameters:
        if p.kind == "scalar" and name.endswith("V2") and p.name != "roundMode":
            errors.append(bad(p.name, status, **{p.name: 1}))
        if p.kind in ("tensor", "scalar_list") and p.name != "roundMode":
            errors.append(bad(p.name, status, **{p.name: torch.ones(5) if p.kind == "tensor" else [1.0]}))
    return errors


def each(stem, variants, function, *, special=True, low=None, high=None, magnitude=None, more=None, **options):
    """Adds the rows of Foreach<stem><variant>. `more` turns the usual sample into several."""
    for name in (f"Foreach{stem}{variant}" for variant in variants):
        parameters = [parameter for parameter in OPERATORS[name].parameters if parameter.role != "out"]
        usual = list_samples(parameters, special, low, high)
        row(
            name,
            samples=(lambda draw, usual=usual: more(draw, next(usual(draw)))) if more else usual,
            reference=member_by_member(function),
            magnitude=magnitude and member_by_member(magnitude),
            errors=list_errors(name, parameters),
            **options,
        )


def in_float(function):
    """An integer result is rounded and saturated."""

    def reference(x):
        if x.is_floating_point():
            return function(x)
        return function(x.double()).round().clamp(torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max).to(x.dtype)

    return reference


def round_off(x, mode):
    exact = x.double()
    odd = torch.where(exact == exact.floor(), exact, exact.floor().div(2).floor() * 2 + 1)
    away = (exact.abs() + 0.5).floor().copysign(exact)
    by_mode = (exact.round(), exact.floor(), exact.ceil(), away, exact.trunc(), odd, exact.frac())
    return (by_mode[mode - 1] if 1 <= mode <= 7 else exact).to(x.dtype)


def with_modes(draw: Draw, sample):
    ties = (torch.arange(-12, 13) / 4).to(draw.dtype)
    for mode in range(8):
        given = torch.tensor([mode], dtype=torch.int8) if isinstance(sample["roundMode"], torch.Tensor) else mode
        yield {"x": [*sample["x"][: None if mode == 1 else 1], draw.specials(), ties], "roundMode": given}


def with_conversions(draw: Draw, sample):
    yield sample
    halves = [torch.float16, torch.bfloat16]
    for dtype in halves if draw.dtype == torch.float32 else [torch.float32] * (draw.dtype in halves):
        yield {**sample, "out": dtype}


def with_long_list(draw: Draw, sample):
    yield sample
    yield {"x": [draw.tensor((draw.random.randint(1, 900),)) for _ in range(50)]}


def power(base, exponent):
    return torch.pow(base, exponent)


def absolutes(function):
    return lambda *values: function(*map(abs, values))


ALONE = [""]
SCALARS = ["Scalar", "ScalarV2", "ScalarList"]
LISTS = ["List", "ListInplace"]

for stem in ("Abs", "Atan", "Cos", "Cosh", "Erf", "Erfc", "Neg", "Reciprocal", "Sigmoid", "Sign", "Sin", "Sinh", "Tan"):
    each(stem, ALONE, getattr(torch, stem.lower()))
for stem in ("Log10", "Log1p", "Log2", "Sqrt"):
    each(stem, ALONE, getattr(torch, stem.lower()), low=-1, high=30)
each("Log", ["", "Inplace"], torch.log, low=-1, high=30)
each("", ["Acos", "ACosInplace"], torch.acos, low=-1.05, high=1.05)
each("Asin", ALONE, torch.asin, low=-1.05, high=1.05)
each("Tanh", ALONE, torch.tanh, more=with_long_list)
each("Exp", ALONE, in_float(torch.exp), low=-6, high=6)
each("Expm1", ALONE, in_float(torch.expm1), low=-6, high=6)
each("Zero", ["Inplace"], torch.zeros_like, exact=True)
each("Copy", ALONE, torch.clone, more=with_conversions, exact=True)
each("RoundOffNumber", ["", "V2"], round_off, more=with_modes, exact=True)
each("Add", [*LISTS, "ListV2"], add, magnitude=terms)
each("Add", SCALARS, torch.add)
each("Sub", [*LISTS, "ListV2"], subtract, magnitude=terms)
each("Sub", [*SCALARS, "ScalarInplace"], torch.sub)
each("Mul", [*LISTS, *SCALARS, "ScalarInplace"], torch.mul)
each("Div", [*LISTS, *SCALARS], torch.div)
each("Maximum", ["List", *SCALARS], torch.clamp_min, exact=True)
each("Minimum", ["List", *SCALARS], torch.clamp_max, exact=True)
each("Pow", ["List", *SCALARS, "ScalarAndTensor"], power, special=False, low=0, high=5)
each("Addcmul", ["List", *SCALARS], InSteps(torch.mul, add_product), special=False, magnitude=absolutes(add_product))
each("Addcdiv", ["List", *SCALARS], InSteps(torch.div, add_quotient), special=False, magnitude=absolutes(add_quotient))
each("Lerp", ["List", "Scalar"], lerp, special=False, magnitude=lerp_terms)


def norm_samples(draw: Draw):
    for order in (2, 1.0, math.inf, 3.0):
        shapes = draw.shapes(empty=order != math.inf)
        yield {"x": [draw.tensor(shape) for shape in shapes[: None if order == 2 else 3]], "scalar": order}


def norms(x, scalar, context):
    """The 950 takes the orders that it does not know for 2."""
    return [torch.linalg.vector_norm(member, 2 if context.chip == "950" and scalar == 3 else scalar) for member in x]


def unscale_samples(draw: Draw):
    for found, bad in ((0.0, None), (1.0, None), (0.0, math.nan), (0.0, -math.inf)):
        grads = [draw.tensor(shape).clone() for shape in draw.shapes()]
        if bad is not None:
            grads[2][-1] = bad
        yield {"scaledGrads": grads, "foundInf": torch.tensor([found]), "invScale": torch.tensor([0.375])}


def unscale(scaledGrads, foundInf, invScale):
    is_finite = all(grad.isfinite().all() for grad in scaledGrads)
    return [grad * invScale.item() for grad in scaledGrads], foundInf if is_finite else torch.ones_like(foundInf)


row(
    "ForeachNorm",
    samples=norm_samples,
    reference=norms,
    magnitude=norms,
    errors=[refusal("out[0]", TILING_ERROR, x=[torch.ones(3)], out=[torch.ones(3)])],
)
row(
    "ForeachNonFiniteCheckAndUnscale",
    samples=unscale_samples,
    reference=unscale,
    errors=[
        refusal("256", TILING_ERROR, scaledGrads=[torch.ones(1)] * 257),
        refusal("invScale", TILING_ERROR, invScale=torch.ones(2)),
    ],
)
