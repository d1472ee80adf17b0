"""A command in a log without times, and its line in the shell's history."""

import os

import pytest
from memory_tools import T, Whale, stamp
from memorywhale.sync.changes import Batch, Tombstone, merge
from memorywhale.sync.changes.records import Run
from memorywhale.sync.imports import import_path

SECOND = T // 1000
TYPED = ("ls", "mint key", "ls", "pwd")
# The first and the last were typed before and after the session. `pwd` has left the file.
LINES = ((-50, "ls"), (10, "ls"), (20, "mint key"), (30, "ls"), (500, "ls"))


def rust_store(box, has_row=True):
    shown = (f"\x1b]133;A\a> \x1b]133;B\a{line}\r\n\x1b]133;C\aout{n}\r\n" for n, line in enumerate(TYPED))
    log = box.write(f"rust/sessions/session-{stamp(0).replace(':', '-')}.log", "".join(shown))
    if has_row:
        whale = Whale(box.home / "rust/memorywhale.sqlite3", 17)
        whale.add("sessions", transcript_path=str(log), started_at=stamp(0), ended_at=stamp(60))
    else:
        os.utime(log, (SECOND + 60, SECOND + 60))
    return str(box.home / "rust")


def history(box, is_timed=True):
    lines = (f": {SECOND + at}:0;{line}\n" if is_timed else f"{line}\n" for at, line in LINES)
    return str(box.write(".zsh_history" if is_timed else ".bash_history", "".join(lines)))


def stored(mw):
    runs = mw.store.rows("SELECT started_at / 1000 - ?, command, id FROM runs ORDER BY 1, id", SECOND)
    return [(at, command, mw.json("show", f"c:{run}")["output"].strip()) for at, command, run in runs]


@pytest.mark.parametrize(("order", "has_row"), [(1, True), (-1, True), (1, False)])
def test_they_are_one_run_with_the_historys_time(mw, order, has_row):
    for path in [rust_store(mw.box, has_row), history(mw.box)][::order] * 2:
        import_path(mw.store, path)
    assert stored(mw) == [
        *((-50, "ls", ""), (0, "pwd", "out3"), (10, "ls", "out0")),
        *((20, "mint key", "out1"), (30, "ls", "out2"), (500, "ls", "")),
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_history_without_times_adds_nothing_either(mw, order):
    for path in [rust_store(mw.box), history(mw.box, False)][::order] * 2:
        import_path(mw.store, path)
    assert tuple(command for _, command, _ in stored(mw)) == TYPED


@pytest.mark.parametrize("is_timed", [True, False])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("before", [1, 2])
def test_a_removed_command_comes_back_by_neither_way(mw, is_timed, order, before):
    paths = [rust_store(mw.box), history(mw.box, is_timed)][::order]
    for path in paths[:before]:
        import_path(mw.store, path)
    mw("rm", "c:" + str(mw.store.value("SELECT id FROM runs WHERE command = 'mint key'")))
    for path in paths:
        import_path(mw.store, path)
    assert not mw.holds("mint key") and not mw.holds("out1")
    assert mw.holds("out0") and mw.holds("out2")


def test_only_the_removed_one_of_two_like_lines_stays_out(mw):
    import_path(mw.store, history(mw.box))
    mw("rm", "c:2")
    import_path(mw.store, rust_store(mw.box))
    assert [output for _, command, output in stored(mw) if command == "ls"] == ["", "out2", ""]


@pytest.mark.parametrize("order", [1, -1])
def test_another_machines_history_is_not_paired(mw, order):
    for path, machine in [(rust_store(mw.box), ""), (history(mw.box), "box")][::order]:
        import_path(mw.store, path, machine=machine)
    timed = [(at, command) for at, command, output in stored(mw) if not output]
    assert (timed, mw.count("runs")) == (list(LINES), len(LINES) + len(TYPED))


def test_a_teammates_removal_keeps_none_of_ours_out(mw):
    theirs = Run(uid="theirs", machine="m", command="ls", started_at=T + 10_000)
    for record in (theirs, Tombstone(uid="theirs")):
        merge(mw.store, Batch([record]), teammate="bob")
    import_path(mw.store, rust_store(mw.box))
    assert tuple(command for _, command, _ in stored(mw)) == TYPED
