"""Factorisations of many small matrices, and of one large one."""

import torch

from tests.bench.table import case
from tests.conformance.rows.factorisations import conditioned


def matrices(batch: int, rows: int, cols: int, name="self", finish=lambda values: values, **options):
    def sample(draw):
        side = draw.size(rows)
        return {name: finish(conditioned(draw, (batch, side, side * cols // rows))).contiguous(), **options}

    return sample


def cubic(factor: float):
    def flops(self):
        return factor * self.numel() * self.shape[-1]

    return flops


for batch, side in ((4096, 4), (256, 32), (1, 128), (1, 768)):
    label, square, single = f"{batch}x{side}x{side}", (batch, side, side), {"dtypes": ("f32",)}
    case("Inverse", label, matrices(*square), peer=lambda self: torch.linalg.inv(self), flops=cubic(2), **single)
    case(
        "Slogdet", label, matrices(*square), peer=lambda self: torch.linalg.slogdet(self), flops=cubic(2 / 3), **single
    )
    case(
        "LinalgCholesky",
        label,
        matrices(*square, finish=lambda root: root @ root.mT, upper=False),
        peer=lambda self: torch.linalg.cholesky(self),
        flops=cubic(1 / 3),
        **single,
    )

for shape in ((1024, 4, 4), (64, 32, 32), (1, 2048, 64), (1, 384, 384)):
    label = "x".join(map(str, shape))
    case("LinalgQr", label, matrices(*shape, mode=0), peer=lambda self: torch.linalg.qr(self), flops=cubic(4), **single)
    case(
        "Svd",
        label,
        matrices(*shape, "input", fullMatrices=False, computeUV=True),
        peer=lambda input: torch.linalg.svd(input, False),
        flops=lambda input: cubic(12)(input),
        dtypes=("f32", "f64"),
    )
