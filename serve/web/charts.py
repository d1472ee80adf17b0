"""The arithmetic of a chart's axes. templates/charts.html draws it."""

from itertools import count


def ticks(highest: float) -> list[int]:
    """At most five round numbers, from 0 to one that is no less than `highest`."""
    steps = (first * 10**power for power in count() for first in (1, 2, 5))
    step = next(step for step in steps if 4 * step >= highest)
    return list(range(0, max(int(-(-highest // step)), 1) * step + 1, step))


def compact(number: float) -> str:
    """1.2k for 1,234."""
    rounded = float(f"{number:.3g}")
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return f"{rounded / size:g}{letter}"
    return f"{rounded:g}"
