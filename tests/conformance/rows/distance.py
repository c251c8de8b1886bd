import math

import torch

from tests.conformance import Draw, refusal, row
from tests.conformance.rows.reduce import ONES, some_dims

ORDERS = (2.0, 1.0, 0.0, 3.0, 0.5, math.inf)
PAIRS = (((5, 37), (4, 37)), ((2, 3, 20, 3), (3, 70, 3)), ((2, 1, 1), (1, 2, 1)), ((2, 0, 4), (2, 3, 4)))


def points(draw: Draw, shape):
    """On a grid, so that differences are exact and some are zero."""
    return (draw.tensor(shape) * 4).round() / 4


def pair_samples(draw: Draw):
    for first, second in (*PAIRS, ((3, 0), (2, 0)), *([((60, 70), (90, 70))] if draw.large else [])):
        for p in (2.0, *draw.random.sample(ORDERS[1:], 2)):
            yield {"x1": points(draw, first), "x2": points(draw, second), "p": p}


def cdist(x1, x2, p):
    return torch.cdist(x1, x2, p, "donot_use_mm_for_euclid_dist")


row(
    "Cdist",
    samples=lambda draw: (sample | {"compute_mode": 2} for sample in pair_samples(draw)),
    reference=lambda x1, x2, p: cdist(x1, x2, p),
    magnitude=lambda x1, x2, p: cdist(x1, x2, p) / (p or math.inf),
    errors=[
        refusal("p must", p=-1.0),
        refusal("compute_mode", compute_mode=0),
        refusal("last dim", x2=ONES),
        refusal("out", 561103, x1=torch.ones(2, 3), x2=torch.ones(4, 3), out=torch.ones(4, 2)),
    ],
)


def backward_samples(draw: Draw):
    for sample in pair_samples(draw):
        distances = cdist(sample["x1"].double(), sample["x2"].double(), sample["p"]).to(draw.dtype)
        yield sample | {"grad": draw.tensor(distances.shape), "cdist": distances}


def cdist_backward(grad, x1, x2, cdist, p):
    x2 = x2.expand(*x1.shape[:-2], *x2.shape[-2:])
    return torch.ops.aten._cdist_backward(grad.contiguous(), x1.contiguous(), x2.contiguous(), p, cdist.contiguous())


def slopes(grad, x1, x2, cdist, p):
    shares = (x1[..., None, :] - x2[..., None, :, :]).abs() / cdist[..., None]
    return (grad.abs()[..., None] * (shares ** (p - 1)).nan_to_num(0, 0)).sum(-2)


row(
    "CdistBackward",
    samples=backward_samples,
    reference=cdist_backward,
    magnitude=slopes,
    errors=[refusal("shape", grad=ONES), refusal("shape", cdist=ONES)],
)


def pdist_samples(name: str):
    def samples(draw: Draw):
        for shape in ((7, 37), (40, 3), (1, 5), (0, 5), (3, 0), (2, 5000)):
            for p in draw.random.sample(ORDERS, 2):
                yield {"self": points(draw, shape), name: p}

    return samples


def pdist(self, p):
    return cdist(self, self, p)[tuple(torch.triu_indices(len(self), len(self), 1))]


for name, order in (("Pdist", "p"), ("PdistForward", "pScalar")):
    row(
        name,
        samples=pdist_samples(order),
        reference=lambda x, order: pdist(x, order),
        magnitude=lambda x, order: pdist(x, order) / (order or math.inf),
        errors=[refusal("p must", **{order: math.nan}), refusal("shape", out=torch.ones(2))],
    )


def renorm_samples(draw: Draw):
    for shape in draw.shapes(min_rank=2):
        order = draw.random.choice((2.0, 1.0, 3.0, math.inf))
        dim = some_dims(draw, len(shape))[0]
        yield {"self": draw.tensor(shape), "p": order, "dim": dim, "maxNorm": draw.random.choice((0.0, 3.5, 9.0))}


row(
    "Renorm",
    samples=renorm_samples,
    reference=lambda self, p, dim, maxNorm: self.renorm(p, dim, maxNorm) if self.numel() else self,
    errors=[refusal("p must", p=-1.0), refusal("maxNorm", maxNorm=-1.0), refusal("dim", dim=2)],
)
