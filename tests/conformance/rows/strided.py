"""Operators that rearrange views, merge the entries of sparse tensors, or only check a value."""

import math

import torch

from tests.conformance import OF_ABSOLUTES, Draw, refusal, row

VECTOR_CORE_EXCEPTION = 507035


def as_strided_samples(draw: Draw):
    views = [
        ([3, 4], [5, 2], 1),
        ([], [], 59),
        ([2, 3, 5], [0, 1, 12], 4),
        ([1, 60], [2**62, 1], 0),
        ([0, 3], [99, 1], 70),
    ]
    for size, stride, offset in views:
        yield {"x": draw.tensor((6, 10)), "size": size, "stride": stride, "storageOffset": offset, "y": draw.dtype}


def as_strided(x, size, stride, storageOffset):
    return (
        x.contiguous()
        .clone()
        .as_strided(size, [step * (n > 1) for n, step in zip(size, stride, strict=True)], storageOffset)
    )


row(
    "AsStrided",
    samples=as_strided_samples,
    reference=as_strided,
    exact=True,
    dense=("x",),
    errors=[
        refusal(("within the 60", "44"), storageOffset=44),
        refusal("within the 60", stride=[2**62, 2**62]),
        refusal(("stride", "negative"), stride=[-1, 1]),
        refusal("storageOffset", storageOffset=-1),
        refusal("equally long", stride=[1]),
        refusal(("y", "shape"), size=[4, 3]),
    ],
)


def qkv_samples(draw: Draw):
    for batch, tokens, heads, depth in [(2, 5, 3, 8), (1, 1, 1, 1), (0, 3, 2, 4), (3, 17, 2, 37)]:
        width = 3 * heads * depth
        yield {"qkv": draw.tensor((batch, tokens, width)), "qkvBias": draw.tensor((width,)), "numHeads": heads}


def split_qkv(qkv, qkvBias, numHeads):
    q, k, v = (qkv + qkvBias).unflatten(-1, (3, numHeads, -1)).permute(2, 0, 3, 1, 4)
    return q / math.sqrt(q.shape[-1]), k, v


row(
    "TransformBiasRescaleQkv",
    samples=qkv_samples,
    reference=split_qkv,
    errors=[
        refusal("numHeads 5", numHeads=5),
        refusal("numHeads 0", numHeads=0),
        refusal(("qkvBias", "shape"), qkvBias=torch.ones(24)),
        refusal(("kOut", "shape"), kOut=torch.ones(2, 5, 3, 8)),
    ],
)


def coalesce_samples(draw: Draw):
    for entries, rank, dense in [(6, 2, ()), (40, 1, (3,)), (300, 3, (2, 9))]:
        indices = draw.tensor((entries, rank), draw.choose("indices"), 0, 3).contiguous()
        unique, inverse = indices.unique(dim=0, return_inverse=True)
        kind = draw.choose("uniqueLen")
        sample = {"uniqueLen": torch.arange(len(unique), dtype=kind), "uniqueIndices": inverse.to(kind)}
        yield sample | {"indices": indices, "values": draw.tensor((entries, *dense))}


def coalesce(indices, values):
    merged = torch.sparse_coo_tensor(indices.T, values, check_invariants=True).coalesce()
    return merged.indices().T.to(indices.dtype), merged.values()


row(
    "CoalesceSparse",
    samples=coalesce_samples,
    reference=coalesce,
    magnitude=OF_ABSOLUTES,
    lead="values",
    errors=[
        refusal(("values", "shape"), values=torch.ones(5)),
        refusal(("newValuesOut", "shape"), newValuesOut=torch.ones(9)),
        refusal(
            ("uniqueIndices", "got 9"),
            VECTOR_CORE_EXCEPTION,
            uniqueLen=torch.arange(2),
            uniqueIndices=torch.tensor([0, 1, 9]),
            indices=torch.ones(3, 1).int(),
            values=torch.ones(3),
            newIndicesOut=torch.ones(2, 1).int(),
            newValuesOut=torch.ones(2),
        ),
    ],
)


def true_conditions(draw: Draw):
    values = draw.specials()
    for index, value in enumerate(values[values != 0]):
        yield {"inputCondition": value.reshape([1] * (index % 3)), "assertMsg": "unseen" if index % 2 else None}


row(
    "AssertAsync",
    samples=true_conditions,
    reference=lambda inputCondition: (),
    errors=[
        refusal("100%s sure", VECTOR_CORE_EXCEPTION, inputCondition=torch.tensor(-0.0), assertMsg="100%s sure"),
        refusal("zero", VECTOR_CORE_EXCEPTION, inputCondition=torch.tensor([0j])),
        refusal("one element", inputCondition=torch.ones(2)),
        refusal(("assertMsg", "255"), assertMsg="x" * 255),
    ],
)
