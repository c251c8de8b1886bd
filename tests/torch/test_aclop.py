"""Calls that torch_npu sends to aclopCompileAndExecute, which it does on the 910B only."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu


def with_gradients(function, inputs):
    inputs = [x.detach().requires_grad_() for x in inputs]
    result = function(*inputs)
    weights = torch.linspace(-1, 1, result.numel()).reshape(result.shape).to(result.device)
    return [x.cpu() for x in (result, *torch.autograd.grad(result, inputs, weights))]


def lstm_cell(x, h, c, *weights):
    return torch.cat(torch.lstm_cell(x, (h, c), *weights))


# The shapes of the inputs, the call on the device, and the call on the CPU if that is another.
DIFFERENTIABLE = {
    "cdist": ([(2, 3, 4), (2, 5, 4)], torch.cdist, None),
    "cdist_of_fewer_batches": ([(1, 3, 4), (2, 2, 5, 4)], torch.cdist, None),
    "silu": ([(3, 5)], torch_npu.npu_silu, F.silu),
    "mish": ([(3, 5)], torch_npu.npu_mish, F.mish),
    "bmm": ([(2, 3, 4), (2, 4, 5)], lambda a, b: torch_npu.npu_bmmV2(a, b, []), torch.bmm),
    "max": ([(3, 4, 5)], lambda x: torch_npu.npu_max(x, 1)[0], lambda x: x.max(1)[0]),
    "min": ([(3, 4, 5)], lambda x: torch_npu.npu_min(x, 2, True)[0], lambda x: x.min(2, True)[0]),
    "conv2d": (
        [(2, 4, 7, 6), (6, 2, 3, 2), (6,)],
        lambda x, w, b: torch_npu.npu_convolution(x, w, b, [2, 1], [1, 0], [1, 2], 2),
        lambda x, w, b: F.conv2d(x, w, b, [2, 1], [1, 0], [1, 2], 2),
    ),
    "conv3d": (
        [(1, 2, 4, 5, 6), (3, 2, 2, 3, 2), (3,)],
        lambda x, w, b: torch_npu.npu_convolution(x, w, b, [1, 2, 1], [0, 1, 1], [1, 1, 1], 1),
        lambda x, w, b: F.conv3d(x, w, b, [1, 2, 1], [0, 1, 1]),
    ),
    "conv_transpose2d": (
        [(2, 3, 4, 5), (3, 2, 3, 3), (2,)],
        lambda x, w, b: torch_npu.npu_convolution_transpose(x, w, b, [1, 0], [1, 0], [2, 2], [1, 1], 1),
        lambda x, w, b: F.conv_transpose2d(x, w, b, 2, [1, 0], [1, 0]),
    ),
    "lstm_cell": ([(3, 4), (3, 5), (3, 5), (20, 4), (20, 5), (20,), (20,)], lstm_cell, None),
}

PLAIN = {
    "ge": (lambda x: torch.ge(torch.tensor(0.5), x), None),
    "slice": (lambda x: torch_npu.npu_slice(x, [1, 0, 2], [1, 3, 2]), lambda x: x[1:2, :, 2:4]),
    "transpose": (lambda x: torch_npu.npu_transpose(x, [2, 0, 1]), lambda x: x.permute(2, 0, 1)),
    "broadcast": (lambda x: torch_npu.npu_broadcast(x, [2, 2, 3, 4]), lambda x: x.expand(2, 2, 3, 4)),
    "pad": (lambda x: torch_npu.npu_pad(x, [0, 1, 2, 0, 1, 3]), lambda x: F.pad(x, [1, 3, 2, 0, 0, 1])),
    "strided": (lambda x: torch_npu.npu_stride_copy(x, [3, 2], [5, 2], 1), lambda x: x.as_strided([3, 2], [5, 2], 1)),
    "sort": (lambda x: torch_npu.npu_sort_v2(x, descending=True), lambda x: x.sort(descending=True)[0]),
    "layer_norm": (lambda x: torch_npu.npu_layer_norm_eval(x, [3, 4]), lambda x: F.layer_norm(x, [3, 4])),
}


@pytest.mark.only("910b")
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_values_and_gradients(name):
    shapes, on_device, on_cpu = DIFFERENTIABLE[name]
    inputs = [torch.randn(shape) for shape in shapes]
    actual = with_gradients(on_device, [x.npu() for x in inputs])
    torch.testing.assert_close(actual, with_gradients(on_cpu or on_device, inputs))


@pytest.mark.only("910b")
@pytest.mark.parametrize("name", PLAIN)
def test_values(name):
    on_device, on_cpu = PLAIN[name]
    x = torch.randn(2, 3, 4)
    torch.testing.assert_close(on_device(x.npu()).cpu(), (on_cpu or on_device)(x))


@pytest.mark.only("910b")
@pytest.mark.parametrize("shape", [(5,), (3, 20), (2, 3, 4), (2, 19, 3, 18)])
@pytest.mark.parametrize("private_format", [3, 29])
def test_format_casts_keep_the_values_and_log_nothing(shape, private_format, capfd):
    x = torch.randn(shape).half()
    assert torch.equal(torch_npu.npu_format_cast(x.npu(), private_format).cpu(), x)
    assert "[error]" not in "".join(capfd.readouterr())


@pytest.mark.only("910b")
@pytest.mark.parametrize("network", [torch.nn.LSTM, torch.nn.GRU])
def test_recurrent_networks_in_bf16(network):
    model = network(8, 16, bidirectional=True).bfloat16().float()
    x = torch.randn(5, 3, 8).bfloat16().float()

    def run(model, x):
        def output(x, *weights):
            return torch.func.functional_call(model, dict(zip(model.state_dict(), weights, strict=True)), x)[0]

        return [result.float() for result in with_gradients(output, [x, *model.parameters()])]

    expected = run(model, x)
    # Gates are kept in bf16, which has 8 bits, and a weight's gradient sums 15 terms of about 1.
    torch.testing.assert_close(run(model.bfloat16().npu(), x.bfloat16().npu()), expected, rtol=2**-7, atol=15 * 2**-9)


@pytest.mark.only("910b")
@pytest.mark.parametrize("options", [{"bidirectional": True}, {"num_layers": 2}])
def test_lstm_on_packed_sequences(options):
    model, x = torch.nn.LSTM(4, 6, **options), torch.randn(5, 3, 4)

    def run(model, x):
        packed, (_, cell) = model(torch.nn.utils.rnn.pack_padded_sequence(x, [5, 3, 2]))
        output = torch.nn.utils.rnn.pad_packed_sequence(packed)[0]
        gradients = torch.autograd.grad(output.square().sum(), list(model.parameters()))
        return [result.cpu() for result in (output, cell, *gradients)]

    expected = run(model, x)
    torch.testing.assert_close(run(model.npu(), x.npu()), expected)
