"""Grids of points, and sampling at them."""

import torch

from tests.conformance import Draw, Operand, refusal, row
from tests.conformance.rows.resample import is_last

aten = torch.ops.aten
BILINEAR, NEAREST, BICUBIC = range(3)


def geometries(draw: Draw, axes: int):
    pick = draw.random.randint
    most = 24 if axes == 2 else 7
    for channels in (pick(1, 5), pick(6, 40), 4 * pick(33, 40)):
        yield (pick(1, 3), channels, *(pick(1, most) for _ in range(axes))), [pick(1, most) for _ in range(axes)]
    for _ in range(3):  # Long rows of points, which sampler_samples() lays along slanted lines.
        yield (1, pick(1, 4), *[pick(2, 6)] * (axes - 1), pick(20, 90)), [*[3] * (axes - 1), pick(50, 99)]
    yield (1, 8, *[most] * axes), [1] * axes
    yield draw.random.choice([((0, 2, *[3] * axes), [2] * axes), ((2, 0, *[3] * axes), [2] * axes)])
    yield (2, 2, *[3] * axes), [*[2] * (axes - 1), 0]
    if draw.large:
        yield (1, draw.random.choice([3, 70]), *[most] * axes), [*[3] * (axes - 1), 400]


def sampler_samples(axes: int, backward: bool):
    def samples(draw: Draw):
        chance, doubles = draw.random, draw.dtype == torch.float64
        modes = [BILINEAR, NEAREST, BICUBIC] if axes == 2 and (backward or not doubles) else [BILINEAR, NEAREST]
        for index, (shape, points) in enumerate(geometries(draw, axes), chance.randrange(3)):
            mode = modes[index % len(modes)]
            extent = chance.choice([1.2, 5])
            grid = draw.tensor((shape[0], *points, axes), low=-extent, high=extent)
            if 50 <= points[-1] < 100:
                along = torch.linspace(0, 1, points[-1]).unsqueeze(1)
                grid = (grid[..., :1, :] * along + grid[..., -1:, :] * (1 - along)).to(draw.dtype)
            if mode == NEAREST:  # Many ties, and none that precision decides.
                grid = (grid * 32).round() / 32
            may_be_last = not (doubles and backward)
            last = axes == 3 and may_be_last and chance.random() < 0.6
            format = "NDHWC" if last else "ND"

            def image(shape, last=last, format=format):
                values = draw.tensor((shape[0], *shape[2:], shape[1]))
                planar = values.movedim(-1, 1)
                return Operand(values if last else chance.choice([planar, planar.contiguous()]), format=format)

            sample = {"input": image(shape), "grid": grid, "interpolationMode": mode}
            sample |= {"paddingMode": chance.randrange(3), "alignCorners": chance.random() < 0.5}
            if not backward:
                yield sample | {"out": Operand(format=format)}
                continue
            mask = chance.choice([[True, True], [True, True], [True, False], [False, True]])
            gradient = image((*shape[:2], *points))
            yield sample | {"gradOutput": gradient, "outputMask": mask, "inputGrad": Operand(format=format)}

    return samples


def planar(values, context):
    return values.movedim(-1, 1) if is_last(context.sample["input"]) else values


def restored(values, context):
    return values.movedim(1, -1) if is_last(context.sample["input"]) else values


def sample(input, grid, interpolationMode, paddingMode, alignCorners, context):
    result = torch.grid_sampler(planar(input, context), grid, interpolationMode, paddingMode, alignCorners)
    return restored(result, context)


def term_size(values, input, grid, context):
    """Cubic weights have both signs, so the largest value stands for each term.

    A double's position is no more precise than its value, and its error grows with the distance.
    """
    if values.numel() == 0 or grid.numel() == 0:
        return 0
    reach = max(input.shape[1:]) * (1 + grid.abs().max()) if context.dtype == torch.float64 else 1
    return 2 * reach * values.abs().max()


def gradients(gradOutput, input, grid, interpolationMode, paddingMode, alignCorners, context):
    function = aten.grid_sampler_2d_backward if grid.dim() == 4 else aten.grid_sampler_3d_backward
    images = planar(gradOutput, context), planar(input, context)
    for_input, for_grid = function(*images, grid, interpolationMode, paddingMode, alignCorners, [True, True])
    return restored(for_input, context), for_grid


def gradient_magnitudes(gradOutput, input, grid, interpolationMode, paddingMode, alignCorners, context):
    ones = torch.ones_like(gradOutput)
    weights, _ = gradients(ones, input, grid, interpolationMode, paddingMode, alignCorners, context)
    slope = max(planar(input, context).shape[2:])
    by_point = planar(gradOutput, context).abs().sum(1).unsqueeze(-1) * term_size(input, input, grid, context) * slope
    return (weights.abs() + 1) * term_size(gradOutput, input, grid, context), by_point


def unasked(outputMask, outputs):
    """An output that the mask leaves out keeps the bytes that it had, which are all alike."""
    names = [name for name, wanted in zip(("inputGrad", "gridGrad"), outputMask, strict=True) if not wanted]
    for name in names:
        assert (outputs[name].flatten().contiguous().view(torch.uint8) == 0x7B).all()
    return names


def sampler_errors(axes: int):
    return [
        refusal("interpolationMode", interpolationMode=5 - axes),
        refusal("paddingMode", paddingMode=3),
        refusal("grid", grid=torch.ones(1, *[2] * axes, 4)),
        refusal("input", input=torch.ones(1, 1, *[0] * axes)),
    ]


for axes in (2, 3):
    row(
        f"GridSampler{axes}D",
        samples=sampler_samples(axes, backward=False),
        reference=sample,
        magnitude=lambda input, grid, context: term_size(input, input, grid, context),
        errors=[*sampler_errors(axes), refusal("out", out=torch.ones([9] * (axes + 2)))],
    )
    row(
        f"GridSampler{axes}DBackward",
        samples=sampler_samples(axes, backward=True),
        reference=gradients,
        magnitude=gradient_magnitudes,
        verify=unasked,
        errors=[
            *sampler_errors(axes),
            refusal("outputMask", outputMask=[True]),
            refusal("gradOutput", gradOutput=torch.ones([9] * (axes + 2))),
        ],
    )


def affine_samples(draw: Draw):
    pick = draw.random.randint
    sizes = [[2, 3, pick(2, 9), pick(2, 40)], [3, 1, pick(1, 4), pick(1, 5), pick(1, 20)], [1, 1, 1, 7]]
    for size in [*sizes, [3, 1, 9, 2500]] if draw.large else sizes:
        theta = draw.tensor((size[0], len(size) - 2, len(size) - 1))
        yield {"theta": theta, "size": size, "alignCorners": draw.random.random() < 0.5}


def affine_grid(theta, size, alignCorners):
    return aten.affine_grid_generator(theta, size, alignCorners)


row(
    "AffineGrid",
    samples=affine_samples,
    reference=affine_grid,
    magnitude=lambda theta: theta.abs().sum(-1).view(len(theta), *[1] * theta.shape[1], theta.shape[1]),
    errors=[
        refusal("size", size=[2, 3, 4]),
        refusal("empty", theta=torch.ones(0, 2, 3), size=[0, 1, 2, 2]),
        refusal("size", size=[2, 3, 4, 100001]),
        refusal("theta", theta=torch.ones(2, 3, 3)),
        refusal("out", size=[2, 3, 50, 50]),
    ],
)
