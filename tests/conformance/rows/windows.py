import torch
import torch.nn.functional as F

from tests.conformance import OF_ABSOLUTES, Draw, row
from tests.conformance.movement import TILING_ERROR, bad, moving_row, positions, some


def window_arguments(draw: Draw) -> dict:
    def pair(low, high):
        return [draw.random.randint(low, high) for _ in range(2)]

    return {"kernelSize": pair(1, 3), "dilation": pair(1, 2), "padding": pair(0, 2), "stride": pair(1, 3)}


def im2col_samples(draw: Draw):
    for shape in some(draw, [(2, 3, 7, 19), (2, 5, 6), (1, 1, 9, 40), (0, 2, 5, 5)]):
        yield {"self": draw.tensor(shape), **window_arguments(draw)}


def unfolded(self, kernelSize, dilation, padding, stride):
    wide = self if self.is_complex() else self.double()
    return F.unfold(wide, kernelSize, dilation, padding, stride).to(self.dtype)


moving_row(
    "Im2col",
    im2col_samples,
    unfolded,
    errors=[bad("stride", stride=[0, 1]), bad("must fit", kernelSize=[30, 1]), bad("padding", padding=[1])],
)


def col2im_samples(draw: Draw):
    patches = {"kernelSize": [4, 5], "dilation": [1, 1], "padding": [0, 0], "stride": [4, 1]}
    for sample in (*im2col_samples(draw), {"self": draw.tensor((2, 8, 6)), **patches}):
        image = sample.pop("self")
        yield sample | {"gradOutput": draw.tensor(unfolded(image, **sample).shape), "inputSize": list(image.shape[-2:])}


def unfold_samples(draw: Draw):
    for sizes in some(draw, [[40], [3, 9, 33], [2, 70, 5], [0, 6, 6], [1, 2, 1, 2, 1, 4, 7]]):
        dim = draw.random.choice([axis for axis, size in enumerate(sizes) if size])
        size, step = draw.random.randint(1, sizes[dim]), draw.random.randint(1, 5)
        shape = torch.empty(sizes).unfold(dim, size, step).shape
        yield {"gradOut": draw.tensor(shape), "inputSizes": sizes, "dim": dim, "size": size, "step": step}


def unfold_gradient(gradOut, inputSizes, dim, size, step):
    places = positions(inputSizes)
    sums = torch.zeros(places.numel()).index_add(0, places.unfold(dim, size, step).flatten(), gradOut.flatten())
    return sums.view(inputSizes)


row(
    "Im2colBackward",
    samples=col2im_samples,
    reference=F.fold,
    magnitude=OF_ABSOLUTES,
    errors=[bad("inputSize", inputSize=[1, 1])],
)
row(
    "UnfoldGrad",
    samples=unfold_samples,
    reference=unfold_gradient,
    magnitude=OF_ABSOLUTES,
    errors=[
        bad("step", step=0),
        bad("gradOut", TILING_ERROR, gradOut=(1, 1), inputSizes=[9], dim=0, size=2, gradIn=(9,)),
    ],
)
