"""An error in the middle of an output outlives the cap."""

import os
import re
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from memorywhale.core import styled
from memorywhale.ingest import saving
from memorywhale.ingest.errors import find_errors
from memorywhale.ipc import frames
from memorywhale.recall import history
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store.database import Store

MARKER = re.compile(r"\[TRUNCATED: stored (\d+) of (\d+) bytes\]\n")
TRACEBACK = (
    "Traceback (most recent call last):\n"
    '  File "/srv/app.py", line 3, in load\n    rows[{0}]\nIndexError: list index out of range\n'
)


def steps(first, count):
    return "".join(f"step {n} of the büild, which is long enough\n" for n in range(first, first + count))


def begin(data, cap, *, journal_cap=1 << 30):
    writer = JournalWriter(data, {"output_cap": cap}, journal_cap)
    writer.event(frames.START, {"command": "x"})
    return writer


def stored_text(store, writer):
    writer.event(frames.CLOSE, {"by_itself": 1, "status": 0})
    writer.release()
    saving.catch_up(store)
    (run,) = history.history(store, failed=False, limit=1)
    return styled.plain(b"".join(history.output(store, run.id))).decode()


def journal_bytes(writer):
    return sum(os.path.getsize(writer.journal.segment_path(each)) for each in writer.journal.segments())


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([20_000, 50_000, 100_000]),
    st.lists(st.tuples(st.integers(0, 1500), st.booleans()), min_size=1, max_size=4),
)
def test_each_error_stays_within_the_cap_and_every_cut_is_marked(direct, cap, bursts):
    store, writer, printed = Store(direct.data), begin(direct.data, cap), ""
    for number, (count, saved) in enumerate([*bursts, (1500, False)]):
        text = steps(number * 2000, count) + (TRACEBACK.format(number) if number < len(bursts) else "")
        printed += text
        writer.output(text.replace("step", "\x1b[32mstep\x1b[m").replace("\n", "\r\n").encode())
        if saved:
            saving.catch_up(store)
    stored = stored_text(store, writer)
    assert len(stored.encode()) <= cap
    assert set(find_errors(stored.encode(), failed=True)) == set(find_errors(printed.encode(), failed=True))
    pieces, at = MARKER.split(stored)[::3], -1
    for piece in pieces:
        at = printed.index(piece, at + 1) + len(piece)
    assert printed.startswith(pieces[0])
    assert printed.endswith(pieces[-1])
    assert set(MARKER.findall(stored)) <= {(str(len("".join(pieces).encode())), str(len(printed.encode())))}


@pytest.mark.parametrize(("distinct", "fewest", "most"), [(1, 2, 2), (200, 10, 100)])
def test_errors_take_a_bounded_share_and_a_repeat_takes_none(direct, distinct, fewest, most):
    writer = begin(direct.data, 64_000)
    for n in range(200):
        writer.output(
            f"{steps(n * 50, 50)}a.c:1:1: error: 'name_{n % distinct}' undeclared\n".replace(
                "\n", "\r\n"
            ).encode()
        )
    stored = stored_text(Store(direct.data), writer)
    pieces = MARKER.split(stored)[::3]
    assert fewest <= len(pieces) - 1 <= most
    assert len("".join(pieces[1:-1]).encode()) <= 8000
    assert len(pieces[-1].encode()) > 23_000
    assert len(stored.encode()) <= 64_000


@pytest.mark.parametrize("daemon", ["0", "1"], ids=["daemon", "no daemon"])
def test_an_error_in_the_middle_of_a_quick_flood_survives(box, daemon):
    box.env["MEMORYWHALE_NO_DAEMON"] = daemon
    flood = "print('compiling one more of the many files of this build\\n' * 200_000, end='')"
    error = "print('io.c:7:10: fatal error: zlib.h: No such file or directory')"
    box.call("mw-run", sys.executable, "-c", f"{flood}; {error}; {flood}")
    (run,) = box.runs(1)
    _, middle, _ = MARKER.split(box.output(run))[::3]
    assert "build\nio.c:7:10: fatal error: zlib.h: No such file or directory\ncompiling" in middle
    assert run["stored_bytes"] < 1 << 20 < 20_000_000 < run["original_bytes"]


def test_an_error_across_two_segments_survives_whole(direct):
    writer, flood = begin(direct.data, 50_000, journal_cap=50_000), b"one more line\r\n" * 4000
    for text in [flood] * 4 + [flood + b"a.c:1:1: error: 'na", b"me' undeclared\r\n" + flood] + [flood] * 4:
        writer.output(text)
        writer.seal()
    assert "\na.c:1:1: error: 'name' undeclared\n" in stored_text(Store(direct.data), writer)


@pytest.mark.parametrize(("line", "most"), [(b"a.c:1:1: error: no\n", 21), (b"cc -Werror=all error.c\n", 4)])
def test_the_journal_stays_bounded_in_a_flood_of_errors(direct, line, most):
    writer = begin(direct.data, 1 << 20, journal_cap=1 << 20)
    for _ in range(700):
        writer.output(line * 3000)
    assert journal_bytes(writer) < most << 20
    writer.release()
    writer.journal.remove()
