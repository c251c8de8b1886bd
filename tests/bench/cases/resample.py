"""Resizing and grid sampling, as decoders, feature pyramids, image loaders and optical flow use them."""

import torch
import torch.nn.functional as F

from tests.bench.table import case
from tests.conformance.rows.resample import RESIZERS

aten = torch.ops.aten


def laid_out(values, interleaved):
    return values.movedim(1, -1).contiguous().movedim(-1, 1) if interleaved else values


def resizing(name, label, shape, factor, last=False, dtypes=("f32", "f16")):
    resizer = RESIZERS[f"Upsample{name}"]
    function = getattr(aten, resizer.function + ("_backward" if resizer.backward else ""))
    function = function.grad_input if resizer.backward else function.out

    def sample(draw):
        original = (*shape[:2], *map(draw.size, shape[2:]))
        return resizer.arguments(draw.tensor, original, [round(n * factor) for n in original[2:]], last=last)

    def peer(outputSize, **given):
        source = given[resizer.names[0]].movedim(-1, 1) if last else given[resizer.names[0]]
        original = given.get("inputSize")
        original = [[original[0], original[-1], *original[1:-1]] if last else original] if original else []
        align = [False] if "alignCorners" in given else []
        key = (source.dtype, source.shape)
        if key not in outputs:
            outputs[key] = function.overloadpacket(source, outputSize, *original, *align)
        target = {"grad_input" if resizer.backward else "out": outputs[key]}
        result = function(source, outputSize, *original, *align, **target)
        return result.movedim(1, -1) if last else result

    outputs = {}
    case(resizer.name, f"{label}{' NHWC' * last}", sample, peer=peer, dtypes=dtypes)


F32 = ("f32",)
DECODER = (2, 128, 64, 64)
PHOTO = (1, 3, 1080, 1920)
VOLUME = (1, 16, 32, 32, 32)

resizing("Nearest1d", "vocoder x4", (4, 128, 2000), 4, dtypes=F32)
resizing("Linear1d", "vocoder x4", (4, 128, 2000), 4, dtypes=F32)
resizing("Linear1dBackward", "vocoder x4", (4, 128, 2000), 4, dtypes=F32)
for last in (False, True):
    for name in ("Nearest2d", "Bilinear2d"):
        resizing(name, "decoder x2", DECODER, 2, last)
        resizing(f"{name}Backward", "decoder x2", DECODER, 2, last, F32)
    resizing("Bilinear2d", "photo x0.4", PHOTO, 0.4, last, F32)
    resizing("Trilinear3d", "volume x2", VOLUME, 2, last, F32)
resizing("Nearest2d", "pyramid x2", (8, 256, 13, 13), 2, dtypes=F32)
resizing("NearestExact2d", "photo x0.4", PHOTO, 0.4, dtypes=F32)
resizing("Bilinear2d", "logits x8", (2, 21, 64, 64), 8, dtypes=F32)
resizing("Bilinear2dBackward", "logits x8", (2, 21, 64, 64), 8, dtypes=F32)
resizing("Bicubic2d", "image x2", (4, 3, 256, 256), 2)
resizing("Bicubic2dBackward", "image x2", (4, 3, 256, 256), 2, dtypes=F32)
for name in ("Bilinear2dAA", "Bicubic2dAA", "Bicubic2dAAGrad"):
    resizing(name, "photo x0.2", PHOTO, 0.2, dtypes=F32)
resizing("Nearest3d", "volume x2", VOLUME, 2, dtypes=F32)
resizing("Trilinear3dBackward", "volume x2", VOLUME, 2, dtypes=F32)


def warp(shape, mode=0, interleaved=False, backward=False):
    def sample(draw):
        size = (*shape[:2], *map(draw.size, shape[2:]))
        axes = len(size) - 2
        theta = torch.eye(axes, axes + 1) + draw.tensor((size[0], axes, axes + 1), torch.float32, -0.1, 0.1)
        grid = F.affine_grid(theta, size, False).to(draw.dtype)
        given = {"input": laid_out(draw.tensor(size), interleaved), "grid": grid, "interpolationMode": mode}
        given |= {"paddingMode": 0, "alignCorners": False}
        return given | {"gradOutput": draw.tensor(size), "outputMask": [True, True]} if backward else given

    return sample


FEATURES = (4, 64, 96, 96)
IMAGES = (4, 3, 256, 256)

case("GridSampler2D", "features", warp(FEATURES))
case("GridSampler2D", "features, channels last", warp(FEATURES, interleaved=True), dtypes=F32)
case("GridSampler2D", "images", warp(IMAGES), dtypes=F32)
case("GridSampler2D", "images, bicubic", warp(IMAGES, mode=2), dtypes=F32)
case("GridSampler2DBackward", "features", warp(FEATURES, backward=True), dtypes=F32)
case("GridSampler2DBackward", "images", warp(IMAGES, backward=True), dtypes=F32)
case("GridSampler3D", "volume", warp((2, 2, 64, 64, 64)), dtypes=F32)
case("GridSampler3DBackward", "features", warp((2, 16, 32, 32, 32), backward=True), dtypes=F32)
case(
    "AffineGrid",
    "images",
    lambda draw: {"theta": draw.tensor((16, 2, 3)), "size": [16, 3, 256, draw.size(256)], "alignCorners": False},
)
