"""What reaches a store both by a merge and in another way."""

import json

import pytest
from machines import Machine
from memory_tools import Foreign, decision, save_decision
from memorywhale.core.errors import MwError
from memorywhale.core.ids import Ref
from memorywhale.knowledge.assets import catalogue, governing
from memorywhale.knowledge.assets.conversations import import_conversation
from memorywhale.knowledge.facts.adding import Statement, add_fact
from memorywhale.knowledge.remembering import Origin
from memorywhale.recall import removal
from memorywhale.recall.search import search
from memorywhale.sync.changes import Report
from memorywhale.sync.imports import import_path


@pytest.fixture
def pair(box):
    return Machine(box, "a"), Machine(box, "b")


def test_the_same_line_on_another_machine_is_another_command(pair):
    a, b = pair
    a.desk().type("make walrus", "built", 0)
    second = a.store.value("SELECT started_at / 1000 FROM runs")
    import_path(b.store, str(b.box.write("zsh", f": {second}:0;make walrus\n")))
    a.push(b), b.push(a)
    assert [each.store.value("SELECT count(*) FROM runs") for each in pair] == [2, 2]


def test_facts_that_contradict_each_other_do_so_wherever_they_go(pair):
    a, b = pair
    for text in ("The port is 80", "The port is 443", "I prefer tea", "I prefer coffee"):
        add_fact(a.store, Statement(text=text), Origin())
    a.push(b)
    sql = "SELECT left_id, right_id, status FROM contradictions"
    assert a.store.rows(sql) == b.store.rows(sql) == [(3000000001, 3000000002, "pending")]
    assert b.push(a) == Report()


def test_many_notes_arrive_whole_and_masked_with_repeats_among_them(pair):
    a, secret = pair[0], "ghp_" + "a1B2c3D4e5" * 4
    a.forget("ermine7")
    rows = [{"id": f"m{n}", "content": f"Service{n} is in Oslo", "sector": "semantic"} for n in range(120)]
    rows[7]["content"], rows[8]["content"] = f"The key is {secret}", "The pet is Ermine7"
    rows.append(rows[-1])
    path = a.box.write("old.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    assert import_path(a.store, str(path)).added == {"facts": 120}
    assert [hit.snippet.split()[0] for hit in search(a.store, "Service119")] == ["Service119"]
    database = Foreign(a.box.home / "why.db")
    save_decision(database, decision(1) | {"risks": ["none", secret, "the ermine7 one"]})
    assert import_path(a.store, str(database.path)).added == {"decisions": 1}
    assert not any(
        word in text for text in a.column("SELECT details FROM notes") for word in (secret, "ermine7")
    )
    assert len(set(a.column("SELECT change FROM notes"))) == 121


def conversation(name, **more):
    return json.dumps({"session_id": name, "messages": [{"role": "user", "content": "hi"}], **more}).encode()


def test_an_imported_conversation_has_an_asset_for_as_long_as_it_is_wanted(pair):
    store = pair[0].store
    asset = catalogue.with_id(store, import_conversation(store, conversation("s1"), "/shop").asset_id)
    assert (asset.type, asset.status, asset.content_ref) == ("chat_memory", "candidate", "chat:imported/s1")
    removal.remove(store, [Ref.parse(asset.ref, "note")])
    assert import_conversation(store, conversation("s1"), "/shop").asset_id is None

    with pytest.raises(MwError, match="asset_status"):
        import_conversation(store, conversation("s2", asset_status="fine"), "/shop")
    wishes = {"asset_id": "kickoff", "asset_name": "The kickoff", "asset_status": "approved"}
    assert import_conversation(store, conversation("s2", **wishes), "/shop").turns == 1
    bound = governing.govern(store, "kickoff", {}, Origin(), agents=["reviewer"])
    assert (bound.name, bound.status, bound.version) == ("The kickoff", "approved", 2)
    removal.remove(store, [], [2])
    assert not store.row("SELECT 1 FROM notes")
