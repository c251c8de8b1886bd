"""Runs cases on the device and checks everything that they leave behind."""

import copy
import functools
import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from codegen.catalogue import CHIPS, TENSOR_KINDS
from tests.binding import dtypes
from tests.binding.call import Call
from tests.binding.library import AclError, Device
from tests.binding.tensor import DeviceTensor, dense
from tests.conformance import combinations, layouts
from tests.conformance.compare import mismatches
from tests.conformance.draw import Coverage, Draw
from tests.conformance.operand import Operand, each, members
from tests.conformance.oracle import Case, Expected, evaluate
from tests.conformance.repeats import check_aliases, check_repeats
from tests.conformance.table import Row, bind

_INPUT_FILLER = 0xFF  # NaN, which spreads to the result if it is read.
OUTPUT_FILLER = 0x7B  # Huge but finite, so that an unwritten element passes for neither zero nor NaN.


class Placement:
    """A call's tensors in device memory. With `chance`, their layouts are scrambled."""

    def __init__(self, device: Device, row: Row, arguments: dict, chance: random.Random | None = None):
        self._device, self._row, self._chance = device, row, chance
        self._written = {row.own_name(parameter.name) for parameter in row.outputs}
        self.arguments = {}  # By the operator's own names.
        self._tensors = {}
        self.overwritten = None  # An input on which an output lies.
        for parameter in (*row.inputs, *row.outputs):
            name = row.own_name(parameter.name)
            if name not in self.arguments:
                value = arguments.get(parameter.name)
                if parameter.kind in TENSOR_KINDS:
                    value = self._tensors[name] = each(lambda operand, p=parameter: self._place(p, operand), value)
                self.arguments[name] = value

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for value in self._tensors.values():
            each(DeviceTensor.free, value)

    def __str__(self) -> str:
        def show(value):
            return f"[{', '.join(map(str, value))}]" if isinstance(value, list) else str(value)

        arguments = ", ".join(f"{name}={show(value)}" for name, value in self.arguments.items())
        return f"{self._row.operator.symbol}({arguments}) on {self._device.chip}"

    def call(self) -> Call:
        return Call(self._device, self._row.operator, self.arguments, self._row.resized)

    def by_name(self, *roles: str) -> list[tuple[str, list[DeviceTensor]]]:
        """The tensors of the operator's parameters that have one of the roles, or of all."""
        names = (p.name for p in self._row.operator.parameters if not roles or p.role in roles)
        return [(name, members(self._tensors[name])) for name in names if name in self._tensors]

    def tensors(self, *roles: str) -> list[DeviceTensor]:
        return [tensor for _, tensors in self.by_name(*roles) for tensor in tensors]

    def mapped(self, function) -> "Placement":
        """The same call with `function` of each tensor."""
        other = copy.copy(self)
        other._tensors = {name: each(function, value) for name, value in self._tensors.items()}
        other.arguments = self.arguments | other._tensors
        return other

    def changed(self, outputs_too=False) -> list[str]:
        return [
            name
            for name, value in self._tensors.items()
            if (outputs_too or name not in self._written)
            and not all(tensor is self.overwritten or tensor.is_unchanged() for tensor in members(value))
        ]

    def _place(self, parameter, operand: Operand) -> DeviceTensor:
        element = operand.element
        is_written = self._row.own_name(parameter.name) in self._written
        values = operand.pack(operand.values) if operand.pack else operand.values
        if operand.dense or operand.pack or parameter.name in self._row.dense:
            layout = dense(values.shape)
        elif self._chance and element.bits >= 8 and self._chance.random() < 0.8:
            layout = layouts.scrambled(values.shape, self._chance)
        else:
            layout = layouts.own(values, may_overlap=not is_written)
        raw = None if parameter.role == "out" else dtypes.encode(values, element)
        filler = OUTPUT_FILLER if is_written else _INPUT_FILLER
        view_shape = operand.values.shape if operand.pack else None
        return DeviceTensor(self._device, element, layout, raw, filler, self._row.format_of(operand), view_shape)


def _describe_mismatch(case: Case, got: torch.Tensor, expected: Expected, wrong: np.ndarray) -> str:
    lines = [f"{len(wrong)} of {got.numel()} elements are wrong"]
    for flat in wrong[:4]:
        index = tuple(int(i) for i in np.unravel_index(flat, got.shape))
        line = f"  at {list(index)}: got {got[index].item()!r}, expected {expected.values[index].item()!r}"
        for name, value in case.inputs.items():
            if isinstance(value, torch.Tensor) and value.shape == got.shape[max(got.dim() - value.dim(), 0) :]:
                line += f", {name} {value.expand(got.shape)[index].item()!r}"
        lines.append(line)
    return "\n".join(lines)


def _check_values(case: Case, name: str, operand: Operand, got: torch.Tensor, expected: Expected, limit: int | None):
    if operand.pack:
        magnitude = each(operand.pack, expected.magnitude)
        expected = Expected(operand.pack(expected.values), magnitude, expected.precision)
    if limit and got.numel() > limit:
        picked = torch.cat([torch.randint(got.numel(), (limit,)), torch.arange(-64, 64) % got.numel()])
        got, values, magnitude = (
            each(lambda tensor: tensor.reshape(-1)[picked], item) for item in (got, expected.values, expected.magnitude)
        )
        expected = Expected(values, magnitude, expected.precision)
    wrong = mismatches(got, operand.element, expected, case.row.exact, case.row.signed_zeros)
    assert len(wrong) == 0, f"{name}: {_describe_mismatch(case, got, expected, wrong)}"


def check_outputs(case: Case, placement: Placement, accepted: list | None = None, limit: int | None = None) -> list:
    """Returns the outputs' bytes. Bytes that are `accepted` need no second look, and `limit` caps the first."""
    changed = placement.changed()
    assert not changed, f"changed its input {changed}"
    raws = {}
    for name in case.expected:
        is_resized = name in case.row.resized
        reads = [tensor.read(is_resized) for tensor in members(placement.arguments[case.row.own_name(name)])]
        if is_resized:
            got, wanted = reads[0][0].shape, tuple(case.expected[name].values.shape)
            assert got == wanted, f"{name} reports shape {got}, expected {wanted}"
        assert all(is_intact for _, is_intact in reads), f"wrote outside the elements of {name}"
        raws[name] = [raw for raw, _ in reads]
    contents = [raw.tobytes() for items in raws.values() for raw in items]
    if contents == accepted:
        return contents

    outputs = {}
    for name, items in raws.items():
        operands = members(case.arguments[name])
        tensors = [dtypes.decode(raw, operand.element) for raw, operand in zip(items, operands, strict=True)]
        outputs[name] = tensors if isinstance(case.arguments[name], list) else tensors[0]
    # The outputs that a row verifies itself, such as random numbers or the indices of ties, are not compared.
    verified = bind(case.row.verify, case.inputs, outputs=outputs, context=case.context)() if case.row.verify else ()
    for name in outputs.keys() - set(members(verified)):
        for triple in zip(*map(members, (case.arguments[name], outputs[name], case.expected[name])), strict=True):
            _check_values(case, name, *triple, limit)
    return contents


def run_case(device: Device, case: Case, chance: random.Random) -> None:
    """Once in the layouts that the row gave, and once in scrambled ones. One of the two is also repeated."""
    accepted = None
    repeated = chance.choice((None, chance))
    for scramble in (None, chance):
        with Placement(device, case.row, case.arguments, scramble) as placement, placement.call() as call:
            try:
                call.run()
                accepted = check_outputs(case, placement, accepted)
                if scramble is repeated:
                    check_repeats(placement)
                if scramble is None or scramble is repeated:
                    check_aliases(placement, chance, functools.partial(check_outputs, case, accepted=accepted))
            except (AclError, AssertionError) as error:
                raise AssertionError(f"{placement}\n{error}") from None


def _run_in_private_format(device: Device, case: Case) -> None:
    """A private format changes nothing for the tensors that take any."""
    row = case.row
    free = {p.name for p in row.operator.parameters if p.any_format and not any(it.formats for it in p.format_rules)}
    tagged = {
        name: each(lambda operand: replace(operand, format="FRACTAL_NZ"), value)
        for name, value in case.arguments.items()
        if row.own_name(name) in free
    }
    if tagged:
        with Placement(device, row, case.arguments | tagged) as placement, placement.call() as call:
            call.run()
            check_outputs(case, placement)


def cases(coverage: Coverage, dtype: str, seed: str, large: bool) -> Iterator[Case]:
    """The row's samples for one lead dtype."""
    row, chip = coverage.row, coverage.chip
    draw = Draw(coverage, dtype, f"{seed} {row.operator.name} {chip} {dtype}", large)
    for sample in row.samples(draw):
        if case := evaluate(row, draw, sample):
            for parameter in row.parameters:
                value = case.arguments.get(parameter.name)
                if parameter.kind in TENSOR_KINDS:
                    for operand in members(value):
                        coverage.record(parameter.name, operand.element)
                elif parameter.dtypes and isinstance(value, torch.Tensor | torch.dtype | str):
                    coverage.record(parameter.name, getattr(value, "dtype", value))
            coverage.combinations.append(combinations.matching(row, chip, case.arguments))
            yield case


def run_row(device: Device, row: Row, seed: int) -> None:
    """Every lead dtype; then further rounds, while they reach dtypes of other parameters that none has used."""
    coverage = Coverage(row, device.chip)
    chance = random.Random(f"{seed} {row.operator.name} {device.chip}")
    missing = None
    for round_number in range(len(dtypes.ALL)):
        for index, dtype in enumerate(row.lead_dtypes(device.chip)):
            # The large sample takes most of the time, so apart from f32 each dtype has it on one chip.
            chips = [chip for chip in CHIPS if dtype in row.lead_dtypes(chip)]
            large = round_number == 0 and (dtype == "f32" or chips[(index + seed) % len(chips)] == device.chip)
            for number, case in enumerate(cases(coverage, dtype, f"{seed} {round_number}", large)):
                run_case(device, case, chance)
                if round_number == index == number == 0:
                    _run_in_private_format(device, case)
        before, missing = missing, coverage.missing()
        if not missing or missing == before:
            break
    assert not missing, f"no sample of {row.operator.name} on {device.chip} has {missing}"
