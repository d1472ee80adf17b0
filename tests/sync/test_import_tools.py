import json
from pathlib import Path

import pytest
from desk import NO_YAML, Desk
from memory_tools import Foreign, Hydrograph, T, Whale, decision, save_decision, stamp
from memorywhale.core.errors import MwError
from memorywhale.core.ids import Ref
from memorywhale.core.paths import DataDir
from memorywhale.knowledge import cases, contradictions, links, notes, recipes, skills
from memorywhale.knowledge.assets import catalogue
from memorywhale.knowledge.assets.access import Actor
from memorywhale.knowledge.facts.records import bare_fact
from memorywhale.recall import forgetting, history, removal
from memorywhale.sources.memories import whale_logs
from memorywhale.store import deletion
from memorywhale.store.database import Store
from memorywhale.sync.imports import import_path

SECRET = "ghp_" + "a1B2c3D4e5" * 4
COMMAND, TURN, NOTE = 1_000_000_000, 2_000_000_000, 3_000_000_000
LOOSE, REMOVED = "referring to a memory that is not here", "removed here earlier"


@pytest.fixture
def store(direct):
    opened = Store(direct.data)
    yield opened
    opened.close()


def bring(store, path, **options):
    return import_path(store, str(getattr(path, "path", path)), **options)


def note_with(store, text):
    (found,) = notes.notes_where(store, "WHERE instr(text, ?)", text)
    return found


def log_name(seconds):
    return f"session-{stamp(seconds).replace(':', '-')}.log"


def uids(store):
    tables = ("sessions", "runs", "notes", "turns", "documents", "links", "feedback")
    return {uid for table in tables for (uid,) in store.rows(f"SELECT uid FROM {table}")}


@pytest.fixture
def whale(direct):
    whale = Whale(direct.home / "rust/memorywhale.sqlite3", 17)
    whale.run(0, "python", "app.py", exit_code=1, stderr=NO_YAML, notes="project:shop")
    whale.run(10, "pip", "install", "pyyaml", stdout=f"using {SECRET}\n")
    whale.run(20, "python", "app.py")
    whale.run(30, "cd web && npm test", agent="claude", exit_code=None)
    whale.run(40, "ls", "|", "wc", capture_kind="hook", notes="shell hook dur:3s")
    whale.run(50, "make", argv_json="[broken")
    whale.run(60, "true", exit_code="many")
    log = direct.write(
        f"rust/sessions/{log_name(1)}", 'Script started on 2026-05-28 [TERM="x"]\nwhole \x1b[1mlog\r\n'
    )
    session = {"transcript": "[COMPACTED: 9 bytes]", "started_at": stamp(1), "machine": "jetson"}
    whale.add("sessions", transcript_path=f"/elsewhere/sessions/{log.name}", **session)
    whale.add("sessions", transcript="only\nthe transcript", started_at=stamp(2), status="recording")
    direct.write(f"rust/sessions/{log_name(3)}", f"never recovered {SECRET}\r\n")
    direct.write(f"rust/sessions/{log_name(4)}", "thrown away\r\n")
    direct.write(f"rust/sessions/{log_name(4)}.discarded", "")
    whale.note(70, "Never deploy builds on Friday", status="superseded", superseded_by_id=2)
    whale.note(71, "Deploy builds on Friday", command_run_id=1, session_id=1)
    whale.note(72, "An agent's guess", author_kind="agent", author_name="claude-code", approved=0)
    whale.note(73, "The VPN is down", expires_at=stamp(80))
    whale.add(
        "agent_turns", session_id="d1", ts=stamp(5), direction="agent", text="Try pip", verdict="stream"
    )
    whale.add(
        "documents", title="Runbook", source_type="text", content="Restart the queue", created_at=stamp(6)
    )
    for start, end in ((COMMAND + 1, NOTE + 2), (TURN + 1, 1), (COMMAND + 99, NOTE + 2)):
        whale.add("memory_links", from_id=start, to_id=end, relation="fixed_by", created_at=stamp(90))
    whale.add("retrieval_feedback", memory_id=NOTE + 2, kind="helpful", created_at=stamp(90))
    whale.add("contradiction_flags", left_memory_id=NOTE + 1, right_memory_id=NOTE + 2, status="confirmed")
    whale.add("case_files", title="Missing yaml", conclusion=SECRET, status="resolved", created_at=stamp(90))
    for position, run in enumerate((3, 1)):
        whale.add("case_file_commands", case_file_id=1, command_run_id=run, position=position)
    whale.add("command_recipes", description="Start", args_json=["python", "app.py"], created_at=stamp(90))
    whale.add("command_recipe_sources", recipe_id=1, command_run_id=3, position=0)
    for text, status, sensitivity in (
        ("I prefer tabs", "approved", "internal"),
        ("I take insulin", "approved", "sensitive"),
        ("I like Comic Sans", "rejected", "sensitive"),
    ):
        row = {"kind": "preference", "status": status, "sensitivity": sensitivity, "created_at": stamp(90)}
        whale.add("knowledge_memories", uid=text[-4:], canonical_text=text, **row)
    whale.add("screenshots", file_path="a.png")
    return whale


def test_a_rust_store_arrives_whole_with_its_ids_remapped(direct, store, whale):
    desk = Desk(direct, store=store)
    desk.type("date")
    before = {path: path.read_bytes() for path in (direct.home / "rust").rglob("*.*[!m]")}
    preview = bring(store, whale, dry_run=True)
    assert len(uids(store)) <= 2
    report = bring(store, direct.home / "rust")
    assert {path: path.read_bytes() for path in (direct.home / "rust").rglob("*.*[!m]")} == before
    once = dict.fromkeys(("turns", "documents", "ratings", "flags", "cases", "recipes"), 1)
    assert +report.added == {"sessions": 3, "commands": 9, "lessons": 4, "facts": 2, "links": 2} | once
    reasons = ("damaged", "discarded in MemoryWhale", "rejected in MemoryWhale", LOOSE)
    assert +report.skipped == dict.fromkeys(
        (*reasons, "in the table screenshots, which has no place here"), 1
    )
    assert (preview.skipped, preview.added | report.added) == (report.skipped, report.added)
    assert (preview.added["links"], preview.added["cases"]) == (2, 1)

    run_id = {command: row for row, command in store.rows("SELECT id, command FROM runs ORDER BY id DESC")}
    assert {"cd web && npm test", "ls | wc", "make"} < run_id.keys()
    hooked, failed = history.run(store, run_id["ls | wc"]), history.run(store, run_id["python app.py"])
    assert (hooked.duration_ms, hooked.argv, failed.argv, failed.project) == (
        3000,
        None,
        ["python", "app.py"],
        "shop",
    )
    stored = direct.stored_text()
    assert all(
        text in stored for text in (b"whole ", b"only\nthe transcript", b"never recovered", b"the queue")
    )
    assert not any(text in stored for text in (b"COMPACTED", b"Script started", b"thrown", SECRET.encode()))
    assert not direct.files_holding(SECRET)

    lesson, guess = note_with(store, "Deploy builds"), note_with(store, "guess")
    assert (lesson.run_id, note_with(store, "Never").superseded_by) == (failed.id, lesson.id)
    assert store.value("SELECT machine FROM sessions WHERE id = ?", lesson.session_id) == "jetson"
    assert (guess.state, guess.author_kind, guess.author_name) == ("pending", "agent", "claude-code")
    assert [note_with(store, text).state for text in ("VPN", "tabs", "insulin")] == [
        "expired",
        "active",
        "pending",
    ]
    assert [(n.ref, n.relation) for n in links.neighbours(store, Ref("note", lesson.id))] == [
        (f"c:{failed.id}", "fixed-by")
    ]
    assert store.value("SELECT memory_id FROM feedback") == lesson.memory_id
    assert [(flag.status, "share 3" in flag.reason) for flag in contradictions.flags(store)] == [
        ("confirmed", True)
    ]
    assert cases.newest(store)[0].command_ids == [failed.id + 2, failed.id]
    assert recipes.newest(store)[0].run_ids == [failed.id + 2]
    assert desk.offered(desk.type("python app.py", NO_YAML)) == "pip install pyyaml"


def test_importing_again_takes_only_what_is_new_and_nothing_that_was_removed(direct, store, whale):
    bring(store, whale)
    other = Store(DataDir(str(direct.home / "other")))
    bring(other, whale)
    assert uids(other) == uids(store)
    assert not +bring(store, whale).added

    cases.delete(store, 1)
    recipes.delete(store, 1)
    lesson = Ref("note", note_with(store, "Deploy builds").id)
    links.unlink(store, Ref("conversation", 1), Ref("document", 1))
    removal.remove(store, [lesson, Ref("session", 1), Ref("conversation", 1), Ref("document", 1)])
    deletion.finish(deletion.delete_runs(store, [store.value("SELECT id FROM runs WHERE command = 'make'")]))
    forgetting.forget(store, [b"pyyaml"])
    again = bring(store, whale)
    assert (+again.added, again.skipped[REMOVED]) == ({}, 7)

    whale.sql("DELETE FROM bookmarks WHERE id = 4; UPDATE bookmarks SET approved = 1")
    whale.add("memory_links", from_id=NOTE + 4, to_id=NOTE + 3, relation="related", created_at=stamp(95))
    assert whale.note(100, "Heir of the id, about pyyaml") == 4
    whale.add("sessions", transcript_path=f"/rust/sessions/{log_name(3)}", transcript="the same " * 50)
    Path(whale.path).with_name("sessions").joinpath(log_name(3)).unlink()
    report = bring(store, whale)
    assert (+report.added, report.updated) == ({"lessons": 1}, {"notes": 1})
    assert (note_with(store, "guess").state, direct.files_holding("pyyaml")) == ("active", [])


def test_the_oldest_schema_and_an_open_terminal(direct, store, monkeypatch):
    old = Foreign(direct.home / "bundle/memorywhale.sqlite3")
    old.add(
        "command_runs", command="make", argv_json='["make", "all"]', created_at="", stderr=b"bad \xff byte"
    )
    old.add("bookmarks", label="word " * 8000, created_at="2026-01-01T00:00:00Z")
    old.add("bookmarks", label="In a private place", cwd="/private/x", created_at="2026-01-01T00:00:00Z")
    direct.configure('[capture.paths]\n"/private" = "off"\n')
    direct.write(f"bundle/sessions/{log_name(0)}", "half of it")
    monkeypatch.setattr(whale_logs, "being_written", lambda: {log_name(0)})
    report = bring(store, direct.home / "bundle")
    assert (+report.added, report.skipped.total()) == ({"commands": 1, "documents": 1}, 2)
    monkeypatch.undo()
    assert bring(store, direct.home / "bundle").added["sessions"] == 1


def test_whylines_database_and_export_give_the_same_decisions(direct, store):
    records = [decision(1, why=f"The token {SECRET} expires"), decision(2), decision(3, createdAt="soon")]
    database = Foreign(direct.home / "memory.db")
    for record in records:
        save_decision(database, record)
    export = direct.write(
        "out.txt", "\ufeff" + json.dumps({"schemaVersion": 1, "memories": [*records, 7]}, indent=2)
    )
    assert (bring(store, export, dry_run=True).added, uids(store)) == ({"decisions": 2}, set())
    report = bring(store, database)
    assert (report.format, report.added, report.redacted, report.skipped.total()) == (
        "whyline",
        {"decisions": 2},
        1,
        1,
    )
    assert note_with(store, "queue 2").details["alternatives_rejected"] == ["Zero copies", "A larger queue"]
    assert not direct.files_holding(SECRET)
    assert bring(store, export).known == {"decisions": 2}

    removal.remove(store, [Ref("note", note_with(store, "queue 1").id)])
    database.sql("UPDATE memories SET updated_at = '2026-06-01T00:00:00.000Z', why = 'Edited since'")
    report = bring(store, database)
    assert (report.added, report.skipped[REMOVED]) == ({"decisions": 1}, 1)
    assert note_with(store, "matter more").superseded_by == note_with(store, "Edited since").id


def test_longmemorys_nodes_keep_both_clocks_their_worlds_and_their_order(direct, store):
    graph = Hydrograph(direct.home / "longmemory.db")
    for world in (("root", "Memory"), ("w", "work", "root"), ("i", "infra", "w"), ("t", "default", "root")):
        graph.world(*world)
    graph.world("p", "Shop", "t", hierarchy="project")
    graph.world("d", "decisions", "p")
    closed = {"status": "superseded", "valid_to": T + 5000, "superseded_at": T + 9000}
    graph.node("old", "The proxy is in Oslo", world_id="i", valid_from=T - 1000, **closed)
    graph.node("new", "The proxy is in Bergen", 9000, world_id="i", valid_from=T + 5000)
    graph.node("proof", "Registry: Bergen", zone="exocortex", confidence=0.8, world_id="d")
    graph.node("rival", "The proxy is in Rome", status="contradicted")
    graph.node("hidden", "Ada earns a lot", contract={"privacy_level": "secret"})
    graph.node("torn", "", content_json="{")
    graph.add("entities", entity_id="e1", entity_type="person")
    named = [{"id": "e1", "name": "Alice Chen", "mention": "Ali"}]
    graph.node("named", "Ali runs it", metadata={"resolved_entities": named})
    for edge in (("new", "supersedes", "old"), ("new", "grounds", "proof"), ("rival", "contradicts", "new")):
        graph.edge(*edge)
    graph.add("contradictions", node_a="rival", node_b="new", resolved=0, created_at=T)
    graph.event("failure", "f", "Retrying the upload doubles it")
    graph.event(
        "session_turn", "s", "Where is it?", session_id="chat", session_role="user", session_sequence=0
    )
    common = {"asset_name": "Release", "asset_description": "Ship it", "asset_owner_id": "project"}
    common |= {"asset_source_type": "x", "asset_content_ref": "longmemory://x", "asset_status": "approved"}
    for version in (2, 1):
        steps = {"triggers": ["release"], "instructions": [f"Tag v{version}"]}
        graph.event("skill", version, "Release", version, skill_id="r", skill_version=version)
        given = {
            "asset_id": "asset:skill:r",
            "asset_type": "skill",
            "asset_payload": steps | {"skill_id": "r"},
        }
        graph.event(
            "asset", version, "", version, asset_version=version, asset_visibility="project", **common | given
        )
    graph.event(
        "asset", "w", "", asset_id="wiki", asset_type="llm_wiki", **common | {"asset_status": "candidate"}
    )
    steps = {"skill_triggers": ["lint"], "skill_instructions": ["Run ruff"], "skill_agent_ids": ["reviewer"]}
    graph.event("skill", "l", "", skill_id="l", skill_name="Lint", skill_description="Check it", **steps)

    preview, report = bring(store, graph, dry_run=True), bring(store, graph)
    expected = {"facts": 6, "lessons": 1, "skills": 3, "assets": 1, "links": 1, "flags": 1, "turns": 1}
    assert (+report.added, +report.skipped, +preview.added) == (expected, {"damaged": 1}, expected)
    old, new, proof = (bare_fact(note_with(store, text)) for text in ("Oslo", "in Bergen", "Registry"))
    times = old.valid_from, old.valid_to, old.recorded_at, old.superseded_at
    assert [round(time.timestamp() * 1000) - T for time in times] == [-1000, 5000, 0, 9000]
    assert (old.superseded_by, new.state, new.world, new.user) == (new.id, "active", "work/infra", "ada")
    assert (proof.zone, proof.source, proof.confidence, proof.world) == (
        "exocortex",
        "registry",
        0.8,
        "Shop/decisions",
    )
    assert store.rows("SELECT from_id, to_id FROM links") == [(NOTE + proof.id, NOTE + new.id)]
    assert note_with(store, "earns").state == "pending"
    assert bare_fact(note_with(store, "Ali runs")).entities == ["Ali", "Alice Chen"]
    (match,) = skills.match(store, "cut a release", Actor(), "shop")
    assert (match.skill.version, match.skill.skill.instructions) == (2, ["Tag v2"])
    assert catalogue.find(store, "lint", "shop").bindings[0].target_id == "reviewer"
    assert catalogue.find(store, "Release", "shop", ["llm_wiki"]).status == "candidate"

    removal.remove(store, [Ref.parse(match.skill.ref, "note")])
    assert not +bring(store, graph).added
    graph.sql("UPDATE hydro_nodes SET status = 'superseded', valid_to = ? WHERE node_id = 'new'", T + 20_000)
    assert (bring(store, graph).updated, note_with(store, "in Bergen").state) == (
        {"notes": 1},
        "superseded",
    )


LEGACY = [
    {"id": "a", "content": "Ada  likes TEA", "created_at": T // 1000 - 9, "status": "archived"},
    {"id": "b", "content": "Ada likes tea", "created_at": T // 1000, "tags": '["hot drinks"]'},
    {"id": "c", "text": "Ada likes coffee", "created_at": "2026-06-01T00:00:00Z", "world": "home"},
    {"id": "d", "text": "Rain today", "meta": {"sector": "external", "source_id": "sky"}, "time": T},
    {"id": "e", "text": "!!!"},
    {"id": "f", "text": "Which month?", "created_at": "03/04/2026"},
    {"id": "g", "text": "Better forgotten", "deleted_at": T},
]


@pytest.mark.parametrize("form", ["sqlite", "json", "jsonl"])
def test_legacy_records_in_each_form(direct, store, form):
    relation = {"src_id": "a", "dst_id": "c", "type": "replaced_by"}
    if form == "sqlite":
        source = Foreign(direct.home / "old")
        for table, row in (*(("memories", each) for each in LEGACY), ("waypoints", relation)):
            source.add(table, **row)
    elif form == "json":
        source = direct.write("old", json.dumps({"data": LEGACY, "relations": [relation]}))
    else:
        source = direct.write("old", "\r\n\r\n".join(map(json.dumps, LEGACY)) + '\r\n{"id": "cut')
    report = bring(store, source)
    assert (report.format, report.added) == ("longmemory", {"facts": 3})
    assert report.skipped.total() == 4 + (form == "jsonl")
    tea, coffee, rain = (bare_fact(note_with(store, text)) for text in ("tea", "coffee", "Rain"))
    assert (tea.text, tea.valid_from.timestamp() * 1000) == ("Ada likes tea\n#hot-drinks", T)
    assert tea.superseded_by == (None if form == "jsonl" else coffee.id)
    assert (coffee.world, rain.world, rain.source) == ("home", "legacy:external", "sky")
    assert not +bring(store, source).added


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"schemaVersion": 2, "memories": [decision(1)]}), "schemaVersion is not 1"),
        (json.dumps([decision(1), decision(2)], indent=1)[:-40], "damaged or cut off"),
        (json.dumps({"memories": LEGACY})[:-40], "damaged or cut off"),
        ('{"name": "app", "version": "1.0.0"}', "no history, recording or export"),
        ('{"id": "1", "role": "user", "content": "hello"}\n' * 2, "no history, recording or export"),
    ],
    ids=range(5),
)
def test_a_foreign_or_cut_file_is_refused_with_its_cause(direct, store, content, cause):
    with pytest.raises(MwError, match=cause):
        bring(store, direct.write("some.json", content))
    assert not uids(store)


def test_setup_points_at_the_rust_store_and_the_command_it_gives_works(direct):
    direct.data.create()
    whale = Whale(Path(direct.data.root, "memorywhale.sqlite3"), 17)
    whale.note(0, "Zebras need the clang linker")
    skipped = [f"--skip={step}" for step in ("recording", "service", "agents", "quota")]
    assert f"`mw import {whale.path}`" in direct.text("mw", "setup", "--dry-run", *skipped)
    assert "added 1 lesson" in direct.text("mw", "import", whale.path)
    assert [hit["source"] for hit in direct.json("search", "zebras")] == ["note"]
