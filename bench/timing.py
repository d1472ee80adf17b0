"""Times cases at one desk. Rounds are interleaved, so that a slow moment does not fall on one case."""

import sys
from collections.abc import Callable
from itertools import groupby

import msgspec

from ..knowledge.code import indexing as code
from .atuin import Atuin
from .cases import Case
from .desk import CaseFailedError, Desk, time_process
from .faces import FACES, Timer
from .samples import NothingToDrawError, Samples

_JOB_ROUNDS = 2
# A case gets no more rounds once it has taken this long for each one that was asked for.
_PATIENCE_MS = 200


class Times(msgspec.Struct):
    """Of one case at one size, in milliseconds."""

    daemon: list[float] = []
    direct: list[float] = []
    atuin: list[float] = []
    # Through the daemon. Other load on the machine disturbs this least.
    cpu: list[float] = []
    failure: str = ""
    skipped: str = ""


class Timing:
    def __init__(self, desk: Desk, atuin: Atuin | None, rounds: int, tell: Callable[[str], object]) -> None:
        self._desk, self._atuin, self._rounds, self._tell = desk, atuin, rounds, tell
        self.times: dict[Case, Times] = {}
        self.bare_python: list[float] = []

    def run(self, cases: list[Case]) -> None:
        """Queries come first, while the store is as it was built."""
        self.times = {case: Times() for case in cases}
        for case in () if code.is_installed() else cases:
            if case.line.startswith("mw code "):
                self.times[case].skipped = "the `code` extra is not installed"
        cases = [case for case in cases if not self.times[case].skipped]
        queries, jobs, sweeps = ([c for c in cases if c.kind == kind] for kind in ("query", "job", "sweep"))
        job_rounds = range(min(self._rounds, _JOB_ROUNDS))
        if queries:
            with self._desk.daemon():
                # Round -1 warms up.
                self._phase(queries, "daemon", range(-1, self._rounds))
        self._phase(queries, "direct", range(-1, (self._rounds + 1) // 2))
        self._phase(jobs, "direct", job_rounds)
        if jobs or sweeps:
            with self._desk.daemon():
                self._phase(jobs, "daemon", range(_JOB_ROUNDS, _JOB_ROUNDS + len(job_rounds)))
                self._desk.settle()
                self._phase(sweeps, "daemon", range(1))

    def _phase(self, cases: list[Case], way: str, rounds: range) -> None:
        desk = self._desk
        for face, group in groupby(sorted(cases, key=lambda case: case.face), lambda case: case.face):
            some = list(group)
            with FACES[face](desk) as timer:
                for count, number in enumerate(rounds, 1):
                    self._tell(f"{some[0].kind}, {face}, {way}: round {count} of {len(rounds)}")
                    self.bare_python.append(
                        time_process([sys.executable, "-c", "pass"], desk.environment, desk.home)
                    )
                    for case in some:
                        self._round(case, way, number, timer)

    def _round(self, case: Case, way: str, number: int, timer: Timer) -> None:
        times, samples = self.times[case], Samples(self._desk, f"{case.line} {number}")
        turns = [(getattr(times, way), timer, case.line)]
        if self._atuin and case.rival and way == "daemon":
            turns.append((times.atuin, self._atuin.time, case.rival))
        try:
            for kept, time, line in turns:
                if not times.failure and (case.kind != "query" or sum(kept) < _PATIENCE_MS * self._rounds):
                    words, used = samples.words(line), self._desk.cpu_ms()
                    elapsed = time(words)
                    if number >= 0:
                        kept.append(elapsed)
                    if number >= 0 and kept is times.daemon:
                        times.cpu.append(max(0, self._desk.cpu_ms() - used))
        except CaseFailedError as error:
            times.failure = str(error)
        except NothingToDrawError as error:
            times.skipped = str(error)
