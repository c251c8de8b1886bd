"""Turns a case of an upstream atk_*.json list into a sample of a conformance row."""

import math
import random
import re

import torch

from tests.binding import dtypes
from tests.conformance.operand import Operand, members
from tests.conformance.placeholders import DERIVED
from tests.conformance.table import Row

MAX_ELEMENTS = 1 << 16

_DTYPES = {
    **{"fp32": "f32", "float": "f32", "float32": "f32", "fp16": "f16", "bf16": "bf16", "fp64": "f64", "double": "f64"},
    **{"int8": "i8", "int16": "i16", "int32": "i32", "int64": "i64", "int": "i64", "uint8": "u8", "bool": "bool"},
    **{"complex64": "c64", "complex128": "c128"},
}
# The kinds of parameter that an entry may fill, by the entry's type. The likeliest comes first.
_KINDS = {
    "tensor": ("tensor",),
    "tensors": ("tensor_list",),
    "tensor_tuple": ("tensor_list",),
    "scalar": ("scalar", "value"),
    "scalars": ("scalar_list",),
    "attr": ("value", "dtype", "string", "scalar"),
    "attrs": ("int_array", "float_array", "bool_array"),
    "attr_tuple": ("int_array", "float_array", "bool_array"),
}
# Inputs that a list has, but that upstream's own runner replaces with null.
_NOT_PASSED = {
    ("QuantMatmulV3", "offset"),
    ("WeightQuantBatchMatmulV2", "quantScaleOptional"),
    ("WeightQuantBatchMatmulV2", "quantOffsetOptional"),
}
_NUMBER = r"-?(?:inf|nan|[\d.]+(?:e[-+]?\d+)?)"


class Unmapped(Exception):
    """The case does not say enough, or says something else than the operator's signature."""


def _first(entry) -> dict:
    return entry[0] if isinstance(entry, list) else entry


def _plain_name(name: str | None) -> str:
    return re.sub(r"_(int|double)$|optional|ref$|_", "", (name or "").lower()).removesuffix("s")


def _fits(entry, parameter) -> bool:
    item = _first(entry)
    is_text = item["dtype"] in ("string", "torch_dtype")
    if parameter.kind == "string" or is_text and parameter.kind != "dtype":
        return is_text and parameter.kind == "string"
    return parameter.kind in _KINDS.get(item["type"], ())


def _match(row: Row, entries: list) -> dict:
    """From parameters to entries: by name, and then in order. The lists hold PyTorch's own arguments as well."""
    left = [entry for entry in entries if entry and _first(entry)["dtype"] != "non_param"]
    matched = {}
    for by_name, parameters in ((True, row.parameters), (False, row.inputs)):
        for parameter in (it for it in parameters if it.name not in matched):
            names = {_plain_name(parameter.name), _plain_name(row.own_name(parameter.name))}
            for index, entry in enumerate(left):
                if _fits(entry, parameter) and (not by_name or _plain_name(_first(entry)["name"]) in names):
                    matched[parameter.name] = left.pop(index)
                    break
    return matched


def _numbers(shape, spec, chance: random.Random) -> torch.Tensor:
    """Values from a constant, a range or a normal distribution."""
    generator = torch.Generator().manual_seed(chance.getrandbits(32))
    if isinstance(spec, dict):
        mean, deviation = (chance.uniform(*spec[key]) for key in ("mean", "std"))
        return torch.randn(shape, dtype=torch.float64, generator=generator) * deviation + mean
    texts = re.findall(_NUMBER, str(spec).lower().replace("true", "1").replace("false", "0"))
    bounds = [float(text) for text in texts]
    if not bounds:
        raise Unmapped(f"range {spec}")
    if len(bounds) != 2 or not all(map(math.isfinite, bounds)):
        return torch.tensor(bounds, dtype=torch.float64)[torch.randint(len(bounds), shape, generator=generator)]
    low, high = sorted(bounds)
    share = torch.rand(shape, dtype=torch.float64, generator=generator)
    return (low * (1 - share) + high * share).clamp(low, high)


def _tensor(item: dict, chance: random.Random) -> torch.Tensor:
    if item["dtype"] not in _DTYPES:
        raise Unmapped(f"dtype {item['dtype']}")
    carrier = dtypes.of(_DTYPES[item["dtype"]]).carrier
    integral = not (carrier.is_floating_point or carrier.is_complex)
    values = _numbers(tuple(item.get("shape") or ()), item["range_values"], chance)
    values = values.round() if carrier == torch.bool else values.floor() if integral else values
    return (values.nan_to_num(0, 0, 0).long() if integral else values).to(carrier)


def _value(item: dict, c_type: str, chance: random.Random):
    if isinstance(item["range_values"], int) and "int" in c_type.lower():
        return int(item["range_values"])  # A double would round it.
    number = _numbers((), item["range_values"], chance).item()
    if "bool" in c_type.lower():
        return bool(round(number))
    if "int" in c_type.lower():
        return math.floor(number)
    return number if "double" in c_type else torch.tensor(number, dtype=torch.float32).item()


def _argument(parameter, entry, chance: random.Random):
    spec = _first(entry)["range_values"]
    if parameter.optional and spec in (None, "null", ["null"]):
        return None
    if parameter.optional and parameter.kind == "tensor" and (entry["dtype"], entry.get("shape")) == ("bool", []):
        return None  # Some lists write an absent tensor so.
    match parameter.kind:
        case "tensor":
            return _tensor(entry, chance)
        case "scalar":
            return _tensor(entry | {"shape": None}, chance)
        case "tensor_list" | "scalar_list":
            return [_tensor(item, chance) for item in entry]
        case "string":
            return chance.choice(spec) if isinstance(spec, list) else spec
        case "dtype" if _first(entry)["dtype"] == "torch_dtype":
            return getattr(torch, chance.choice(members(entry["range_values"])).removeprefix("torch."))
        case "dtype":
            code = _value(entry, "int", chance)
            return next(it.key for it in dtypes.ALL if it.code == code)
        case "value":
            return _value(entry, parameter.c_type, chance)
        case _:
            return [_value(item, parameter.c_type, chance) for item in entry]


def _shaped(entries: list) -> list[dict]:
    items = (item for entry in entries for item in (entry if isinstance(entry, list) else [entry]))
    return [item for item in items if isinstance(item.get("shape"), list)]


def elements(case: dict) -> int:
    return max((math.prod(item["shape"]) for item in _shaped(case["inputs"])), default=0)


def shrink(case: dict) -> None:
    """Cuts the longest size wherever it occurs, so that the tensors still fit each other."""
    items = _shaped(case["inputs"])
    while elements(case) > MAX_ELEMENTS:
        longest = max(max(item["shape"], default=0) for item in items)
        for item in items:
            item["shape"] = [size // 3 + 1 if size == longest else size for size in item["shape"]]


def _settle_resizing(row: Row, case: dict, sample: dict, chance: random.Random) -> None:
    """These lists describe a call of `interpolate`. Their entries for the operator's sizes and scales hold junk."""
    entries = {_first(entry)["name"]: entry for entry in case["inputs"] if entry}
    if "outputSize" not in sample:
        sample["scales"][:2] = 1.0, 1.0
        return
    first = row.parameters[0].name
    original = list(sample[first].shape)
    by_size = "size" in entries
    entry = entries["size" if by_size else "scale_factor"]
    values = [_value(item, "double", chance) for item in (entry if isinstance(entry, list) else [entry])]
    values *= (len(original) - 2) // len(values)
    size = [math.floor(value if by_size else value * n) for value, n in zip(values, original[2:], strict=True)]
    scales = (name for name in sample if name.startswith("scale"))
    sample |= {name: 0.0 if by_size else value for name, value in zip(scales, values, strict=False)}
    sample["outputSize"] = size
    if math.prod(original[:2] + size) > 16 * MAX_ELEMENTS:
        raise Unmapped("the result is too large")
    if "inputSize" in sample:
        sample |= {"inputSize": original, first: _tensor(case["inputs"][0] | {"shape": original[:2] + size}, chance)}


def inputs_of(row: Row, case: dict, chance: random.Random) -> dict:
    """The case's inputs, and the dtypes of the outputs that it names."""
    matched = _match(row, case["inputs"])
    sample = {}
    for parameter in row.parameters:
        entry = matched.get(parameter.name)
        if parameter.role == "out":
            if isinstance(entry, dict) and entry["dtype"] in _DTYPES:
                sample[parameter.name] = Operand(dtype=_DTYPES[entry["dtype"]])
        elif entry is not None and (row.operator.name, parameter.name) not in _NOT_PASSED:
            sample[parameter.name] = _argument(parameter, entry, chance)
    if row.operator.name.startswith(("Upsample", "Resize")):
        _settle_resizing(row, case, sample, chance)
    if derive := DERIVED.get(row.operator.name):
        sample |= derive(sample, chance)
    if missing := [it.name for it in row.inputs if not it.optional and it.name not in sample]:
        raise Unmapped(f"nothing for {missing[0]}")
    return sample
