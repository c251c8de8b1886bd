"""scaled_dot_product_attention with its gradients, and torch_npu's own calls of attention."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu


def attended(tensors, device, dtype, **options):
    query, key, value, gradient = (tensor.to(device, dtype).requires_grad_() for tensor in tensors)
    options = {name: it.to(device) if torch.is_tensor(it) else it for name, it in options.items()}
    out = F.scaled_dot_product_attention(query, key, value, enable_gqa=True, **options)
    return [it.detach().cpu().double() for it in (out, *torch.autograd.grad(out, (query, key, value), gradient))]


def random_mask():
    return (torch.rand(2, 1, 70, 150) < 0.7).index_fill(2, torch.tensor([5]), False)  # One query sees nothing.


@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 5e-6), (torch.bfloat16, 2e-2)])
@pytest.mark.parametrize("options", [dict, lambda: {"is_causal": True}, lambda: {"attn_mask": random_mask()}])
def test_sdpa_follows_the_cpu(dtype, tolerance, options):
    shapes = [(2, 70, 6, 40), (2, 150, 2, 40), (2, 150, 2, 24), (2, 70, 6, 24)]
    tensors, options = [torch.randn(shape).to(dtype).transpose(1, 2) for shape in shapes], options()
    expected = attended(tensors, "cpu", torch.float64, **options)
    torch.testing.assert_close(attended(tensors, "npu", dtype, **options), expected, rtol=tolerance, atol=tolerance)


def test_the_gradient_drops_the_weights_that_the_forward_pass_dropped():
    """With the identity as values and as the result's gradient, both passes give the weights themselves."""
    identity = torch.eye(64).expand(1, 2, 64, 64).contiguous()
    tensors = [torch.randn(1, 2, 64, 64), torch.randn(1, 2, 64, 64), identity, identity]
    weights, _, _, transposed = attended(tensors, "npu", torch.float32, dropout_p=0.25)
    kept = weights != 0
    assert 0.72 < kept.double().mean() < 0.78
    torch.testing.assert_close(weights, attended(tensors, "cpu", torch.float64)[0] * kept / 0.75, rtol=1e-5, atol=0)
    torch.testing.assert_close(transposed.mT, weights, rtol=1e-5, atol=0)


def test_a_paged_cache_is_read_with_the_largest_workspace():
    query, cache = torch.randn(2, 4, 64).half(), torch.randn(8, 128, 2 * 64).half()
    table = torch.tensor([[5, 0, 3, 6], [7, 1, 2, 4]], dtype=torch.int32)
    tensors = query.npu(), cache.npu(), cache.npu()
    options = {"num_heads": 4, "num_key_value_heads": 2, "scale": 0.125, "input_layout": "TND", "block_size": 128}
    options |= {"block_table": table.npu(), "actual_seq_lengths": [1, 2], "actual_seq_lengths_kv": [1, 1]}
    workspace = torch_npu._npu_fused_infer_attention_score_get_max_workspace(*tensors, **options)
    out, lengths = [torch.empty_like(tensors[0]), torch.empty(1).npu()], [500, 130]
    options["actual_seq_lengths_kv"] = lengths
    torch_npu.npu_fused_infer_attention_score.out(*tensors, **options, workspace=workspace, out=out)
    for batch, length in enumerate(lengths):
        keys = cache[table[batch].long()].view(-1, 2, 64)[:length].transpose(0, 1).float()
        expected = F.scaled_dot_product_attention(query[batch, :, None].float(), keys, keys, enable_gqa=True)
        torch.testing.assert_close(out[0][batch].cpu(), expected[:, 0].half())
