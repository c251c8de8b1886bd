import math

import torch
import torch.nn.functional as F

from tests.bench import BenchDraw, case

aten = torch.ops.aten
ALL = ("f32", "f16", "bf16")
F32 = torch.float32


def sized(draw: BenchDraw, shape):
    """Only the first size varies with the seed: the others belong to the model."""
    return (draw.size(shape[0]), *shape[1:])


def scores(*shape, dim=-1):
    return lambda draw: {"self": draw.tensor(sized(draw, shape)), "dim": dim}


def softmax(self, dim, out):
    aten._softmax.out(self, dim, False, out=out)


def log_softmax(self, dim, out):
    aten._log_softmax.out(self, dim, False, out=out)


def softmax_gradient(draw: BenchDraw):
    shape = sized(draw, (12, 512, 512))
    return {"gradOutput": draw.tensor(shape), "output": draw.tensor(shape, low=0, high=0.004), "dim": -1}


def softmax_backward(gradOutput, output, dim, out):
    aten._softmax_backward_data.out(gradOutput, output, dim, output.dtype, grad_input=out)


case("Softmax", "Whisper scores", scores(4, 1500, 1500), peer=softmax, dtypes=ALL)
case("Softmax", "ViT scores", scores(48, 197, 197), peer=softmax)
case("Softmax", "Llama vocabulary", scores(64, 32000), peer=softmax)
case("Softmax", "Qwen token", scores(1, 151936), peer=softmax)
case("Softmax", "router", scores(16384, 8), peer=softmax, dtypes=("f32",))
case("Softmax", "U-Net classes", scores(4, 21, 128, 128, dim=1), peer=softmax)
case("LogSoftmax", "GPT-2 vocabulary", scores(128, 50257), peer=log_softmax)
case("SoftmaxBackward", "BERT scores", softmax_gradient, peer=softmax_backward)


def tokens(count: int, width: int):
    def sample(draw: BenchDraw):
        weights = {name: draw.tensor((width,)) for name in ("weightOptional", "biasOptional")}
        return {"input": draw.tensor((draw.size(count), width)), "normalizedShape": [width], **weights, "eps": 1e-5}

    return sample


def layer_norm(input, normalizedShape, weightOptional, biasOptional, eps):
    aten.native_layer_norm(input, normalizedShape, weightOptional, biasOptional, eps)


def hidden(*names, count: int, width: int):
    def sample(draw: BenchDraw):
        shape = (draw.size(count), width)
        states = {name: draw.tensor(shape) for name in names}
        return {**states, "gamma": draw.tensor((width,)), "epsilon": 1e-6, "rstdOut": F32}

    return sample


def rms_norm(x, gamma, epsilon):
    F.rms_norm(x, gamma.shape, gamma, epsilon)


def add_rms_norm(x1, x2, gamma, epsilon, xOut):
    rms_norm(torch.add(x1, x2, out=xOut), gamma, epsilon)


case("LayerNorm", "Whisper", tokens(6000, 1280), peer=layer_norm, dtypes=ALL)
case("LayerNorm", "BERT", tokens(512, 768), peer=layer_norm)
case("RmsNorm", "Llama", hidden("x", count=2048, width=4096), peer=rms_norm, dtypes=ALL)
case("RmsNorm", "Llama token", hidden("x", count=1, width=4096), peer=rms_norm)
case("RmsNorm", "Qwen heads", hidden("x", count=8192, width=128), peer=rms_norm)
case("AddRmsNorm", "Llama", hidden("x1", "x2", count=1024, width=4096), peer=add_rms_norm, dtypes=ALL)


def groups(*shape, group=32, with_sizes=True):
    def sample(draw: BenchDraw):
        x = draw.tensor(sized(draw, shape))
        sizes = {"N": len(x), "C": shape[1], "HxW": math.prod(shape[2:])} if with_sizes else {}
        weights = {name: draw.tensor(shape[1:2]) for name in ("gamma", "beta")}
        return {"self": x, **weights, **sizes, "group": group, "eps": 1e-5}

    return sample


def group_norm(self, gamma, beta, group, eps):
    return F.group_norm(self, group, gamma, beta, eps)


def group_norm_silu(self, gamma, beta, group, eps):
    F.silu(group_norm(self, gamma, beta, group, eps), inplace=True)


case("GroupNorm", "Stable Diffusion", groups(4, 320, 64, 64), peer=group_norm, dtypes=ALL)
case("GroupNormSilu", "Stable Diffusion", groups(2, 640, 32, 32, with_sizes=False), peer=group_norm_silu)


def features(*shape, training: bool):
    def sample(draw: BenchDraw):
        names = ("weight", "bias", "runningMean", "runningVar")
        per_channel = {name: draw.tensor(shape[1:2], low=0.5) for name in names}
        return {
            "input": draw.tensor(sized(draw, shape)),
            **per_channel,
            "training": training,
            "momentum": 0.1,
            "eps": 1e-5,
        }

    return sample


def batch_norm(input, weight, bias, runningMean, runningVar, training, momentum, eps):
    aten.native_batch_norm(input, weight, bias, runningMean, runningVar, training, momentum, eps)


case("BatchNorm", "ResNet inference", features(8, 64, 112, 112, training=False), peer=batch_norm, dtypes=ALL)
case("BatchNorm", "ResNet training", features(32, 256, 28, 28, training=True), peer=batch_norm)
case("BatchNorm", "MLP training", features(1024, 1024, training=True), peer=batch_norm)


def batch_gradient(draw: BenchDraw):
    shape = sized(draw, (32, 256, 28, 28))
    sample = {name: draw.tensor(shape) for name in ("gradOut", "input")}
    sample |= {name: draw.tensor(shape[1:2], low=0.5) for name in ("weight", "saveMean", "saveInvstd")}
    return sample | {"training": True, "eps": 1e-5, "outputMask": [True] * 3}


def batch_norm_backward(gradOut, input, weight, saveMean, saveInvstd, eps, outputMask):
    aten.native_batch_norm_backward(gradOut, input, weight, None, None, saveMean, saveInvstd, True, eps, outputMask)


def layer_gradient(draw: BenchDraw):
    count, width = draw.size(4096), 768
    sample = {name: draw.tensor((count, width)) for name in ("gradOut", "input")}
    sample |= {name: draw.tensor((count, 1), low=0.5) for name in ("mean", "rstd")}
    sample |= {name: draw.tensor((width,)) for name in ("weightOptional", "biasOptional")}
    return sample | {"normalizedShape": [width], "outputMask": [True] * 3}


def layer_norm_backward(gradOut, input, normalizedShape, mean, rstd, weightOptional, biasOptional, outputMask):
    aten.native_layer_norm_backward(
        gradOut, input, normalizedShape, mean, rstd, weightOptional, biasOptional, outputMask
    )


case("BatchNormBackward", "ResNet", batch_gradient, peer=batch_norm_backward)
case("LayerNormBackward", "BERT", layer_gradient, peer=layer_norm_backward)
