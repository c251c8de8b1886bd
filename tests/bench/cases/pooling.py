"""Pooling, as ResNet, VGG, DenseNet, Inception and a 3-D U-Net use it."""

import torch

from tests.bench.table import case
from tests.conformance.rows.pooling import max_pool

ALL_FLOATS = ("f32", "f16", "bf16")
aten = torch.ops.aten


def images(draw, shape):
    return draw.tensor((*shape[:2], *map(draw.size, shape[2:])))


def window(shape, kernel, stride, padding):
    dims = len(shape) - 2
    arrays = {"kernelSize": [kernel] * dims, "stride": [stride] * dims, "padding": [padding] * dims}
    return lambda draw: {"self": images(draw, shape), **arrays}


def with_maxima(*geometry):
    return lambda draw: window(*geometry)(draw) | {"dilation": [1], "ceilMode": False}


def with_indices(*geometry):
    return lambda draw: with_maxima(*geometry)(draw) | {"indices": torch.int32}


def maxima_peer(function):
    # PyTorch's indices are int64, so it allocates its own.
    return lambda self, kernelSize, stride, padding: function(self, kernelSize, stride, padding)


def onnx(shape, kernel, stride, padding):
    options = {"kernelShape": [kernel], "strides": [stride], "pads": [padding], "dilations": [1]}
    return lambda draw: {"self": images(draw, shape), "autoPad": 0, "ceilMode": 0, **options}


def onnx_peer(self, kernelShape, strides, pads):
    return torch.max_pool2d(self, kernelShape, strides, pads)


RESNET = ((8, 64, 112, 112), 3, 2, 1)
UNET = ((1, 32, 32, 64, 64), 2, 2, 0)

case("MaxPool", "ResNet 3x3/2", onnx(*RESNET), peer=onnx_peer)
case("MaxPool", "VGG 2x2/2", onnx((8, 256, 28, 28), 2, 2, 0), peer=onnx_peer, dtypes=("f32",))
case(
    "MaxPool2dWithIndices",
    "ResNet 3x3/2",
    with_indices(*RESNET),
    peer=maxima_peer(aten.max_pool2d_with_indices),
    dtypes=ALL_FLOATS,
)
case("MaxPool3dWithArgmax", "3-D U-Net", with_indices(*UNET), peer=maxima_peer(aten.max_pool3d_with_indices))


def maxima_backward(draw):
    sample = with_maxima(*RESNET)(draw)
    _, indices = max_pool(2, **sample)
    return sample | {"gradOutput": draw.tensor(indices.shape), "indices": indices}


case(
    "MaxPool2dWithIndicesBackward",
    "ResNet 3x3/2",
    maxima_backward,
    peer=lambda gradOutput, self, kernelSize, stride, padding, indices, gradInput: (
        aten.max_pool2d_with_indices_backward(
            gradOutput, self, kernelSize, stride, padding, [1], False, indices, grad_input=gradInput
        )
    ),
    traffic=lambda gradOutput, indices, gradInput: gradOutput.nbytes + indices.nbytes + gradInput.nbytes,
    dtypes=("f32",),
    chip="950",
)

MEAN = {"ceilMode": False, "countIncludePad": True, "divisorOverride": 0}


def mean2d(shape, kernel, stride, padding):
    options = {"kernelSize": [kernel], "strides": [stride], "paddings": [padding], "cubeMathType": 0}
    return lambda draw: {"self": images(draw, shape), **options, **MEAN}


def mean2d_peer(self, kernelSize, strides, paddings, out):
    return aten.avg_pool2d(self, kernelSize, strides, paddings, out=out)


case("AvgPool2d", "DenseNet 2x2/2", mean2d((8, 128, 56, 56), 2, 2, 0), peer=mean2d_peer, dtypes=ALL_FLOATS)
case("AvgPool2d", "Inception 3x3", mean2d((8, 256, 35, 35), 3, 1, 1), peer=mean2d_peer)
case(
    "AvgPool3d",
    "2x2x2/2",
    lambda draw: window(*UNET)(draw) | MEAN,
    peer=lambda self, kernelSize, out: aten.avg_pool3d(self, kernelSize, out=out),
    dtypes=("f32",),
)


def mean_backward(draw):
    sample = window((8, 128, 56, 56), 2, 2, 0)(draw)
    shape = aten.avg_pool2d(sample["self"], [2]).shape
    return sample | MEAN | {"gradOutput": draw.tensor(shape), "cubeMathType": 0}


case(
    "AvgPool2dBackward",
    "DenseNet 2x2/2",
    mean_backward,
    peer=lambda gradOutput, self, gradInput: aten.avg_pool2d_backward(
        gradOutput, self, [2], [2], [0], False, True, None, grad_input=gradInput
    ),
    traffic=lambda gradOutput, gradInput: gradOutput.nbytes + gradInput.nbytes,
    dtypes=("f32",),
)


def adaptive(shape, side):
    return lambda draw: {"self": images(draw, shape), "outputSize": [side, side]}


case("AdaptiveAvgPool2d", "ResNet global", adaptive((32, 2048, 7, 7), 1))
case("AdaptiveAvgPool2d", "AlexNet 13>6", adaptive((32, 256, 13, 13), 6), dtypes=("f32",))
case("AdaptiveAvgPool2d", "PSPNet 60>7", adaptive((2, 512, 60, 60), 7), dtypes=("f32",))
case(
    "AdaptiveMaxPool2d",
    "38>7",
    adaptive((4, 256, 38, 38), 7),
    peer=lambda self, outputSize: aten.adaptive_max_pool2d(self, outputSize),
    dtypes=("f32",),
)
