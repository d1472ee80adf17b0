"""One command that comes by two routes: it is stored once, and once removed it stays out."""

import json
from datetime import UTC, datetime

import pytest
from desk import NO_YAML
from memory_tools import T, Whale
from memorywhale.chats.indexing import write
from memorywhale.chats.preparing import Preparer
from memorywhale.chats.rules import Rules
from memorywhale.core.calls import AgentCall
from memorywhale.sources.records import Header, Shell, Tally
from memorywhale.store import deletion
from memorywhale.store.history_marks import keep_all_out
from memorywhale.sync.changes import Report
from memorywhale.sync.imports import import_path

SECOND = T // 1000


def record(machine, later_ms):
    machine.desk().type("make walrus", "built", 0)
    machine.store.execute("UPDATE runs SET started_at = ?", SECOND * 1000 + later_ms)


def bring_history(machine, *later_seconds):
    lines = "".join(f": {SECOND + later}:0;make walrus\n" for later in later_seconds)
    return import_path(machine.store, str(machine.box.write("zsh", lines)), machine="a")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("later_ms", "lines", "others"), [(3, [-1], 0), (990, [1], 0), (3, [0, 1], 1), (990, [-1, 0], 1)]
)
def test_a_recorded_command_and_its_line_in_another_stores_import_are_one_run(
    a, b, order, later_ms, lines, others
):
    record(a, later_ms)
    bring_history(b, *lines)
    first, second = (a, b)[::order]
    first.push(second), second.push(first)
    assert first.push(second) == second.push(first) == Report()
    for each in (a, b):
        assert each.column("SELECT capture_kind FROM runs ORDER BY 1") == ["full", *["history"] * others]
    assert not a.take(*b.records()).added and not bring_history(b, *lines).added


@pytest.mark.parametrize("later", [0, -1])
def test_a_removed_command_does_not_come_back_from_another_stores_history(a, b, later):
    record(a, 3)
    bring_history(b, later)
    a.remove("command", 1)
    b.push(a), a.take(*b.records(), restore=True)
    assert not a.holds("walrus")


def test_a_pruned_line_comes_back_only_from_a_backup(a):
    bring_history(a, 0)
    backup = a.records()
    deletion.finish(keep_all_out(a.store, [1], []))
    deletion.finish(deletion.delete_runs(a.store, [1]))
    assert not a.take(*backup).added and a.take(*backup, restore=True).added == {"run": 1}


def test_a_removed_command_does_not_come_back_from_a_recording(a):
    bring_history(a, 5)
    a.remove("command", 1)
    shown = "\x1b]133;A\a> \x1b]133;B\amake walrus\r\n\x1b]133;C\abuilt\r\n"
    lines = [{"version": 2, "width": 80, "height": 24, "timestamp": SECOND}, [5.2, "o", shown]]
    cast = a.box.write("a.cast", "".join(f"{json.dumps(line)}\n" for line in lines))
    assert import_path(a.store, str(cast)).skipped == {"removed here earlier": 1}
    assert not a.holds("walrus")


@pytest.mark.parametrize("order", [1, -1])
def test_long_calls_without_a_duration_are_the_rust_stores_commands(a, order):
    whale, records = Whale(a.box.home / "rust.db", 17), [Header("talk", "/shop")]
    for number, (start, end) in enumerate([(0, 90), (100, 190)]):
        call = AgentCall("codex", "make", "/shop", f"{NO_YAML}{number}", exit_code=1, call_id=str(number))
        records.append(Shell(str(number), call, T + start * 1000))
        saved = datetime.fromtimestamp(SECOND + end, UTC).isoformat()
        whale.run(0, "make", agent="codex", cwd="/shop", exit_code=1, created_at=saved)

    def index():
        rules = Rules(a.store.data)
        write(a.store, rules, [*Preparer(rules, "codex", "", T, Tally()).batches(records)], Tally(), Tally())

    for step in [index, lambda: import_path(a.store, str(whale.path))][::order] * 2:
        step()
    assert a.column("SELECT started_at FROM runs ORDER BY 1") == [T, T + 100_000]
