"""Copies of a text that a removal could miss, or that could bring it back."""

import shutil
from contextlib import closing

import pytest
from deliveries import claude_event, deliver
from desk import Desk
from machines import Machine
from memorywhale.core.ids import Ref
from memorywhale.ingest import saving
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.recall import removal
from memorywhale.store.database import Store
from memorywhale.sync.changes import Selection
from memorywhale.sync.imports import import_path
from talk import Talk, index

TEXT = "a wombat's burrow is deep"
QUOTED = f'"{TEXT}"'


def commands(store):
    return [command for (command,) in store.rows("SELECT command FROM runs ORDER BY id")]


@pytest.mark.parametrize(
    ("line", "left"),
    [
        (f"cd 'my app' && mw remember {QUOTED}", None),
        (f"make && mw remember {QUOTED} --json; ls", "make && mw [REDACTED]; ls"),
        (
            f"(cd app; ~/bin/mw mark {TEXT.replace(chr(39), chr(92) + chr(39))})",
            "(cd app; ~/bin/mw [REDACTED])",
        ),
        ("echo 'a wombat'\\''s burrow is deep' | mw remember -", "echo '[REDACTED]' | mw [REDACTED]"),
        (f"make; mw remember - <<E\n{TEXT}\nE", "make; mw [REDACTED] <<E\n[REDACTED]\nE"),
    ],
)
def test_a_note_leaves_the_line_that_saved_it(mw, line, left):
    desk = Desk(mw.box, store=mw.store)
    desk.type("ls")
    mw.caller.session = desk.writer.journal.uid
    desk.type(line, f"built the otter\n{TEXT}\n", 0, during=lambda: mw("remember", TEXT))
    second = mw.store.value("SELECT started_at / 1000 FROM runs WHERE id = 2")
    mw("rm", "n:1")
    import_path(
        mw.store, str(mw.box.write("zsh", f": {second}:0;{line.replace(chr(10), chr(92) + chr(10))}\n"))
    )
    assert not mw.holds("wombat") and not mw.holds("burrow")
    assert commands(mw.store) == ["ls", *filter(None, [left])]
    assert mw.found("otter") == ["c:2"] * bool(left)
    mw.store.execute("INSERT INTO passage_index (passage_index) VALUES ('integrity-check')")


def test_a_short_note_leaves_a_line_that_is_still_running_and_spares_the_same_word(mw):
    desk = Desk(mw.box, store=mw.store)
    desk.type("ls")
    mw.caller.session = desk.writer.journal.uid
    line = "make test && mw mark test && mw rm n:1"
    desk.type(line, "test passed\n", 0, during=lambda: (mw("mark", "test"), mw("rm", "n:1")))
    assert commands(mw.store)[1] == "make test && mw [REDACTED] && mw rm n:1"
    assert not mw.holds("mark test") and mw.json("show", "c:2")["output"] == "test passed\n"


def test_a_note_leaves_an_agents_line_though_its_hook_comes_late(mw):
    mw("remember", TEXT)
    talk = Talk(mw.box, days_ago=0)
    talk.at = mw.store.value("SELECT created_at FROM notes") - 1500
    talk.runs(line := f"make && mw remember {QUOTED}")
    index(mw.box, mw.store)
    mw("rm", "n:1")
    deliver(mw.store, "claude", claude_event(talk, line))
    index(mw.box, mw.store, rebuild=True)
    assert commands(mw.store) == ["make && mw [REDACTED]"] and not mw.holds("wombat")


@pytest.mark.parametrize("call_id", ["call_1", None])
def test_a_hook_that_is_saved_late_does_not_bring_its_call_back(mw, call_id):
    talk = Talk(mw.box).runs("mint", "walrus", call_id=call_id)
    index(mw.box, mw.store)
    mw("rm", "c:1")
    deliver(mw.store, "claude", claude_event(talk, "mint", "walrus"))
    assert not commands(mw.store) and not mw.holds("walrus")


def test_a_chat_takes_along_the_calls_whose_hooks_are_not_saved_yet(mw):
    talk = Talk(mw.box).runs("ls")
    index(mw.box, mw.store)
    deliver(mw.store, "claude", claude_event(talk.runs("mint"), "mint", "walrus"), save=False)
    removal.remove(mw.store, [], [1])
    assert not mw.holds("walrus")
    saving.catch_up(mw.store)
    assert not commands(mw.store)


def test_a_journal_that_its_saver_has_yet_to_remove_goes_too(mw):
    deliver(mw.store, "claude", claude_event(Talk(mw.box).runs("mint"), "mint", "walrus"), save=False)
    shutil.copytree(mw.box.data.journal, copy := mw.box.home / "copy")
    saving.catch_up(mw.store)
    shutil.move(next(each for each in copy.iterdir() if each.is_dir()), mw.box.data.journal)
    removal.remove(mw.store, [Ref("command", 1)])
    assert not mw.holds("walrus")


def test_what_a_reader_kept_in_the_log_is_wiped_once_it_has_gone(mw, monkeypatch):
    mw.session(("echo walrus", "", 0))
    monkeypatch.setattr(mw.store, "_patience", 0.01)
    with closing(Store(mw.box.data)) as reader, reader.reading():
        reader.rows("SELECT * FROM runs")
        ending = mw.call("rm", "c:1")
    mw("history")
    assert not mw.holds("walrus")
    assert ending.status == 0 and "keeps the text" in ending.errors[0]


def test_a_call_that_was_removed_elsewhere_goes_though_a_hook_stored_it_here(direct):
    here, there = Machine(direct, "here"), Machine(direct, "there")
    talk = Talk(direct).runs("mint", "walrus")
    deliver(here.store, "claude", claude_event(talk, "mint", "walrus"))
    for machine in (here, there):
        index(direct, machine.store)
    there.remove("command", 1)
    there.push(here)
    assert not commands(here.store) and not here.holds("walrus")


def test_a_chat_that_was_removed_elsewhere_takes_its_later_commands_along(direct):
    here, there = Machine(direct, "here"), Machine(direct, "there")
    talk = Talk(direct).runs("ls")
    index(direct, here.store)
    here.push(there)
    talk.runs("mint", "walrus")
    index(direct, here.store)
    removal.remove(there.store, [], [1])
    there.push(here)
    assert not commands(here.store) and not here.holds("walrus")


def test_a_note_that_was_removed_elsewhere_leaves_the_lines_that_only_this_store_has(direct):
    here, there = Machine(direct, "here"), Machine(direct, "there")
    desk = here.desk()
    desk.type("ls")
    origin = Origin(session=desk.writer.journal.uid)
    for line in (f"mw mark {QUOTED}", f"make && mw mark {QUOTED}"):
        desk.type(line, during=lambda: add_note(here.store, TEXT, origin, force=True))
    here.push(there, Selection(share="knowledge"))
    removal.remove(there.store, [Ref("note", 1), Ref("note", 2)])
    there.push(here)
    assert commands(here.store) == ["ls", "make && mw [REDACTED]"] and not here.holds("wombat")
