"""Times a case on two sides, which take turns."""

import time
from typing import NamedTuple

from tests.bench.sides import Remote, Work

_SETTLE_SECONDS = 0.01  # Lets the other side's workers stop spinning.


class Result(NamedTuple):
    work: Work
    seconds: float
    other_seconds: float

    @property
    def ratio(self) -> float:
        return self.other_seconds / self.seconds


def race(ours: Remote, other: Remote, case, rounds: int, turn_seconds: float = 0.05) -> Result:
    """`case` is the name of one in the table, or a case of the sweep."""
    work = ours.call("prepare", case)
    other.call("prepare", case, work)
    best = dict.fromkeys((ours, other), float("inf"))
    for side in (ours, other) * rounds:
        time.sleep(_SETTLE_SECONDS)
        best[side] = min(best[side], side.call("measure", turn_seconds))
    return Result(work, *best.values())
