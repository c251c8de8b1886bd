"""Pooling, forward and backward."""

import functools
import math

import torch
import torch.nn.functional as F

from tests.conformance import OF_ABSOLUTES, Draw, Operand, refusal, table
from tests.conformance.operand import as_operand
from tests.conformance.rows.stitch import VECTOR_FAULT

row = functools.partial(table.row, tagged=True)
LAST = {2: "NHWC", 3: "NDHWC"}


def image(draw: Draw, shape, dims: int, special=False) -> torch.Tensor:
    """With `special` it has ties, and among floats NaN and infinities."""
    values = draw.tensor(shape)
    if special and values.is_floating_point():
        values = values.round()
        for value in (math.nan, math.nan, math.inf, *[-math.inf] * 5):
            values[tuple(map(draw.random.randrange, shape))] = value
        values[..., :2, :3] = -math.inf
    if len(shape) == dims + 2 and shape[1] >= 8:
        values = values.movedim(1, -1).contiguous().movedim(-1, 1)
    return values


def geometries(draw: Draw, dims: int):
    """Shapes and windows that reach each path: patches, pixels, channels last, few columns, large windows, planes."""
    pick = draw.random.randint

    def geometry(lead, kernel, stride, spare):
        kernel, stride, spare = (values[-dims:] for values in (kernel, stride, spare))
        window = {"kernelSize": kernel, "stride": stride, "padding": [pick(0, size // 2) for size in kernel]}
        return (*lead, *map(sum, zip(kernel, spare, strict=True))), window | {"ceilMode": pick(0, 1) == 1}

    def each(low, high):
        return [pick(low, high) for _ in range(3)]

    yield geometry((2, 3), each(1, 4), each(1, 3), [pick(0, 3), pick(0, 9), pick(8, 40)])
    yield geometry((pick(4, 12), pick(2, 7)), each(1, 4), each(1, 3), [pick(0, 2), pick(0, 9), pick(0, 40)])
    others = [
        geometry((pick(1, 5),), [3, 3, 3], [2, 2, 2], each(0, 12)),
        geometry((2, pick(8, 20)), each(1, 3), each(1, 2), each(1, 4)),
        geometry((1, 2), [2, pick(17, 20), pick(17, 20)], each(2, 9), each(0, 12)),
        geometry((2, 2), each(1, 3), each(3, 6), [2, pick(0, 30), 0]),
        (
            (2, 3, *[5, 6, 7][-dims:]),
            {"kernelSize": [5, 6, 7][-dims:], "stride": [], "padding": [0], "ceilMode": False},
        ),
        ((0, 2, *[4] * dims), {"kernelSize": [2], "stride": [1], "padding": [1], "ceilMode": True}),
    ]
    yield from draw.random.sample(others, 3)
    if draw.large:
        yield geometry((1, 2), [1, 3, pick(2, 3)], each(1, 2), [0, pick(15, 25), pick(1100, 1200)])


def in_full(dims: int, values):
    return list(values) * dims if len(values) == 1 else list(values)


def max_pool(dims: int, self, kernelSize, stride, padding, dilation, ceilMode):
    arrays = (in_full(dims, values) for values in (kernelSize, stride or kernelSize, padding, dilation))
    # With channels last, PyTorch can give an index outside a window that is all -inf.
    return getattr(F, f"max_pool{dims}d")(self.contiguous(), *arrays, ceilMode, True)


def in_its_format(dims: int, function):
    """Lets a reference for channels first take samples whose format puts them last."""

    def reference(context, **inputs):
        if as_operand(context.sample["self"]).format != LAST[dims]:
            return function(**inputs)
        moved = {name: value.movedim(-1, 1) for name, value in inputs.items() if isinstance(value, torch.Tensor)}
        results = function(**(inputs | moved))
        return [item.movedim(1, -1) for item in results] if isinstance(results, tuple) else results.movedim(1, -1)

    return reference


def channels_last(dims: int, sample: dict) -> dict:
    tensors = {name: value for name, value in sample.items() if isinstance(value, torch.Tensor)}
    return sample | {name: Operand(value.movedim(1, -1), format=LAST[dims]) for name, value in tensors.items()}


def max_samples(draw: Draw, dims: int):
    for index, (shape, window) in enumerate(geometries(draw, dims)):
        dilation = 2 if draw.chip == "950" and index == 0 else 1
        if dilation == 2:
            shape = (*shape[:2], *(size + 4 for size in shape[2:]))
        yield window | {"self": image(draw, shape, dims, index in (1, 2, 3) and 0 not in shape), "dilation": [dilation]}


def at_times_last(draw: Draw, dims: int, samples, *outputs: str):
    for index, sample in enumerate(samples):
        if index == 0 and draw.chip == "950":
            sample = channels_last(dims, sample) | {name: Operand(format=LAST[dims]) for name in outputs}
        yield sample


def scattered(dims: int, gradOutput, self, indices):
    sums = torch.zeros_like(self).flatten(-dims)
    return sums.scatter_add(-1, indices.flatten(-dims).long(), gradOutput.flatten(-dims)).view(self.shape)


def window_errors(dims: int, kernel="kernelSize", stride="stride", padding="padding"):
    return [
        refusal(("axis W", "got 0"), **{stride: [1] * (dims - 1) + [0]}),
        refusal((kernel, "got 0"), **{kernel: [0]}),
        refusal((kernel, "values"), **{kernel: [1] * 4}),
        refusal(("self", "window", "axis W"), **{kernel: [1] * (dims - 1) + [500], padding: [0]}),
    ]


def max_rows(dims: int, name: str):
    def forward_samples(draw: Draw):
        for sample in at_times_last(draw, dims, max_samples(draw, dims), "out"):
            yield sample | {"indices": Operand(dtype=draw.choose("indices"), format=as_operand(sample["self"]).format)}

    def backward_samples(draw: Draw):
        for sample in max_samples(draw, dims):
            _, indices = max_pool(dims, **(sample | {"self": sample["self"].double()}))
            yield sample | {"gradOutput": draw.tensor(indices.shape), "indices": indices.to(draw.choose("indices"))}

    def backward(gradOutput, self, indices, **_):
        return scattered(dims, gradOutput, self, indices)

    errors = [*window_errors(dims), refusal(("padding", "half", "axis"), padding=[9])]
    row(
        name,
        samples=forward_samples,
        reference=in_its_format(dims, lambda **inputs: max_pool(dims, **inputs)),
        exact=True,
        errors=[*errors, refusal("dilation", 161002, ("910b",), dilation=[2])],
    )
    row(
        f"{name}Backward",
        samples=lambda draw: at_times_last(draw, dims, backward_samples(draw), "gradInput"),
        reference=in_its_format(dims, backward),
        magnitude=OF_ABSOLUTES,
        errors=errors,
    )


max_rows(2, "MaxPool2dWithIndices")
max_rows(3, "MaxPool3dWithArgmax")


def onnx_samples(draw: Draw):
    for shape, window in geometries(draw, 2):
        kernel = in_full(2, window["kernelSize"])
        before = [draw.random.randint(0, size - 1) for size in kernel]
        after = [draw.random.randint(0, size - 1 - pad) for size, pad in zip(kernel, before, strict=True)]
        yield {
            "self": image(draw, shape, 2, special=0 not in shape),
            "kernelShape": window["kernelSize"],
            "strides": window["stride"],
            "autoPad": 0,
            "pads": draw.random.choice([before + after, window["padding"], []]),
            "dilations": draw.random.choice([[], [1], [1] * 4]),
            "ceilMode": int(window["ceilMode"]),
            "out": draw.dtype,
        }


def onnx_max_pool(self, kernelShape, strides, pads, ceilMode):
    top, left, bottom, right = ((pads or [0]) * 4)[:4]
    strides = in_full(2, strides or [1])
    padded = F.pad(self.double(), (left, right, top, bottom), value=-math.inf)
    result = F.max_pool2d(padded, in_full(2, kernelShape), strides, ceil_mode=bool(ceilMode))
    # No window starts past the input.
    rows, cols = math.ceil((top + self.shape[-2]) / strides[0]), math.ceil((left + self.shape[-1]) / strides[1])
    return result[..., :rows, :cols].to(self.dtype)


row(
    "MaxPool",
    samples=onnx_samples,
    reference=onnx_max_pool,
    exact=True,
    errors=[
        *window_errors(2, "kernelShape", "strides", "pads"),
        refusal("autoPad", autoPad=1),
        refusal("dilations", dilations=[2]),
        refusal(("pads", "axis H"), pads=[5, 0, 5, 0]),
        refusal(("out", "dim 1"), out=torch.ones(2, 4, 1, 1)),
    ],
)


def mask_of(indices: torch.Tensor, kernel) -> torch.Tensor:
    """The indices as int32, and zeros."""
    taps = math.prod(in_full(2, kernel))
    planes = indices.shape[:2] if indices.dim() == 4 else (1, len(indices))
    mask = torch.zeros(*planes, taps, (math.ceil(math.prod(indices.shape[-2:]) / 16) + 1) * 32, dtype=torch.int8)
    if taps > 1 and indices.numel() > 0:
        mask.view(-1)[: 4 * indices.numel()] = indices.int().flatten().contiguous().view(torch.int8)
    return mask


def with_mask(**inputs):
    values, indices = max_pool(2, **inputs)
    return values, mask_of(indices, inputs["kernelSize"])


def mask_backward_samples(draw: Draw):
    single = {"kernelSize": [1], "stride": [2], "padding": [0], "dilation": [1], "ceilMode": False}
    for sample in (*max_samples(draw, 2), single | {"self": draw.tensor((2, 2, 5, 6))}):
        values, mask = with_mask(**(sample | {"self": sample["self"].double()}))
        yield sample | {"gradOutput": draw.tensor(values.shape), "indices": mask}


def mask_backward(context, gradOutput, indices, **inputs):
    _, positions = max_pool(2, **(inputs | {"self": context.sample["self"].double()}))
    return scattered(2, gradOutput, inputs["self"], positions)


row("MaxPool2dWithMask", samples=lambda draw: max_samples(draw, 2), reference=with_mask, exact=True)
row(
    "MaxPool2dWithMaskBackward",
    samples=mask_backward_samples,
    reference=mask_backward,
    magnitude=OF_ABSOLUTES,
    errors=[refusal("indices", indices=torch.zeros(2, 3, 1, 1, dtype=torch.int8))],
)


def gradient(function, self, gradOutput):
    leaf = torch.zeros_like(self, requires_grad=True)
    with torch.enable_grad():
        return torch.autograd.grad(function(leaf), leaf, gradOutput)[0]


def mean_rows(dims: int, renamed: dict[str, str]):
    """`renamed` gives the names that the forward operator has for PyTorch's arguments."""

    def pool(self, kernelSize, stride, padding, ceilMode, countIncludePad, divisorOverride, **_):
        arrays = (in_full(dims, values) for values in (kernelSize, stride or kernelSize, padding))
        return getattr(F, f"avg_pool{dims}d")(self, *arrays, ceilMode, countIncludePad, divisorOverride or None)

    def rounded(values, context):
        is_half = context.dtype == torch.float32 and context.sample.get("cubeMathType") == 2
        return values.half().double() if is_half else values

    def samples(draw: Draw):
        for shape, window in geometries(draw, dims):
            sample = window | {"self": image(draw, shape, dims), "countIncludePad": draw.random.random() < 0.5}
            sample["divisorOverride"] = draw.random.choice([0, 0, 0, 5, -3])
            if dims == 2:
                sample["cubeMathType"] = 2 if draw.chip == "310p" else draw.random.choice([0, 0, 0, 2])
            yield sample

    def backward_samples(draw: Draw):
        for sample in samples(draw):
            shape = pool(**(sample | {"self": sample["self"].float()})).shape
            yield sample | {"gradOutput": image(draw, shape, dims)}

    def forward(context, **inputs):
        inputs |= {name: inputs[own] for name, own in renamed.items()}
        return pool(**(inputs | {"self": rounded(inputs["self"], context)}))

    def backward(context, self, gradOutput, **inputs):
        return gradient(lambda leaf: pool(leaf, **inputs), self, rounded(gradOutput, context))

    row(
        f"AvgPool{dims}d",
        samples=lambda draw: ({renamed.get(name, name): it for name, it in s.items()} for s in samples(draw)),
        reference=forward,
        magnitude=OF_ABSOLUTES,
        errors=window_errors(dims, **renamed),
    )
    row(
        f"AvgPool{dims}dBackward",
        samples=backward_samples,
        reference=backward,
        magnitude=OF_ABSOLUTES,
        errors=[*window_errors(dims), refusal(("gradOutput", "dim 0"), gradOutput=torch.ones([7] * (dims + 2)))],
    )


mean_rows(2, {"stride": "strides", "padding": "paddings"})
mean_rows(3, {})


def adaptive_samples(draw: Draw, dims: int, special=False):
    pick = draw.random.randint
    sizes = [
        ((2, 3), [pick(1, 5), pick(5, 14), pick(9, 40)], [pick(1, 4), pick(1, 7), pick(1, 12)]),
        ((pick(3, 9), 3), [pick(1, 5), pick(5, 14), pick(9, 40)], [pick(2, 4), pick(3, 7), pick(6, 12)]),
        *draw.random.sample(
            [
                ((3,), [pick(1, 3), pick(1, 5), pick(1, 5)], [pick(2, 4), pick(3, 9), pick(5, 20)]),
                ((2, 9), [4, 6, 12], draw.random.choice([[2, 3, 6], [1, 1, 1], [3, 4, 5]])),
                ((2, 5), [2, 7, 7], [1, 1, 1]),
                ((1, 2), [2, 6, 24], [2, 3, 8]),
                ((0, 2), [3, 3, 3], [2, 2, 2]),
            ],
            2,
        ),
    ]
    if draw.large:
        sizes.append(((1, 2), [1, pick(33, 40), pick(1100, 2300)], [1, pick(1, 2), draw.random.choice([1, 2, 700])]))
        sizes.append(((1, 9), [1, pick(50, 60), pick(50, 60)], [1, 1, pick(1, 2)]))  # It fills the unified buffer.
    for lead, inputs, outputs in sizes:
        shape = (*lead, *inputs[-dims:])
        yield {"self": image(draw, shape, dims, special and 0 not in shape), "outputSize": outputs[-dims:]}


def adaptive_rows(dims: int):
    mean, maximum = getattr(F, f"adaptive_avg_pool{dims}d"), getattr(F, f"adaptive_max_pool{dims}d")

    def mean_samples(draw: Draw):
        return (it for it in adaptive_samples(draw, dims) if dims == 2 or draw.chip == "950" or it["self"].numel())

    def mean_backward_samples(draw: Draw):
        for sample in mean_samples(draw):
            size = [1] * dims if draw.dtype == torch.float64 else sample["outputSize"]
            shape = (*sample["self"].shape[:-dims], *size)
            yield {"self": sample["self"], "gradOutput": image(draw, shape, dims)}

    def maximum_samples(draw: Draw):
        samples = adaptive_samples(draw, dims, special=True)
        for sample in at_times_last(draw, dims, samples) if dims == 2 else samples:
            yield sample | {"indicesOut": draw.choose("indicesOut")}

    def maximum_backward_samples(draw: Draw):
        for sample in adaptive_samples(draw, dims):
            indices = maximum(sample["self"].double(), sample["outputSize"], True)[1].to(draw.choose("indices"))
            yield {"self": sample["self"], "gradOutput": draw.tensor(indices.shape), "indices": indices}

    errors = [refusal("outputSize", outputSize=[2]), refusal(("outputSize", "got 0"), outputSize=[0] * dims)]
    ones = torch.ones([1] * (dims + 1) + [4])
    outside = {
        "self": ones,
        "gradOutput": ones,
        "indices": (ones * torch.tensor([0, 3, 4, 0])).int(),
        "gradInput": ones,
    }
    row(
        f"AdaptiveAvgPool{dims}d",
        samples=mean_samples,
        reference=mean,
        magnitude=OF_ABSOLUTES,
        errors=[
            *errors,
            refusal(
                ("self", "axis W"),
                161002,
                ("950",),
                self=torch.ones([2] * dims + [0]),
                out=torch.ones([2] * (dims + 1)),
            ),
        ],
    )
    row(
        f"AdaptiveAvgPool{dims}dBackward",
        samples=mean_backward_samples,
        reference=lambda gradOutput, self: gradient(lambda x: mean(x, gradOutput.shape[-dims:]), self, gradOutput),
        magnitude=OF_ABSOLUTES,
    )
    row(
        f"AdaptiveMaxPool{dims}d",
        samples=maximum_samples,
        reference=in_its_format(dims, lambda self, outputSize: maximum(self.contiguous(), outputSize, True)),
        exact=True,
        errors=errors,
    )
    row(
        f"AdaptiveMaxPool{dims}dBackward",
        samples=maximum_backward_samples,
        reference=lambda gradOutput, self, indices: scattered(dims, gradOutput, self, indices),
        magnitude=OF_ABSOLUTES,
        errors=[refusal(("indices", "[0, 4)", "got 4", "position 2"), VECTOR_FAULT, **outside)],
    )


adaptive_rows(2)
adaptive_rows(3)
