"""The figures of a run, and the verdict on each target."""

from statistics import fmean, geometric_mean, median, quantiles

import msgspec

from .cases import SEARCHES_BESIDE_ATUIN, UNTIMED, Case
from .timing import Times
from .world.building import Manifest

_LEAD_OVER_ATUIN = 2
# From a store to one ten times as large. What reads all of it may take ten times as long, give or take.
_MOST_GROWTH = {"query": 3, "job": 3, "sweep": 15}
# A smaller difference is noise, whatever its ratio.
_LEAST_GROWTH_MS = 20


class Figures(msgspec.Struct):
    """In milliseconds."""

    median: float
    p95: float
    count: int


class Measured(msgspec.Struct):
    daemon: Figures | None
    direct: Figures | None
    atuin: Figures | None
    # The mean of all our processes' time for one call, with the daemon.
    cpu: float | None


class Size(msgspec.Struct):
    name: str
    scale: float
    counts: dict[str, int]
    store_bytes: int
    distinct_bytes: int
    bare_python: Figures | None


class Row(msgspec.Struct):
    case: str
    kind: str
    targets: tuple[int, int] | None
    # By the size's name.
    sizes: dict[str, Measured]
    growth: float | None
    # Any of "daemon", "direct" and "growth".
    misses: list[str]
    failure: str
    skipped: str


class Verdict(msgspec.Struct):
    target: str
    # None if this run did not measure it.
    met: bool | None
    detail: str


class Results(msgspec.Struct):
    seed: int
    sizes: list[Size]
    verdicts: list[Verdict]
    cases: list[Row]
    untimed: dict[str, str]


def figures(times: list[float]) -> Figures | None:
    if not times:
        return None
    p95 = quantiles(times, n=20, method="inclusive")[-1] if times[1:] else times[0]
    return Figures(round(median(times), 1), round(p95, 1), len(times))


def size_of(name: str, manifest: Manifest, store_bytes: int, bare_python: list[float]) -> Size:
    return Size(
        name, manifest.scale, manifest.counts, store_bytes, manifest.distinct_bytes, figures(bare_python)
    )


def judge(seed: int, sizes: list[Size], times: list[dict[Case, Times]]) -> Results:
    """Sizes come smallest first, each with its times."""
    rows = [
        _row(case, {size.name: each[case] for size, each in zip(sizes, times, strict=True)})
        for case in times[0]
    ]
    queries, largest = [row for row in rows if row.targets and not row.skipped], sizes[-1]
    ratio = largest.store_bytes / largest.distinct_bytes
    verdicts = [
        _count("Queries within 50 ms through the daemon (pages 200)", queries, "daemon"),
        _count("Queries within 250 ms without it (pages 200)", queries, "direct"),
        _beside_atuin(rows, largest.name),
        _count("Nothing grows faster than its job", [row for row in rows if row.growth], "growth"),
        Verdict("The store is smaller than its distinct text", ratio < 1, f"{ratio:.2f} times as large"),
    ]
    return Results(seed, sizes, verdicts, rows, UNTIMED)


def _measured(times: Times) -> Measured:
    cpu = round(fmean(times.cpu), 1) if times.cpu else None
    return Measured(figures(times.daemon), figures(times.direct), figures(times.atuin), cpu)


def _row(case: Case, times: dict[str, Times]) -> Row:
    sizes = {name: _measured(t) for name, t in times.items()}
    *_, largest = sizes.values()
    misses = [
        way
        for way, target in zip(("daemon", "direct"), case.targets or (), strict=False)
        if (found := getattr(largest, way)) and found.p95 > target
    ]
    growth, medians = None, [each.daemon.median for each in sizes.values() if each.daemon]
    if len(medians) == 2:
        growth = round(medians[1] / medians[0], 1)
        misses += ["growth"] * (
            growth > _MOST_GROWTH[case.kind] and medians[1] - medians[0] > _LEAST_GROWTH_MS
        )
    failure, skipped = (
        max(getattr(each, name) for each in times.values()) for name in ("failure", "skipped")
    )
    return Row(case.line, case.kind, case.targets, sizes, growth, misses, failure, skipped)


def _count(target: str, rows: list[Row], miss: str) -> Verdict:
    good = sum(miss not in row.misses and not row.failure for row in rows)
    return Verdict(target, good == len(rows), f"{good} of {len(rows)}") if rows else Verdict(target, None, "")


def _beside_atuin(rows: list[Row], size: str) -> Verdict:
    target, lines = "Search is twice as fast as atuin's", [case.line for case in SEARCHES_BESIDE_ATUIN]
    measured = [row.sizes[size] for row in rows if row.case in lines]
    leads = [each.atuin.median / each.daemon.median for each in measured if each.atuin and each.daemon]
    if len(leads) < len(lines):
        return Verdict(target, None, "")
    lead, parts = geometric_mean(leads), "rare {:.1f}, common {:.1f}, several {:.1f}, absent {:.1f}"
    return Verdict(target, lead >= _LEAD_OVER_ATUIN, f"{lead:.1f} times ({parts.format(*leads)})")
