"""What came from other machines is marked, and is never taken for this one's latest."""

import pytest
from commandline import VARIABLES, Mw
from machines import Machine
from memorywhale.sync.imports import import_path
from talk import Talk, index

REJECTED = "fatal: not a git repository (or any of the parent directories): .git\n"


@pytest.fixture
def laptop(box, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    here, there = Machine(box, "laptop"), Machine(box, "box")
    Mw(there.box).session(("git status", REJECTED, 128))
    there.push(here)
    return Mw(here.box)


def test_lists_name_the_machine(laptop):
    laptop.session(("echo own", "own\n", 0))
    assert "[box] git status" in laptop("history") and "] echo own" not in laptop("history")
    assert [run["from_elsewhere"] for run in laptop.json("history")] == [False, True]
    assert laptop("list").count("[box]") == 1 and laptop("timeline").count("[box]") == 2
    for arguments in (("show", "c:1"), ("show", "s:1"), ("search", "repository")):
        assert "on box" in laptop(*arguments)
    assert "from another machine | box" in laptop("context")


def test_the_last_failure_is_this_machines(laptop):
    assert "no failures" in laptop.refusal("ask", "--no-open")
    assert "no sessions" in laptop.refusal("agent") and laptop.json("git-fix") is None
    assert "git status" not in laptop("context", "--last-error")
    assert "git status" in laptop("context", "--last-error", "--machine", "box")
    assert "it ran on box" in laptop.refusal("replay", "1", "--dry-run")
    laptop.box.configure('machine = "box"\n')
    laptop.session(("git log", REJECTED, 128))
    assert laptop.json("git-fix")["run"]["command"] == "git log"


def test_a_history_from_elsewhere_is_marked_and_takes_no_passage_id_of_a_merge(box, laptop):
    history = laptop.box.write(".zsh_history", ": 1700000000:0;make far\n")
    third = Machine(box, "third")
    import_path(third.store, str(history), machine="server")
    assert "[server] make far" in Mw(third.box)("history")
    Machine(box, "box").push(third)
    assert third.store.value("SELECT min(id) FROM passages WHERE instr(title, 'git status')") > 0


def test_another_machines_conversation_is_marked_and_not_resumed_here(box, laptop):
    there = Machine(box, "box")
    talk = Talk(there.box, laptop.box.home).user("why")
    index(there.box, there.store)
    talk.path.unlink()
    there.push(Machine(box, "laptop"))
    assert "[box] why" in laptop("chats")
    assert "it took place on box" in laptop.refusal("resume", "--dry-run")
