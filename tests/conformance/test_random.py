"""Random results depend on the seed and the offset, and on nothing else."""

import hashlib
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.binding.library import Devices
from tests.conformance.draw import Coverage
from tests.conformance.operand import Operand
from tests.conformance.runner import Placement, cases
from tests.conformance.table import Row, rows

RANDOM = {name: row for name, row in rows().items() if {"seed", "seedTensor"} & {it.name for it in row.parameters}}


def chip_for(row: Row) -> str:
    return "950" if row.lead_dtypes("950") else "910b"


def largest_call(row: Row, dtype="f32") -> dict:
    """The arguments of the row's largest sample, from seed 5 and offset 8."""
    chip = chip_for(row)
    dtype = dtype if dtype in row.lead_dtypes(chip) else row.lead_dtypes(chip)[0]
    samples = cases(Coverage(row, chip), dtype, "0", large=True)
    case = max(samples, key=lambda it: sum(expected.values.numel() for expected in it.expected.values()))
    return with_stream(case.arguments, 5, 8)


def with_stream(arguments: dict, seed: int, offset: int) -> dict:
    if "seed" in arguments:
        return arguments | {"seed": seed, "offset": offset}
    stored = {"seedTensor": seed, "offsetTensor": offset - 4}
    return arguments | {name: Operand(torch.tensor([value])) for name, value in stored.items()} | {"offset": 4}


def digest_of(row: Row, placement: Placement) -> str:
    outputs = (placement.arguments[row.own_name(parameter.name)] for parameter in row.outputs)
    return hashlib.sha256(b"".join(output.read()[0].tobytes() for output in outputs if output is not None)).hexdigest()


def digest(devices: Devices, row: Row, arguments: dict, scramble: random.Random | None = None) -> str:
    with Placement(devices.of(chip_for(row)), row, arguments, scramble) as placement, placement.call() as call:
        call.run()
        return digest_of(row, placement)


@pytest.mark.parametrize("name", RANDOM)
def test_only_seed_and_offset_decide(devices, name, seed):
    row = RANDOM[name]
    arguments = largest_call(row)
    streams = ((5, 8), (6, 8), (5 + 2**32, 8), (5, 12), (5, 8 + 2**32), (-5, 8), (8, 4))
    digests = [digest(devices, row, with_stream(arguments, *stream)) for stream in streams]
    assert len(set(digests)) == len(streams)
    assert digest(devices, row, arguments, random.Random(seed)) == digests[0]


@pytest.mark.parametrize("name", [name for name, row in RANDOM.items() if "seedTensor" in str(row.parameters)])
def test_tensors_are_read_at_run_time(devices, name):
    """The second call differs only in what its tensors hold, so it may reuse the plan of the first."""
    row, plain = RANDOM[name], RANDOM.get(name.removesuffix("Tensor"))
    arguments = largest_call(row)
    numbers = {key: value for key, value in arguments.items() if not key.endswith("Tensor")} | {"seed": 0}
    if name == "StatelessExponentialTensor":
        plain, out = RANDOM["SimThreadExponential"], arguments["self"]
        numbers = {"selfRef": out, "count": out.values.numel(), "lambda": arguments["lambd"], "seed": 0}
    for stream in ((5, 8), (7, 400)):
        from_tensors = digest(devices, row, with_stream(arguments, *stream))
        assert from_tensors == digest(devices, plain, with_stream(numbers, *stream))


def digests_by_kernel(devices: Devices) -> dict[str, str]:
    names = ("InplaceUniform", "InplaceNormal", "InplaceRandom", "NormalTensorTensor", "Bernoulli", "DropoutV3")
    return {
        f"{name} {dtype}": digest(devices, RANDOM[name], largest_call(RANDOM[name], dtype))
        for name in (*names, "Multinomial")
        for dtype in ("f32", "f64", "bf16")
    }


@pytest.mark.parametrize("target, threads", [("AVX2", 3), ("SCALAR", 1)])
def test_the_host_has_no_say(devices, request, target, threads):
    command = [sys.executable, "-m", "tests.conformance.test_random", request.config.getoption("prefix")]
    settings = os.environ | {"OPAPI_SIMD": target, "OPAPI_THREADS": str(threads)}
    theirs = subprocess.run(command, env=settings, stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(theirs) == digests_by_kernel(devices)


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(json.dumps(digests_by_kernel(Devices(Path(sys.argv[1])))))
