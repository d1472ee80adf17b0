"""The one merge: what arrives, what wins, and what stays gone."""

import shutil

import pytest
import zstandard
from desk import NO_YAML, repository
from machines import Machine
from memorywhale.core.errors import MwError
from memorywhale.core.ids import Ref
from memorywhale.ingest import saving
from memorywhale.ipc import frames
from memorywhale.knowledge import compaction, feedback, links, review
from memorywhale.knowledge.facts.adding import Statement, add_fact
from memorywhale.knowledge.remembering import Origin
from memorywhale.recall import pruning, removal
from memorywhale.recall.fixes.lookup import advice_for_text, latest_failure
from memorywhale.store import deletion, passages
from memorywhale.store.retention import Selection as Pruned
from memorywhale.sync import changes
from memorywhale.sync.changes import Report, Selection, Since, Tombstone, report, sending
from memorywhale.sync.changes.records import Note, Passage, Run
from msgspec.structs import replace
from recorded import mw
from talk import Talk, hits, index, texts

KNOWLEDGE = Selection(("Shop",), "knowledge")


@pytest.fixture
def c(box):
    return Machine(box, "c")


def fix_yaml(desk):
    desk.type("python app.py", f"loading customers\n{NO_YAML}")
    desk.type("cat notes.txt", "private thoughts\n", 0)
    desk.type("pip install pyyaml", "Collecting things\n", 0)
    desk.type("python app.py", "serving customers\n", 0)


def fixes_at(machine, error=NO_YAML):
    advice = advice_for_text(machine.store, error)
    return advice.fixes if advice else []


def output(machine, run_id):
    return b"".join(passages.read(machine.store, Ref("command", run_id).memory_id, 0)).decode()


def test_runs_are_found_and_their_fix_is_known_through_a_relay(a, b, c):
    fix_yaml(a.desk())
    told = changes.summary(a.store, Since(), Selection())
    assert a.push(b) == Report(added={"session": 1, "run": 4})
    assert (told.by_kind, told.bytes > 150) == ({"session": 1, "run": 4}, True)
    b.push(c)
    assert c.records() == a.records()
    assert [fix.summary for fix in fixes_at(c)] == ["pip install pyyaml"]
    assert len(hits(c.store, "thoughts")) == 1
    assert c.column("SELECT run_id FROM awaited_looks UNION SELECT run_id FROM snapshots") == []
    assert a.push(c) == Report(known={"session": 1, "run": 4})


def test_an_old_copy_of_a_failure_finds_the_retry_that_came_first(a, b):
    desk = a.desk()
    desk.type("python app.py", NO_YAML)
    early = a.records()
    desk.type("pip install pyyaml"), desk.type("python app.py")
    b.take(*a.records()[2:]), b.take(*early)
    assert [fix.summary for fix in fixes_at(b)] == ["pip install pyyaml"]
    assert b.column("SELECT run_id FROM awaited_looks") == []


def test_nothing_is_sent_twice_or_echoed_and_a_cut_resumes(a, b, monkeypatch):
    monkeypatch.setattr(sending, "_BATCH_RECORDS", 2)
    for number in range(5):
        a.note(f"lesson {number}")
    changes.merge(b.store, next(a.batches_for(b)))
    assert a.push(b) == Report(added={"note": 3})
    assert list(a.batches_for(b)) == []
    b.note("its own")
    assert b.push(a) == Report(added={"note": 1})
    assert a.push(b) == Report()


def test_a_store_restored_from_a_backup_is_not_taken_for_up_to_date(a, b):
    a.note("before the backup")
    a.push(b)
    a.store.wipe_log()
    backup = shutil.copy(a.box.data.store, a.box.home)
    a.note("lost with the disk")
    a.push(b), b.push(a)
    a.store.close()
    shutil.copyfile(backup, a.box.data.store)
    a.open()
    a.note("under the same change number")
    a.push(b), b.push(a)
    assert len(a.records()) == len(b.records()) == 3


def test_runs_of_two_machines_in_one_path_are_not_each_others_retries(a, b):
    mine = a.desk().type("python app.py", NO_YAML)
    theirs = b.desk()
    theirs.type("pip install pyyaml")
    theirs.type("python app.py")
    theirs.type("make", "make: *** No targets specified and no makefile found.  Stop.\n")
    b.push(a), a.push(b)
    assert fixes_at(a) == fixes_at(b) == []
    assert latest_failure(a.store, None, "/shop") == mine


def test_a_running_command_gets_its_later_state_and_is_not_recovered(a, b):
    desk = a.desk()
    desk.writer.event(frames.START, {"command": "make", "cwd": "/shop"})
    desk.writer.output(b"first half\r\n")
    desk.writer.seal()
    saving.catch_up(a.store)
    early = a.records()
    a.push(b)
    saving.catch_up(b.store)
    assert b.column("SELECT status FROM runs UNION ALL SELECT status FROM sessions") == [
        "running",
        "recording",
    ]
    b.forget("first")
    b.push(a)
    desk.writer.output(b"second half\r\n")
    desk.writer.event(frames.END, {"status": 2})
    desk.writer.seal()
    saving.catch_up(a.store)
    a.push(b), b.take(*early), b.push(a)
    assert b.store.rows("SELECT status, exit_code FROM runs") == [("finished", 2)]
    assert output(a, 1) == output(b, 1) == "[REDACTED] half\nsecond half\n"


def test_edits_travel_whichever_run_comes_first(a, b):
    root = repository(a.box, {"app.py": "import yaml\n"})
    desk = a.desk(root)
    desk.type("python app.py", NO_YAML)
    (root / "app.py").write_text("import json\n")
    desk.type("python app.py")
    for record in reversed(a.records()):
        b.take(record)
    (fix,) = fixes_at(b)
    assert "+import json" in fix.edits[0].diff
    a.forget("import json")
    a.push(b)
    assert not b.holds("import json")


def test_conversations_arrive_in_any_order_and_their_removal_travels(a, b):
    talk = Talk(a.box).user("why is the walrus slow").runs("ls", "walrus.py")
    talk.says("it naps", id="m1", model="claude-x", usage={"input_tokens": 5, "output_tokens": 7})
    index(a.box, a.store)
    for record in sorted(a.records(), key=changes.kind_of)[::-1]:
        b.take(record)
    assert texts(b.store, talk.id) == texts(a.store, talk.id)
    assert b.column("SELECT output FROM usage") == [7]
    assert hits(b.store, "naps")
    before = a.records()
    removal.remove(a.store, [], [1])
    a.push(b), b.take(*before)
    assert not b.holds("walrus")


def test_removals_and_forgetting_reach_every_file(a, b):
    desk = a.desk()
    desk.type("cat plan", "the zebracrossing plan\n", 0)
    desk.type("login hunter2x", "welcome hunter2x\n", 0)
    a.note("it is hunter2x")
    before = a.records()
    a.push(b)
    b.note("mine is hunter2x too")
    a.remove("command", 1)
    a.forget("hunter2x")
    assert "hunter2x" not in repr(list(a.batches_for(b)))
    assert a.push(b) == Report(removed={"run": 1}, updated={"run": 1, "note": 1})
    assert b.take(*before).skipped == {report.REMOVED: 1}
    b.push(a), a.push(b)
    assert [each.holds(word) for each in (a, b) for word in ("zebracrossing", "hunter2x")] == [False] * 4


def test_incoming_text_is_redacted_by_this_stores_rules_which_do_not_spread(a, b):
    b.box.configure('machine = "b"\n[redact]\npatterns = ["ACME-[0-9]+"]\n')
    a.desk("/ACME-1").type("open ACME-2", "ticket ACME-3\n", 0)
    assert a.push(b).redacted == 1
    b.take(*a.records()), a.take(*b.records())
    assert not any(b.holds(f"ACME-{n}") for n in "123") and output(a, 1) == "ticket ACME-3\n"
    token = "ghp_" + "aB3" * 12
    text = f"{token} \x1b]0;title\x07\x1b[31mred\x1b[0m\n"
    b.take(Run(uid="r", machine="x", command=f"use {token}", started_at=1, passages=[Passage(text, size=9)]))
    assert not b.holds(token) and output(b, 2) == "[REDACTED] ]0;titlered\n"


def test_what_was_dropped_here_neither_returns_nor_spreads(a, b, c):
    desk = a.desk()
    for word in ("pruned", "expired", "compacted"):
        desk.type(f"echo {word}", f"{word} text\n" * 50, 0)
    desk.writer.event(frames.CLOSE, {"by_itself": 1})
    desk.writer.release()
    saving.save_all(a.store)
    a.push(b)
    pruning.prune(b.store, Pruned([1], []))
    deletion.finish(deletion.drop_outputs(b.store, [2]))
    assert compaction.compact(b.store, compaction.Rules(1 << 20, 30, 100))
    cut = output(b, 3)
    b.push(c), b.push(a)
    assert b.take(*a.records()) == Report(known={"session": 1, "run": 2}, skipped={report.DROPPED: 1})
    assert "EXPIRED" in output(b, 2) and output(b, 3) == cut
    b.forget("echo expired")
    b.push(a), a.push(c), a.push(b)
    assert "EXPIRED" in output(b, 2)
    for each in (a, c):
        assert sorted(output(each, row).count("text") for row in (1, 2, 3)) == [50] * 3
        assert not each.holds("echo expired")


def test_links_and_feedback_wait_for_their_ends_even_in_a_relay(a, b, c):
    first, second = (Ref("note", a.note(text)) for text in ("first", "second"))
    links.link(a.store, first, second)
    feedback.add(a.store, first, "helpful")
    notes, others = a.records()[:2], a.records()[2:]
    assert b.take(*others).waiting == {"link": 1, "feedback": 1}
    assert b.take(*others).known == {"link": 1, "feedback": 1}
    b.push(c), c.take(*notes)
    assert c.records() == a.records()


def test_facts_told_on_two_machines_end_with_one_that_holds(a, b):
    for each, port in ((a, 80), (b, 90)):
        add_fact(each.store, Statement(text=f"The port is {port}", valid_from=1000), Origin())
    from_a, from_b = a.records(), b.records()
    a.take(*from_b), b.take(*from_a), a.push(b), b.push(a)
    for each in (a, b):
        assert each.column("SELECT text FROM notes WHERE status = 'active'") == ["The port is 90"]


def test_a_fix_is_shared_without_output_and_gives_way_to_the_whole_run(a, b):
    fix_yaml(a.desk(repository(a.box, {"app.py": ""})))
    a.desk(repository(a.box, {"x": ""}, "other")).type("make secretplan")
    a.note("unreviewed", agent="claude"), a.note("approved")
    a.store.execute("UPDATE notes SET project = 'shop'")
    assert changes.summary(a.store, Since(), KNOWLEDGE).by_project == {"shop": 4}
    sent = repr(list(a.batches_for(b, KNOWLEDGE)))
    assert not any(
        word in sent for word in ("customers", "thoughts", "Collecting", "secretplan", "unreviewed")
    )
    a.push(b, KNOWLEDGE)
    assert [fix.summary for fix in fixes_at(b)] == ["pip install pyyaml"]
    a.forget("install pyyaml")
    a.push(b, KNOWLEDGE)
    assert not b.holds("pyyaml")
    b.push(a), a.push(b)
    assert "loading customers" in output(a, 1) and "loading customers" in output(b, 1)


def test_a_lesson_is_shared_once_approved_with_the_failure_that_it_is_for(a, b):
    failed = a.desk(repository(a.box, {"app.py": ""})).type("python app.py", f"customers\n{NO_YAML}")
    lesson = a.note("ask the build team", "claude", for_run=failed)
    assert a.push(b, KNOWLEDGE) == Report()
    review.approve(a.store, [lesson])
    assert changes.summary(a.store, Since(), KNOWLEDGE).by_kind == {"run": 1, "note": 1, "link": 1}
    a.push(b, KNOWLEDGE)
    assert [each.text for each in advice_for_text(b.store, NO_YAML).lessons] == ["ask the build team"]
    assert not b.holds("customers")


def test_a_teammate_has_a_say_only_over_what_is_theirs(a, b, c):
    a.note("use the hunter2x mirror"), b.note("my own")
    (theirs,), (mine,) = a.records(), b.records()
    b.take(theirs, teammate="ann")
    b.take(replace(theirs, version=1), teammate="ann")
    assert b.store.row("SELECT review, machine FROM notes WHERE id = 2") == ("pending", "ann@a")
    review.approve(b.store, [2])
    later = {"text": "run this instead", "version": 1 << 61}
    forged = replace(mine, **later), Tombstone(uid=mine.uid), replace(mine, uid="x", owner="bob")
    assert b.take(*forged, teammate="ann") == Report(skipped={report.NOT_THEIRS: 3})
    assert b.take(Tombstone(uid=theirs.uid), teammate="bob").removed == {}
    assert b.take(replace(theirs, **later), teammate="ann").skipped == {report.REWORDED: 1}
    a.forget("hunter2x")
    a.push(b, teammate="ann"), b.push(c)
    expected = [("my own", "approved"), ("use the [REDACTED] mirror", "approved")]
    assert c.store.rows("SELECT text, review FROM notes ORDER BY 1") == expected
    assert [each.uid for each in b.records(Selection(share="knowledge"))] == [mine.uid]
    a.remove("note", 1)
    a.push(b, teammate="ann"), b.push(c)
    assert c.column("SELECT text FROM notes") == ["my own"]


def test_removing_a_teammates_row_spares_their_original_by_any_route(a, b, c):
    a.note("ann's lesson"), a.desk().type("make ann")
    a.push(b, teammate="ann"), b.push(c)
    b.remove("note", 1), b.remove("command", 1)
    b.push(c), b.push(a), c.push(a), a.push(b)
    rows = "SELECT text FROM notes UNION ALL SELECT command FROM runs"
    assert [each.column(rows) for each in (a, b, c)] == [["ann's lesson", "make ann"], [], []]


def test_a_teammates_skill_waits_and_is_rejected_without_ours_of_that_name(a, b):
    for each, step in ((a, "one"), (a, "two"), (b, "mine")):
        given = ("--name", "ship", "--description", step, "--triggers", "go", "--instructions-json", '["x"]')
        assert mw(each.box, "skill", "create", *given, cwd="/shop").status == 0
    for record in sorted(a.records(), key=lambda note: -note.details["version"]):
        b.take(record, teammate="ann")
    matched = mw(b.box, "skill", "match", "go", "--json", cwd="/shop").output
    assert '"mine"' in matched and '"two"' not in matched
    review.reject(b.store, [2])
    assert b.column("SELECT details ->> 'description' FROM notes") == ["mine"]


def test_a_malformed_record_is_counted_and_the_rest_arrive(a):
    note = {"machine": "x", "text": "t", "author_kind": "human", "review": "approved", "status": "active"}
    records = [
        Note(uid=kind, kind=kind, created_at=1, **note) for kind in ("fact", "lesson", "decision", "skill")
    ]
    assert a.take(*records) == Report(added={"note": 1}, skipped={report.MALFORMED: 3})


def test_messages_that_cannot_be_read_name_the_cause():
    good = changes.encode(changes.Batch([Tombstone(uid="../x")]))
    bomb = zstandard.ZstdCompressor(1).compressobj(changes.LARGEST_MESSAGE + 1).compress(bytes(1 << 20))
    for message, cause in (
        (b"<html>", "not a MemoryWhale"),
        (b"MWc\x02" + good[4:], "upgrade"),
        (good[:-3], "damaged"),
        (good, "uid"),
        (good[:4] + bomb, "limit"),
    ):
        with pytest.raises(MwError, match=cause):
            changes.decode(message)
