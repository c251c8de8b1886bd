"""Draws from the exponential distribution."""

import torch

from tests.conformance import Draw, distribution, refusal
from tests.conformance.rows.random import UNALIGNED, random_rows


def rows_of(name: str, tensor: str, rate: str, errors):
    def samples(draw: Draw):
        for shape in [*draw.shapes(), (4100,)]:
            sample = {tensor: draw.tensor(shape), rate: draw.random.choice([1.0, 0.25, 0.7])}
            yield sample | ({"count": sample[tensor].numel()} if tensor == "selfRef" else {})

    def verify(outputs, **inputs):
        values = outputs[tensor]
        assert ((values > 0) & values.isfinite()).all()
        bounds = ((values.double() + neighbour) / 2 for neighbour in distribution.neighbours(values))
        distribution.assert_uniform_cells(*(-torch.expm1(-inputs[rate] * bound) for bound in bounds))
        return tensor

    errors = [refusal((rate, "positive"), **{rate: 0.0}), *errors]
    random_rows(name, samples=samples, reference=lambda **inputs: inputs[tensor], verify=verify, errors=errors)


rows_of("SimThreadExponential", "selfRef", "lambda", [UNALIGNED, refusal(("count", "got 1"), count=1)])
rows_of("StatelessExponentialTensor", "self", "lambd", [])
