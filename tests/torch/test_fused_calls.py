"""PyTorch calls that each reach an operator of their own."""

import pytest
import torch
import torch_npu


@pytest.mark.parametrize("options", [{}, {"weight_decay": 0.1, "amsgrad": True}])
def test_fused_adam(options):
    def train(device, fused):
        weights = [it.clone().to(device).requires_grad_() for it in start]
        optimiser = torch.optim.Adam(weights, lr=0.1, fused=fused, **options)
        for _ in range(3):
            optimiser.zero_grad()
            sum(it.sin().sum() for it in weights).backward()
            optimiser.step()
        return [it.detach().cpu() for it in weights]

    start = [torch.randn(5, 7), torch.randn(33)]
    torch.testing.assert_close(train("npu", True), train("cpu", False))


def test_exponential():
    for draw in (torch.Tensor.exponential_, torch_npu.npu_sim_exponential_):
        values = draw(torch.empty(100_000, device="npu"), 2.0).cpu()
        assert values.min() > 0
        assert abs(values.mean() - 0.5) < 0.01 and abs(values.std() - 0.5) < 0.02


def test_topk():
    x = torch.randn(4, 100)
    torch.testing.assert_close([it.cpu() for it in x.npu().topk(5)], list(x.topk(5)))


def test_coalesce():
    indices, values = torch.randint(3, (2, 20)), torch.randn(20, 4)
    got, expected = (
        torch.sparse_coo_tensor(indices.to(it), values.to(it), (3, 3, 4)).coalesce() for it in ("npu", "cpu")
    )
    assert torch.equal(got.indices().cpu(), expected.indices())
    torch.testing.assert_close(got.values().cpu(), expected.values())


def test_transform_bias_rescale_qkv():
    qkv, bias = torch.randn(2, 5, 48), torch.randn(48)
    got = torch._transform_bias_rescale_qkv(qkv.npu(), bias.npu(), 4)
    torch.testing.assert_close([it.cpu() for it in got], list(torch._transform_bias_rescale_qkv(qkv, bias, 4)))


def test_roi_align_of_whole_pixels_is_average_pooling():
    x, rois = torch.randn(1, 2, 4, 6), torch.tensor([[0.0, 0, 0, 6, 4]]).npu()
    pooled = torch_npu.npu_roi_align(x.npu(), rois, 1.0, 2, 3, 2, 2)
    torch.testing.assert_close(pooled.cpu(), torch.nn.functional.avg_pool2d(x, 2))
    spread = torch_npu.npu_roi_alignbk(pooled, rois, x.shape, 3, 2, 1.0, 2, 2)
    torch.testing.assert_close(spread.cpu(), torch.nn.functional.interpolate(pooled.cpu(), scale_factor=2) / 4)


def test_a_graph_draws_anew_in_each_replay():
    x, waits, graph = torch.ones(4096, device="npu"), torch.empty(4096, device="npu"), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        kept = torch.nn.functional.dropout(x, 0.25)
        waits.exponential_()
    draws = []
    for _ in range(2):
        graph.replay()
        draws.append((kept.cpu(), waits.cpu()))
        assert abs((draws[-1][0] == 0).float().mean() - 0.25) < 0.04 and abs(draws[-1][1].mean() - 1) < 0.1
    assert not any(map(torch.equal, *draws))
