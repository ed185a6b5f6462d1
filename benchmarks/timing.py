"""Times contenders in turns, so that a slow spell of the machine falls on all of them."""

import itertools
import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence

# One call of the work. It gets a number that no other call gets, and raises unless the work was done.
Work = Callable[[int], object]

_numbers = itertools.count()


def interleaved(contenders: Mapping[str, Work], rounds: int, calls: int = 1) -> dict[str, float]:
    """Each one's median milliseconds a call. An untimed round comes first, and the order rotates."""
    names = list(contenders)
    times: dict[str, list[float]] = {name: [] for name in names}
    for round_ in range(rounds + 1):
        first = round_ % len(names)
        for name in names[first:] + names[:first]:
            took = [_milliseconds(contenders[name], next(_numbers)) for _ in range(calls)]
            times[name] += took if round_ else []
    return {name: statistics.median(took) for name, took in times.items()}


def percentile(values: Sequence[float], share: float) -> float:
    """The least of the values that this share of them do not exceed."""
    return sorted(values)[math.ceil(share * len(values)) - 1]


def _milliseconds(work: Work, number: int) -> float:
    started = time.perf_counter()
    work(number)
    return (time.perf_counter() - started) * 1000
