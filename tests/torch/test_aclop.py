"""Calls that torch_npu sends to aclopCompileAndExecute, which it does on the 910B only."""

import math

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


def as_boxes(x, centred):
    """Makes boxes with a positive size of any [4, n] numbers."""
    size = 2 * x[2:].abs() + 0.5
    return torch.cat([x[:2], size] if centred else [x[:2] - size / 2, x[:2] + size / 2])


def overlap(kind, x, y):
    (a_low, a_high), (b_low, b_high) = as_boxes(x, False).split(2), as_boxes(y, False).split(2)
    shared = (a_high.minimum(b_high) - a_low.maximum(b_low)).clamp(min=0).prod(0)
    union = (a_high - a_low).prod(0) + (b_high - b_low).prod(0) - shared
    hull = a_high.maximum(b_high) - a_low.minimum(b_low)
    if kind == "giou":
        return (shared / union - 1 + union / hull.prod(0))[:, None]
    result = shared / union - (x[:2] - y[:2]).square().sum(0) / hull.square().sum(0)
    if kind == "ciou":
        aspect = (2 / math.pi * (torch.atan2(*(b_high - b_low)) - torch.atan2(*(a_high - a_low)))).square()
        result = result - aspect * (aspect / (1 - shared / union + aspect)).detach()
    return result[None]


def overlap_case(kind, centred):
    call = getattr(torch_npu, f"npu_{kind}")
    return (
        [(4, 50), (4, 50)],
        lambda x, y: call(as_boxes(x, centred), as_boxes(y, centred), trans=centred, is_cross=False),
        lambda x, y: overlap(kind, x, y),
    )


def iou_table(x):
    boxes = as_boxes(x.reshape(4, 6), False).T.mul(4).round()
    if x.is_npu:
        return torch_npu.npu_iou(boxes, boxes[:2]).half()
    areas = (boxes[:, 2:] - boxes[:, :2] + 0.01).prod(1)
    sides = boxes[:2, None, 2:].minimum(boxes[:, 2:]) - boxes[:2, None, :2].maximum(boxes[:, :2])
    shared = sides.clamp(min=0).prod(2)
    return (shared / (areas[:2, None] + areas - shared)).half()


MEANS, DEVIATIONS = [0.1, 0.2, -0.1, 0.0], [0.5, 0.25, 2.0, 1.0]


def centres_and_sizes(boxes):
    return (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2] + 1


def encoded(x):
    anchors, truths = as_boxes(x.reshape(4, 6), False).T.split(3)
    if x.is_npu:
        return torch_npu.npu_bounding_box_encode(anchors, truths, *MEANS, *DEVIATIONS)
    (centres, sizes), (true_centres, true_sizes) = centres_and_sizes(anchors), centres_and_sizes(truths)
    deltas = torch.cat([(true_centres - centres) / sizes, (true_sizes / sizes).log()], 1).half()
    return ((deltas - torch.tensor(MEANS)) / torch.tensor(DEVIATIONS)).half().float()


def decoded(x):
    anchors, deltas = as_boxes(x.reshape(4, 6), False).T + 4, x.reshape(6, 4)
    if x.is_npu:
        return torch_npu.npu_bounding_box_decode(anchors, deltas, *MEANS, *DEVIATIONS, (8, 11), 0.5)
    centres, sizes = centres_and_sizes(anchors)
    shifts, logs = (deltas * torch.tensor(DEVIATIONS) + torch.tensor(MEANS)).split(2, 1)
    centres, reach = centres + sizes * shifts, (sizes * logs.exp().clamp(0.5, 2) - 1) / 2
    return torch.cat([centres - reach, centres + reach], 1).clamp(min=0).minimum(torch.tensor([10, 7, 10, 7]))


def anchor_flags(x):
    boxes = x.reshape(6, 4) * 4 + 5
    if x.is_npu:
        return torch_npu.npu_anchor_response_flags(boxes, [3, 5], [2, 4], 2)
    columns, rows = (centres_and_sizes(boxes)[0] // torch.tensor([2, 4])).long().T
    flags = torch.zeros(3, 5, 2, dtype=torch.uint8)
    flags[rows.clamp(0, 2), columns.clamp(0, 4)] = 1
    return flags.flatten()


def assigned(x, to_all):
    table, before = x.reshape(3, 8).round(), torch.full((8,), -1.0, device=x.device)
    flags = torch.tensor([1, 1, 1, 0, 1, 1, 0, 1], dtype=torch.uint8, device=x.device)
    (most, truths), (best, boxes) = (table.cpu().max(axis) for axis in (0, 1))
    if x.is_npu:
        extremes = [it.npu() for it in (most, truths.int(), best, boxes.int())]
        return torch_npu.npu_grid_assign_positive(before, table, flags, *extremes, 3, 0.5, 0.0, to_all)
    result = torch.where(most > 0.5, truths + 1, before)
    for truth in range(3):
        if best[truth] > 0:
            result[table[truth] == best[truth] if to_all else boxes[truth]] = truth + 1
    return torch.where(flags != 0, result, before)


def filled_ranges(x):
    starts, ends, values = [[0, 2], [1, 1]], [[3, 4], [2, 1]], [7.0, 8.0]
    if x.is_npu:
        return torch_npu.npu_masked_fill_range(
            x, torch.tensor(starts).int().npu(), torch.tensor(ends).int().npu(), torch.tensor(values).npu(), 2
        )
    x = x.clone()
    for value, *bounds in zip(values, starts, ends, strict=True):
        for entry, start, end in zip(x, *bounds, strict=True):
            entry[:, start:end] = value
    return x


def bert_adam(x, mode):
    weight, m, v, grad = x.clone(), x.sin(), x.square(), x.cos()
    if x.is_npu:
        results = torch_npu.npu_bert_apply_adam(0.1, 0.9, 0.8, 1e-3, grad, 1.0, 4.0, 0.3, 0.2, mode, out=(weight, m, v))
        return torch.stack(results)
    grad, step = (grad, 0.2) if mode else (grad / 4, 0.1)
    m, v = m.lerp(grad, 0.1), v.lerp(grad.square(), 0.2)
    return torch.stack([weight * (1 - 0.1 * 0.3) - step * m / (v.sqrt() + 1e-3), m, v])


def calibrated(x, with_offset):
    """The upper percentile ends the 7th of 8 bins, and the lower one is the least value."""
    low, high = x.cpu().aminmax()
    if x.is_npu:
        totals = x.cpu().histc(8).cumsum(0).int().npu()
        bounds = (low[None].npu(), high[None].npu())
        return torch.cat(torch_npu.npu_ifmr(x, *bounds, totals, 1.0, 1.0, 0.75, 1.5, 0.125, with_offset))
    top, factors = low + (high - low) * 7 / 8, torch.arange(6, 13)[:, None] / 8
    scales = (top * factors - low) / 255 if with_offset else top.maximum(-low) * factors / 127
    offsets = (-128 - (low / scales).round()) * with_offset
    restored = (((x.flatten() / scales).round() + offsets).clamp(-128, 127) - offsets) * scales
    return torch.cat([scales, offsets], 1)[(restored - x.flatten()).square().sum(1).argmin()]


def aligned_and_spread(x):
    """The region is the whole image, and each sample lies on a pixel."""
    image, region = x.reshape(1, 1, 4, 6), torch.tensor([[0.0, 0, 0, 6, 4]], device=x.device)
    if x.is_npu:
        pooled = torch_npu.npu_roi_align(image, region, 1.0, 2, 3, 2, 3)
        return torch_npu.npu_roi_alignbk(pooled, region, image.shape, 3, 2, 1.0, 2, 3)
    return F.interpolate(F.avg_pool2d(image, 2), scale_factor=2) / 4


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
    "giou": overlap_case("giou", True),
    "diou": overlap_case("diou", True),
    "diou_of_corners": overlap_case("diou", False),
    "ciou": overlap_case("ciou", True),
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
    "one_hot": (
        lambda x: torch_npu.npu_one_hot(x.abs().int(), -1, 6, 5, 2),
        lambda x: F.one_hot(x.abs().long(), 6) * 3.0 + 2,
    ),
    "fill_range": (filled_ranges, None),
    "bert_adam": (lambda x: bert_adam(x, 0), None),
    "mbart_adam": (lambda x: bert_adam(x, 1), None),
    "ifmr": (lambda x: calibrated(x, False), None),
    "ifmr_with_offset": (lambda x: calibrated(x, True), None),
    "iou": (iou_table, None),
    "roi_align": (aligned_and_spread, None),
    "box_encode": (encoded, None),
    "box_decode": (decoded, None),
    "anchor_flags": (anchor_flags, None),
    "assign_to_all": (lambda x: assigned(x, True), None),
    "assign_to_one": (lambda x: assigned(x, False), None),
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


COMPILED = {
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "softmax": lambda x: x.softmax(1),
    "log_softmax": lambda x: x.log_softmax(0),
    "mean": lambda x: x.mean(1),
    "avg_pool": lambda x: F.avg_pool2d(x[None, None], (2, 3), (1, 2), (0, 1)),
    "adaptive_avg_pool": lambda x: F.adaptive_avg_pool2d(x[None, None], (2, 3)),
    "neg_sqrt": lambda x: (-x * -x).sqrt(),
    "zeros_and_ones": lambda x: x * torch.ones_like(x) + torch.zeros_like(x),
    "one_hot": lambda x: x * F.one_hot(torch.tensor([4, 0, 2]).to(x.device), 5).float(),
}


@pytest.mark.only("910b")
@pytest.mark.parametrize("name", COMPILED)
def test_with_jit_compile(name):
    x = torch.randn(3, 5)
    torch.npu.set_compile_mode(jit_compile=True)
    try:
        actual = with_gradients(COMPILED[name], [x.npu()])
    finally:
        torch.npu.set_compile_mode(jit_compile=False)
    torch.testing.assert_close(actual, with_gradients(COMPILED[name], [x]))


@pytest.mark.only("910b")
def test_dropout_with_a_byte_mask():
    x = torch.rand(100, 101) + 1
    masks = []
    for _ in range(2):
        actual = with_gradients(lambda x: torch_npu.dropout_with_byte_mask(x, 0.25, True), [x.npu()])
        masks.append(actual[0] != 0)
        torch.testing.assert_close(actual, with_gradients(lambda x: x * masks[-1] / 0.75, [x]))
    # Five standard deviations.
    assert masks[0].float().mean() == pytest.approx(0.75, abs=0.022)
    assert (masks[0] & masks[1]).float().mean() == pytest.approx(0.75**2, abs=0.025)


@pytest.mark.only("910b")
def test_dropout_of_a_softmax():
    x, bias = torch.randn(2, 5, 7), torch.randn(2, 5, 7)
    actual = with_gradients(lambda x: torch_npu.npu_dropout_with_add_softmax(x, bias.npu(), 0.5, 0.25, 1)[2], [x.npu()])
    kept = actual[0] != 0
    assert 0 < kept.sum() < kept.numel()
    torch.testing.assert_close(actual, with_gradients(lambda x: (bias + 0.5 * x).softmax(1) * kept / 0.75, [x]))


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
