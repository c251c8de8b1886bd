import torch

from tests.conformance import Draw, row
from tests.conformance.movement import (
    TILING_ERROR,
    VECTOR_FAULT,
    accumulating_row,
    bad,
    in_order,
    indices,
    moving_row,
    positions,
    resized,
    shapes,
    some,
)
from tests.conformance.rows.gather import coordinates


def row_samples(draw: Draw, low=None):
    for shape in shapes(draw, min_rank=1, max_rank=7, empty=False):
        index = indices(draw, draw.random.choice([(4,), (2, 2), (0,)]), shape[0])
        yield {
            "varRef": draw.tensor(shape),
            "indices": index,
            "updates": draw.tensor((*index.shape, *shape[1:]), low=low),
        }


def add_combining_row(name: str, combine, low=None, **options):
    def combined(varRef, indices, updates):
        for index, update in zip(indices.flatten(), updates.flatten(0, indices.dim() - 1), strict=True):
            varRef[index] = combine(varRef[index], update)
        return varRef

    row(
        name,
        samples=lambda draw: (it | {"useLocking": False} for it in row_samples(draw, low)),
        reference=combined,
        **options,
    )


def quotient(a, b):
    return a.div(b, rounding_mode=None if a.is_floating_point() else "trunc")


WRONG_SHAPE = [bad("updates", TILING_ERROR, updates=(1,))]
add_combining_row("ScatterDiv", quotient, low=1, errors=WRONG_SHAPE)
add_combining_row("ScatterMul", torch.mul, errors=WRONG_SHAPE)
add_combining_row("ScatterMax", torch.maximum, exact=True, errors=WRONG_SHAPE)
add_combining_row("ScatterMin", torch.minimum, exact=True, errors=[bad("updates", updates=(1,))])


def nd_samples(name: str):
    def samples(draw: Draw):
        for shape in shapes(draw, min_rank=1, max_rank=7, empty=False):
            index = coordinates(draw, shape, draw.random.choice([(30,), (2, 5), (0,)]))
            updates = draw.tensor((*index.shape[:-1], *shape[index.shape[-1] :]))
            yield {name: draw.tensor(shape), "indices": index, "updates": updates}

    return samples


def replaced(table, index, updates):
    return in_order(table, positions(table.shape)[index.long().unbind(-1)], updates)


def added(varRef, indices, updates):
    by_rows = updates.dim() == indices.dim() + varRef.dim() - 1
    return varRef.index_put((indices.long(),) if by_rows else indices.long().unbind(-1), updates, accumulate=True)


OUTSIDE = {"indices": torch.tensor([[0, 2]]), "updates": (1,)}
moving_row(
    "ScatterNd", nd_samples("data"), replaced, errors=[bad("got 2", VECTOR_FAULT, data=(3, 2), out=(3, 2), **OUTSIDE)]
)
moving_row(
    "ScatterNdUpdate",
    nd_samples("varRef"),
    replaced,
    out=None,
    errors=[bad("got 2", VECTOR_FAULT, varRef=(3, 2), **OUTSIDE)],
)
accumulating_row(
    "TfScatterAdd",
    lambda draw: (*row_samples(draw), *nd_samples("varRef")(draw)),
    added,
    errors=[bad("updates", updates=(1,))],
)


def cache_samples(draw: Draw):
    cases = [
        ((3, 2, 9, 16), -2, 1),
        ((3, 4, 7, 20), -1, 1),
        ((2, 12), 1, 0),
        ((4, 6, 3, 5), 1, 2),
        ((5, 2, 9, 40), 2, 2),
    ]
    for shape, axis, rank in some(draw, cases):
        batch, length = draw.random.randint(1, shape[0] if rank else 1), draw.random.randint(1, 4)
        index = indices(draw, (batch,) if rank else (), shape[axis] - length + 1)
        if rank == 2:
            index = torch.stack(
                [torch.tensor(draw.random.sample(range(shape[0]), batch), dtype=index.dtype), index], -1
            )
        updates = draw.tensor(resized(resized(shape, 0, batch), axis, length))
        yield {"data": draw.tensor(shape), "indices": index, "updates": updates, "axis": axis}


def cached(data, indices, updates, axis):
    pairs = indices.tolist() if indices.dim() == 2 else enumerate(indices.flatten().tolist())
    for (batch, start), update in zip(pairs, updates.split(1), strict=True):
        data.narrow(0, batch, 1).narrow(axis, start, update.shape[axis]).copy_(update)
    return data


moving_row(
    "InplaceScatterUpdate",
    cache_samples,
    cached,
    out=None,
    errors=[
        bad("axis", axis=0),
        bad(("[0, 3)", "got 3"), VECTOR_FAULT, data=(1, 4), indices=torch.tensor([3]), updates=(1, 2), axis=1),
    ],
)


def quantising_samples(draw: Draw):
    scale_dtype, zero_dtype = (torch.float32, torch.int32) if draw.dtype == torch.float16 else (draw.dtype,) * 2
    for shape, axis, length in (((3, 9, 32), -2, 1), ((2, 3, 7, 64), 2, 3), ((2, 5, 2, 32), 1, 2)):
        sample = {
            "selfRef": draw.tensor(shape, torch.int8),
            "indices": indices(draw, shape[:1], shape[axis] - length + 1),
            "updates": draw.tensor(resized(shape, axis, length)),
            "quantScales": (2.0 ** draw.tensor((1, 1, shape[-1]), torch.int32, -6, 1)).to(scale_dtype),
            "quantZeroPoints": draw.tensor(shape[-1:], torch.int32).to(zero_dtype) if length > 1 else None,
        }
        yield sample | {"axis": axis, "quantAxis": -1, "reduction": 1}


def quantised_into_cache(selfRef, indices, updates, quantScales, quantZeroPoints, axis):
    steps = (updates / quantScales + (0 if quantZeroPoints is None else quantZeroPoints)).float()
    return cached(selfRef, indices, steps.round().clamp(-128, 127).to(torch.int8), axis)


row(
    "InplaceQuantScatter",
    samples=quantising_samples,
    reference=quantised_into_cache,
    lead="updates",
    errors=[
        bad(("quantAxis", "got 1"), quantAxis=1),
        bad(("axis", "got -1"), axis=-1),
        bad(("[0, 9)", "got 9"), VECTOR_FAULT, indices=torch.tensor([0, 9, 1])),
    ],
)
