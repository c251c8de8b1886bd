"""What the rows of the attention operators share: layouts, sparse masks, and names that all versions have."""

import math

import torch

from tests.conformance.table import OPERATORS

LOWEST = torch.finfo(torch.float32).min
TILING_ERROR = 561002


def laid_out(tensor, layout: str):
    """From [batch, head, token, depth]. A layout without B has one batch."""
    letters = layout.replace("T", "S").replace("H", "ND")
    if "B" not in letters:
        return laid_out(tensor, "B" + layout)[0]
    moved = tensor.permute(*map("BNSD".index, letters))
    return moved if layout == "BNSD" else moved.flatten(-2) if layout.endswith("H") else moved.contiguous()


def by_heads(tensor, layout: str, heads: int):
    letters = layout.replace("T", "S").replace("H", "ND")
    if layout.endswith("H"):
        tensor = tensor.unflatten(-1, (heads, tensor.shape[-1] // heads))
    if "B" not in letters:
        tensor, letters = tensor[None], "B" + letters
    return tensor.permute(*map(letters.index, "BNSD"))


def spans(ends) -> list[slice]:
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def triangle():
    """The mask of the causal and band modes."""
    return torch.ones(2048, 2048, dtype=torch.bool).triu(1)


def in_band(mode: int, before: int, after: int, i, j, surplus: int):
    """For the sparse modes up to 4. `surplus` is the number of keys less that of the queries."""
    ahead = j - i - (surplus if mode >= 3 else 0)
    before, after = (before, after) if mode in (0, 4) else (math.inf, math.inf if mode == 1 else 0)
    return (ahead >= -before) & (ahead <= after)


def hide(scores, banded, masked, blind_rows_average: bool):
    """As on the chip, a masked key has the lowest float. That shows only in a row whose keys are all masked."""
    blind = (masked | ~banded).all(-1, keepdim=True) & blind_rows_average
    return scores.masked_fill(masked, -math.inf).masked_fill(blind, LOWEST).masked_fill(~banded, -math.inf)


def sloped(slopes, i, j, given: dict):
    """The shift of pseType 2 and 3."""
    (query_start,), (key_start,) = (given.get(f"{side}_start_idx") or [0] for side in ("q", "kv"))
    distance = (j + key_start - i - query_start).abs().double()
    return -slopes[:, None, None] * (distance.sqrt() if given["pse_type"] == 3 else distance)


class Version:
    """One operator, whose parameters go by the names of their fields."""

    def __init__(self, name: str):
        self.name = name
        self.parameters = OPERATORS[name].parameters
        self.names = {parameter.field: parameter.name for parameter in self.parameters}

    def has(self, field: str) -> bool:
        return field in self.names

    def arguments(self, fields: dict) -> dict:
        return {self.names[field]: value for field, value in fields.items() if field in self.names}

    def fields(self, arguments: dict) -> dict:
        return {field: arguments[name] for field, name in self.names.items() if name in arguments}

    def results(self, fields: dict) -> tuple:
        found = tuple(fields.get(parameter.field) for parameter in self.parameters if parameter.role != "in")
        return found if len(found) > 1 else found[0]
