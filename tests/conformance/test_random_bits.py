"""The 950's random values, from Philox and the rules of its kernels, written out in NumPy."""

import math

import numpy as np
import pytest
import torch

from tests.binding.library import AclError
from tests.conformance.calls import run
from tests.conformance.rows.random import bits_of, blank_mask

SEED, OFFSET = 2**40 + 1, 8
MOST_THREADS = 624 * 256
SIZES = [1000, 5 * MOST_THREADS + 3]

pytestmark = pytest.mark.parametrize("chip", ["950"])


def philox(low, high, seed=SEED) -> np.ndarray:
    """The four words of each counter high * 2^64 + low."""
    low, high = np.broadcast_arrays(np.uint64(low), np.uint64(high))
    mask, shift = np.uint64(2**32 - 1), np.uint64(32)
    a, b, c, d = low & mask, low >> shift, high & mask, high >> shift
    for turn in range(10):
        keys = np.uint64((seed + turn * 0x9E3779B9) % 2**32), np.uint64(((seed >> 32) + turn * 0xBB67AE85) % 2**32)
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = second >> shift ^ b ^ keys[0], second & mask, first >> shift ^ d ^ keys[1], first & mask
    return np.stack([a, b, c, d], -1)


def in_order(count: int) -> np.ndarray:
    return philox(np.arange(-(-count // 4)), OFFSET).flatten()[:count]


def threads_for(count: int) -> int:
    return min(-(-count // 256) * 256, MOST_THREADS)


def by_threads(count: int, per_counter=4) -> tuple[np.ndarray, np.ndarray]:
    """Each element's four words, and its place among the elements that share them."""
    turn, thread = np.divmod(np.arange(count), threads_for(count))
    return philox(OFFSET // 4 + turn // per_counter, thread), turn % per_counter


def pick(words: np.ndarray, place: np.ndarray) -> np.ndarray:
    return words[np.arange(len(words)), place]


def low_fraction(words: np.ndarray, bits: int) -> torch.Tensor:
    return torch.from_numpy(np.float32(words % 2**bits) / np.float32(2**bits))


def middle_fraction(words: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.float32(words) * np.float32(2**-32) + np.float32(2**-33))


def box_muller(first: torch.Tensor, second: torch.Tensor, is_odd) -> torch.Tensor:
    angle = 2 * math.pi * second.double()
    return (-2 * first.double().log()).sqrt() * torch.where(torch.as_tensor(is_odd), angle.cos(), angle.sin())


def fill(device, name: str, count: int, dtype, *parameters, seed=SEED, offset=OFFSET) -> torch.Tensor:
    return run(device, name, (torch.zeros(count, dtype=dtype), *parameters, seed, offset))[0]


@pytest.fixture
def as_pytorch(device):
    device.check(device.api.aclnnSetPytorchRandom(1))
    yield
    device.check(device.api.aclnnSetPytorchRandom(0))


def test_the_first_uniform_values(device):
    got = fill(device, "InplaceUniform", 2, torch.float32, 0.0, 1.0, seed=1, offset=0)
    assert got.tolist() == pytest.approx([0.812696, 0.078575], abs=1e-6)


@pytest.mark.parametrize("dtype, bits", [(torch.float32, 23), (torch.float16, 10), (torch.bfloat16, 7)])
def test_uniform(device, dtype, bits):
    step = torch.float32 if dtype == torch.bfloat16 else dtype
    wanted = low_fraction(in_order(5000), bits).to(step) * 3 + 2
    assert torch.equal(fill(device, "InplaceUniform", 5000, dtype, 2.0, 5.0), wanted.to(dtype))


def test_normal(device):
    pairs = low_fraction(in_order(5000), 23).view(-1, 2).repeat_interleave(2, 0)
    wanted = box_muller(pairs[:, 0].clamp(min=1e-7), pairs[:, 1], np.arange(5000) % 2 == 1)
    got = fill(device, "InplaceNormal", 5000, torch.float32, 0.0, 1.0)
    torch.testing.assert_close(got.double(), wanted, rtol=0, atol=4e-6)


def test_only_a_grid_needs_an_offset_in_fours(device):
    calls = [("InplaceUniform", 0.0, 1.0), ("InplaceNormal", 0.0, 1.0), ("InplaceRandom", 0, 9)]
    for name, *parameters in calls:
        assert fill(device, name, 9, torch.float32, *parameters, offset=1).any()
    device.check(device.api.aclnnSetPytorchRandom(1))
    try:
        for name, *parameters in calls:
            with pytest.raises(AclError, match="multiple of 4"):
                fill(device, name, 9, torch.float32, *parameters, offset=1)
    finally:
        device.check(device.api.aclnnSetPytorchRandom(0))
    with pytest.raises(AclError, match="0 or 1"):
        device.check(device.api.aclnnSetPytorchRandom(2))


def test_bounds_beyond_the_dtype(device):
    wanted = low_fraction(in_order(100), 23) * 1000
    got = fill(device, "InplaceUniform", 100, torch.int8, 0.0, 1000.0)
    assert torch.equal(got[wanted < 128], wanted[wanted < 128].char())
    assert (fill(device, "InplaceUniform", 100, torch.float16, 0.0, 1e5) != 0).any()


@pytest.mark.parametrize("count", SIZES)
def test_as_pytorch(device, as_pytorch, count):
    words, place = by_threads(count)
    for dtype in (torch.float32, torch.float16):
        wanted = middle_fraction(pick(words, place)).to(dtype)
        assert torch.equal(fill(device, "InplaceUniform", count, dtype, 0.0, 1.0), wanted.where(wanted != 1, 0))
    wanted = box_muller(*(middle_fraction(pick(words, place // 2 * 2 + i)) for i in (0, 1)), place % 2 == 1)
    got = fill(device, "InplaceNormal", count, torch.float32, 0.0, 1.0)
    torch.testing.assert_close(got.double(), wanted, rtol=0, atol=4e-6)
    got = fill(device, "InplaceRandom", count, torch.int32, -5, 1000)
    assert np.array_equal(got, np.int64(pick(words, place) % 1005) - 5)
    words, place = by_threads(count, 2)
    longs = pick(words, 2 * place) << np.uint64(32) | pick(words, 2 * place + 1)
    assert np.array_equal(fill(device, "InplaceRandom", count, torch.int64, 0, 10**12), longs % np.uint64(10**12))
    assert np.array_equal(fill(device, "InplaceRandomWithoutFromTo", count, torch.int64), np.int64(longs % 2**63))


def test_bernoulli(device):
    wanted = middle_fraction(philox(OFFSET // 4, np.arange(1250)).flatten()) <= 0.3
    assert torch.equal(fill(device, "InplaceBernoulli", 5000, torch.bool, 0.3), wanted)
    assert torch.equal(fill(device, "InplaceBernoulliTensor", 5000, torch.bool, torch.tensor([0.3])), wanted)


def test_a_generated_mask(device):
    mask = run(device, "DropoutGenMask", ([5000], 0.3, SEED, OFFSET), [blank_mask([5000])])[0]
    assert torch.equal(bits_of(mask, [5000]), middle_fraction(in_order(5000)) <= 0.7)


@pytest.mark.parametrize("width", [1, 2, 4, 8])
def test_dropout(device, width):
    count = width * (MOST_THREADS + 3)
    if width == 1:
        words = pick(*by_threads(count))
    else:
        turn, thread = np.divmod(np.arange(count) // width, MOST_THREADS)
        place = np.arange(count) % width
        words = pick(philox(OFFSET // 4 + turn * -(-width // 4) + place // 4, thread), place % 4)
    ones = torch.ones(count, dtype=torch.float16)
    mask = run(device, "DropoutV3", (ones, None, 0.25, SEED, OFFSET), [ones, blank_mask([count])])[1]
    assert torch.equal(bits_of(mask, [count]), middle_fraction(words) <= 0.75)
