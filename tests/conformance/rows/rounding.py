import torch

from tests.conformance import Draw, refusal, row, unary

ERRORS = [refusal("out", out=torch.ones(9, 9, 9)), refusal("dtype", self=torch.ones(3), out=torch.ones(3).half())]


def with_ties(name="self", **further):
    def samples(draw: Draw):
        for sample in unary(name, low=-300, high=300, **further)(draw):
            yield sample
        if draw.dtype.is_floating_point:
            yield {**sample, name: (torch.arange(-20, 20) / 4).to(draw.dtype)}

    return samples


def of_floats(function):
    return lambda x: function(x) if x.is_floating_point() else x


def round_decimals(self, decimals, context):
    if not self.is_floating_point():
        return self if decimals >= 0 else self.double().round(decimals=decimals).to(self.dtype)
    return self.to(torch.promote_types(context.dtype, torch.float32)).round(decimals=decimals).double()


for name in ("Ceil", "Floor", "Trunc"):
    function = of_floats(getattr(torch, name.lower()))
    row(name, samples=with_ties(), reference=function, exact=True, signed_zeros=True, errors=ERRORS)
row("Round", samples=with_ties(), reference=of_floats(lambda x: x.round() + 0), exact=True, signed_zeros=True)
row(
    "RoundDecimals",
    samples=with_ties(special=False, decimals=lambda draw: draw.random.randint(-2, 3)),
    reference=round_decimals,
    exact=True,
    errors=ERRORS,
)
row("Frac", samples=with_ties("input"), reference=lambda x: x.frac() if x.is_floating_point() else x * 0, exact=True)
