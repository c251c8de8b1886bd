import torch

from tests.conformance import Draw, refusal, row


def samples(draw: Draw):
    for shape in draw.shapes(max_rank=7):
        axis = draw.random.randint(0, len(shape))
        shape = (*shape[:axis], 3, *shape[axis:])
        other = tuple(1 if index != axis and draw.random.random() < 0.2 else size for index, size in enumerate(shape))
        dim = draw.random.choice((axis, axis - len(shape)))
        yield {"self": draw.tensor(shape), "other": draw.tensor(other), "dim": dim}
    count = 50021 if draw.large else 211
    yield {"self": draw.tensor((count, 3)), "other": draw.tensor((count, 3)), "dim": -1}
    yield {"self": draw.tensor((4, 1, 3)), "other": draw.tensor((1, 19, 3)), "dim": 2}


def products(self, other, dim):
    a, b = self.abs(), other.abs()
    return a.roll(1, dim) * b.roll(2, dim) + a.roll(2, dim) * b.roll(1, dim)


def bad(words, shape=(4, 3), other=None, dim=1, out=None):
    other = torch.ones(shape) if other is None else other
    return refusal(words, self=torch.ones(shape), other=other, dim=dim, out=torch.ones(out or shape))


row(
    "LinalgCross",
    samples=samples,
    reference=lambda self, other, dim: torch.linalg.cross(self, other, dim=dim),
    magnitude=products,
    errors=[
        bad("size 3", shape=(4, 2)),
        bad("dim", dim=2),
        bad("dim", dim=-3),
        bad("broadcast", other=torch.ones(5, 3)),
        bad("other", other=torch.ones(4, 3).half()),
        bad("out", out=(3, 4)),
    ],
)
