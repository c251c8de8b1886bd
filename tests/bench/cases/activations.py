import torch
import torch.nn.functional as F

from tests.bench import MEGA, BenchDraw, case

aten = torch.ops.aten


def of(name="self", rows=2048, columns=5632, low=None, **further):
    """By default a batch of a small Llama's feed-forward activations."""

    def sample(draw: BenchDraw):
        return {name: draw.tensor((draw.size(rows), draw.size(columns, multiple=2)), low=low), **further}

    return sample


def swiglu(x, out):
    gate, linear = x.chunk(2, -1)
    aten.silu.out(gate, out=out).mul_(linear)


def geglu(self, out, outGelu):
    gate, linear = self.chunk(2, -1)
    torch.mul(aten.gelu.out(gate, out=outGelu), linear, out=out)


def positions(draw: BenchDraw):
    return {"start": 0, "end": draw.size(MEGA), "step": 1, "out": draw.dtype}


def arange(end, out):
    torch.arange(end, out=out)


def pair(draw: BenchDraw):
    count = draw.size(4 * MEGA)
    return {"self": draw.tensor((count,), low=0.1), "exponent": draw.tensor((count,))}


case("Silu", "Llama", of(), peer=aten.silu.out, dtypes=("f32", "f16", "bf16"))
case("SwiGlu", "Llama", of("x", dim=-1), peer=swiglu, dtypes=("f32", "f16", "bf16"))
case("GeGluV3", "Gemma", of(dim=-1, approximate=0, activateLeft=True), peer=geglu)
case("Gelu", "GPT-2", of(rows=1024, columns=3072), peer=lambda self, out: F.gelu(self, approximate="tanh", out=out))
case("GeluV2", "Whisper", of("x", 1500, 1536, approximate=0), peer=lambda x, y: F.gelu(x, out=y))
case("Relu", "ResNet", of(rows=4096, columns=3136), peer=lambda self, out: torch.clamp_min(self, 0, out=out))
case("Hardswish", "MobileNet", of(rows=1024, columns=3136), peer=aten.hardswish.out)
case("LeakyRelu", "U-Net", of(negativeSlope=0.01), peer=aten.leaky_relu.out)
case("Sigmoid", "large", of(), peer=torch.sigmoid)
case("Tanh", "large", of(), peer=torch.tanh)
case("Softplus", "Mamba", of(rows=512, beta=1, threshold=20), peer=aten.softplus.out)
case("Clamp", "MobileNet", of(rows=512, columns=3136, clipValueMin=-1.0, clipValueMax=1.0), peer=torch.clamp)
case("GtScalar", "large", of(other=0.0), peer=torch.gt)
case("Sin", "rotary angles", of(rows=4096, columns=64), peer=torch.sin)
case("Arange", "positions", positions, peer=arange, dtypes=("f32", "i64"))
case("Log", "large", of(low=0.01), peer=torch.log)
case("PowTensorTensor", "4M", pair, peer=torch.pow)
case("Mish", "YOLO", of(rows=512, columns=3136), peer=aten.mish.out)
