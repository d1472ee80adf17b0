"""What a removal that arrives in a merge takes along, and what it must leave."""

import json

from deliveries import claude_event, deliver
from memorywhale.core.ids import Ref
from memorywhale.knowledge import links, review
from memorywhale.knowledge.facts.adding import Statement, add_fact
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.recall import chat_removal
from memorywhale.sync.changes import Report, Selection, Tombstone
from memorywhale.sync.changes.records import Note, Run
from msgspec.structs import replace
from talk import Talk, index

TEXT = "a wombat's burrow is deep"


def notes(machine):
    return {each.uid: each for each in machine.records() if isinstance(each, Note)}


def save_in_a_line(machine, line, *texts):
    desk = machine.desk()
    desk.type("ls")
    origin = Origin(session=desk.writer.journal.uid)
    desk.type(line, during=lambda: [add_note(machine.store, text, origin, force=True) for text in texts])


def test_stores_agree_on_a_fact_once_one_of_its_two_successors_is_removed(a, b):
    def tell(machine, port, start, at):
        add_fact(machine.store, Statement(text=f"The port is {port}", valid_from=start, at=at), Origin())

    tell(a, 80, 1000, 9000)
    a.push(b)
    # Each machine has a successor of its own for it, and the lower uid wins.
    for machine, port in ((a, 81), (b, 82)):
        tell(machine, port, 2000, 3000)
        machine.store.execute("UPDATE notes SET uid = ? WHERE id = 2", f"port{port}")
    b.store.execute("UPDATE notes SET version = version + (1 << 40) WHERE id = 1")
    b.push(a)
    a.remove("note", 2)
    assert any([a.push(b), b.push(a)] == [Report()] * 2 for _ in range(4))
    assert notes(a) == notes(b) and len(notes(a)) == 2


def test_a_teammates_masking_holds_against_an_approval_on_another_machine(a, b):
    b.note("the door code is swordfish")
    [note] = b.records()
    b.forget("swordfish")
    [masked] = b.records()
    a.take(masked, teammate="bob")
    a.take(replace(note, owner="bob", machine="bob@b", version=masked.version + 5000))
    assert a.store.rows("SELECT text, review FROM notes") == [(masked.text, "approved")]
    assert not a.holds("swordfish")


def test_a_version_that_the_remover_never_had_goes_too(a, b):
    for version, text in enumerate((TEXT, f"{TEXT}, very"), 1):
        details = {"asset_id": "dig", "version": version}
        a.store.update("notes", a.note(text), kind="asset", details=json.dumps(details))
    review.supersede(a.store, 1, 2)
    a.take(Tombstone(uid=a.column("SELECT uid FROM notes ORDER BY id")[1]))
    assert not a.holds("wombat")


def test_a_screenshot_that_the_remover_never_had_goes_too(a):
    run = Ref("command", a.desk().type("make"))
    a.store.update("notes", a.note(TEXT), details=json.dumps({"screenshot": True}))
    links.link(a.store, run, Ref("note", 1), "screenshot")
    a.take(Tombstone(uid=a.store.value("SELECT uid FROM runs")))
    assert not a.holds("wombat")


def test_the_second_note_of_a_line_leaves_it_too(a):
    save_in_a_line(a, f'mw mark otters && echo "{TEXT}" | mw remember -', "otters", TEXT)
    a.remove("note", 1), a.remove("note", 2)
    assert not a.holds("wombat")


def test_a_masked_line_still_stays_out_of_its_projects_share(a):
    save_in_a_line(a, "make && mw mark otters && mw fact list", "otters")
    a.store.execute("UPDATE runs SET project = 'shop'")
    a.remove("note", 1)
    shared = a.records(Selection(("shop",), "output"))
    assert [each.command for each in shared if isinstance(each, Run)] == ["ls"]


def test_removing_a_teammates_note_leaves_our_own_lines(a):
    save_in_a_line(a, "mw mark otters", "otters")
    a.take(*(replace(each, uid="theirs") for each in notes(a).values()), teammate="bob")
    a.remove("note", 2)
    assert a.column("SELECT command FROM runs ORDER BY id") == ["ls", "mw mark otters"]


def test_a_teammates_removal_does_not_keep_our_hook_out(direct, a, b):
    talk = Talk(direct).runs("mint", call_id="call_1")
    index(direct, b.store)
    [run] = (each for each in b.records() if isinstance(each, Run))
    a.take(replace(run, started_at=1, agent_session="theirs"), teammate="bob")
    a.take(Tombstone(uid=run.uid), teammate="bob")
    deliver(a.store, "claude", claude_event(talk, "mint", "walrus"))
    assert a.column("SELECT command FROM runs") == ["mint"]


def test_a_chats_commands_are_found_without_reading_every_turn(a):
    plan = [step for *_, step in a.store.rows(f"EXPLAIN QUERY PLAN {chat_removal._OWN_RUNS}", "[1]")]
    assert [step.endswith("=?)") for step in plan if " turns " in f"{step} "] == [True, True]


def test_the_line_around_the_one_that_saved_a_note_keeps_its_own_words(a):
    line = "mw mark otters && bash"
    save_in_a_line(a, line, TEXT)
    a.take(
        replace(
            [each for each in a.records() if isinstance(each, Run)][1],
            uid="inner",
            command=f'mw remember "{TEXT}"',
            passages=[],
        )
    )
    a.remove("note", 1)
    assert a.column("SELECT command FROM runs ORDER BY id") == ["ls", line, "mw [REDACTED]"]
