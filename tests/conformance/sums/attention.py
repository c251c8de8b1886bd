"""Attention sums over the keys, and its gradient over the queries too."""

import torch

from tests.conformance.draw import Draw
from tests.conformance.hard_data import DEPTH, positive, sums
from tests.conformance.rows import attention as inference
from tests.conformance.rows import flash_attention as flash

LONG = DEPTH // 20
AS_THE_FIRST = "It runs the kernel of its first version."


def inference_samples(draw: Draw):
    """Streamed and staged. The scores keep rising, so that the earlier keys are weighed again and again."""
    for queries in (1, 5):
        shift = torch.linspace(0, 8, LONG).to(draw.dtype).expand(1, 1, queries, LONG)
        yield inference.attention(draw, 1, 1, 1, queries, 1, 16, pseShiftOptional=shift) | {
            name: [positive(draw, 1, 1, LONG, 16)] for name in ("key", "value")
        }


def training_samples(version):
    def generate(draw: Draw):
        caches = {name: positive(draw, 1, 1, LONG, 4) for name in ("key", "value")}
        yield flash.completed(draw, version, flash.training(draw, 1, 1, 1, 5, 1, 4) | caches)
        if version.has("dy"):
            fields = flash.training(draw, 1, 1, 1, 1, 2, 4) | {"query": positive(draw, 1, 1, LONG, 4)}
            yield flash.completed(draw, version, fields) | {"dy": positive(draw, 1, 1, LONG, 4)}

    return generate


sums("FusedInferAttentionScoreV2", deep=inference_samples, terms="value", dtypes="f16", keeps=inference.has_floats)
sums(" ".join(version.name for version in inference.VERSIONS[1:]), deep=AS_THE_FIRST, terms="")
for version in flash.VERSIONS:
    if version.name in ("FlashAttentionScore", "FlashAttentionScoreGrad"):
        terms = "dy" if version.has("dy") else "value"
        sums(version.name, deep=training_samples(version), terms=terms, weighted=True)
    else:
        sums(version.name, deep=AS_THE_FIRST, terms="")


def rotary_samples(draw: Draw):
    x, table = positive(draw, 1, DEPTH // 2, 1, 2), torch.ones(1, 1, 1, 2)
    yield {"dy": x, "cos": table, "sin": table, "xOptional": x, "mode": 0}


sums("RotaryPositionEmbeddingGrad", deep=rotary_samples, terms="dy")
sums("RotaryPositionEmbeddingV2", deep="A row has at most 1024 elements.", weighted=True)
sums("InterleaveRope ApplyRotaryPosEmb ApplyRotaryPosEmbV2", deep="It adds two products.", terms="")
sums("RopeWithSinCosCache RopeWithSinCosCacheV2", deep="It adds two products.", terms="")
sums("AttentionUpdate", deep="It has at most 16 parts.", terms="localOut", weighted=True)
sums("MaskedSoftmaxWithRelPosBias", deep="It runs the kernel of Softmax.", terms="")
