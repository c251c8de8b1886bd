"""torch.nn.LSTM and GRU, with their gradients."""

import copy

import pytest
import torch
from torch.nn.utils import rnn


def run(module, x, lengths, device):
    module, x = copy.deepcopy(module).to(device), x.to(device).requires_grad_()
    if lengths:
        packed, last = module(rnn.pack_padded_sequence(x, lengths, batch_first=module.batch_first))
        output = rnn.pad_packed_sequence(packed, batch_first=module.batch_first)[0]
    else:
        output, last = module(x)
    results = [output, *(last if isinstance(last, tuple) else [last])]
    # torch_npu keeps the padding in a packed sequence, which the gradient of PyTorch's packing does not expect.
    inputs = [*([] if lengths else [x]), *module.parameters()]
    gradients = torch.autograd.grad(sum(it.sin().sum() for it in results), inputs)
    return [it.detach().cpu() for it in (*results, *gradients)]


# torch_npu takes an LSTM to aclnnLSTM only if it has four parameters.
@pytest.mark.parametrize(
    "kind, options, lengths",
    [
        (torch.nn.LSTM, {}, None),
        (torch.nn.LSTM, {"batch_first": True}, None),
        (torch.nn.LSTM, {"bias": False, "num_layers": 2}, None),
        (torch.nn.LSTM, {"bias": False, "bidirectional": True}, None),
        (torch.nn.LSTM, {}, [6, 6, 4, 2, 1]),
        (torch.nn.LSTM, {"bias": False, "bidirectional": True}, [6, 5, 4, 2, 2]),
        (torch.nn.GRU, {}, None),
        (torch.nn.GRU, {"bias": False, "batch_first": True}, None),
        (torch.nn.GRU, {"num_layers": 3, "bidirectional": True}, None),
    ],
)
def test_layers_follow_the_cpu(kind, options, lengths):
    module, x = kind(7, 20, **options), torch.randn(6, 5, 7)
    torch.testing.assert_close(run(module, x, lengths, "npu"), run(module, x, lengths, "cpu"), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU])
def test_inference_with_weights_that_outgrow_the_cache(kind):
    module, x = kind(8, 840).eval(), torch.randn(4, 2, 8)
    with torch.no_grad():
        expected = module(x)[0]
        torch.testing.assert_close(module.npu()(x.npu())[0].cpu(), expected)


def test_fused_lstm_cell():
    def step(device):
        module = copy.deepcopy(cell).to(device)
        h, c = (it.to(device) for it in state)
        if device == "cpu":
            new = module(x, (h, c))
        else:
            gates = x.npu() @ module.weight_ih.T, h @ module.weight_hh.T
            new = torch.ops.aten._thnn_fused_lstm_cell(*gates, c, module.bias_ih, module.bias_hh)[:2]
        gradients = torch.autograd.grad((new[0] * new[1]).sum(), list(module.parameters()))
        return [it.detach().cpu() for it in (*new, *gradients)]

    cell, x, state = torch.nn.LSTMCell(7, 20), torch.randn(5, 7), torch.randn(2, 5, 20)
    torch.testing.assert_close(step("npu"), step("cpu"))


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("kind", [torch.nn.GRUCell, pytest.param(torch.nn.LSTMCell, marks=pytest.mark.only("910b"))])
def test_cells_follow_the_cpu(kind, bias):
    def step(device):
        module = copy.deepcopy(cell).to(device)
        new = module(x.to(device))
        new = torch.cat(new) if isinstance(new, tuple) else new
        return [it.detach().cpu() for it in (new, *torch.autograd.grad(new.sin().sum(), list(module.parameters())))]

    cell, x = kind(7, 20, bias), torch.randn(5, 7)
    torch.testing.assert_close(step("npu"), step("cpu"))
