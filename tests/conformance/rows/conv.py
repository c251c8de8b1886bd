"""Convolutions, forward and backward."""

import functools

import torch
import torch.nn.functional as F

from tests.binding import dtypes
from tests.conformance import OF_ABSOLUTES, PARAM_NULLPTR, Draw, Operand, refusal, table
from tests.conformance.operand import as_operand
from tests.conformance.rows.formats import to_fractal_z, to_nc1hwc0
from tests.conformance.rows.matmul import as_the_cube_sees, as_written, mode, written_in

row = functools.partial(table.row, tagged=True)


def is_byte(draw: Draw) -> bool:
    return dtypes.of(draw.dtype).bits == 8


def values(draw: Draw, shape):
    """Sums of 8-bit floats are exact."""
    if is_byte(draw):
        return Operand(draw.tensor(shape, torch.int8, -1, 1).to(dtypes.of(draw.dtype).carrier), draw.dtype)
    return draw.terms(shape)


def bias_for(draw: Draw, channels: int):
    return torch.ones(channels) if is_byte(draw) else draw.tensor((channels,))


def layer(draw: Draw, batch, groups, channels, filters, sizes, kernel, transposed=False, **options) -> dict:
    """`channels` and `filters` are those of a group."""
    dims = len(sizes)
    shape = (groups * channels, filters) if transposed else (groups * filters, channels)
    return {
        "input": values(draw, (batch, groups * channels, *sizes)),
        "weight": values(draw, (*shape, *kernel)),
        "stride": [1] * dims,
        "padding": [size // 2 for size in kernel],
        "dilation": [1] * dims,
        "transposed": transposed,
        "outputPadding": [0] * dims,
        "groups": groups,
        "cubeMathType": mode(draw, last=3),
    } | options


def random_layer(draw: Draw, dims: int, transposed: bool, groups: int, channels: int, filters: int) -> dict:
    pick = draw.random.randint
    kernel, stride, dilation = ([pick(1, most) for _ in range(dims)] for most in (4, 3, 2))
    padding = [pick(0, 2) for _ in range(dims)]
    least = [5 if transposed else (size - 1) * step + 1 for size, step in zip(kernel, dilation, strict=True)]
    sizes = [size + pick(0, 40 // dims**2) for size in least]
    extra = [pick(0, step - 1) if transposed else 0 for step in stride]
    options = {"stride": stride, "padding": padding, "dilation": dilation, "outputPadding": extra}
    return layer(draw, pick(1, 2), groups, channels, filters, sizes, kernel, transposed, **options)


def layers(draw: Draw):
    """Layers that reach each path: tiles, small groups, depthwise, pointwise, long filters and many channels."""
    pick = draw.random.randint
    yield layer(draw, 2, 1, 1, 3, (7, 9), (3, 2), transposed=draw.dtype == torch.float8_e4m3fn)
    if is_byte(draw):
        return
    yield random_layer(draw, pick(1, 3), False, 1, pick(1, 19), pick(2, 19))
    yield random_layer(draw, pick(1, 3), True, pick(1, 2), pick(1, 5), pick(1, 5))
    others = [
        lambda: random_layer(draw, pick(1, 2), False, pick(2, 40), 1, pick(1, 2)),
        lambda: random_layer(draw, 2, False, 3, pick(2, 9), pick(2, 40)),
        lambda: layer(draw, 3, 1, pick(129, 150), pick(17, 40), (pick(1, 9), pick(1, 9)), (1, 1)),
        lambda: layer(draw, 1, 1, 2, 3, (20, 25), (17, 18), stride=[2, 3]),
        lambda: layer(draw, 2, 1, 3, 4, (9, 1), (3, 1), padding=[0, 2, 0, 0]),
        lambda: layer(draw, 2, 1, 3, 4, (6, 7), (2, 3), padding=[0, 2, 3, 1]),
        lambda: layer(draw, 0, 1, 3, 4, (5,), (2,)),
        lambda: layer(draw, 1, 1, 1, 2, (pick(2050, 2100),), (pick(3, 4),), True, stride=[2], padding=[1]),
        lambda: layer(draw, 2, 2, 3, 2, (4, 5), (4, 6), True, stride=[2, 3], padding=[pick(0, 3), pick(0, 4)]),
        lambda: layer(draw, 1, 1, 2, 770, (3, 5), (1, 1), stride=[2, 2]),
        lambda: layer(draw, 2, 2, 3, 5, (pick(4, 20), pick(4, 40)), (2, pick(2, 4)), stride=[3, 4], padding=[0, 0]),
        lambda: random_layer(draw, pick(1, 3), pick(0, 1) == 1, pick(6, 40), 1, 1),
    ]
    yield from (make() for make in draw.random.sample(others, 3))
    if draw.large:
        sizes = draw.random.choice([(pick(15, 25), pick(15, 40)), (4, pick(11, 14), pick(13, 20))])
        channels = draw.random.choice([pick(44, 64), pick(201, 220) // (len(sizes) * 2 - 3)])
        yield layer(draw, 1, 1, channels, pick(58, 64), sizes, [3] * len(sizes))
        yield layer(draw, 2, 18, 1, 1, (pick(20, 24), pick(20, 24)), (16, 16))  # It fills the unified buffer.


def convolution(input, weight, bias, stride, padding, dilation, transposed, outputPadding, groups, **_):
    if len(padding) > len(stride):
        input = F.pad(input, (*padding[-2:], *padding[:-2]))
        padding = [0] * len(stride)
    return torch.convolution(input, weight, bias, stride, padding, dilation, transposed, outputPadding, groups)


def rounded(context, inputs: dict, *names: str) -> dict:
    """The inputs, with the operands of the cube unit as it sees them."""
    types = [as_operand(context.sample[name]).element.key for name in names]
    return inputs | {
        name: as_the_cube_sees(inputs[name], dtype, None, inputs["cubeMathType"], context.chip)
        for name, dtype in zip(names, types, strict=True)
    }


def forward_result(function, *operands: str):
    """The reference and the magnitude, for a result that the cube unit writes in the dtype that it multiplies in."""

    def result(context, magnitude: bool, inputs: dict):
        given = rounded(context, inputs, *operands)
        if magnitude:
            given = {name: it.abs() if isinstance(it, torch.Tensor) else it for name, it in given.items()}
        if dtypes.of(context.dtype).bits == 8:
            return function(**given)
        written = torch.float16 if inputs["cubeMathType"] == 2 else written_in(context, *operands)
        return as_written(function(**given), written, context.dtype, magnitude)

    return {
        "reference": lambda context, **inputs: result(context, False, inputs),
        "magnitude": lambda context, **inputs: result(context, True, inputs),
    }


def channels_out(sample: dict) -> int:
    shape = as_operand(sample["weight"]).values.shape
    return shape[1] * sample["groups"] if sample["transposed"] else shape[0]


def forward_samples(draw: Draw):
    for index, sample in enumerate(layers(draw)):
        yield sample | {"bias": bias_for(draw, channels_out(sample)) if index != 2 else None, "output": draw.dtype}
    if is_byte(draw):
        return
    if draw.dtype == torch.float32:  # An infinity must stay one, and stay under its windows.
        sample = layer(draw, 1, 1, 32, 48, (22, 22), (3, 3), padding=[0, 0])
        sample["input"][0, 3, 5, 8] = torch.inf
        yield sample
        for stride in (1, 2, 3):  # A transposed convolution has no padding for an infinite weight to meet.
            sample = layer(draw, 2, 2, 3, 2, (4, 5), (4, 4), True, stride=[stride] * 2, padding=[0, 1])
            sample["weight"][4, 1, 0, 3] = torch.inf
            yield sample | {"bias": bias_for(draw, 4)}
        return
    if draw.chip != "950":
        sample = random_layer(draw, 2, False, 1, draw.random.randint(1, 35), draw.random.randint(1, 20))
        yield sample | {
            "weight": Operand(sample["weight"], format="FRACTAL_Z", pack=to_fractal_z),
            "output": draw.dtype,
        }
    sample = random_layer(draw, 3, False, 1, draw.random.randint(1, 35), draw.random.randint(1, 20))
    maps, filters = "NDC1HWC0", "FRACTAL_Z_3D"
    yield sample | {
        "input": Operand(sample["input"], format=maps, pack=to_nc1hwc0),
        "weight": Operand(sample["weight"], format=filters, pack=to_fractal_z),
        "bias": draw.tensor((channels_out(sample),), torch.float32 if draw.dtype == torch.bfloat16 else None),
        "output": Operand(dtype=draw.dtype, format=maps, pack=to_nc1hwc0),
    }


SHAPE_ERRORS = [
    refusal(("stride", "axis W", "got 0"), stride=[1, 0]),
    refusal(("stride", "2 axes"), stride=[1]),
    refusal(("dilation", "axis H"), dilation=[0, 1]),
    refusal(("padding", "axis H", "got -1"), padding=[-1, 0]),
    refusal(("input", "window", "axis W"), weight=torch.ones(3, 1, 3, 12)),
    refusal(("input", "axis C"), weight=torch.ones(3, 2, 3, 2)),
    refusal("groups", groups=0),
    refusal(("weight", "groups"), groups=2),
    refusal("cubeMathType", cubeMathType=9),
    refusal(("input", "format"), input=Operand(torch.ones(2, 1, 7, 9), format="NHWC")),
    refusal(("padding", "255"), 161002, ("910b", "310p"), padding=[256, 0]),
]

row(
    "Convolution",
    samples=forward_samples,
    **forward_result(convolution, "input", "weight"),
    errors=[
        *SHAPE_ERRORS,
        refusal(("output", "dim 3"), output=torch.ones(2, 3, 7, 9)),
        refusal(("bias", "axis C"), bias=torch.ones(4)),
        refusal(("input", "empty"), input=torch.ones(2, 1, 7, 0), padding=[1, 5], output=torch.ones(2, 3, 7, 9)),
        refusal(("input", "channels"), transposed=True, input=torch.ones(2, 0, 7, 9), weight=torch.ones(0, 3, 3, 2)),
        refusal(("outputPadding", "axis W"), transposed=True, weight=torch.ones(1, 3, 3, 2), outputPadding=[0, 1]),
    ],
)


def depthwise_samples(draw: Draw):
    for index in range(1 if is_byte(draw) else 3):
        sample = random_layer(draw, 2, False, draw.random.randint(1, 20), 1, 1 + index % 2)
        if is_byte(draw):
            sample = layer(draw, 1, 3, 1, 1, (5, 6), (2, 3))
        shape = as_operand(sample["weight"]).values.shape
        kept = {name: sample[name] for name in ("weight", "stride", "padding", "dilation", "cubeMathType")}
        bias = bias_for(draw, shape[0]) if index != 1 else None
        yield kept | {"self": sample["input"], "kernelSize": list(shape[2:]), "bias": bias, "out": draw.dtype}


def depthwise(**given):
    return convolution(given["self"], transposed=False, outputPadding=[0, 0], groups=given["self"].shape[1], **given)


row(
    "ConvDepthwise2d",
    samples=depthwise_samples,
    **forward_result(depthwise, "self", "weight"),
    errors=[refusal("kernelSize", kernelSize=[9, 9])],
)


def gradients(inputs: dict, grad_output: torch.Tensor, function):
    """Of function(input, weight, bias)."""
    leaves = [inputs[name].clone().requires_grad_() for name in ("input", "weight", "bias")]
    with torch.enable_grad():
        return torch.autograd.grad(function(*leaves), leaves, grad_output)


def backward_samples(draw: Draw):
    for index, sample in enumerate(layers(draw)):
        result = convolution(**(sample | {name: sample[name].float() for name in ("input", "weight")}), bias=None)
        mask = [index < 3 or draw.random.random() < 0.7 for _ in range(3)]
        yield sample | {"gradOutput": values(draw, result.shape), "biasSizes": [result.shape[1]], "outputMask": mask}


def backward(context, **inputs):
    given = rounded(context, inputs, "input", "weight", "gradOutput") | {"bias": torch.zeros(inputs["biasSizes"])}
    options = {name: value for name, value in given.items() if name not in ("input", "weight", "bias")}
    results = gradients(given, given["gradOutput"], lambda *leaves: convolution(*leaves, **options))
    grad_bias = inputs["gradOutput"].transpose(0, 1).flatten(1).sum(1)
    return [
        result if wanted else None
        for result, wanted in zip((*results[:2], grad_bias), inputs["outputMask"], strict=True)
    ]


row(
    "ConvolutionBackward",
    samples=backward_samples,
    reference=backward,
    magnitude=OF_ABSOLUTES,
    errors=[
        *SHAPE_ERRORS,
        refusal(("gradOutput", "dim 2"), gradOutput=torch.ones(2, 3, 6, 10)),
        refusal("gradWeight", PARAM_NULLPTR, gradWeight=None),
        refusal("outputMask", outputMask=[True]),
        refusal("biasSizes", input=torch.ones(0, 1, 7, 9), gradOutput=torch.ones(0, 3, 7, 10), biasSizes=[4]),
        refusal("cubeMathType", cubeMathType=4),
    ],
)


def tbc_samples(draw: Draw, name: str):
    pick = draw.random.randint
    for most in [2] if is_byte(draw) else [2, 9, 40]:
        taps, channels, filters = pick(1, 3), pick(1, most), pick(1, most)
        yield {
            name: values(
                draw, (*draw.random.choice([(pick(3, 40), pick(1, 4)), (pick(3, 9), pick(10, 30))]), channels)
            ),
            "weight": values(draw, (taps, channels, filters)),
            "bias": bias_for(draw, filters),
            "pad": pick(0, 2),
            "cubeMathType": mode(draw, last=3),
        }


def tbc(input, weight, bias, pad):
    return F.conv1d(input.permute(1, 2, 0), weight.transpose(0, 2), bias, padding=pad).permute(2, 0, 1)


def tbc_forward(**given):
    return tbc(given["self"], given["weight"], given["bias"], given["pad"])


def tbc_backward_samples(draw: Draw):
    for sample in tbc_samples(draw, "input"):
        shape = tbc(sample["input"].float(), sample["weight"].float(), None, sample["pad"]).shape
        yield sample | {"self": values(draw, shape)}


def tbc_backward(context, **inputs):
    given = rounded(context, inputs, "input", "weight", "self")
    results = gradients(given, given["self"], lambda *leaves: tbc(*leaves, given["pad"]))
    return *results[:2], inputs["self"].sum((0, 1))


TBC_ERRORS = [refusal("pad", pad=-1), refusal(("weight", "dim 1"), weight=torch.ones(1, 7, 1))]

row(
    "ConvTbc",
    samples=lambda draw: (sample | {"output": draw.dtype} for sample in tbc_samples(draw, "self")),
    **forward_result(tbc_forward, "self", "weight"),
    errors=TBC_ERRORS,
)
row("ConvTbcBackward", samples=tbc_backward_samples, reference=tbc_backward, magnitude=OF_ABSOLUTES, errors=TBC_ERRORS)
