"""Inverses, determinants, Cholesky, QR and SVD. A backward stable method errs in step with the condition number."""

import torch

from tests.conformance import ANY, Draw, row
from tests.conformance.movement import AICPU_FAULT, bad
from tests.conformance.oracle import widen


def conditioned(draw: Draw, shape, decades=0) -> torch.Tensor:
    """Dense matrices whose singular values lie between 1 and 4, or fall from there by so many decades."""
    generator = torch.Generator().manual_seed(draw.random.getrandbits(32))
    *batch, rows, cols = shape
    size = min(rows, cols)
    dtype = torch.complex128 if draw.dtype.is_complex else torch.float64
    u, v = (torch.linalg.qr(torch.randn(*batch, side, size, dtype=dtype, generator=generator)).Q for side in shape[-2:])
    sigma = 1 + 3 * torch.rand(*batch, 1, size, dtype=torch.float64, generator=generator)
    return ((u * sigma * torch.logspace(0, -decades, size, dtype=torch.float64)) @ v.mH).to(draw.dtype)


def square_shapes(draw: Draw):
    pick = draw.random.randint
    sides = [
        ((), pick(2, 9)),
        ((2, 3), pick(10, 40)),
        ((1, 2, 1, 1, 2, 1), 1),
        ((), pick(65, 99)),
        ((0,), 3),
        ((2,), 0),
    ]
    sides += [((), 128), ((), pick(200, 300)), ((150,), 4)] if draw.large else []
    return [(*batch, side, side) for batch, side in sides]


def squares(draw: Draw):
    return ({"self": conditioned(draw, shape)} for shape in square_shapes(draw))


def norm(matrices: torch.Tensor, order=2) -> torch.Tensor:
    """The largest singular value, or for the order -2 the smallest, in a shape that broadcasts to the matrices."""
    if matrices.numel() == 0:
        return torch.ones(*matrices.shape[:-2], 1, 1)
    return torch.linalg.matrix_norm(matrices, order, keepdim=True)


def condition(matrices: torch.Tensor) -> torch.Tensor:
    return norm(matrices) / norm(matrices, -2)


NOT_SQUARE = [bad("square", self=(3, 4)), bad("self", self=(3,))]
NOT_SQUARE_LIKE_OUT = [bad("square", self=(3, 4), out=(3, 4)), bad("self", self=(3,), out=(3,))]


def inverse_samples(draw: Draw):
    yield from squares(draw)
    for _ in draw.listed("out") if draw.dtype == torch.float32 else ():
        yield {"self": conditioned(draw, (3, 3)), "out": ANY}


row(
    "Inverse",
    samples=inverse_samples,
    reference=lambda self: torch.linalg.inv(self),
    magnitude=lambda self: condition(self) / norm(self, -2),
    errors=[
        *NOT_SQUARE_LIKE_OUT,
        bad("out", self=(2, 2), out=(3, 3)),
        bad("out", self=torch.ones(2, 2).cfloat(), out=(2, 2)),
        bad("singular", AICPU_FAULT, self=(2, 2), out=(2, 2)),
    ],
)


def determinant_samples(*outputs: str):
    def samples(draw: Draw):
        singular = torch.tensor([[[1, 2], [2, 4]], [[0, 0], [0, 0]], [[0, 1], [1, 0]]]).to(draw.dtype)
        # Its determinant is beyond the range of a float.
        huge = 2.0**40 * conditioned(draw, (30, 30))
        for sample in (*squares(draw), {"self": singular}, {"self": huge}):
            yield sample | dict.fromkeys(outputs, draw.dtype)

    return samples


def logdet(self):
    """torch.logdet gives a singular complex matrix an angle of NaN."""
    sign, log = torch.linalg.slogdet(self)
    return torch.complex(log, sign.angle() * (sign != 0)) if self.is_complex() else torch.logdet(self)


def log_magnitude(self):
    return self.shape[-1] * condition(self)[..., 0, 0]


row(
    "Logdet",
    samples=determinant_samples("out"),
    reference=logdet,
    magnitude=log_magnitude,
    errors=[*NOT_SQUARE, bad("out", self=(2, 3, 3), out=(3,))],
)
row(
    "Slogdet",
    samples=determinant_samples("signOut", "logOut"),
    reference=lambda self: tuple(part.to(self.dtype) for part in torch.linalg.slogdet(self)),
    magnitude=lambda self: (log_magnitude(self) if self.is_complex() else None, log_magnitude(self)),
    errors=[*NOT_SQUARE, bad("logOut", self=(2, 2), logOut=(1,)), bad("signOut", self=torch.eye(2).cfloat())],
)


def cholesky_samples(draw: Draw):
    for shape in square_shapes(draw):
        root = conditioned(draw, shape).double()
        upper = draw.random.random() < 0.5
        # The other triangle is not read.
        matrices = (root @ root.mT).tril() + torch.full(shape, torch.nan).triu(1)
        yield {"self": (matrices.mT if upper else matrices).to(draw.dtype), "upper": upper}


def cholesky(self, upper):
    lower = (self.mT if upper else self).tril()
    return torch.linalg.cholesky(lower + lower.tril(-1).mT, upper=upper)


row(
    "LinalgCholesky",
    samples=cholesky_samples,
    reference=cholesky,
    magnitude=lambda self, upper: condition(factor := cholesky(self, upper)) * norm(factor) * (factor != 0),
    errors=[
        *NOT_SQUARE_LIKE_OUT,
        bad("8192", self=torch.ones(1).expand(8193, 8193), out=torch.empty(8193, 8193)),
        bad("out", self=(2, 2), out=(3, 3)),
        bad("positive definite", AICPU_FAULT, self=(2, 2), out=(2, 2)),
    ],
)


def rectangles(draw: Draw):
    pick = draw.random.randint
    shapes = [(pick(2, 9), pick(2, 9)), (2, 2, pick(41, 90), pick(11, 40)), (pick(11, 40), pick(41, 90)), (33, 33)]
    shapes += [(1, 2, 1, 1, 2, 1, 5, 1), (1, 4), (0, 3, 2), (3, 0), (2, 0, 3)]
    shapes += [(256, pick(130, 160)), (100, 5, 4)] if draw.large else []
    yield from (conditioned(draw, shape) for shape in shapes)
    # Low ranks, and equal singular values.
    yield torch.stack([torch.ones(24, 20), torch.zeros(24, 20), torch.eye(24, 20).flip(0)]).to(draw.dtype)
    if draw.dtype != torch.float16:
        info = torch.finfo(draw.dtype)
        yield from (conditioned(draw, (14, 12)) * scale for scale in (info.max**0.75, info.tiny**0.75))


def assert_small(error: torch.Tensor, scale, context):
    """The outputs' own rounding, and that of the steps before it."""
    steps = 8 * max(error.shape[-2:]) ** 0.5 * torch.finfo(torch.promote_types(context.dtype, torch.float32)).eps
    assert (error.abs() <= (2 * torch.finfo(context.dtype).eps + steps) * scale).all(), f"off by {error.abs().max()}"


def assert_orthonormal(basis: torch.Tensor, context):
    gram = torch.stack([part.mH @ part for part in basis.split(1024, -2)], -1).sum(-1)  # One long sum would err itself.
    assert_small(gram - torch.eye(basis.shape[-1]), 1, context)


def qr_row(name: str, parameter: str, modes: dict, errors: list):
    def samples(draw: Draw):
        for index, matrices in enumerate(rectangles(draw)):
            yield {"self": matrices, parameter: list(modes)[(index + draw.random.randint(0, 1)) % len(modes)]}

    def leading_condition(self):
        return condition(self[..., : self.shape[-2]])

    def verify(self, outputs, context):
        """Where the columns depend on each other, the factors are not unique."""
        q, r = widen(outputs["Q"]), widen(outputs["R"])
        assert torch.equal(r, r.triu())
        if modes[context.sample[parameter]] != "r":
            assert_orthonormal(q, context)
            assert_small(q @ r - self, norm(self), context)
        return () if (leading_condition(self) < 1e6).all() else ("Q", "R")

    def magnitudes(self, context):
        has_q = modes[context.sample[parameter]] != "r"
        return 2 * leading_condition(self) if has_q else None, 2 * leading_condition(self) * norm(self)

    row(
        name,
        samples=samples,
        reference=lambda self, context: torch.linalg.qr(self, modes[context.sample[parameter]]),
        magnitude=magnitudes,
        verify=verify,
        errors=[bad("self", self=(3,)), bad("Q", Q=(11, 12)), bad("R", R=(11, 12)), *errors],
    )


qr_row("Qr", "some", {True: "reduced", False: "complete"}, [])
qr_row("LinalgQr", "mode", {0: "reduced", 1: "complete", 2: "r"}, [bad("shape [0]", mode=2)])


def svd_samples(draw: Draw):
    for index, matrices in enumerate([*rectangles(draw), conditioned(draw, (4, 60, 50), decades=18)]):
        options = {"fullMatrices": draw.random.random() < 0.5, "computeUV": index == 0 or draw.random.random() < 0.8}
        yield {"input": matrices, "sigma": draw.dtype} | options


def svd(input, fullMatrices, computeUV):
    u, sigma, vh = torch.linalg.svd(input, fullMatrices)
    return sigma.to(input.dtype), *((u, vh.mH) if computeUV else (input.new_empty(0),) * 2)


def verify_svd(input, computeUV, outputs, context):
    if computeUV:
        sigma, u, v = (widen(outputs[name]) for name in ("sigma", "u", "v"))
        size = sigma.shape[-1]
        assert_orthonormal(u, context)
        assert_orthonormal(v, context)
        assert_small((u[..., :size] * sigma[..., None, :]) @ v[..., :size].mH - input, norm(input), context)
    return "u", "v"


row(
    "Svd",
    samples=svd_samples,
    reference=svd,
    magnitude=lambda input: (2 * min(input.shape[-2:]) ** 0.5 * norm(input)[..., 0], None, None),
    verify=verify_svd,
    errors=[
        bad("input", input=(3,)),
        bad("sigma", sigma=(11,)),
        bad("v", v=(11, 12)),
        bad("u", u=torch.ones(1).double()),
    ],
)
