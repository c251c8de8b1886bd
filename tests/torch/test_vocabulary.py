"""The fused cross entropy of a linear layer, with more logits than one slab holds."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu


@pytest.mark.only("910b")
@pytest.mark.parametrize("keeps_logits", [False, True])
def test_agrees_with_cross_entropy(keeps_logits):
    tokens, words = 333, 40_001
    # Eighths give logits that fp16 holds exactly.
    x, weight = ((torch.randint(-8, 9, (rows, 8)) / 8).requires_grad_() for rows in (tokens, words))
    target, grad = torch.randint(words, (tokens,)), torch.rand(tokens) + 1
    expected = F.cross_entropy(x @ weight.T, target, reduction="none")
    expected.backward(grad)

    layer = [it.detach().half().npu() for it in (x, weight)]
    torch.npu.reset_peak_memory_stats()
    before = torch.npu.memory_allocated()
    highest, sums, predicted, *own, logits = torch_npu.npu_fused_linear_online_max_sum(
        *layer, target.npu(), 0, words, keeps_logits
    )
    loss, softmax = torch_npu.npu_fused_cross_entropy_loss_with_max_sum(
        highest, sums, predicted, vocab_parallel_logits=logits
    )
    gradients = torch_npu.npu_fused_linear_cross_entropy_loss_with_max_sum_backward(
        grad.npu(), *layer, *own, logits_max=highest, sum_exp_logits=sums, softmax=softmax
    )
    torch.testing.assert_close(loss.cpu(), expected)
    # Terms of up to 2 are rounded to fp16, and so are their sums.
    torch.testing.assert_close([it.float().cpu() for it in gradients], [x.grad, weight.grad], rtol=2**-10, atol=2**-9)
    assert keeps_logits or torch.npu.max_memory_allocated() - before < 2 * tokens * words
