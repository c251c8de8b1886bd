"""RoiAlign, as the mean of samples that PyTorch's grid_sample takes."""

import math

import torch
import torch.nn.functional as F

from tests.conformance import Draw, refusal, row


def places(start, end, bins, samples, mode, scale):
    length = (end - start + (mode == 1)) * scale
    length = length if mode >= 2 else max(length, 1)
    count = bins * (samples or max(math.ceil(length / bins), 1))
    return start * scale - 0.5 * (mode >= 2) + (torch.arange(count) + 0.5) * length / count


def roi_align(self, rois, spatialScale, pooledHeight, pooledWidth, sampleNum, roiEndMode):
    size, pooled = torch.tensor(self.shape[:1:-1]), []
    for image, left, top, right, bottom in rois.tolist():
        sides = ((left, right, pooledWidth), (top, bottom, pooledHeight))
        points = torch.stack(
            torch.meshgrid(*(places(*it, sampleNum, roiEndMode, spatialScale) for it in sides), indexing="xy"), -1
        )
        counts = ((points >= -1) & (points <= size)).all(-1) & (0 <= image < len(self))
        grid = (2 * points + 1) / size - 1
        samples = F.grid_sample(self[None, int(image) % len(self)], grid[None], "bilinear", "border", False)
        pooled.append(F.adaptive_avg_pool2d(samples * counts, (pooledHeight, pooledWidth)))
    return torch.cat(pooled)


def samples(draw: Draw):
    for index in range(8):
        corners = draw.tensor((5, 2), torch.int32, -60, 100) / 4 + 1 / 16
        boxes = torch.cat([corners, corners + draw.tensor((5, 2), torch.int32, 0, 150) / 4], 1)
        rois = torch.cat([torch.tensor([[0], [1], [1], [0], [-1]]), boxes], 1).to(draw.dtype)
        sample = {"self": draw.tensor((2, 3 if index < 7 else 40, 9, 11)), "rois": rois, "spatialScale": 0.5}
        yield sample | {"pooledHeight": 3, "pooledWidth": 4, "sampleNum": 2 * (index // 4), "roiEndMode": index % 4}


def backward_samples(draw: Draw):
    for sample in samples(draw):
        shape = list(sample.pop("self").shape)
        yield sample | {"gradOutput": draw.tensor((5, shape[1], 3, 4)), "inputShape": shape}


def backward(gradOutput, inputShape, **options):
    images = torch.zeros(inputShape, requires_grad=True)
    return torch.autograd.grad(roi_align(images, **options), images, gradOutput)[0]


ERRORS = [
    refusal(("rois", "shape"), rois=torch.ones(5, 4)),
    refusal(("sampleNum", "got -1"), sampleNum=-1),
    refusal(("roiEndMode", "got 4"), roiEndMode=4),
    refusal("spatialScale", spatialScale=0.0),
    refusal("pooledHeight", pooledHeight=0),
    refusal("shape", pooledWidth=5),
]
row("ROIAlign", samples=samples, reference=roi_align, magnitude=lambda self: self.abs().max(), errors=ERRORS)
row(
    "ROIAlignBackward",
    samples=backward_samples,
    reference=backward,
    magnitude=lambda gradOutput: gradOutput.abs().max(),
    errors=[*ERRORS, refusal("inputShape", inputShape=[2, 3, 9])],
)
