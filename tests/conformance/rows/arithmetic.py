import functools
import math

import torch

from codegen.catalogue import CHIPS
from tests.conformance import OF_ABSOLUTES, PARAM_INVALID, Draw, binary, refusal, row, several, with_scalar

OLDER = ("310p", "910b")


def narrowing(chips=CHIPS):
    return refusal("out", PARAM_INVALID, chips, self=torch.ones(3), other=torch.ones(3), out=torch.ones(3).int())


ERRORS = [
    refusal("broadcast", self=torch.ones(2, 3), other=torch.ones(2, 4), out=torch.ones(2, 4)),
    refusal("out", self=torch.ones(2, 3), other=torch.ones(3), out=torch.ones(3, 2)),
    narrowing(),
]


def promoted(self, other):
    dtype = torch.result_type(self, other)
    return self.to(dtype), torch.as_tensor(other).to(dtype)


def add(self, other, alpha):
    self, other = promoted(self, other)
    return torch.add(self, other, alpha=alpha if self.dtype == torch.bool else alpha * 1)


def subtract(self, other, alpha):
    self, other = promoted(self, other)
    # PyTorch does not subtract booleans.
    return self ^ (other & alpha) if self.dtype == torch.bool else torch.sub(self, other, alpha=alpha * 1)


def terms(self, other, alpha):
    return abs(self * 1.0) + abs(other * 1.0 * alpha)


row("Add", samples=binary(alpha=True), reference=add, magnitude=terms, errors=ERRORS)
row("Adds", samples=with_scalar(alpha=True), reference=add, magnitude=terms)
row("Sub", samples=binary(alpha=True), reference=subtract, magnitude=terms, errors=ERRORS)
row("Subs", samples=with_scalar(alpha=True), reference=subtract, magnitude=terms)
row("Mul", samples=binary(), reference=torch.mul, signed_zeros=True, errors=[*ERRORS[:2], narrowing(OLDER)])
row("Muls", samples=with_scalar(), reference=torch.mul, signed_zeros=True)

PRODUCT, SUM, MAX = range(3)


def eltwise_samples(draw: Draw):
    for index, shape in enumerate(draw.shapes()):
        for mode in (SUM, PRODUCT, MAX):
            count = draw.random.choice((1, 2, 3, 4, 7, 32) if index < 5 else (2, 4))
            coefficients = [draw.random.uniform(-2, 2) for _ in range(count)]
            yield {
                "inputs": [draw.tensor(shape, low=-2, high=2) for _ in range(count)],
                "mode": mode,
                "coeffOptional": coefficients if mode == SUM and draw.random.random() < 0.7 else None,
            }
    edges = draw.specials()
    for mode in (SUM, PRODUCT, MAX):
        yield {"inputs": [edges.repeat(len(edges)), edges.repeat_interleave(len(edges))], "mode": mode}


def round_ties_away(values, dtype):
    """A tie lies halfway between PyTorch's choice and another value of the dtype."""
    nearest = values.to(dtype).double()
    mirrored = 2 * values.double() - nearest
    is_tie = mirrored.to(dtype).double() == mirrored
    return torch.where(is_tie & nearest.isfinite() & (mirrored.abs() > nearest.abs()), mirrored, nearest)


def eltwise(inputs, mode, coeffOptional, context):
    """Every multiplication and addition rounds to fp32."""
    steps = [tensor.float() for tensor in inputs]
    if mode == SUM and coeffOptional:
        steps = [step * factor for step, factor in zip(steps, torch.tensor(coeffOptional).float(), strict=True)]
    result = steps[0]
    for step in steps[1:]:
        result = (torch.mul, torch.add, torch.maximum)[mode](result, step)
    return round_ties_away(result, context.dtype)


def eltwise_refusal(words, inputs, mode=SUM, coefficients=None):
    return refusal(words, inputs=inputs, mode=mode, coeffOptional=coefficients, out=torch.ones(3))


row(
    "Eltwise",
    samples=eltwise_samples,
    reference=eltwise,
    exact=True,
    errors=[
        eltwise_refusal("inputs", [torch.ones(3)] * 33),
        eltwise_refusal("inputs", [torch.ones(3), torch.ones(4)]),
        eltwise_refusal("inputs", [torch.ones(3), torch.ones(3).half()]),
        eltwise_refusal("mode", [torch.ones(3)], mode=3),
        eltwise_refusal("coeff", [torch.ones(3)] * 2, coefficients=[1.0, 2.0, 3.0]),
    ],
)


def reverse_subtract(self, other, alpha):
    self, other = promoted(self, other)
    return torch.sub(other, self, alpha=alpha)


def reverse_terms(self, other, alpha):
    return terms(other, self, alpha)


def add_to_scalar(self, other, alpha):
    return self + other * alpha


row("AddV3", samples=with_scalar("other", "self", alpha=True), reference=add_to_scalar, magnitude=terms)
row("Rsub", samples=binary(alpha=True), reference=reverse_subtract, magnitude=reverse_terms, errors=ERRORS)
row("Rsubs", samples=with_scalar(alpha=True), reference=reverse_subtract, magnitude=reverse_terms)


def triples(**options):
    """The operands must not promote to int16."""
    samples = several(*TRIPLE, **options, **WITH_VALUE)

    def generate(draw: Draw):
        yield from (it for it in samples(draw) if {it[name].dtype for name in TRIPLE} != {torch.int8, torch.uint8})
        if draw.dtype == torch.int64:
            for dtype in draw.listed("out"):
                yield dict.fromkeys(TRIPLE, torch.tensor([3, 5])) | {"value": 2, "out": dtype}

    return generate


def add_product(self, tensor1, tensor2, value):
    return torch.addcmul(self, tensor1, tensor2, value=value)


def add_quotient(self, tensor1, tensor2, value):
    """PyTorch refuses integers, whose quotient truncates."""
    is_float = any(tensor.is_floating_point() for tensor in (self, tensor1, tensor2))
    return self + value * torch.div(tensor1, tensor2, rounding_mode=None if is_float else "trunc")


def lerp(self, end, weight):
    """PyTorch's own starts from the nearer end, which shows at infinities."""
    return self + weight * (end - self)


def lerp_terms(self, end, weight):
    return self.abs() + abs(weight) * (end.abs() + self.abs())


TRIPLE = ("self", "tensor1", "tensor2")
WITH_VALUE = {"broadcast": True, "special": False, "mixed": (*TRIPLE[1:], "out"), "value": Draw.scalar}
TRIPLE_ERRORS = [refusal("broadcast", self=torch.ones(2), tensor1=torch.ones(3)), refusal("value", value=1j)]

row(
    "Addcmul",
    samples=triples(),
    reference=add_product,
    magnitude=OF_ABSOLUTES,
    errors=TRIPLE_ERRORS,
)
row(
    "Addcdiv",
    samples=triples(low=0.25),
    reference=add_quotient,
    magnitude=OF_ABSOLUTES,
    errors=TRIPLE_ERRORS,
)
row(
    "Lerp",
    samples=several("weight", "end", "self", broadcast=True, special=False),
    reference=lerp,
    magnitude=lerp_terms,
    errors=[refusal("weight", weight=torch.ones(1).half())],
)
row(
    "Lerps",
    samples=several("end", "self", broadcast=True, special=False, mixed=("out",), weight=Draw.scalar),
    reference=lerp,
    magnitude=lerp_terms,
    errors=[refusal("end", end=torch.ones(1).half())],
)


def list_samples(broadcast: bool):
    def samples(draw: Draw):
        for shape, count in zip(draw.shapes(), (4, 1, 70, 2, 3, 2, 5), strict=False):
            shapes = [shape[draw.random.randint(0, len(shape)) :] if broadcast else shape for _ in range(count - 1)]
            yield {"tensors": [draw.tensor(each) for each in (*shapes, shape)]}
        yield {"tensors": [draw.specials(), draw.specials().roll(3)]}

    return samples


def folded(function):
    return lambda tensors: functools.reduce(function, tensors)


def list_terms(tensors):
    """Each addition rounds."""
    return sum(tensor.abs() for tensor in tensors) * math.sqrt(len(tensors))


LIST_ERRORS = [
    refusal("tensors[1]", tensors=[torch.ones(3), torch.ones(3).half()], out=torch.ones(3)),
    refusal("tensors[1]", tensors=[torch.ones(3), torch.ones(4)], out=torch.ones(3)),
    refusal("out", tensors=[torch.ones(3)], out=torch.ones(2, 3)),
]

for name, broadcast in (("AddN", False), ("Sum", True)):
    row(name, samples=list_samples(broadcast), reference=folded(torch.add), magnitude=list_terms, errors=LIST_ERRORS)
row("MaxN", samples=list_samples(True), reference=folded(torch.maximum), exact=True, errors=LIST_ERRORS)
row("MinN", samples=list_samples(True), reference=folded(torch.minimum), exact=True, errors=LIST_ERRORS)
