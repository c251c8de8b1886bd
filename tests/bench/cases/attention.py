"""Attention and its position embedding, in the shapes of Llama 3 8B, SmolLM2-135M and Whisper."""

import torch
import torch.nn.functional as F

from tests.bench.table import case
from tests.conformance.attention import Version, triangle
from tests.conformance.rows.attention import attention
from tests.conformance.rows.flash_attention import completed, training


def shaped(batches: int, heads: int, key_heads: int, queries: int, keys: int, depth: int, causal=False):
    def sample(draw):
        tokens = draw.size(keys)
        arguments = attention(draw, batches, heads, key_heads, tokens if queries == keys else queries, tokens, depth)
        mask = {"sparseMode": 2, "attenMaskOptional": triangle()} if causal else {}
        return arguments | mask | {"softmaxLseFlag": False}

    return sample


def fused(query, key, value, sparseMode):
    return F.scaled_dot_product_attention(query, key[0], value[0], is_causal=sparseMode == 2, enable_gqa=True)


def flops(query, key, sparseMode):
    return (2 if sparseMode == 2 else 4) * query.numel() * key[0].shape[2]


for label, sample, counted in [
    ("Llama prefill 512", shaped(1, 32, 8, 512, 512, 128, causal=True), flops),
    ("Whisper encoder", shaped(1, 6, 6, 1500, 1500, 64), flops),
    ("Llama decode 4096", shaped(1, 32, 8, 1, 4096, 128), None),
    ("SmolLM decode 256", shaped(1, 9, 3, 1, 256, 64), None),
    ("Whisper cross decode", shaped(4, 6, 6, 1, 1500, 64), None),
]:
    case("FusedInferAttentionScoreV2", label, sample, peer=fused, flops=counted, dtypes=("f16",))


def trained(name: str, heads: int, key_heads: int, tokens: int, depth: int, causal: bool):
    def sample(draw):
        count = draw.size(tokens)
        mask = {"sparse_mode": 2, "atten_mask": triangle()} if causal else {}
        return completed(draw, Version(name), training(draw, 1, heads, key_heads, count, count, depth, **mask))

    return sample


def forward(query, key, value, sparseMode):
    return fused(query, [key], [value], sparseMode)


def backward(query, keyIn, value, dy, attentionInOptional, softmaxMaxOptional, softmaxSumOptional, sparseMode):
    saved = attentionInOptional, softmaxMaxOptional[..., 0] + softmaxSumOptional[..., 0].log()
    gradient = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward
    return gradient(dy, query, keyIn, value, *saved, 0.0, sparseMode == 2)


for label, *sizes in [("GPT-2 512 causal", 12, 12, 512, 64, True), ("encoder 1024", 4, 4, 1024, 128, False)]:
    for name, peer, counted in [
        ("FlashAttentionScore", forward, lambda query, sparseMode: flops(query, [query], sparseMode)),
        ("FlashAttentionScoreGrad", backward, lambda query, sparseMode: 2.5 * flops(query, [query], sparseMode)),
    ]:
        case(name, label, trained(name, *sizes), peer=peer, flops=counted, dtypes=("f32", "bf16"))


def rotary(tokens: int, mode: int):
    def sample(draw):
        count = draw.size(tokens)
        cos, sin = (draw.tensor((1, count, 1, 128), low=-1, high=1) for _ in range(2))
        return {"x": draw.tensor((1, count, 32, 128)), "cos": cos, "sin": sin, "mode": mode}

    return sample


def rotate(x, cos, sin, mode, out):
    if mode == 0:
        turned = torch.cat([-x[..., 64:], x[..., :64]], -1)
    else:
        turned = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
    return torch.mul(x, cos, out=out).addcmul_(turned, sin)


case("RotaryPositionEmbedding", "prefill 2048 half", rotary(2048, 0), peer=rotate)
case("RotaryPositionEmbedding", "prefill 128 interleaved", rotary(128, 1), peer=rotate)
case("RotaryPositionEmbedding", "decode", rotary(1, 0), peer=rotate, dtypes=("f32",))
