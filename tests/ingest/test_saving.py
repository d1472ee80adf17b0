"""Journals that are dead, torn, replayed or blocked."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from memorywhale.core import styled
from memorywhale.core.paths import DataDir
from memorywhale.ingest import saving
from memorywhale.ipc import frames
from memorywhale.recall import history
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store.database import Store


def dead_journal(data, commands=("one", "two", "three")):
    """Returns the segment that holds the commands."""
    writer = JournalWriter(data, {"shell": "sh"}, 1 << 20)
    for name in commands:
        writer.event(frames.START, {"command": name})
        for part in "abc":
            writer.output(f"{name} {part}\r\n".encode())
        writer.event(frames.END, {"status": 0})
    writer.release()
    return Path(writer.journal.segment_path(writer.journal.segments()[-1]))


@pytest.mark.parametrize("daemon", [False, True], ids=["no daemon", "daemon"])
def test_mw_recover_can_run_twice_and_leaves_live_sessions_alone(box, daemon):
    box.daemon() if daemon else box.env.update(MEMORYWHALE_NO_DAEMON="1")
    live = box.shell()
    live.run("echo live")
    dead_journal(box.data)
    assert box.text("mw-recover", "--quiet") in (("0\n", "1\n") if daemon else ("1\n",))
    assert box.text("mw-recover") == "nothing to recover\n"
    assert [session["status"] for session in box.json("list")] == ["interrupted", "recording"]
    assert [run["command"] for run in box.runs()] == ["echo live", "one", "two", "three"]


def test_a_torn_end_gets_one_line_and_the_rest_is_saved(direct):
    segment = dead_journal(direct.data)
    content = segment.read_bytes()
    segment.write_bytes(content[: content.index(b"three c") + 3])
    done = direct.call("mw-recover")
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (0, b"recovered 1 recording\n", 1)
    assert b"torn" in done.stderr
    assert direct.runs()[2]["status"] == "interrupted"
    assert direct.output(3) == "three a\nthree b\n[GAP: some output was not recorded]\n"


def test_damage_anywhere_costs_one_frame_at_most(direct):
    store = Store(direct.data)
    for place in range(0, len(dead_journal(DataDir(f"{direct.home}/other")).read_bytes()), 11):
        segment = dead_journal(direct.data)
        content = bytearray(segment.read_bytes())
        content[place] ^= 0x55
        segment.write_bytes(content)
        assert len(saving.save_all(store).problems) == 1
        runs = history.runs_of(store, history.sessions(store, limit=1)[0].id)
        texts = {run.command: b"".join(history.output(store, run.id)).decode() for run in runs}
        assert len(runs) == 3
        for command, text in texts.items():
            lines = [line for line in text.splitlines() if not line.startswith("[GAP")]
            assert len({line.split()[0] for line in lines}) == 1
            assert len(lines) == 3 or "[GAP" in text
            assert command in (lines[0].split()[0], "[unknown command]")


def test_a_journal_of_nonsense_is_reported_and_cleared(direct):
    dead_journal(direct.data, ())
    for segment in Path(direct.data.journal).rglob("*.seg"):
        segment.write_bytes(bytes(4096))
    Path(direct.data.journal, "unrelated.txt").write_text("kept")
    assert b"torn" in direct.call("mw", "history").stderr
    assert os.listdir(direct.data.journal) == ["unrelated.txt"]


@pytest.mark.parametrize("removal", [None, "1", "c:2"])
def test_replaying_a_saved_journal_doubles_nothing_and_brings_nothing_back(direct, removal):
    dead_journal(direct.data)
    shutil.copytree(direct.data.journal, direct.home / "copy")
    direct.text("mw-recover")
    if removal:
        direct.text("mw", "rm", removal)
    before = direct.runs()
    shutil.copytree(direct.home / "copy", direct.data.journal, dirs_exist_ok=True)
    assert direct.runs() == before
    assert not os.listdir(direct.data.journal)


BAD_CONFIGS = [
    ("[redact\n", "line 1"),
    ("[redact]\npatterns = ['(']", "'(' is not valid"),
    ("[redact]\npattern = ['a']", "unknown field `pattern`"),
    ("[redaction]\npatterns = ['a']", "unknown setting 'redaction'"),
    ("machine = 3", "machine"),
    ("machine = 'a'".encode("utf-16"), "UTF-8"),
]


@pytest.mark.parametrize("daemon", ["0", "1"], ids=["daemon", "no daemon"])
def test_a_bad_config_is_named_and_captures_wait_for_it_to_be_mended(box, daemon):
    box.env["MEMORYWHALE_NO_DAEMON"] = daemon
    box.remember("earlier")
    for number, (config, cause) in enumerate(BAD_CONFIGS, 1):
        box.configure(config)
        assert box.call("mw-run", "echo", "ACME-1").stdout == b"ACME-1\n"
        done = box.call("mw", "history")
        (line,) = done.stderr.decode().splitlines()
        assert "config.toml" in line
        assert cause in line
        assert b"earlier" in done.stdout
        box.configure("[redact]\npatterns = ['ACME-1']")
        box.text("mw-recover")
        assert box.call("mw", "history").stdout.count(b"echo [REDACTED]") == number


def test_a_recorded_shell_is_told_of_a_bad_config_once(box):
    box.configure("oops")
    terminal, shown = box.shell(), b""
    while b"config.toml" not in shown:
        shown += terminal.run("sleep 0.2")
    shown += terminal.run("sleep 0.6") + terminal.run("true")
    assert shown.count(b"config.toml") == 1


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(200, 3000),
    st.lists(
        st.tuples(st.integers(0, 40), st.sampled_from([3, 30, 900]), st.booleans()), min_size=1, max_size=6
    ),
)
def test_the_cap_keeps_a_true_start_and_a_true_end_however_saves_fall(direct, cap, bursts):
    store, printed = Store(direct.data), ""
    writer = JournalWriter(direct.data, {"output_cap": cap}, 1 << 30)
    writer.event(frames.START, {"command": "x"})
    for count, width, coloured in bursts:
        lines = [f"{len(printed)}.{n} ".ljust(width, "é") for n in range(count)]
        printed += "".join(f"{line}\n" for line in lines)
        writer.output("".join(f"\x1b[{31 * coloured}m{line}\x1b[m\r\n" for line in lines).encode())
        saving.catch_up(store)
    writer.event(frames.CLOSE, {"by_itself": 1, "status": 0})
    writer.release()
    saving.catch_up(store)
    (run,) = history.history(store, failed=False, limit=1)
    stored, size = styled.plain(b"".join(history.output(store, run.id))).decode(), len(printed.encode())
    head, _, end = stored.partition(f"[TRUNCATED: stored {run.stored_bytes} of {size} bytes]\n")
    assert (stored == printed) == (size <= cap)
    assert printed.startswith(head.removesuffix("\n"))
    assert printed.endswith(end)
    assert min(size, cap // 3) <= len(stored.encode()) <= cap
    store.execute("INSERT INTO passage_index (passage_index) VALUES ('integrity-check')")
    assert not store.rows("SELECT 1 FROM texts WHERE id NOT IN (SELECT text_id FROM passages)")


NAMES = [
    "command",
    "status",
    "stages",
    "columns",
    "rows",
    "cwd",
    "typing",
    "nth",
    "output_cap",
    "terminal",
    "argv.0",
]
VALUES = st.sampled_from(["", "0", "1", "-1", "9" * 30, "x", "/\x1b", "²"])


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.integers(0, 11), st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=3)), max_size=8
    )
)
def test_no_run_of_sound_frames_blocks_the_journal(direct, events):
    writer = JournalWriter(direct.data, {}, 1 << 20)
    for kind, values in events:
        writer.event(kind, values)
    writer.release()
    assert not saving.save_all(Store(direct.data)).failed
    assert not os.listdir(direct.data.journal)
