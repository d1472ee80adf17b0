"""Three stores, random work and random exchanges: all end with the same content."""

import os
import random
from contextlib import suppress

import pytest
from desk import NO_YAML
from machines import Machine
from memorywhale.core.errors import MwError
from memorywhale.core.ids import Ref
from memorywhale.knowledge import feedback, links, review
from memorywhale.knowledge.facts.adding import Statement, add_fact
from memorywhale.knowledge.remembering import Origin
from memorywhale.recall import removal
from memorywhale.sync.changes import Report, Tombstone
from memorywhale.sync.changes.records import Run
from msgspec.structs import replace
from talk import Talk, index

WORDS = ("alpaca7", "bison77", "coyote7", "dingo77", "ermine7")
SOURCES = {"command": "runs", "note": "notes", "session": "sessions", "conversation": "turns"}


class Person:
    def __init__(self, machine, dice):
        self.machine, self.store, self.dice, self.desk = machine, machine.store, dice, machine.desk()
        self.talk, self.forgotten = None, set()

    def row(self, table):
        if not (ids := self.machine.column(f"SELECT id FROM {table} ORDER BY id")):
            raise MwError("there is none yet")
        return self.dice.choice(ids)

    def memory(self):
        source = self.dice.choice(["note", *SOURCES])
        return Ref(source, self.row(SOURCES[source]))

    def words(self):
        return " ".join(self.dice.sample(WORDS, 2))

    def run(self):
        lines = ("python app.py", NO_YAML), ("python app.py",), (f"echo {self.words()}", self.words(), 0)
        self.desk.type(*self.dice.choice(lines))

    def chat(self):
        self.talk = (self.talk or Talk(self.machine.box)).user(self.words()).runs("ls", self.words())
        index(self.machine.box, self.store)

    def forget(self):
        self.machine.forget(word := self.dice.choice(WORDS))
        self.forgotten.add(word)

    def unlink(self):
        ends = self.store.row("SELECT from_id, to_id FROM links WHERE id = ?", self.row("links"))
        links.unlink(self.store, *map(Ref.of, ends))

    def work(self):
        store, dice = self.store, self.dice
        often = [
            self.run,
            lambda: self.machine.note(self.words(), dice.choice([None, "claude"])),
            lambda: links.link(store, self.memory(), self.memory()),
            lambda: review.supersede(store, self.row("notes"), self.row("notes")),
        ]
        seldom = [
            self.chat,
            self.forget,
            self.unlink,
            lambda: add_fact(store, Statement(text=f"The port is {dice.randrange(99)}"), Origin()),
            lambda: review.approve(store, [self.row("notes")]),
            lambda: review.retire(store, [self.row("notes")]),
            lambda: feedback.add(store, self.memory(), "helpful"),
            lambda: feedback.undo(store, self.row("feedback")),
            lambda: removal.remove(store, [self.memory()]),
            lambda: removal.remove(store, [], [self.row("conversations")]),
        ]
        with suppress(MwError):
            dice.choice(often * 2 + seldom)()


def content(machine):
    parked = set(machine.column("SELECT uid FROM parked"))
    records = (
        each for each in machine.records() if each.uid not in parked and not isinstance(each, Tombstone)
    )
    return {
        each.uid: replace(each, errors=None, is_retry=False) if isinstance(each, Run) else each
        for each in records
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("MW_MERGE_SEEDS", "4"))))
def test_three_stores_converge(box, seed):
    dice = random.Random(seed)
    machines = [Machine(box, name) for name in "abc"]
    people, past = [Person(each, dice) for each in machines], []
    for _ in range(30):
        for _ in range(3):
            dice.choice(people).work()
        sender, receiver = dice.sample(machines, 2)
        if dice.random() < 0.6:
            sender.push(receiver)
        else:
            # Some of what was ever seen, out of order and out of date.
            past += sender.records()
            receiver.take(*dice.sample(past, min(len(past), 12)))
    for person in people:
        person.desk.writer.release()
        person.machine.forget("ends the recording")
    a, b, c = machines
    # The first and the last never meet.
    line = [(a, b), (b, c), (c, b), (b, a)]
    assert any([sender.push(receiver) for sender, receiver in line] == [Report()] * 4 for _ in range(6))
    assert content(a) == content(b) == content(c)
    forgotten = set().union(*(person.forgotten for person in people))
    assert [word for word in forgotten for each in machines if each.holds(word)] == []

    fresh, everything = Machine(box, "d"), past + a.records()
    dice.shuffle(everything)
    for start in range(0, len(everything), 60):
        fresh.take(*everything[start : start + 60])
    # A store that meets two rival facts settles them itself, as it knows them at that moment.
    facts = set(a.column("SELECT uid FROM notes WHERE kind = 'fact'"))
    assert content(fresh) | dict.fromkeys(facts) == content(a) | dict.fromkeys(facts)
    again = a.take(*everything)
    assert (again.added, again.updated, again.removed) == ({}, {}, {})


def steps_to_tie_late_runs(direct, count):
    """Thousands of SQLite's instructions, which unlike time are the same on every machine."""
    sender, receiver = Machine(direct, f"sender{count}"), Machine(direct, f"receiver{count}")
    talk, ticks = Talk(direct), []
    for number in range(count):
        talk.runs(f"mint {number}")
    index(direct, sender.store)
    talk.path.unlink()
    records = sender.records()
    receiver.take(*(each for each in records if not isinstance(each, Run)))
    with receiver.store.abandoning(lambda: bool(ticks.append(1))):
        receiver.take(*(each for each in records if isinstance(each, Run)))
    assert receiver.column("SELECT count(run_id) FROM turns") == [count]
    return len(ticks)


def test_runs_that_arrive_after_their_turns_cost_no_more_than_their_number(direct):
    assert steps_to_tie_late_runs(direct, 800) < 5 * steps_to_tie_late_runs(direct, 200)
