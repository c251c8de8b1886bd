"""Runs one call whose arguments are written out."""

import torch

from tests.binding import dtypes
from tests.binding.library import Device
from tests.conformance.oracle import normalise
from tests.conformance.runner import Placement
from tests.conformance.table import OPERATORS, Row


def run(device: Device, name: str, inputs, outputs=(), must_write=True) -> list[torch.Tensor] | None:
    """Returns all that the call writes. `inputs` and the models of `outputs` are in the order of the signature."""
    operator = OPERATORS[name]
    row = Row(operator, operator.parameters, samples=None, reference=None)
    arguments = {parameter.name: value for parameter, value in zip(row.inputs, inputs, strict=False)}
    arguments |= {p.name: value for p, value in zip((p for p in row.outputs if p.role == "out"), outputs, strict=False)}
    with Placement(device, row, normalise(row, arguments)) as placement, placement.call() as call:
        call.run()
        if not must_write and not placement.changed(outputs_too=True):
            return None
        return [dtypes.decode(tensor.read()[0], tensor.dtype) for tensor in placement.tensors("out", "inout")]
