"""Some entries of upstream's case lists only hold a place: its runner derives those arguments from the others."""

import random

import torch
import torch.nn.functional as F

from tests.conformance.operand import Operand
from tests.conformance.rows.pooling import mask_of


def _adaptive_winners(pool, dims: int):
    def derive(sample: dict, _chance: random.Random) -> dict:
        _, winners = pool(sample["self"].float(), sample["gradOutput"].shape[-dims:], return_indices=True)
        return {"indices": winners.int()}

    return derive


def _winners(pool):
    def derive(sample: dict, _chance: random.Random) -> dict:
        window = (sample[name] for name in ("kernelSize", "stride", "padding", "dilation", "ceilMode"))
        pooled, winners = pool(sample["self"].float(), *window, return_indices=True)
        gradient = sample["gradOutput"] if sample["gradOutput"].shape == pooled.shape else pooled
        return {"gradOutput": gradient.to(sample["self"].dtype), "indices": winners.int()}

    return derive


def _bags(sample: dict, _chance: random.Random) -> dict:
    indices, offsets = sample["indices"], sample["offsets"]
    indices = indices if indices.dtype == torch.int64 else indices.int()
    wider = Operand(dtype=torch.promote_types(indices.dtype, offsets.dtype))
    return {
        "indices": indices,
        "offsets": F.pad(offsets.flatten(), (1, 0)).unique(),
        "perSampleWeights": sample["perSampleWeights"] if sample["mode"] == 0 else None,
        "includeLastOffset": False,
        **dict.fromkeys(("offset2bag", "bagSize", "maxIndices"), wider),
    }


def _rows_of_the_table(sample: dict, chance: random.Random) -> dict:
    generator = torch.Generator().manual_seed(chance.getrandbits(32))
    return {"indices": sample["indices"].random_(sample["numWeights"], generator=generator)}


def _room_for_all(sample: dict, _chance: random.Random) -> dict:
    shape = torch.broadcast_shapes(sample["self"].shape, sample["mask"].shape)
    return {"out": sample["self"].new_empty(shape.numel())}


def _repeated_size(sample: dict, _chance: random.Random) -> dict:
    repeats = torch.as_tensor(sample["repeats"])
    source = sample.get("self", repeats)
    runs = source.size(sample["dim"]) if "dim" in sample else source.numel()
    return {"outputSize": int(repeats.flatten().expand(runs).sum())}


def _ordered_ends(sample: dict, _chance: random.Random) -> dict:
    step = sample["step"] + (sample["step"] == 0)
    start, end = sorted((sample["start"], sample["end"]), reverse=bool(step < 0))
    return {"start": start, "end": end, "step": step}


def _one_hot_values(sample: dict, _chance: random.Random) -> dict:
    values = {name: sample[name].flatten()[:1] for name in ("onValue", "offValue")}
    return values | {"out": Operand(dtype=sample["onValue"].dtype)}


def _unused_z_loss(sample: dict, _chance: random.Random) -> dict:
    return {name: sample["input"].new_empty(0) for name in ("zlossOut", "lseForZlossOut")}


def _mask_of_winners(sample: dict, chance: random.Random) -> dict:
    derived = _winners(F.max_pool2d)(sample, chance)
    return derived | {"indices": mask_of(derived["indices"], sample["kernelSize"])}


# From an operator to a function that gives the arguments to replace.
DERIVED = {
    "AdaptiveMaxPool2dBackward": _adaptive_winners(F.adaptive_max_pool2d, 2),
    "AdaptiveMaxPool3dBackward": _adaptive_winners(F.adaptive_max_pool3d, 3),
    "CrossEntropyLoss": _unused_z_loss,
    "EmbeddingBag": _bags,
    "EmbeddingDenseBackward": _rows_of_the_table,
    "MaskedSelect": _room_for_all,
    "MaxPool2dWithIndicesBackward": _winners(F.max_pool2d),
    "MaxPool2dWithMaskBackward": _mask_of_winners,
    "MaxPool3dWithArgmaxBackward": _winners(F.max_pool3d),
    "OneHot": _one_hot_values,
    "Range": _ordered_ends,
    **{f"RepeatInterleave{form}": _repeated_size for form in ("", "Int", "IntWithDim", "Tensor", "WithDim")},
}
