"""The calls that must fail: those that follow from the catalogue, and a row's own."""

import random
from collections.abc import Iterator
from dataclasses import replace

import torch

from codegen.catalogue import CHIPS, PLAIN_FORMATS, TENSOR_KINDS, FormatRule
from tests.binding import dtypes
from tests.binding.library import AclError, Device
from tests.conformance import combinations
from tests.conformance.draw import Coverage
from tests.conformance.operand import Operand, each, members
from tests.conformance.oracle import normalise
from tests.conformance.runner import Placement, cases
from tests.conformance.table import PARAM_INVALID, PARAM_NULLPTR, Refusal, Row, refusal

_MAX_DESCRIPTOR_RANK = 16
_STATUS_ELSEWHERE = {"": PARAM_INVALID, "ACLNN_ERR_INNER": 561000}


def _unlisted_dtypes(parameter, chip: str, chance: random.Random) -> list[str]:
    """Those that only other chips take, and a few that none does."""
    elsewhere = {name for names in parameter.dtypes.values() for name in names}
    nowhere = [dtype.name for dtype in dtypes.ALL if dtype.name not in elsewhere]
    return sorted(elsewhere - set(parameter.dtypes[chip])) + chance.sample(nowhere, min(len(nowhere), 3))


def _wrong_formats(parameter, chip: str, valid: dict, names: dict) -> Iterator[str]:
    is_plain = FormatRule((chip,), PLAIN_FORMATS) in parameter.format_rules
    if is_plain or not (parameter.fractal or parameter.any_format):
        yield "NC1HWC0"
    for rule in (rule for rule in parameter.format_rules if chip in rule.chips and rule.like != parameter.name):
        right = rule.formats or [operand.format.lower() for operand in members(valid.get(names[rule.like]))]
        yield from [name.upper() for name in PLAIN_FORMATS if right and name not in right][-1:]


def _from_catalogue(row: Row, chip: str, valid: dict, chance: random.Random) -> Iterator[Refusal]:
    """Each spoils one argument of a valid call."""
    names = {row.own_name(parameter.name): parameter.name for parameter in (*row.outputs, *row.inputs)}
    for parameter in row.operator.parameters:
        name, value = names[parameter.name], valid.get(names[parameter.name])
        spoilt = []
        if parameter.kind not in ("value", "dtype") and not parameter.optional:
            yield refusal(parameter.name, PARAM_NULLPTR, **{name: None})
        if parameter.kind in TENSOR_KINDS and members(value):
            if parameter.max_rank < _MAX_DESCRIPTOR_RANK:
                spoilt.append(each(lambda operand, p=parameter: operand.zeros(shape=(1,) * (p.max_rank + 1)), value))
            for format in _wrong_formats(parameter, chip, valid, names):
                spoilt.append(each(lambda operand, format=format: replace(operand, format=format), value))
            for dtype in _unlisted_dtypes(parameter, chip, chance) if parameter.dtypes else ():
                spoilt.append(each(lambda operand, dtype=dtype: operand.zeros(dtype=dtype), value))
        elif parameter.kind == "dtype" and parameter.dtypes:
            spoilt += _unlisted_dtypes(parameter, chip, chance)
        yield from (refusal(parameter.name, **{name: bad}) for bad in spoilt)


def _unlisted_combinations(row: Row, chip: str, valid: dict) -> Iterator[Refusal]:
    """Each gives one tensor of a valid call another of its own dtypes, which does not go with the rest."""
    listed = combinations.listed(row, chip)
    for name in listed[0].tensors if listed else ():
        for dtype in row.listed(name, chip) or ():
            other = each(
                lambda operand, dtype=dtype: operand.zeros(dtype=dtype), valid.get(name) or Operand(torch.ones(2))
            )
            if not combinations.matching(row, chip, valid | {name: other}):
                yield refusal(("combination of dtypes", f"{name} DT_"), **{name: other})


def _check(device: Device, row: Row, valid: dict, expected: Refusal) -> None:
    arguments = valid | normalise(row, expected.arguments)
    with Placement(device, row, arguments) as placement, placement.call() as call:
        try:
            call.run()
        except AclError as error:
            assert error.status == expected.status, f"{placement}\nexpected status {expected.status}, got {error}"
            assert all(word in error.message for word in expected.words), f"{placement}\nno {expected.words} in {error}"
        else:
            raise AssertionError(f"{placement}\nsucceeded, but should give {expected.status} {expected.words}")
        if expected.status in (PARAM_NULLPTR, PARAM_INVALID):
            assert not placement.changed(outputs_too=True), f"{placement}\nwrote to a tensor although it failed"


def run_refusals(device: Device, row: Row, seed: int) -> None:
    chip = next(chip for chip in (device.chip, *CHIPS) if row.lead_dtypes(chip))
    valid = next(cases(Coverage(row, chip), row.lead_dtypes(chip)[0], str(seed), large=False)).arguments
    if chip != device.chip:
        _check(device, row, valid, refusal(row.operator.symbol, _STATUS_ELSEWHERE[row.operator.status_elsewhere]))
        return
    chance = random.Random(f"{seed} {row.operator.name} {chip}")
    for expected in (
        *_from_catalogue(row, chip, valid, chance),
        *_unlisted_combinations(row, chip, valid),
        *row.errors,
    ):
        if chip in expected.chips:
            _check(device, row, valid, expected)
