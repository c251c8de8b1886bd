import torch

from tests.bench import BenchDraw, case

aten = torch.ops.aten


def tensor_and(shape, name="self", **arguments):
    return lambda draw: {name: draw.tensor((draw.size(shape[0]), *shape[1:])), **arguments}


def joined(shapes, dim: int):
    def sample(draw: BenchDraw):
        first = draw.size(shapes[0][0])
        return {"tensors": [draw.tensor((first, *shape[1:])) for shape in shapes], "dim": dim}

    return sample


for label, shape, dims in (
    ("transpose", (2048, 2048), [1, 0]),
    ("heads", (4, 512, 32, 64), [0, 2, 1, 3]),
    ("NCHW to NHWC", (16, 64, 56, 56), [0, 2, 3, 1]),
    ("image to planes", (16, 224, 224, 3), [0, 3, 1, 2]),
):
    case("Permute", label, tensor_and(shape, dims=dims), peer=lambda self, dims, out: out.copy_(self.permute(dims)))

case("Cat", "KV cache", joined([(32, 1023, 128), (32, 1, 128)], 1), peer=torch.cat)
case("Cat", "rotary halves", joined([(16384, 64), (16384, 64)], 1), peer=torch.cat)
case("Stack", "pairs", joined([(8192, 64), (8192, 64)], 2), peer=torch.stack)
case(
    "ConstantPadNd",
    "image",
    tensor_and((16, 64, 56, 56), pad=[1] * 4, value=0),
    peer=lambda self, pad: aten.constant_pad_nd(self, pad),
)
case(
    "ReflectionPad2d",
    "image",
    tensor_and((4, 64, 128, 128), padding=[3] * 4),
    peer=lambda self, padding, out: aten.reflection_pad2d.out(self, padding, out=out),
)
case("Tril", "scores", tensor_and((16, 512, 512), diagonal=0), peer=torch.tril)
case("Flip", "last dim", tensor_and((2048, 2048), dims=[1]), peer=lambda self, dims: self.flip(dims))
case(
    "Im2col",
    "3x3",
    tensor_and((2, 64, 56, 56), kernelSize=[3, 3], dilation=[1, 1], padding=[1, 1], stride=[1, 1]),
    peer=lambda self, kernelSize, dilation, padding, stride: aten.im2col(self, kernelSize, dilation, padding, stride),
)
