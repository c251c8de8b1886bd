"""Sample generators for elementwise operators.

Each takes the names of the tensors, the range of their values, and any further arguments: a constant, or a function
of the Draw such as `Draw.scalar`. `mixed` adds samples in which the dtypes differ.
"""

import torch

from codegen.catalogue import CHIPS
from tests.binding import dtypes
from tests.conformance.draw import Draw
from tests.conformance.operand import ANY

_WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)
_SMALL = 6  # Integers up to this size survive promotion to any float type, and so do their products.


def promotes(first, second) -> bool:
    """The wide unsigned types combine only with themselves."""
    return first == second or (first not in _WIDE_UNSIGNED and second not in _WIDE_UNSIGNED)


def _further(draw: Draw, arguments: dict) -> dict:
    return {name: value(draw) if callable(value) else value for name, value in arguments.items()}


def _small(draw: Draw, shape, dtype, low, high):
    return draw.tensor(shape, dtype, max(-_SMALL, -_SMALL if low is None else low), min(_SMALL, high or _SMALL))


def _broadcast_from(draw: Draw, shape) -> tuple[int, ...]:
    """A shape that broadcasts to `shape`."""
    kept = shape[draw.random.randint(0, len(shape) // 2) :]
    return tuple(size if draw.random.random() < 0.6 else 1 for size in kept)


def unary(name="self", out="out", *, low=None, high=None, special=True, mixed=False, **further):
    def samples(draw: Draw):
        for shape in draw.shapes():
            yield {name: draw.tensor(shape, low=low, high=high), **_further(draw, further)}
        if special:
            yield {name: draw.specials(), **_further(draw, further)}
        if mixed:
            yield {name: _small(draw, (3, 37), None, low, high), out: ANY, **_further(draw, further)}

    return samples


def with_scalar(name="self", scalar="other", out="out", *, alpha=False, mixed=True, **options):
    """A tensor and a scalar. With `mixed`, an integer tensor also meets a float scalar."""
    scalars = {scalar: Draw.scalar, **({"alpha": Draw.scalar} if alpha else {})}
    same_kind = unary(name, out, mixed=mixed, **{**scalars, **options})

    def samples(draw: Draw):
        for sample in same_kind(draw):
            yield sample
        if mixed and not (draw.dtype.is_floating_point or draw.dtype.is_complex or draw.dtype in _WIDE_UNSIGNED):
            yield {**sample, scalar: torch.tensor(2.5, dtype=torch.float32)}

    return samples


def binary(
    first="self", second="other", out="out", *, alpha=False, low=None, high=None, special=True, mixed=True, **more
):
    """Two tensors that broadcast."""
    further = {**more, "alpha": Draw.scalar} if alpha else more

    def samples(draw: Draw):
        def sample(a, b):
            return {first: a, second: b, **_further(draw, further)}

        def tensor(shape):
            return draw.tensor(shape, low=low, high=high)

        shapes = draw.shapes()
        for index, shape in enumerate(shapes):
            is_broadcast = index > 0 and draw.random.random() < 0.5
            yield sample(tensor(shape), tensor(_broadcast_from(draw, shape) if is_broadcast else shape))
        rows, columns = shapes[0]
        yield sample(tensor((rows, 1)), tensor((2, 1, columns)))
        if special:
            edges = draw.specials()
            yield sample(edges[:, None].expand(-1, len(edges)).contiguous(), edges)
        for _ in range(2 if mixed else 0):
            other = draw.choose(second, lambda dtype: promotes(draw.dtype, dtype))
            yield {**sample(_small(draw, (3, 37), None, low, high), _small(draw, (37,), other, low, high)), out: ANY}

    return samples


def several(*names, out="out", broadcast=False, low=None, high=None, special=True, mixed=(), **further):
    """Tensors of one shape, or with `broadcast` of shapes that broadcast to the last one's, which gets the edge values.

    `mixed` names the parameters, `out` among them, whose dtypes may differ from the first's.
    """

    def samples(draw: Draw):
        def sample(last):
            shapes = (_broadcast_from(draw, last.shape) if broadcast else last.shape for _ in names[:-1])
            tensors = (*(draw.tensor(shape, low=low, high=high) for shape in shapes), last)
            return {**dict(zip(names, tensors, strict=True)), **_further(draw, further)}

        for shape in draw.shapes():
            yield sample(draw.tensor(shape, low=low, high=high))
        if special:
            yield sample(draw.specials())
        if mixed:
            dtypes = {name: draw.choose(name) if name in mixed else None for name in names}
            tensors = {name: _small(draw, (3, 37), dtype, low, high) for name, dtype in dtypes.items()}
            yield {**tensors, **_further(draw, further), **({out: ANY} if out in mixed else {})}

    return samples


def truncated(samples, chips=CHIPS, **inputs):
    """Adds samples whose fractional result is cast to an integer or to bool. A list in `inputs` becomes a tensor."""

    def extended(draw: Draw):
        yield from samples(draw)
        exact = [it for it in draw.listed("out") if not dtypes.of(it).is_inexact] if draw.chip in chips else []
        given = {name: torch.tensor(it).to(draw.dtype) if isinstance(it, list) else it for name, it in inputs.items()}
        for dtype in exact:
            if draw.dtype in (dtype, torch.float32):
                yield given | {"out": dtype}

    return extended
