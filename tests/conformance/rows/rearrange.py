import math

import torch

from tests.conformance import Draw
from tests.conformance.movement import any_dim, bad, in_order, moving_row, positions, shapes, some, values


def some_dims(draw: Draw, rank: int, count=None) -> list[int]:
    dims = draw.random.sample(range(rank), draw.random.randint(0, rank) if count is None else count)
    return [dim - draw.random.choice((0, rank)) for dim in dims]


def on_shapes(arguments, name="self", **ranks):
    """Samples of one tensor and the arguments that `arguments(draw, shape)` gives."""
    return lambda draw: ({name: values(draw, shape), **arguments(draw, shape)} for shape in shapes(draw, **ranks))


def permute_samples(draw: Draw):
    yield from on_shapes(lambda draw, shape: {"dims": some_dims(draw, len(shape), len(shape))})(draw)
    if draw.large:  # Short rows that stay whole, as between attention's heads and positions.
        pick = draw.random.randint
        shape = (*draw.random.sample([3, pick(33, 40), pick(129, 136)], 3), pick(83, 100))
        yield {"self": values(draw, shape), "dims": draw.random.choice(([0, 2, 1, 3], [2, 1, 0, 3], [2, 0, 1, 3]))}


moving_row(
    "Permute",
    permute_samples,
    lambda self, dims: self.permute(dims),
    errors=[bad("dims", self=(2, 3), dims=[0, 0]), bad("dims", self=(2, 3), dims=[0])],
)
moving_row(
    "Flip",
    on_shapes(lambda draw, shape: {"dims": some_dims(draw, len(shape))}),
    lambda self, dims: self.flip(dims),
    errors=[bad("dims", self=(2, 3), dims=[2])],
)


def roll_arguments(draw: Draw, shape):
    dims = [any_dim(draw, shape) for _ in range(draw.random.randint(0, min(len(shape), 3)))]
    return {"shifts": [draw.random.randint(-400, 400) for _ in dims or [0]], "dims": dims}


moving_row(
    "Roll",
    on_shapes(roll_arguments, "x"),
    lambda x, shifts, dims: x.roll(shifts, dims),
    errors=[bad("shifts", x=(2, 3), shifts=[1, 1], dims=[0], out=(2, 3))],
)


def bounds(draw: Draw, size: int) -> tuple[int, int, int]:
    pick = draw.random.randint
    start = draw.random.choice((0, -(2**63), pick(0, size // 2), pick(-size - 2, size + 2)))
    end = draw.random.choice((size, 2**63 - 1, -1, pick(-size - 2, size + 2)))
    return start, end, draw.random.choice((1, 1, 2, 3))


def sliced(self, starts, ends, axes, steps):
    subscripts = [slice(None)] * self.dim()
    for axis, *limits in zip(axes, starts, ends, steps, strict=True):
        subscripts[axis] = slice(*limits)
    return torch.from_numpy(self.numpy()[tuple(subscripts)].copy())


def slice_arguments(draw: Draw, shape):
    dim = any_dim(draw, shape)
    return dict(zip(("dim", "start", "end", "step"), (dim, *bounds(draw, shape[dim])), strict=True))


def slices_arguments(draw: Draw, shape):
    axes = some_dims(draw, len(shape), min(len(shape), 2))
    starts, ends, steps = map(list, zip(*(bounds(draw, shape[axis]) for axis in axes), strict=True))
    return {"starts": starts, "ends": ends, "axes": axes, "steps": steps}


moving_row(
    "Slice",
    on_shapes(slice_arguments, min_rank=1),
    lambda self, dim, start, end, step: sliced(self, [start], [end], [dim], [step]),
    errors=[bad("step", step=0)],
)
moving_row("SliceV2", on_shapes(slices_arguments, min_rank=1), sliced, errors=[bad("one length", steps=[1, 1, 1])])
moving_row(
    "Expand",
    on_shapes(lambda draw, shape: {"size": [2, *(3 if size == 1 else size for size in shape)]}, max_rank=7),
    lambda self, size: self.expand(size),
    errors=[bad("self", self=(2, 3), size=[2, 4], out=(2, 4))],
)
moving_row(
    "Flatten",
    on_shapes(lambda draw, shape: {"axis": any_dim(draw, shape)}),
    lambda self, axis: self.reshape(math.prod(self.shape[:axis]), math.prod(self.shape[axis:])),
    errors=[bad("axis", axis=9)],
)


def shuffle_samples(draw: Draw):
    for shape, groups in some(draw, [((2, 6, 5), 2), ((1, 12, 3, 7), 4), ((2, 4, 1, 2, 3, 1, 2), 4), ((0, 4, 3), 2)]):
        yield {"self": draw.tensor(shape), "groups": groups}


moving_row(
    "ChannelShuffle",
    shuffle_samples,
    lambda self, groups: self.unflatten(1, (groups, self.shape[1] // groups)).transpose(1, 2).flatten(1, 2),
    errors=[bad("groups", groups=5)],
)


def repeat_arguments(draw: Draw, shape):
    repeats = [1] * min(len(shape) + draw.random.randint(0, 1), 8)
    for dim in some_dims(draw, len(repeats))[: 1 if math.prod(shape) > 1000 else 4]:
        repeats[dim] = draw.random.choice((2, 2, 2, 3, 3, 3, 0))
    return {"repeats": repeats}


def interleave_arguments(draw: Draw, shape, dim=None):
    repeats = draw.random.choice((0, 1, 2, 2, 3, 3))
    if dim is None:
        return {"repeats": repeats, "outputSize": repeats * math.prod(shape)}
    return {"repeats": repeats, "dim": dim, "outputSize": repeats * shape[dim]}


moving_row(
    "Repeat",
    on_shapes(repeat_arguments),
    lambda self, repeats: self.repeat(repeats),
    errors=[bad("repeats", self=(2, 3), repeats=[2]), bad("repeats", self=(2, 3), repeats=[2, -1])],
)
moving_row(
    "RepeatInterleaveInt",
    on_shapes(interleave_arguments),
    lambda self, repeats: self.repeat_interleave(repeats),
    errors=[bad("outputSize", self=(2, 3), repeats=2, outputSize=11)],
)
moving_row(
    "RepeatInterleaveIntWithDim",
    on_shapes(lambda draw, shape: interleave_arguments(draw, shape, any_dim(draw, shape)), min_rank=1),
    lambda self, repeats, dim: self.repeat_interleave(repeats, dim),
    errors=[bad("repeats", repeats=-1)],
)


def strided_slice_samples(draw: Draw):
    for shape in shapes(draw, min_rank=1, max_rank=7, empty=False):
        count = draw.random.randint(1, len(shape))
        begin, end, strides = map(list, zip(*(bounds(draw, size) for size in shape[:count]), strict=True))
        masks = {name: draw.random.getrandbits(count) for name in ("beginMask", "endMask")}
        places = [1 << draw.random.randrange(2 * count) for _ in range(3)]
        masks |= {
            name: bit % (1 << count)
            for name, bit in zip(("ellipsisMask", "newAxisMask", "shrinkAxisMask"), places, strict=True)
        }
        for i in range(count):
            if masks["shrinkAxisMask"] >> i & 1:
                begin[i] = draw.random.choice((0, -1))
            elif draw.random.random() < 0.4:
                begin[i], end[i], strides[i] = end[i], begin[i], -strides[i]
        yield {"self": draw.tensor(shape), "begin": begin, "end": end, "strides": strides, **masks}


def strided_slice(self, begin, end, strides, beginMask, endMask, ellipsisMask, newAxisMask, shrinkAxisMask):
    def subscript(i: int):
        for mask, meaning in ((ellipsisMask, ...), (newAxisMask, None), (shrinkAxisMask, begin[i])):
            if mask >> i & 1:
                return meaning
        return slice(None if beginMask >> i & 1 else begin[i], None if endMask >> i & 1 else end[i], strides[i])

    return torch.tensor(self.numpy()[tuple(map(subscript, range(len(begin))))].copy())


def assign_samples(draw: Draw):
    for shape in shapes(draw, min_rank=1):
        starts, ends, axes, steps = slices_arguments(draw, shape).values()
        named = draw.random.random() < 0.6
        axes = axes if named else list(range(len(axes)))
        steps = [1 if (axis + 1) % len(shape) == 0 else step for axis, step in zip(axes, steps, strict=True)]
        yield {
            "varRef": draw.tensor(shape),
            "inputValue": draw.tensor(sliced(positions(shape), starts, ends, axes, steps).shape),
            "begin": starts,
            "end": ends,
            "strides": steps,
            "axesOptional": axes if named else None,
        }


def assigned(varRef, inputValue, begin, end, strides, axesOptional):
    places = sliced(positions(varRef.shape), begin, end, axesOptional or range(len(begin)), strides)
    return in_order(varRef, places, inputValue)


moving_row("StridedSlice", strided_slice_samples, strided_slice, errors=[bad("ellipsisMask", ellipsisMask=3)])
moving_row("StridedSliceAssignV2", assign_samples, assigned, out=None, errors=[bad("inputValue", inputValue=(1, 1, 1))])
