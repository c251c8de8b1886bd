"""Resizing: the Upsample operators and Resize."""

import math
from dataclasses import dataclass

import torch

from tests.conformance import Draw, Operand, refusal, row
from tests.conformance.operand import as_operand
from tests.conformance.table import OPERATORS

aten = torch.ops.aten
FIRST = {1: "NCL", 2: "NCHW", 3: "NCDHW"}
LAST = {2: "NHWC", 3: "NDHWC"}
EVERY_CHIP = ("310p", "910b", "950")


def is_last(operand) -> bool:
    return as_operand(operand).format in LAST.values()


def nearest_sources(original: int, resized: int, scale: float, offset: float) -> torch.Tensor:
    """The pages' formula, in single precision as on the chip."""
    step = torch.tensor(1 / scale if scale > 0 else original / resized, dtype=torch.float32)
    return ((torch.arange(resized, dtype=torch.float32) + offset) * step).long().clamp(max=original - 1)


def single(value) -> torch.Tensor:
    return torch.as_tensor(value, dtype=torch.float64).float().double()


def cubic(distance: torch.Tensor, slope: float) -> torch.Tensor:
    d = distance.abs()
    near, far = (slope + 2) * d**3 - (slope + 3) * d**2 + 1, slope * (d**3 - 5 * d**2 + 8 * d - 4)
    return torch.where(d < 1, near, far) * (d < 2)


def taps(function: str, original: int, resized: int, scale: float, align: bool):
    """Each result's sources and weights, by PyTorch's definitions. Positions are in fp32, and all else in double."""
    step = single((original - 1) / max(resized - 1, 1) * (resized > 1) if align else 1 / (scale or resized / original))
    at = torch.arange(resized, dtype=torch.float64)[:, None]
    radius, smooth = 2 if "cubic" in function else 1, function.endswith("aa")
    if smooth:
        position, stretch = single((at + 0.5) * step) - 0.5, max(float(step), 1)
    else:
        position, stretch = single(at * step if align else (at + 0.5) * step - 0.5), 1
    reach = math.ceil(radius * stretch)
    sources = position.floor() + torch.arange(1 - reach, reach + 1)
    distance = (sources - position) / stretch
    weights = cubic(distance, -0.5 if smooth else -0.75) if radius == 2 else (1 - distance.abs()).clamp(min=0)
    if smooth:
        weights = weights * ((sources >= 0) & (sources < original))
        weights = weights / weights.sum(1, keepdim=True)
    return sources.long().clamp(0, original - 1), weights


@dataclass(frozen=True)
class Resizer:
    name: str
    dims: int
    function: str  # PyTorch's.
    last_on: tuple[str, ...] = EVERY_CHIP  # The chips that take channels last.

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in OPERATORS[self.name].parameters]

    @property
    def scale_names(self) -> list[str]:
        return [name for name in self.names if name.startswith("scale")]

    @property
    def backward(self) -> bool:
        return "inputSize" in self.names

    @property
    def shrinks_by_50(self) -> bool:
        return "AA" in self.name or ("Exact" in self.name and self.backward) or self.name == "UpsampleTrilinear3d"

    def arguments(self, tensor_of, original, size, scales=None, align=False, last=False) -> dict:
        """`original` has its channels first, and `tensor_of` makes a tensor of a shape."""

        def ordered(shape):
            return [shape[0], *shape[2:], shape[1]] if last else list(shape)

        format = (LAST if last else FIRST)[self.dims]
        values = tensor_of(ordered([*original[:2], *size] if self.backward else original))
        given = {self.names[0]: Operand(values, format=format), self.names[-1]: Operand(format=format)}
        given |= {
            "outputSize": list(size),
            "inputSize": list(original) if self.dims == 3 else ordered(original),
            "alignCorners": align,
        }
        given |= zip(self.scale_names, scales or [0.0] * self.dims, strict=False)
        return {name: given[name] for name in self.names}

    def geometries(self, draw: Draw):
        pick, dims = draw.random.randint, self.dims
        most = {1: 150, 2: 40, 3: 12}[dims]
        for channels in (pick(2, 5), pick(6, 70), 1):
            space = [pick(1, most) for _ in range(dims)]
            size = [draw.random.choice([length, pick(3, most), pick(3, most), pick(3, most)]) for length in space]
            yield (pick(1, 3), channels, *space), [min(max(n, 3), 40 * m) for n, m in zip(size, space, strict=True)]
        steep = [1, *[2] * (dims - 1)][::-1], [pick(25, 50) for _ in range(dims)]
        yield (2, 3, *steep[0]), steep[1]
        yield (2, 3, *steep[1]), steep[0] if "AA" not in self.name else [2] * dims
        if not draw.large:
            return
        wide = {1: (9600,), 2: (40, 2400), 3: (2, 16, 1600)}[dims]
        # Plain ratios: PyTorch takes the floor of a position in fp32, which misplaces one just under an integer.
        for factor in (pick(5, 8) / 4, pick(1, 7) / 8):
            yield (1, 2, *wide), [math.ceil(length * factor) for length in wide]
        yield (1, 700, *[3] * (dims - 1), 45), [*[4] * (dims - 1), 2]
        if not self.shrinks_by_50 and self.name != "UpsampleLinear1dBackward":  # Rows that outgrow the core's buffer.
            short, long = [*[2] * (dims - 1), 64], [*[3] * (dims - 1), 1 << 17]
            yield (1, 1, *(short if self.backward else long)), long if self.backward else short
        # An axis too long for tables of taps.
        yield (1, 2, *[2] * (dims - 1), 1 << 16), [*[pick(2, 3)] * (dims - 1), 9 << 14]

    def samples(self, draw: Draw):
        chance = draw.random
        only_last = self.name == "UpsampleBilinear2d" and draw.dtype == torch.float64
        may_be_last = self.dims > 1 and draw.chip in self.last_on

        def tensor_of(shape):
            values = draw.terms(shape) if max(shape) > 1000 else draw.tensor(shape)
            return values.movedim(1, -1).contiguous().movedim(-1, 1) if chance.random() < 0.3 else values

        for index, (original, size) in enumerate(self.geometries(draw)):
            scales = None
            if chance.random() < 0.5 and max(size) < 50:
                scales = [(n + chance.random() * 0.9) / m for n, m in zip(size, original[2:], strict=True)]
                scales = torch.tensor(scales, dtype=torch.float32).tolist()
            last = only_last or (may_be_last and index > 0 and chance.random() < 0.4)
            align = max(*original[2:], *size) < 200 and chance.random() < 0.4
            sample = self.arguments(tensor_of, original, size, scales, align, last)
            yield sample
        if self.name == "UpsampleBilinear2dBackward" and draw.chip == "950" and draw.dtype == torch.float32:
            yield sample | {"out": Operand(dtype="f16", format=sample["out"].format)}
        if self.name not in NEED_ELEMENTS:
            yield self.arguments(draw.tensor, (0, 2, *[3] * self.dims), [4] * self.dims, last=only_last)

    def apply(self, values, original, size, scales, align, dtype):
        """An axis that keeps its size is copied, whatever its scale."""
        scales = [scale if n != m else 0 for scale, n, m in zip(scales, size, original[2:], strict=True)]
        if "nearest" in self.function:
            for dim, (m, n, scale) in enumerate(zip(original[2:], size, scales, strict=True), 2):
                sources = nearest_sources(m, n, scale, 0.5 if "exact" in self.function else 0)
                if self.backward:
                    shape = [*values.shape[:dim], m, *values.shape[dim + 1 :]]
                    values = values.new_zeros(shape).index_add_(dim, sources, values)
                else:
                    values = values.index_select(dim, sources)
            return values
        if list(original[2:]) == list(size):
            return values
        if dtype != torch.float64:
            for dim, (m, n, scale) in enumerate(zip(original[2:], size, scales, strict=True), 2):
                lines = values.movedim(dim, -1)
                sources, weights = taps(self.function, m, n, max(scale, 0), align)
                if self.backward:
                    terms = (lines[..., None] * weights).flatten(-2)
                    lines = lines.new_zeros(*lines.shape[:-1], m).index_add_(-1, sources.flatten(), terms)
                else:
                    lines = (lines[..., sources] * weights).sum(-1)
                values = lines.movedim(-1, dim)
            return values
        scales = [scale if scale > 0 else None for scale in scales]
        if self.backward:
            return getattr(aten, f"{self.function}_backward")(values.contiguous(), size, original, align, *scales)
        return getattr(aten, self.function)(values.contiguous(), size, align, *scales)

    def reference(self, /, context, **given):
        last = is_last(context.sample[self.names[0]])
        values = given[self.names[0]].movedim(-1, 1) if last else given[self.names[0]]
        original = given.get("inputSize")
        original = (
            [original[0], original[-1], *original[1:-1]]
            if original and last and self.dims < 3
            else original or values.shape
        )
        scales = [given[name] for name in self.scale_names] or [0] * self.dims
        result = self.apply(values, original, given["outputSize"], scales, given.get("alignCorners"), context.dtype)
        return result.movedim(1, -1) if last else result

    def magnitude(self, /, context, **given):
        values = given[self.names[0]]
        if "nearest" in self.function:
            return self.reference(context, **given | {self.names[0]: values.abs()})
        # Cubic weights have both signs, so the largest value stands for each term.
        weights = self.reference(context, **given | {self.names[0]: torch.ones_like(values)}).abs().clamp(min=1)
        # A double's position is no more precise than its value, and its error grows along the axis.
        reach = max(*values.shape, *weights.shape) if context.dtype == torch.float64 else 1
        return weights * reach * (values.abs().max() if values.numel() else 0)

    def errors(self):
        dims, first, out = self.dims, self.names[0], self.names[-1]

        def plain(original=(1, 2, *[4] * dims), size=(8,) * dims, **options):
            dtype = torch.float16
            sample = self.arguments(lambda shape: torch.ones(shape, dtype=dtype), original, size, **options)
            shape = sample["inputSize"] if self.backward else [*original[:2], *size]
            shape = [shape[0], *shape[2:], shape[1]] if options.get("last") and not self.backward else shape
            return sample | {out: Operand(torch.ones(shape, dtype=dtype), format=sample[out].format)}

        yield refusal("outputSize", **plain() | {"outputSize": [0] * dims})
        yield refusal("outputSize", **plain() | {"outputSize": [8] * (dims + 1)})
        yield refusal(first if self.backward else out, **plain() | {"outputSize": [9] * dims})
        yield refusal(first, **plain() | {first: torch.ones([2] * (dims + 1), dtype=torch.float16)})
        if self.name not in SKIP_EMPTY:
            yield refusal("along axis", **plain(original=(1, 2, *[0] * dims)))
        if self.name in SHORT_AXES:
            yield refusal("1048576", **plain(original=(2**20 + 1, 1, *[1] * dims), size=(1,) * dims))
        if self.backward:
            yield refusal("inputSize", **plain() | {"inputSize": [1, 2]})
            yield refusal("inputSize", **plain() | {"inputSize": [1, 3, *[4] * dims]})
        if self.name in NEED_ELEMENTS:
            yield refusal("empty", **plain(original=(0, 2, *[4] * dims)))
        if others := tuple(chip for chip in EVERY_CHIP if chip not in self.last_on):
            yield refusal("format", 161002, others, **plain(last=True))
        if self.name in REFUSED_SCALES:
            yield refusal("scales", **plain(scales=[REFUSED_SCALES[self.name]] * dims))
        if self.shrinks_by_50:
            short, long = (1,) * dims, (*[1] * (dims - 1), 51)
            original, size = (short, long) if self.backward else (long, short)
            yield refusal("at most 50", 161002, ("910b",), **plain((1, 1, *original), size))


NEED_ELEMENTS = {
    f"Upsample{name}"
    for name in ("NearestExact1d", "NearestExact1dBackward", "Bilinear2dAA", "Bilinear2dAABackward", "Bicubic2dAAGrad")
}
SKIP_EMPTY = {f"Upsample{name}" for name in ("Nearest2dV2", "NearestExact2d", "NearestExact2dBackward")}
SHORT_AXES = {
    f"Upsample{name}" for name in ("Trilinear3d", "Trilinear3dBackward", "Bicubic2d", "Bicubic2dAA", "Bicubic2dAAGrad")
}
REFUSED_SCALES = {
    f"Upsample{name}": scale
    for scale, names in (
        (-1.0, ("Bilinear2d", "Bilinear2dAA", "Bilinear2dAABackward", "Bicubic2dAAGrad")),
        (-2.0, ("NearestExact1dBackward", "NearestExact2dBackward")),
        (3.0, ("Linear1d", "Bicubic2d", "NearestExact3d")),
        (501.0, ("Linear1dBackward", "Trilinear3d", "NearestExact3dBackward")),
    )
    for name in names
}
RESIZERS = {
    f"Upsample{name}": Resizer(f"Upsample{name}", *options)
    for names, *options in (
        (("Nearest1d", "Nearest1dV2", "Nearest1dBackward"), 1, "upsample_nearest1d"),
        (("Nearest2d", "Nearest2dV2", "Nearest2dBackward"), 2, "upsample_nearest2d"),
        (("Nearest3d", "Nearest3dBackward"), 3, "upsample_nearest3d"),
        (("NearestExact1d", "NearestExact1dBackward"), 1, "_upsample_nearest_exact1d"),
        (("NearestExact2d",), 2, "_upsample_nearest_exact2d"),
        (("NearestExact2dBackward",), 2, "_upsample_nearest_exact2d", ()),
        (("NearestExact3d", "NearestExact3dBackward"), 3, "_upsample_nearest_exact3d"),
        (("Linear1d", "Linear1dBackward"), 1, "upsample_linear1d"),
        (("Bilinear2d", "Bilinear2dBackward", "Bilinear2dBackwardV2"), 2, "upsample_bilinear2d"),
        (("Trilinear3d", "Trilinear3dBackward"), 3, "upsample_trilinear3d"),
        (("Bicubic2d", "Bicubic2dBackward"), 2, "upsample_bicubic2d", ("950",)),
        (("Bilinear2dAA", "Bilinear2dAABackward"), 2, "_upsample_bilinear2d_aa", ()),
        (("Bicubic2dAA", "Bicubic2dAAGrad"), 2, "_upsample_bicubic2d_aa", ()),
    )
    for name in names
}


def add_row(resizer: Resizer) -> None:
    copies = "nearest" in resizer.function and not resizer.backward
    row(
        resizer.name,
        samples=resizer.samples,
        reference=lambda context, **given: resizer.reference(context, **given),
        magnitude=None if copies else lambda context, **given: resizer.magnitude(context, **given),
        exact=copies,
        signed_zeros=copies,
        tagged=True,
        errors=list(resizer.errors()),
    )


for each in RESIZERS.values():
    add_row(each)


def resize_samples(draw: Draw):
    pick = draw.random.randint
    for mode in ("nearest", "bilinear"):
        for format in ("NCHW", "NHWC") if draw.chip == "950" else ("NCHW",):
            factors = [pick(2, 24) / 8, pick(2, 24) / 8]
            scales = [1.0, 1.0, *factors] if format == "NCHW" else [1.0, *factors, 1.0]
            self = Operand(draw.tensor((2, pick(4, 9), pick(4, 20), pick(4, 30))), format=format)
            yield {"self": self, "scales": scales, "mode": mode, "out": Operand(format=format)}
    yield {"self": draw.tensor((0, 2, 3, 3)), "scales": [1.0, 1.0, 2.0, 2.0], "mode": "nearest"}
    yield {"self": draw.specials().view(1, 1, 1, -1), "scales": [1.0, 1.0, 2.0, 3.0], "mode": "nearest"}


def resize(self, scales, mode, context):
    last = is_last(context.sample["self"])
    values, factors = (self.movedim(-1, 1), scales[1:3]) if last else (self, scales[2:])
    size = [math.floor(length * factor) for length, factor in zip(values.shape[2:], factors, strict=True)]
    resizer = RESIZERS["UpsampleNearest2d" if mode == "nearest" else "UpsampleBilinear2d"]
    result = resizer.apply(values, values.shape, size, factors, False, context.dtype)
    return result.movedim(1, -1) if last else result


row(
    "Resize",
    samples=resize_samples,
    reference=resize,
    tagged=True,
    magnitude=lambda self, scales, mode, context: resize(self.abs(), scales, mode, context),
    errors=[
        refusal("mode", mode="bicubic"),
        refusal("scales", scales=[1.0, 2.0]),
        refusal("scales", scales=[2.0, 1.0, 1.0, 1.0]),
        refusal("scales", scales=[1.0, 1.0, 9.0, 9.0]),
    ],
)
