"""Tests draws against their theoretical distribution.

A draw stands for a cell [low, high] of its cumulative distribution. If the draws are right, a point chosen at random in
each cell is uniform on [0, 1] and independent of the others, even where each draw has a distribution of its own.
"""

import math

import torch

_FALSE_ALARM = 1e-9
_MOST_DRAWS = 1 << 18
_LAGS = (1, 2, 4, 64, 128, 2048)  # Neighbours within a counter, a vector and a tile.


def assert_uniform_cells(low: torch.Tensor, high: torch.Tensor) -> None:
    low, high = (bound.reshape(-1)[-_MOST_DRAWS:].double() for bound in torch.broadcast_tensors(low, high))
    count = len(low)
    if count == 0:
        return
    points = low + (high - low) * torch.rand(count, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    # The bounds are Dvoretzky, Kiefer and Wolfowitz's, and then six standard errors and a little for few draws.
    distance = (points.sort().values - (torch.arange(count) + 0.5) / count).abs().max()
    assert distance <= math.sqrt(math.log(2 / _FALSE_ALARM) / (2 * count)), f"{count} draws are {distance} off the CDF"
    for lag in (lag for lag in _LAGS if lag < count):
        products = 12 * (points[lag:] - 0.5) * (points[:-lag] - 0.5)
        assert products.sum().abs() <= 6 * math.sqrt(len(products)) + 6, f"draws {lag} apart are correlated"


def neighbours(values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The values of a float dtype just below and just above, in float64. None is infinite."""
    most = torch.finfo(values.dtype).max
    return tuple(values.nextafter(torch.full_like(values, end)).double() for end in (-most, most))


def assert_integers(values: torch.Tensor, first: int, last: int) -> None:
    if values.is_complex():
        assert not values.imag.any()
        values = values.real
    if values.numel() == 0:
        return
    assert first <= values.min().item() and values.max().item() <= last, f"draws leave [{first}, {last}]"
    exact, size = values.double(), last - first + 1
    assert (exact == exact.round()).all()
    if size * 30 < values.numel() and (not values.is_floating_point() or max(-first, last) <= 256):
        assert len(exact.unique()) == size, "a value is never drawn"
    low, high = exact, exact + 1
    if values.is_floating_point():
        # Large integers round to their neighbours, and as in PyTorch the bounds move inwards to values of the dtype.
        ends = torch.tensor([first, last], dtype=torch.float64).to(values.dtype)
        below, above = neighbours(ends)
        first = int(ends[0].item() if ends[0].item() >= first else above[0].item())
        last = int(ends[1].item() if ends[1].item() <= last else below[1].item())
        below, above = ((exact + neighbour) / 2 for neighbour in neighbours(values))
        low = (below.floor() + (below.floor().to(values.dtype) != values)).clamp(min=float(first))
        high = (above.ceil() + (above.ceil().to(values.dtype) == values)).clamp(max=float(last + 1))
    size = float(last - first + 1)
    assert_uniform_cells((low - float(first)) / size, (high - float(first)) / size)


def assert_uniform(values: torch.Tensor, start: float, end: float) -> None:
    if not values.is_floating_point():
        first, last = math.ceil(start), math.ceil(end) - 1
        return assert_integers(values, *((first, last) if first <= last else (int(start), int(start))))
    exact = values.double()
    rounded_start, rounded_end = torch.tensor([start, end], dtype=torch.float64).to(values.dtype).tolist()
    if rounded_start == rounded_end:
        assert (exact == rounded_start).all()
        return
    assert ((exact >= start) & (exact < min(end, rounded_end))).all(), f"draws leave [{start}, {end})"
    below, above = neighbours(values)
    low = torch.where(below < start, rounded_start, exact / 2 + below / 2)
    high = torch.where(above >= rounded_end, rounded_end, exact / 2 + above / 2)
    assert_uniform_cells(*((bound - rounded_start) / (rounded_end - rounded_start) for bound in (low, high)))


def assert_normal(values: torch.Tensor, mean, std) -> None:
    exact = values.double()
    mean, std = (torch.as_tensor(item, dtype=torch.float64).expand(values.shape) for item in (mean, std))
    if values.is_floating_point():
        low, high = ((exact + neighbour) / 2 for neighbour in neighbours(values))
    elif values.dtype == torch.bool:
        assert (values == ((mean != 0) | (std != 0))).all()
        return
    else:  # Truncated.
        low, high = exact - (exact <= 0).double(), exact + (exact >= 0).double()
    assert ((low <= mean + 7 * std) & (high >= mean - 7 * std)).all(), "a draw is over 7 deviations out"
    low, high = (((bound - mean) / std)[std > 0] for bound in (low, high))
    assert_uniform_cells(torch.special.ndtr(low), torch.special.ndtr(high))
    assert_count((low > 3) | (high < -3), torch.special.ndtr(torch.tensor(-3.0)) * 2, at_most=True)


def assert_count(flags: torch.Tensor, chances, at_most=False) -> None:
    """By Bernstein's inequality, which is sharp where the chances are small."""
    chances = torch.as_tensor(chances, dtype=torch.float64).expand(flags.shape)
    excess, odds = flags.sum() - chances.sum(), math.log(2 / _FALSE_ALARM)
    bound = odds * 2 / 3 + math.sqrt(2 * odds * (chances * (1 - chances)).sum())
    assert (excess if at_most else abs(excess)) <= bound, f"{flags.sum()} draws, where {chances.sum()} are expected"


def assert_flags(values: torch.Tensor, chances) -> None:
    flags, chances = values == 1, torch.as_tensor(chances, dtype=torch.float64).expand(values.shape)
    assert (flags | (values == 0)).all()
    low, high = torch.where(flags, 0, chances), torch.where(flags, chances, 1)
    assert (low < high).all(), "a draw has no chance"
    assert_uniform_cells(low, high)
    assert_count(flags, chances)


def assert_samples(samples: torch.Tensor, weights: torch.Tensor, replacement: bool) -> None:
    """Both have a row per distribution."""
    assert ((samples >= 0) & (samples < weights.size(1))).all()
    if not replacement:
        assert samples.sort().values.diff().all(), "a category is drawn twice"
    is_needed = torch.tensor(True) if replacement else torch.arange(samples.size(1)) < (weights > 0).sum(1, True)
    assert ((weights.gather(1, samples) > 0) | ~is_needed).all(), "a category of weight 0 is drawn"
    cells = []
    for drawn in [samples] if replacement else samples.split(1, dim=1)[:64]:
        totals = weights.cumsum(1)
        high, width = (item.gather(1, drawn) / totals[:, -1:] for item in (totals, weights))
        cells.append(torch.stack([high - width, high])[:, totals[:, -1] > 0].flatten(1))
        weights = weights.scatter(1, drawn, 0)
    assert_uniform_cells(*torch.cat(cells, dim=1))
