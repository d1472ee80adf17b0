"""One command that reaches `mw import` in two ways, and records that are easily misread."""

import json
from contextlib import closing
from datetime import UTC, datetime

import pytest
from desk import NO_YAML
from memory_tools import Hydrograph, T, Whale, stamp
from memorywhale.core.errors import MwError
from memorywhale.core.ids import Ref
from memorywhale.recall import removal
from memorywhale.store.database import Store
from memorywhale.sync.imports import import_path
from talk import Talk, hits, index

SECOND = T // 1000


@pytest.fixture
def store(direct):
    with closing(Store(direct.data)) as opened:
        yield opened


@pytest.fixture
def whale(direct):
    return Whale(direct.home / "rust.db", 17)


def bring(store, path):
    return import_path(store, str(getattr(path, "path", path)))


def commands(store):
    return [command for (command,) in store.rows("SELECT command FROM runs ORDER BY id")]


def cast(box, *shown):
    lines = [{"version": 2, "width": 80, "height": 24, "timestamp": SECOND}, *([0, "o", x] for x in shown)]
    return box.write("a.cast", "".join(f"{json.dumps(line)}\n" for line in lines))


@pytest.mark.parametrize("rust_is_first", [True, False])
def test_an_agents_call_in_a_rust_store_and_a_transcript_is_one_run(direct, store, whale, rust_is_first):
    Talk(direct).runs("python app.py", NO_YAML, 1)
    with closing(Store(type(direct.data)(str(direct.home / "other")))) as other:
        index(direct, other)
        ended_at, cwd = other.row("SELECT started_at + duration_ms, cwd FROM runs")
    # The call itself, a success of the same line, and the same failure a minute later.
    for later_ms, code in ((200, 1), (900, 0), (60_000, 1)):
        saved = datetime.fromtimestamp((ended_at + later_ms) / 1000, UTC).isoformat()
        whale.run(0, "python app.py", agent="claude", cwd=cwd, exit_code=code, created_at=saved)
    whale.add("bookmarks", label="About the first", command_run_id=1)
    for is_rust in (rust_is_first, not rust_is_first) * 2:
        bring(store, whale) if is_rust else index(direct, store, rebuild=True)
    assert store.rows("SELECT exit_code FROM runs ORDER BY started_at") == [(1,), (0,), (1,)]
    assert store.rows("SELECT run_id FROM turns") == store.rows("SELECT run_id FROM notes") == [(1,)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_command_with_output_and_its_line_in_a_history_are_one_run(direct, store, whale, order):
    whale.run(5, "make", "all", stdout="walrus")
    typed = cast(direct, "\x1b]133;A\a> \x1b]133;B\als\r\n\x1b]133;C\aotter\r\n")
    history = direct.write("zsh", f": {SECOND}:0;ls\n: {SECOND + 5}:0;make all\n: {SECOND + 9}:0;ls\n")
    for path in [history, whale, typed][::order] * 2:
        bring(store, path)
    assert sorted(commands(store)) == ["ls", "ls", "make all"]
    assert len(hits(store, "walrus")) == len(hits(store, "make")) == 1
    assert b"otter" in direct.stored_text()


def test_a_removed_command_does_not_come_back_from_a_rust_store(direct, store, whale):
    bring(store, direct.write("zsh", f": {SECOND}:0;make all\n"))
    removal.remove(store, [Ref("command", 1)])
    whale.run(0, "make", "all")
    assert bring(store, whale).skipped == {"removed here earlier": 1}


def test_odd_rust_rows_lose_nothing_unsaid(store, whale):
    whale.run(0, "make", argv_json='["make", "ins')
    for position, value in ((1, "install"), (0, "make")):
        whale.add("command_arguments", command_run_id=1, position=position, value=value)
    for output in ("one", "two"):
        whale.run(0, "date", created_at="", stdout=output)
    whale.run(0, "future", created_at=stamp(10**9))
    assert not bring(store, whale).warnings
    assert commands(store) == ["make install", "date", "date", "future"]
    assert store.value("SELECT started_at FROM runs WHERE command = 'future'") == 0
    whale.run(9, "git", argv_json="[broken")
    assert "arguments" in bring(store, whale).warnings[0]


def test_the_first_command_of_a_fish_recording_is_split_out(direct, store):
    prompt = "\x1b[?2004h", "\x1b]0;~\a", "\r", "ada@box ~> \x1b[K\r\x1b[11C"
    bring(store, cast(direct, *prompt, "date\r\x1b[15C", "\r\n", "\x1b[?2004l", "Monday\r\n"))
    assert store.rows("SELECT command, duration_ms FROM runs") == [("date", None)]


def test_a_case_of_several_lines_is_one_command(direct, store):
    case = "case $x in\na) ls;;\n(b) (cd /; ls);;\nesac"
    bring(store, direct.write(".bash_history", f"{case}\npwd\n"))
    assert commands(store) == [case, "pwd"]


def test_a_secret_is_not_respelt_into_a_relation(direct, store):
    graph = Hydrograph(direct.home / "graph.db")
    graph.node("a", "One thing")
    graph.node("b", "Another")
    for kind in ("ghp_" + "a1B2c3D4e5" * 4, "derived_from"):
        graph.edge("a", kind, "b")
    bring(store, graph)
    assert store.rows("SELECT relation FROM links") == [("derived-from",)]


def test_near_misses_are_told_what_to_import_instead(direct, store, whale):
    whale.run(0, "ls")
    whale.sql("PRAGMA wal_checkpoint")
    (cut := direct.home / "cut.db").write_bytes((direct.home / "rust.db").read_bytes()[:4200])
    for path, cause in (
        (direct.write("bash_history.txt", "    1  ls\n    2  pwd\n    3  id\n"), "what `history` prints"),
        (direct.write("why.md", "# mem_lx01\n\nCreated: 2026-05-01\n"), "its JSON export"),
        (f"{whale.path}-wal", "the database beside it"),
        (cut, "damaged or cut off"),
    ):
        with pytest.raises(MwError, match=cause):
            bring(store, path)


def test_a_key_that_was_pasted_line_by_line_stays_out(direct, store, whale):
    key = ["-----BEGIN RSA PRIVATE KEY-----", "MIIEowIBAAKC" * 6, "q83vEjRWeJA9" * 6, "tailOfKey=="]
    lines = [*key, "-----END RSA PRIVATE KEY-----", "ls", key[0], "pwd"]
    report = bring(store, direct.write("bash", "".join(f"#{SECOND + n}\n{x}\n" for n, x in enumerate(lines))))
    assert report.skipped == {"lines of a private key": 3}
    assert commands(store) == [key[0], *lines[4:]]
    for number, line in enumerate(lines):
        whale.run(100 + number, line, capture_kind="hook")
    shown = (f"\x1b]133;A\a> \x1b]133;B\a{line}\r\n\x1b]133;C\a{line}: not found\r\n" for line in lines)
    assert bring(store, whale).skipped == bring(store, cast(direct, *shown)).skipped == report.skipped
    assert not any(line.encode() in direct.stored_text() for line in key[1:])
