"""Convolutions: every distinct layer of ResNet-50, and layers of a 3-D U-Net, MobileNet and Whisper."""

import torch

from tests.bench.table import case
from tests.conformance.table import bind

ALL_FLOATS = ("f32", "f16", "bf16")


def layer(batch, channels, filters, sizes, kernel, stride=1, groups=1, transposed=False):
    def sample(draw):
        dims = len(sizes)
        shape = (channels, filters // groups) if transposed else (filters, channels // groups)
        return {
            "input": draw.tensor((batch, channels, *map(draw.size, sizes))),
            "weight": draw.tensor((*shape, *[kernel] * dims)),
            "bias": draw.tensor((filters,)),
            "stride": [stride] * dims,
            "padding": [0 if kernel == stride else (kernel - 1) // 2] * dims,
            "dilation": [1] * dims,
            "transposed": transposed,
            "outputPadding": [0] * dims,
            "groups": groups,
            "cubeMathType": 0,
        }

    return sample


def convolution(input, weight, bias, stride, padding, dilation, transposed, outputPadding, groups):
    return torch.convolution(input, weight, bias, stride, padding, dilation, transposed, outputPadding, groups)


def flops(input, weight, transposed, output):
    return 2 * (input if transposed else output).numel() * weight[0].numel()


def forward(label, *shape, dtypes=("f32",), **options):
    case("Convolution", label, layer(*shape, **options), peer=convolution, flops=flops, dtypes=dtypes)


def resnet_layers():
    """Channels, filters, the side of the input, the kernel and the stride."""
    yield 3, 64, 224, 7, 2
    yield from [(64, 64, 56, 1, 1), (64, 64, 56, 3, 1), (64, 256, 56, 1, 1), (256, 64, 56, 1, 1)]
    for width, side in [(128, 28), (256, 14), (512, 7)]:
        yield from [(2 * width, width, 2 * side, 1, 1), (width, width, 2 * side, 3, 2)]
        yield from [(2 * width, 4 * width, 2 * side, 1, 2), (width, 4 * width, side, 1, 1)]
        yield from [(4 * width, width, side, 1, 1), (width, width, side, 3, 1)]


for channels, filters, side, kernel, stride in resnet_layers():
    label = f"ResNet-50 {kernel}x{kernel}/{stride} {channels}>{filters}@{side}"
    dtypes = ALL_FLOATS if (channels, side) in [(128, 28), (1024, 14)] and stride == 1 else ("f32",)
    forward(label, 4, channels, filters, (side, side), kernel, stride, dtypes=dtypes)

forward("one image 3x3 256@14", 1, 256, 256, (14, 14), 3)
forward("3-D U-Net 32>32", 1, 32, 32, (16, 48, 48), 3, dtypes=ALL_FLOATS)
forward("3-D U-Net 128>64", 1, 128, 64, (8, 16, 16), 3)
forward("3-D U-Net up 64>32", 1, 64, 32, (8, 24, 24), 2, 2, transposed=True)
forward("MobileNet depthwise 144@56", 4, 144, 144, (56, 56), 3, groups=144, dtypes=("f32", "f16"))
forward("MobileNet depthwise 960@7", 4, 960, 960, (7, 7), 3, groups=960)
forward("ConvNeXt depthwise 384@14", 4, 384, 384, (14, 14), 7, groups=384)
forward("ViT patches", 1, 3, 768, (224, 224), 16, 16)
forward("ResNeXt groups 256@28", 4, 256, 256, (28, 28), 3, groups=32)
forward("Whisper 384>384", 1, 384, 384, (3000,), 3, 2)
forward("HiFi-GAN up 256>128", 1, 256, 128, (256,), 16, 8, transposed=True)
forward("DCGAN up 64>3", 16, 64, 3, (32, 32), 4, 2, transposed=True)
forward("tiny", 1, 4, 4, (8, 8), 3)


def backward_layer(*shape):
    def sample(draw):
        given = layer(*shape)(draw)
        gradient = draw.tensor(bind(convolution, given)().shape)
        filters = len(given.pop("bias"))
        return given | {"gradOutput": gradient, "biasSizes": [filters], "outputMask": [True] * 3}

    return sample


def backward(**given):
    """The operator's inputs are in PyTorch's order, apart from the last."""
    return torch.ops.aten.convolution_backward(*list(given.values())[:11])


for label, shape in [("3x3 128@28", (4, 128, 128, (28, 28), 3)), ("3x3/2 128@56", (4, 128, 128, (56, 56), 3, 2))]:
    case(
        "ConvolutionBackward",
        label,
        backward_layer(*shape),
        peer=backward,
        flops=lambda gradOutput, weight: 4 * gradOutput.numel() * weight[0].numel(),
        dtypes=("f32",),
    )
