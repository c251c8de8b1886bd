import torch

from tests.conformance import Draw
from tests.conformance.movement import bad, moving_row, shapes, some


def triangle_samples(draw: Draw):
    for shape in shapes(draw, min_rank=2):
        diagonal = draw.random.choice((0, 1, -1, draw.random.randint(-shape[-2] - 1, shape[-1] + 1), 2**62))
        yield {"self": draw.tensor(shape), "diagonal": diagonal}
    if draw.dtype == torch.float32:
        yield {"self": draw.specials().expand(20, -1), "diagonal": 0}
        yield {"self": draw.tensor((2, 20, 900)), "diagonal": draw.random.randint(-25, 200)}


def flat_samples(draw: Draw):
    for shape in some(draw, [(5,), (), (2, 3, 4), (0,), (70,)]):
        yield {"self": draw.tensor(shape), "diagonal": draw.random.randint(-2, 2)}


def diag_samples(draw: Draw):
    for shape in some(draw, [(5,), (3, 40), (19, 4), (0,), (70, 70)]):
        yield {"self": draw.tensor(shape), "diagonal": draw.random.randint(-2, 2)}


def eye_samples(draw: Draw):
    return ({"n": n, "m": m} for n, m in some(draw, [(3, 3), (2, 41), (37, 5), (0, 4)]))


def fill_samples(draw: Draw):
    for shape, wrap in some(draw, [((4, 9), True), ((13, 3), True), ((12, 3), True), ((9, 4), False), ((0, 3), False)]):
        yield {"selfRef": draw.tensor(shape), "fillValue": 1, "wrap": wrap}
    for _ in range(2):
        yield {
            "selfRef": draw.tensor((3, 3, 3)),
            "fillValue": torch.tensor(3).to(draw.choose("fillValue")),
            "wrap": False,
        }


moving_row(
    "Tril", triangle_samples, lambda self, diagonal: self.tril(diagonal), errors=[bad("self", self=(3,), out=(3,))]
)
moving_row("Triu", triangle_samples, lambda self, diagonal: self.triu(diagonal), errors=[bad("out", out=(1, 1))])
moving_row("Diag", diag_samples, torch.diag, errors=[bad("diagonal", self=(2, 3), diagonal=4)])
moving_row("DiagFlat", flat_samples, torch.diagflat, errors=[bad("out", out=(1, 2))])
moving_row("Eye", eye_samples, torch.eye, errors=[bad("negative", n=-1)])
moving_row(
    "InplaceFillDiagonal",
    fill_samples,
    lambda selfRef, fillValue, wrap: selfRef.contiguous().fill_diagonal_(fillValue, wrap),
    out=None,
    errors=[bad("selfRef", selfRef=(2, 2, 3)), bad("fillValue", fillValue=1e300)],
)
