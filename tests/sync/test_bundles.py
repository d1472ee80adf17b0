"""mw export, and importing what it wrote or another machine's store."""

import json
import re
import shutil
from pathlib import Path

import apsw
import pytest
from desk import NO_YAML, repository
from machines import Machine
from memorywhale.cli.export_markdown import as_markdown
from memorywhale.core.errors import MwError
from memorywhale.core.ids import Ref
from memorywhale.knowledge import feedback, links
from memorywhale.recall import pruning
from memorywhale.store import database, deletion, retention, schema
from memorywhale.sync import bundles
from memorywhale.sync.changes import Selection
from memorywhale.sync.imports import import_path
from recorded import mw
from talk import Talk, hits, index


@pytest.fixture
def a(box):
    machine = Machine(box, "a")
    shop = machine.desk(repository(machine.box, {"app.py": ""}))
    failed = shop.type("python app.py", NO_YAML)
    shop.type("cat README", "````\n# Heading\n<script>\n", 0)
    other = machine.desk(repository(machine.box, {"x": ""}, "vault")).type("make zebra", "zebra output\n", 0)
    lesson = Ref("note", machine.note("install pyyaml", "claude", for_run=failed))
    links.link(machine.store, lesson, Ref("command", other), "zebra-link")
    feedback.add(machine.store, lesson, "helpful")
    return machine


def exported(machine, project=None):
    return Path(bundles.export(machine.store, str(machine.box.home / "out"), project, as_markdown).path)


def by_uid(machine):
    return {record.uid: record for record in machine.records()}


def state_of(directory):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir() if path.is_file()}


def test_each_file_brings_everything_and_is_left_as_it_was(box, a):
    Talk(a.box).user("why").runs("ls", "app.py")
    index(a.box, a.store)
    bundle = exported(a)
    pretty = box.write(
        "pretty.json", "\ufeff" + json.dumps(json.loads((bundle / "memory.json").read_text()), indent=1)
    )
    for name in ("store.db", "store.db-wal"):
        box.write(f"copy/{name}", Path(a.box.data.root, name).read_bytes())
    before = state_of(bundle), state_of(box.home / "copy")
    for number, path in enumerate((bundle, bundle / "memory.json", pretty, box.home / "copy/store.db")):
        b = Machine(box, f"b{number}")
        rehearsed = import_path(b.store, str(path), dry_run=True)
        assert b.records() == []
        assert import_path(b.store, str(path)).added == rehearsed.added
        assert by_uid(b) == by_uid(a)
        assert not import_path(b.store, str(bundle / "memory.sqlite3")).added
    assert (state_of(bundle), state_of(box.home / "copy")) == before


@pytest.mark.parametrize("indent", [None, 0])
def test_json_whose_keys_were_reordered_is_still_a_bundle(box, a, indent):
    document, b = json.loads((exported(a) / "memory.json").read_text()), Machine(box, "b")
    # Long enough that the format lies past the first look at the file.
    document = {"records": document.pop("records") * 100} | dict(reversed(document.items()))
    text = json.dumps(document, indent=indent, separators=(",", ":"))
    import_path(b.store, str(box.write("reordered.json", text)))
    assert by_uid(b) == by_uid(a)


def test_a_projects_bundle_holds_nothing_else_and_text_stays_text(a):
    bundle = exported(a, "SHOP")
    for content in state_of(bundle).values():
        assert b"install pyyaml" in content and b"zebra" not in content and b"vault" not in content
    assert {path.stat().st_mode & 0o777 for path in (bundle, *bundle.iterdir())} == {0o700, 0o600}
    markup = re.sub(r"(?ms)^(`{3,})text$.*?^\1$", "", (bundle / "memory.md").read_text())
    assert re.fullmatch(r"# MemoryWhale export(\s+## (Command|Note), [\d :-]+ UTC){3}\s+", markup)


def test_an_export_is_of_one_moment_and_a_failed_one_leaves_nothing(a, monkeypatch):
    def fail(records):
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        bundles.export(a.store, str(a.box.home / "out"), None, fail)
    assert not (a.box.home / "out").exists()
    monkeypatch.setattr("memorywhale.sync.changes.sending._BATCH_RECORDS", 1)
    other = database.Store(a.box.data)

    def meanwhile(records):
        other.update("notes", 1, status="stale")
        return ""

    bundles.export(a.store, str(a.box.home / "out"), None, meanwhile)
    assert (a.box.home / "out/memory.json").read_text().count('"status":"active"') == 1


def test_bad_records_are_counted_and_bad_files_name_the_cause(box, a):
    bundle, b = exported(a), Machine(box, "b")
    text = (bundle / "memory.json").read_text()
    for content, cause in (
        (text.replace('"version":1,', '"version":9,', 1), "upgrade"),
        (text[:-30], "ends early"),
    ):
        with pytest.raises(MwError, match=cause):
            import_path(b.store, str(box.write("bad.json", content)))
    assert len(b.column("SELECT id FROM runs")) == 3
    connection = apsw.Connection(str(bundle / "memory.sqlite3"))
    connection.execute("UPDATE runs SET passages = '[' WHERE rowid = 1; UPDATE notes SET review = 'odd'")
    assert import_path(b.store, str(bundle)).skipped == {"damaged": 2}
    connection.execute("DROP TABLE links")
    with pytest.raises(MwError, match="damaged bundle"):
        import_path(b.store, str(bundle))


def test_a_store_of_the_first_format_is_read_and_a_newer_one_refused(box):
    b, path = Machine(box, "b"), str(box.home / "old.db")
    old = apsw.Connection(path)
    old.execute(Path(schema.scripts_in(database.MIGRATIONS)[0]).read_text()).fetchall()
    old.execute(
        f"PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = 1;"
        "UPDATE change_counter SET value = 1;"
        "INSERT INTO runs (uid, machine, change, capture_kind, command, notes, status, started_at)"
        " VALUES ('abc', 'old', 1, 'full', 'make', '', 'finished', 5)"
    )
    assert import_path(b.store, path).added == {"commands": 1}
    assert old.pragma("user_version") == 1
    old.pragma("user_version", 999)
    with pytest.raises(MwError, match="newer mw"):
        import_path(b.store, path)


def test_from_one_machine_to_another_by_the_commands(direct, a):
    a.box.env["MEMORYWHALE_NO_DAEMON"] = "1"
    bundle = a.box.json("export", "project:shop")
    assert re.fullmatch(r"memorywhale-shop-\d{8}T\d{6}Z", Path(bundle["path"]).name)
    assert bundle["records"] == {"run": 2, "note": 1, "link": 1, "feedback": 1}
    copy = shutil.copytree(bundle["path"], direct.home / "bundle")
    assert "added 2 commands, 1 note" in direct.text("mw", "import", "bundle")
    assert hits(database.Store(direct.data), "Heading")
    for arguments, status, cause in (
        (["-o", copy], 1, "not empty"),
        (["project:absent"], 1, "nothing is stored"),
        (["shop"], 2, "project:shop"),
        (["--force"], 2, "--cast"),
    ):
        answer = mw(a.box, "export", *arguments)
        assert (answer.status, cause in answer.errors) == (status, True), answer


def test_a_backup_brings_back_what_was_dropped_but_not_what_was_removed(a):
    talk = Talk(a.box).user("why walrus").runs("ls", "app.py")
    index(a.box, a.store)
    before, backup = by_uid(a), exported(a)
    pruning.prune(a.store, retention.Selection([1], [], a.column("SELECT id FROM conversations")))
    deletion.finish(deletion.drop_outputs(a.store, [2]))
    a.remove("command", 3)
    assert import_path(a.store, str(backup), dry_run=True).added["commands"] == 1
    assert a.column("SELECT command FROM runs") == ["cat README", "ls"]
    import_path(a.store, str(backup))
    after = by_uid(a)
    assert [type(before[uid]).__name__ for uid in before if before[uid] != after.get(uid)] == ["Run", "Link"]
    assert not a.holds("zebra output") and a.column("SELECT native_id FROM conversations") == [talk.id]
    assert not import_path(a.store, str(backup)).added


def test_what_mw_was_told_or_printed_of_other_projects_stays_behind(box, a):
    shop, b = a.desk(a.box.home / "shop"), Machine(box, "b")
    for command in ("mw search output", "true && mw memory list | head", "mw remember zebra project:vault"):
        shop.type(command, "zebra output\n", 0)
    assert not any(b"zebra" in content for content in state_of(exported(a, "shop")).values())
    a.push(b, Selection(("shop",)))
    assert not b.holds("zebra")
    a.push(b)
    assert by_uid(b) == by_uid(a)
