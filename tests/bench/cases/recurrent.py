"""Recurrent layers, beside PyTorch's own."""

import torch

from tests.bench.table import case
from tests.conformance.rows.recurrent import stack_of_layers


def shaped(kind: str, steps: int, batch: int, inputs: int, hidden: int):
    return lambda draw: stack_of_layers(draw, kind, draw.size(steps), batch, inputs, hidden) | {"train": False}


def flops(input, params):
    return 2 * input.shape[0] * input.shape[1] * (params[0].numel() + params[1].numel())


def peer_of(function):
    return lambda input, hx, params: function(input, hx, params, True, 1, 0.0, False, False, False)


for kind, function in (("LSTM", torch.lstm), ("GRU", torch.gru)):
    for sizes in ((100, 32, 128, 256), (200, 1, 64, 128), (35, 20, 650, 650)):
        label = "{} steps of {} from {} to {}".format(*sizes)
        case(kind, label, shaped(kind, *sizes), peer=peer_of(function), flops=flops, dtypes=("f32",))
