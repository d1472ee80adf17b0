"""A session or a command as a timeline: what appeared, and when."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile
from typing import Literal, NamedTuple

import msgspec

from ..core import styled
from ..core.errors import MwError
from ..core.ids import Ref
from ..core.records import Run
from ..store import passages
from ..store.database import Store
from . import history


class Moment(NamedTuple):
    seconds: float
    kind: Literal["command", "output", "ending"]
    run: Run
    # Styled output. Whole lines, but for the parts of one that is longer than a passage.
    text: bytes = b""


class Playback(NamedTuple):
    speed: float
    # The longest pause, in recorded seconds.
    idle_limit: float
    from_run: int | None = None
    match: str | None = None


def timeline(store: Store, ref: Ref, playback: Playback) -> Iterator[Moment]:
    """Timed from 0. Raises at once if there is nothing to play; text is then read one run at a time."""
    outermost, children = _runs_in(store, ref)
    moments = _one_after_another(store, outermost, children)
    if playback.from_run is not None:
        moments = dropwhile(lambda moment: moment.run.id != playback.from_run, moments)
        moments = _not_empty(moments, f"c:{playback.from_run} is not part of {ref}")
    if playback.match is not None:
        moments = _not_empty(_from_match(moments, playback.match), f"no line of {ref} has {playback.match!r}")
    return _paced(_not_empty(moments, f"{ref} has no commands to play"), playback)


def _runs_in(store: Store, ref: Ref) -> tuple[list[Run], dict[int | None, list[Run]]]:
    """The runs that `ref` names, and those that were typed inside each run."""
    if ref.source == "session":
        runs = history.runs_of(store, history.session(store, ref.row).id)
        known = {run.id for run in runs}
        # A parent may have been removed.
        outermost = [run for run in runs if run.parent_id not in known]
    elif ref.source == "command":
        outermost = [history.run(store, ref.row)]
        session_id = outermost[0].session_id
        runs = history.runs_of(store, session_id) if session_id else []
    else:
        raise MwError(f"{ref} is not a session or a command")
    children = defaultdict(list)
    for run in runs:
        children[run.parent_id].append(run)
    return outermost, children


def _one_after_another(
    store: Store, runs: list[Run], children: dict[int | None, list[Run]]
) -> Iterator[Moment]:
    """Timed by the wall clock."""
    for run in runs:
        start = latest = run.started_at.timestamp()
        yield Moment(start, "command", run)
        inner = _one_after_another(store, children[run.id], children)
        streams = (_output(store, run, 0), _output(store, run, 1), inner)
        for moment in heapq.merge(*streams, key=lambda each: each.seconds):
            latest = moment.seconds
            yield moment
        yield Moment(max(latest, start + (run.duration_ms or 0) / 1000), "ending", run)


def _output(store: Store, run: Run, stream: int) -> Iterator[Moment]:
    start, elapsed_ms, expected = run.started_at.timestamp(), 0, 0
    memory_id = Ref("command", run.id).memory_id
    with store.reading():
        found = passages.of_stream(store, memory_id, stream)
        pieces = iter(list(passages.read(store, memory_id, stream)))
    for passage in found:
        if passage.position > expected:
            yield Moment(start + elapsed_ms / 1000, "output", run, next(pieces))  # the marker of a cut
        expected = passage.end
        for at_ms, text in timed_lines(next(pieces), passage.first_line, passage.times):
            if at_ms is None and passage is found[-1]:
                at_ms = run.duration_ms  # the last, unfinished line was there by the end
            elapsed_ms = max(elapsed_ms, at_ms or 0)
            yield Moment(start + elapsed_ms / 1000, "output", run, text)


def timed_lines(text: bytes, first_line: int, times: bytes | None) -> Iterator[tuple[int | None, bytes]]:
    """A passage's lines as they appeared, by milliseconds since the start. Only whole lines have a time."""
    lines, shown = text.splitlines(keepends=True), 0
    for line_count, at_ms in msgspec.msgpack.decode(times) if times else ():
        if fresh := b"".join(lines[shown : max(line_count - first_line, 0)]):
            shown = line_count - first_line
            yield at_ms, fresh
    if rest := b"".join(lines[shown:]):
        yield None, rest


def _from_match(moments: Iterator[Moment], match: str) -> Iterator[Moment]:
    """From the first line that has all the words, under the command that printed it."""
    words = match.casefold().split()

    def matches(text: bytes) -> bool:
        folded = styled.plain(text).decode(errors="replace").casefold()
        return all(word in folded for word in words)

    for moment in moments:
        if moment.kind == "command" and matches(moment.run.command.encode()):
            yield from chain([moment], moments)
        elif matches(moment.text):
            lines = moment.text.splitlines(keepends=True)
            first = next((number for number, line in enumerate(lines) if matches(line)), len(lines))
            if rest := b"".join(lines[first:]):
                yield Moment(moment.seconds, "command", moment.run)
                yield from chain([moment._replace(text=rest)], moments)


def _not_empty(moments: Iterator[Moment], otherwise: str) -> Iterator[Moment]:
    for first in moments:
        return chain([first], moments)
    raise MwError(otherwise)


def _paced(moments: Iterable[Moment], playback: Playback) -> Iterator[Moment]:
    played, previous = 0.0, None
    for moment in moments:
        if previous is not None:
            # The clock may have been set back between two commands.
            played += min(max(moment.seconds - previous, 0), playback.idle_limit) / playback.speed
        previous = moment.seconds
        yield moment._replace(seconds=round(played, 4))
