"""Sizes of processes and files, and whether they stay flat."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from statistics import linear_regression, mean, median

import psutil

from .killing import CALM_FROM
from .typists import SPARED

_SAMPLES = 300
# The start of the calm is left out: processes that have just started are still loading code.
_JUDGED_FROM = CALM_FROM + (1 - CALM_FROM) / 4
_SERVICES = ["mw-daemon", "mw-ingest", "mw-index", "mw-mcp"]
# By the last word of a measure: how much its trend may rise over the judged time.
_ALLOWED_RISE = {"MB": 4, "descriptors": 3, "threads": 1, "files": 20, "kB": 50, "processes": 6}
# The write-ahead log fills and starts again, so it has a ceiling instead.
_WAL, _LARGEST_WAL = "write-ahead log MB", 32


class Sampler:
    def __init__(self, world, typists):
        self._world, self._spared = world, typists[:SPARED]
        self._series = defaultdict(list)

    def step(self):
        self._world.pause(max(1, self._world.seconds / _SAMPLES))
        # At the end every pause is cut short, so all players act at once.
        if (at := self._world.progress) >= 1:
            return
        for name, value in (self._processes() | self._files()).items():
            self._series[name].append((at, value))

    def table(self):
        """Also notes the faults."""
        (self._world.home / "samples.json").write_text(json.dumps(self._series))
        minutes = (1 - _JUDGED_FROM) * self._world.seconds / 60
        rows = [f"{'':28}{'median':>8}{'most':>8}{'last':>8}  rise in the last {minutes:.1f} minutes"]
        for name, samples in self._series.items():
            values, late = (
                [value for _, value in samples],
                [each for each in samples if each[0] > _JUDGED_FROM],
            )
            if len(late) < 3:
                self._world.fault("too few samples", name)
                continue
            rise = linear_regression(*zip(*late, strict=True)).slope * (1 - _JUDGED_FROM)
            rows.append(f"{name:28}{median(values):8.1f}{max(values):8.1f}{values[-1]:8.1f}{rise:+8.1f}")
            if max(values) > _LARGEST_WAL if name == _WAL else rise > _ALLOWED_RISE[name.split()[-1]]:
                self._world.fault("not flat", name)
        return rows

    def _processes(self):
        running, found = self._world.processes(), {}
        inside = [self._world.processes(each.terminal.pid) for each in self._spared if each.terminal]
        # A process that the indexer has forked bears its name.
        groups = {name: sorted(running[name], key=psutil.Process.create_time)[:1] for name in _SERVICES}
        groups["mw-relay"] = [relay for each in inside for relay in each["mw-relay"]]
        groups["mw (keeper)"] = []
        with suppress(psutil.Error):
            groups["mw (keeper)"] = list(filter(None, (relay.parent() for relay in groups["mw-relay"])))
        for name, group in groups.items():
            with suppress(psutil.Error):
                sizes = [(each.memory_info().rss / 1e6, each.num_fds(), each.num_threads()) for each in group]
                for unit, values in zip(
                    ("MB", "descriptors", "threads"), zip(*sizes, strict=True), strict=False
                ):
                    found[f"{name} {unit}"] = mean(values)
        found["all our processes"] = sum(len(named) for name, named in running.items() if name[:2] == "mw")
        return found

    def _files(self):
        data = self._world.data
        journal, run = sizes_in(data / "journal"), sizes_in(data / "run")
        beside = {entry.name: size_of(entry.path) for entry in os.scandir(data)}
        found = {_WAL: beside.get("store.db-wal", 0) / 1e6, "journal MB": sum(journal) / 1e6}
        found |= {"journal files": len(journal), "run/ files": len(run)}
        return found | {"logs kB": sum(size for name, size in beside.items() if ".log" in name) / 1e3}


def sizes_in(directory):
    return [size_of(f"{folder}/{name}") for folder, _, names in os.walk(directory) for name in names]


def size_of(path):
    try:
        return os.path.getsize(path)
    except FileNotFoundError:
        return 0
