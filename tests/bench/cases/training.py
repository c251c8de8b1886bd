import torch

from tests.bench import MEGA, BenchDraw, case

aten = torch.ops.aten
ADAM = {"lr": 1e-3, "beta1": 0.875, "beta2": 1 - 2**-10, "weightDecay": 0.125, "eps": 1e-8}
FLAGS = {"amsgrad": False, "maximize": False}


def backward(rows, columns, **further):
    def sample(draw: BenchDraw):
        shape = (draw.size(rows), draw.size(columns))
        return {"gradOutput": draw.tensor(shape), "self": draw.tensor(shape), **further}

    return sample


def relu_backward(gradOutput, self, out):
    aten.threshold_backward.grad_input(gradOutput, self, 0, grad_input=out)


def gelu_backward(gradOutput, self, gradInput):
    aten.gelu_backward.grad_input(gradOutput, self, grad_input=gradInput)


def silu_backward(gradOutput, self, gradInput):
    aten.silu_backward.grad_input(gradOutput, self, grad_input=gradInput)


def parameter_shapes(draw: BenchDraw, largest: int):
    """200 tensors: mostly biases and scales, with a weight after each three."""
    return [(draw.size(largest if index % 4 == 0 else 256),) for index in range(200)]


def lists(*names, largest=4096, **further):
    def sample(draw: BenchDraw):
        shapes = parameter_shapes(draw, largest)
        return {**{name: [draw.tensor(shape, low=0.1) for shape in shapes] for name in names}, **further}

    return sample


def adam_w_sample(draw: BenchDraw):
    shape = (draw.size(4 * MEGA),)
    tensors = {name: draw.tensor(shape, low=0.1) for name in ("varRef", "mRef", "vRef", "grad")}
    return {**tensors, "step": torch.tensor([9.0]), **ADAM, **FLAGS}


def fused_adam_w(paramsRef, grads, expAvgsRef, expAvgSqsRef, stateSteps):
    options = {"weight_decay" if name == "weightDecay" else name: value for name, value in ADAM.items()}
    torch._fused_adamw_(paramsRef, grads, expAvgsRef, expAvgSqsRef, [], stateSteps, **options, **FLAGS)


case("ThresholdBackward", "ResNet", backward(2048, 3136, threshold=0), peer=relu_backward)
case("GeluBackwardV2", "Whisper", backward(1500, 1536, approximate="none"), peer=gelu_backward)
case("SiluBackward", "Llama", backward(512, 5632), peer=silu_backward)
case(
    "ApplyAdamWV2",
    "4M",
    adam_w_sample,
    peer=lambda varRef, grad, mRef, vRef, step: fused_adam_w([varRef], [grad], [mRef], [vRef], [step]),
)
case(
    "FusedAdamw",
    "200 tensors",
    lists("paramsRef", "grads", "expAvgsRef", "expAvgSqsRef", stateSteps=[torch.tensor([9.0])] * 200, **ADAM, **FLAGS),
    peer=fused_adam_w,
    dtypes=("f32",),
)
# PyTorch's forms in place allocate nothing.
case(
    "ForeachAddListV2",
    "200 tensors",
    lists("x1", "x2", alpha=0.5),
    peer=lambda x1, x2: torch._foreach_add_(x1, x2, alpha=0.5),
)
case(
    "ForeachAddcdivScalarV2",
    "200 tensors",
    lists("x1", "x2", "x3", largest=32768, scalar=0.5),
    peer=lambda x1, x2, x3: torch._foreach_addcdiv_(x1, x2, x3, 0.5),
    dtypes=("f32",),
)
case("ForeachNorm", "200 tensors", lists("x", scalar=2), peer=lambda x: torch._foreach_norm(x), dtypes=("f32",))
