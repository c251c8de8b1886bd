"""The ways in which a tensor is laid out in memory."""

import random

import torch

from tests.binding.tensor import Layout, dense


def own(values: torch.Tensor, may_overlap: bool) -> Layout:
    """The layout that the row gave it."""
    if values.is_contiguous() or (0 in values.stride() and not may_overlap):
        return dense(values.shape)
    return Layout(tuple(values.shape), values.stride())


def scrambled(shape, chance: random.Random) -> Layout:
    """At an offset, and by chance permuted, cut from a larger tensor, or every second or third element of one."""
    kind = chance.choice(("offset", "permuted", "permuted", "sliced", "sliced", "stepped", "everything"))
    axes = list(range(len(shape)))[::-1]
    if kind in ("permuted", "everything") and len(axes) > 1:
        while axes[0] == len(shape) - 1 and chance.random() < 0.9:
            chance.shuffle(axes)
    padded = chance.sample(axes, min(len(axes), 2)) if kind in ("sliced", "everything") else ()
    strides = [0] * len(shape)
    step = chance.randint(2, 3) if kind in ("stepped", "everything") else 1
    for axis in axes:
        strides[axis] = step
        step *= max(shape[axis], 1) + (chance.randint(1, 3) if axis in padded else 0)
    return Layout(tuple(shape), tuple(strides), chance.randint(0 if kind == "permuted" else 1, 9))
