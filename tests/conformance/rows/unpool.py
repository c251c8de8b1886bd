import math

from tests.conformance import Draw
from tests.conformance.movement import bad, in_order, indices, moving_row, positions, some


def places(indices, outputSize):
    leading = indices.shape[: -len(outputSize)]
    return positions((*leading, math.prod(outputSize))).gather(-1, indices.flatten(len(leading)).long())


def unpooled(self, indices, outputSize):
    zeros = self.new_zeros(*self.shape[: -len(outputSize)], *outputSize)
    return in_order(zeros, places(indices, outputSize), self.flatten(-len(outputSize)))


def gradient(gradOutput, indices, outputSize):
    return gradOutput.flatten()[places(indices, outputSize)].view(indices.shape)


def add_rows(dims: int, out: str):
    def samples(draw: Draw):
        for leading in some(draw, [(3,), (2, 3), (1, 1), (0, 2)]):
            sizes = [draw.random.randint(1, 6) for _ in range(dims)]
            larger = [2 * size + draw.random.randint(0, 1) for size in sizes]
            yield {
                "self": draw.tensor((*leading, *sizes)),
                "indices": indices(draw, (*leading, *sizes), math.prod(larger), dtype=draw.choose("indices")),
                "outputSize": larger,
                **({"stride": [2] * 3, "padding": [0] * 3} if dims == 3 else {}),
            }

    def backward_samples(draw: Draw):
        for sample in samples(draw):
            yield sample | {"gradOutput": draw.tensor((*sample["self"].shape[:-dims], *sample["outputSize"]))}

    errors = [bad("outputSize", outputSize=[9])]
    moving_row(f"MaxUnpool{dims}d", samples, unpooled, out=out, errors=errors, dense=(out,) * (dims == 3))
    dense = ("out",) if dims == 3 else ()
    moving_row(f"MaxUnpool{dims}dBackward", backward_samples, gradient, dense=dense, errors=errors)


add_rows(2, "out")
add_rows(3, "outRef")
