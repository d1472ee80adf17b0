"""The formats of terminal recordings: asciicasts, and the logs of `script`."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import BinaryIO

from ...core.errors import MwError
from ...core.uids import uid_of
from ...sources.terminals import timings
from ...sources.terminals.recordings import (
    SCRIPT_HEADER,
    TIMING_LINE,
    Recording,
    Shown,
    read_cast,
    read_script,
)
from .job import DAMAGED, Format, Job
from .probe import Probe

_CAST_KEYS = [
    re.compile(key) for key in (rb'"version"\s*:\s*"?\d(?:\.0)?"?\s*[,}]', rb'"(?:width|cols)"\s*:')
]
_CAST_EVENT = re.compile(rb'"stdout"\s*:\s*\[|\}\s*(?:#.*+\s*+)*+(?:\[\s*"?[\d.e+-]+"?\s*,\s*"|\Z)')
_UNDATED_BYTES_COMPARED = 64 << 10


def _is_cast(probe: Probe) -> bool:
    head = probe.head.strip()
    is_one_document = b'"stdout"' in head
    header = head if is_one_document else head.partition(b"\n")[0]
    return (
        head.startswith(b"{")
        and (is_one_document or not probe.has_only_cr)
        and all(key.search(header) for key in _CAST_KEYS)
        and bool(_CAST_EVENT.search(head))
    )


def _is_timing(probe: Probe) -> bool:
    lines = [line for line in probe.head.splitlines()[:20] if line.strip()]
    return bool(lines) and not probe.has_only_cr and all(map(TIMING_LINE.fullmatch, lines))


def _read_cast(probe: Probe, job: Job) -> None:
    with open(probe.path, "rb") as file:
        _add(job, read_cast(file), file, probe.size)


def _read_script(probe: Probe, job: Job) -> None:
    if _is_timing(probe):
        log, timing = timings.log_of(probe.path), probe.path
        if not log:
            raise MwError("it looks like a timing file of `script`, but no log beside it fits")
    else:
        log, timing = probe.path, timings.timing_of(probe.path)
    if not timing and timings.holds_keystrokes(probe.head):
        raise MwError(
            "it holds keystrokes, which are never stored, and no timing file beside it sets them apart"
        )
    if not timing and (unfit := timings.unfit_timing(log)):
        job.report.warnings.append(
            f"{unfit} does not fit {log}, which is read without times; one may have been edited"
        )
    with ExitStack() as files:
        file = files.enter_context(open(log, "rb"))
        recording = read_script(file, files.enter_context(open(timing, "rb")) if timing else None)
        _add(job, recording, file, Probe(log).size, is_timed=bool(timing))


def _add(job: Job, recording: Recording, file: BinaryIO, size: int, *, is_timed: bool = True) -> None:
    from ...ingest.redaction import Redactor
    from .logs import add_log, ending_with
    from .sessions import ForeignSession

    # It is known by its beginning, which stays when it is moved or grows.
    first, opening = [], b""
    for event in recording.events:
        first.append(event)
        opening += event.data
        if len(opening) > _UNDATED_BYTES_COMPARED or (recording.started_at and b"\n" in event.data):
            break
    opening = opening.partition(b"\n")[0] if recording.started_at else opening
    name = Redactor().field(b"%s\n%s" % (recording.stamp, opening[:_UNDATED_BYTES_COMPARED]))
    session = ForeignSession(
        uid=uid_of("recording", name.hex()),
        started_at=recording.started_at,
        shell=recording.shell,
        notes=recording.title,
    )
    session = session if is_timed else ending_with(session, file.name)

    def events() -> Iterator[Shown]:
        for event in chain(first, recording.events):
            yield event
            job.progress(file.tell(), size)

    add_log(
        job, session, events(), size=recording.size, command=recording.command, exit_code=recording.exit_code
    )
    job.report.skipped[DAMAGED] += recording.damaged


FORMATS = (
    Format("asciicast", "an asciicast", _is_cast, _read_cast),
    Format(
        "script",
        "a log of `script`",
        lambda probe: bool(SCRIPT_HEADER.match(probe.head.lstrip())) or _is_timing(probe),
        _read_script,
    ),
)
