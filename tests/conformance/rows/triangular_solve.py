import torch

from tests.conformance import Draw, row
from tests.conformance.movement import bad


def samples(draw: Draw):
    pairs = [((5, 3), ()), ((2, 1, 23, 40), (3,)), ((4, 1), (2,)), ((70, 17), ()), ((0, 3, 2), ()), ((3, 0), ())]
    for shape, batch in pairs:
        size = shape[-2]
        # A dominant diagonal keeps the system well conditioned.
        matrices = draw.tensor((*batch, size, size), low=-1 / size, high=1 / size) + 2 * torch.eye(size)
        upper, transpose, unit = (draw.random.random() < 0.5 for _ in range(3))
        yield {
            "self": draw.tensor(shape),
            "A": matrices,
            "upper": upper,
            "transpose": transpose,
            "unitriangular": unit and draw.dtype == torch.float32,
        }


def solved(self, A, upper, transpose, unitriangular):
    x = torch.linalg.solve_triangular(
        A.mT if transpose else A, self, upper=upper != transpose, unitriangular=unitriangular
    )
    return x, A.expand(*x.shape[:-1], -1)


def magnitudes(self, A, upper, transpose, unitriangular):
    """The comparison matrix makes every term of the substitution add up."""
    comparison = 2 * A.abs().diagonal(dim1=-2, dim2=-1).diag_embed() - A.abs()
    return solved(self.abs(), comparison, upper, transpose, unitriangular)[0], None


row("TriangularSolve", samples=samples, reference=solved, magnitude=magnitudes, errors=[bad("A", A=(5, 4))])
