"""Machines that write at the same time, and sync clients that put their files together badly."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from memorywhale.knowledge.profile import edits, folder
from memorywhale.knowledge.profile.document import CONSTRAINTS, SECTIONS, STARTER, Document
from memorywhale.knowledge.profile.edits import Edit

NAMES = ["GLOBAL_MEMORY (Ann's conflicted copy 2026-03-{:02}).md", "GLOBAL_MEMORY-LAPTOP-{}.md"]
NAMES += ["GLOBAL_MEMORY {}.md", "GLOBAL_MEMORY ({}).md", "GLOBAL_MEMORY.sync-conflict-2026-{}.md"]


class Machine(folder.Folder):
    def __init__(self, root, writer):
        super().__init__(Path(root, writer))
        self.writer = writer
        self.path.mkdir()

    def write(self, *changes):
        return self.update(self.writer, changes, adopt=True)

    def by_hand(self, old, new):
        self.file.write_text(self.file.read_text().replace(old, new, 1))

    def receive(self, other, *, as_name=folder.FILE_NAME, with_versions=True):
        shutil.copy(other.file, self.path / as_name)
        if with_versions:
            shutil.copytree(other.versions, self.versions, dirs_exist_ok=True)

    @property
    def entries(self):
        return [entry[2:] for _, entry in Document(self.current().text).walk()]


def machines(root, count=2):
    first, *others = (Machine(root, letter * 6) for letter in "abc"[:count])
    first.file.write_text(STARTER)
    first.write(Edit(SECTIONS[1], "ship it"), Edit(CONSTRAINTS, "no force"))
    for other in others:
        other.receive(first)
    return first, *others


@pytest.fixture(autouse=True)
def quick_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", int)


@pytest.mark.parametrize("name", [folder.FILE_NAME, *(each.format(2) for each in NAMES)])
def test_additions_and_removals_of_both_machines_survive(tmp_path, name):
    a, b = machines(tmp_path)
    a.write(Edit("Notes", "from a"))
    b.by_hand("- ship it\n", "- by hand\n")
    b.write(Edit("Notes", "from b"))
    a.receive(b, as_name=name)
    assert a.write().changed
    assert sorted(a.entries) == ["by hand", "from a", "from b", "no force"]
    assert a.copies() == [] and not a.write().changed


def test_what_is_removed_by_hand_or_by_restoring_a_backup_stays_out(tmp_path):
    a, _ = machines(tmp_path)
    a.by_hand("- no force\n", "")
    backup = a.write(Edit("Notes", "a mistake")).backup
    assert a.entries == ["ship it", "a mistake"]
    shutil.copy(backup, a.file)
    a.write(Edit("Notes", "later"))
    assert a.entries == ["ship it", "later"]


def test_an_emptied_file_comes_back(tmp_path):
    a, _ = machines(tmp_path)
    text = a.current().text
    a.file.write_bytes(b"")
    assert a.write().recovered and a.current().text == text


def test_a_change_during_our_write_is_kept(tmp_path, monkeypatch):
    a, _ = machines(tmp_path)
    apply, intrusions = edits.apply, ["- ship it\n- meanwhile\n"]

    def apply_slowly(*arguments):
        apply(*arguments)
        if intrusions:
            a.by_hand("- ship it\n", intrusions.pop())

    monkeypatch.setattr(edits, "apply", apply_slowly)
    a.write(Edit("Notes", "ours"))
    assert a.entries == ["ship it", "meanwhile", "no force", "ours"]


ACTIONS = ["add", "add", "remove", "hand", "overwrite", "conflict"]
STEP = st.tuples(st.sampled_from(ACTIONS), st.permutations(range(3)), st.integers(0, 4), st.booleans())


@settings(max_examples=60)
@given(st.lists(STEP, min_size=4, max_size=16))
def test_no_edit_is_lost_in_any_order_of_writes_and_transfers(steps):
    with tempfile.TemporaryDirectory() as root:
        everyone, wanted = machines(root, 3), {"no force"}
        for number, (action, (here, there, _), choice, on_time) in enumerate(steps, 2):
            machine, text = everyone[here], f"entry {number}"
            if action == "add":
                machine.write(Edit([*SECTIONS, "Notes"][choice], text))
                wanted.add(text)
            elif action == "hand":
                machine.by_hand(f"## {SECTIONS[choice % 4]}\n", f"## {SECTIONS[choice % 4]}\n- {text}\n")
                machine.write(Edit("Notes", f"after {text}"))
                wanted |= {text, f"after {text}"}
            elif action == "remove":
                found = list(Document(machine.current().text).walk())
                section, entry = found[choice % len(found)]
                machine.write(Edit(section.title, old=entry))
                wanted -= set() if section.is_protected else {entry[2:]}
            else:
                name = folder.FILE_NAME if action == "overwrite" else NAMES[choice].format(number)
                machine.receive(everyone[there], as_name=name, with_versions=on_time)
        last = everyone[0]
        for other in everyone[1:]:
            last.receive(other)
        last.write()
        assert wanted <= set(last.entries)
        assert len(last.entries) == len(set(last.entries))


LINES = ["## Hard constraints:", "### Git", "## Notes", "# Title", "- a", "  - b", "prose", "", "---", "```"]
DOCUMENTS = st.lists(st.sampled_from(LINES), max_size=12).map(lambda lines: "".join(f"{x}\n" for x in lines))


@given(DOCUMENTS, st.lists(st.sampled_from(LINES), max_size=4).map("\n".join).filter(str.strip))
def test_any_file_is_written_back_whole_and_no_edit_touches_a_constraint(text, addition):
    document = Document(text)
    assert document.text == text
    removals = [Edit(section.title, old=entry) for section, entry in document.walk()]
    edits.apply(document, [*removals, Edit(CONSTRAINTS, addition)])
    assert Document(text).constraints() <= document.constraints()


@pytest.mark.parametrize(
    "heading",
    [
        *("## Hard constraints:", "### HARD CONSTRAINTS ###", "# 🔒 Constraints", "**Hard constraints**"),
        *("Hard Constraints\n----", "##Hard constraints", "## 4. Hard constraints (never break these)"),
    ],
)
def test_constraints_are_found_under_any_spelling_of_the_heading(heading):
    document = Document(f"{heading}\n- one\n  - nested\n#### Git\nprose\n")
    assert document.constraints() == {"- one", "  - nested", "prose"}
    edits.apply(document, [Edit("constraints", "two")])
    assert document.text == f"{heading}\n- one\n  - nested\n- two\n#### Git\nprose\n"
