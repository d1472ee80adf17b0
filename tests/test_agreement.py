"""Rules that must hold whichever command or tool is asked."""

import json
from unicodedata import normalize

import pytest
from memorywhale.core.ids import Ref
from memorywhale.knowledge.facts.conflicts import topic_key
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.recall import outlines
from memorywhale.serve.tools import TOOLS
from memorywhale.store import texts
from talk import Talk, index


def use(store, name, **arguments):
    (tool,) = (each for each in TOOLS if each.name == name)
    return tool.run(store, tool.parse(arguments), Origin(agent="tester"))


def as_if_typed_now(mw):
    """The commands so far were running while the notes were saved."""
    with mw.store.writing():
        mw.store.execute("UPDATE notes SET session_id = (SELECT max(id) FROM sessions)")
        mw.store.execute("UPDATE runs SET duration_ms = 600000")


def test_a_project_is_named_the_same_way_everywhere(mw):
    mw.session(("make", "built\n", 0), notes="project:Shop")
    mw("remember", "warm the cache first project:Shop")
    for command in (["list"], ["memory", "list"], ["search", "built"]):
        for spelling in ("shop", "SHOP", "Project:Shop", " shop "):
            assert len(mw.json(*command, "--project", spelling)) == 1, (command, spelling)


def test_a_tag_has_no_letter_case_in_any_alphabet(mw):
    mw("remember", "restart the router #Сеть")
    mw("remember", "water the plants project:Übung")
    assert mw.found("tag:Сеть") == mw.found("router", "tag:сеть") == ["n:1"]
    assert mw.found("tag:Übung") == ["n:2"]


def test_forgetting_a_token_leaves_other_errors_as_they_were(mw):
    mw.session(("docker start web", "Error: no such container 4f9c2d1e8ab34f9c2d1e\n", 1))
    before = mw.store.rows("SELECT gist FROM failures")
    assert "<id>" in before[0][0]
    mw("forget", "--yes", "deadbeef1234567890abcdef")
    assert mw.store.rows("SELECT gist FROM failures") == before


def test_a_note_takes_along_a_line_that_starts_with_a_variable(mw):
    mw.session(("TZ=UTC mw remember 'the walrus code'", "", 0))
    mw("remember", "the walrus code")
    as_if_typed_now(mw)
    mw("rm", "n:1")
    assert not mw.holds("walrus")


def test_a_candidate_is_shown_whole_and_takes_its_line_along_when_rejected(mw):
    given = "asset register --type llm_wiki --name walrus --description d --owner a --source-type docs"
    given += " --content-ref wiki/tusks --status candidate"
    mw.session((f"mw {given}", "", 0))
    mw(*given.split())
    as_if_typed_now(mw)
    assert "wiki/tusks" in mw("memory", "pending")
    mw("memory", "reject", "1")
    assert not mw.holds("walrus")


def test_a_note_takes_along_the_agents_command_that_made_it(mw):
    lines = ['mw remember "the walrus\'s code"', "mw remember 'feed the otter'"]
    add_note(mw.store, "the walrus's code", Origin(agent="claude-code", in_shell=True))
    for number, line in enumerate(lines):
        event = {"hook_event_name": "PostToolUse", "session_id": "one", "cwd": "/shop", "tool_name": "Bash"}
        event |= {"tool_use_id": f"toolu_{number}", "tool_input": {"command": line}, "duration_ms": 300_000}
        event |= {"tool_response": {"stdout": "", "stderr": ""}}
        mw.box.call("mw-remember", "--from-hook", "claude", stdin=json.dumps(event).encode())
    assert len(mw.json("history")) == 2
    mw("rm", "n:1")
    assert [run["command"] for run in mw.json("history")] == lines[1:]
    assert not mw.holds("walrus")


def test_conversations_reach_an_agent_as_digests_do(mw):
    talk = Talk(mw.box, cwd="/walrus-4410").user("use walrus-4411 \U000e0041")
    # The first page ends inside it.
    talk.says("x " * 3996 + "walrus-4412 done").runs("echo", "walrus-4413\n")
    index(mw.box, mw.store)
    mw("config", "add", "redact.patterns", r"walrus-\d+")
    answers = [use(mw.store, "list_conversations")]
    answers += (use(mw.store, "read_conversation", id=talk.id, cursor=at) for at in ("0", "1", "1.8000", "2"))
    assert all("wal" not in each and "441" not in each and "\U000e0041" not in each for each in answers)
    assert r"use [REDACTED] \U000e0041" in answers[1]


def test_a_digest_does_not_date_an_undated_command(mw):
    mw.session(("make walrus", "", 0))
    mw.store.execute("UPDATE runs SET started_at = 0")
    assert "time unknown" in use(mw.store, "read_output", id="c:1")


def test_the_api_reads_only_the_start_of_a_long_memory(mw, monkeypatch):
    mw.session(("seq", "".join(f"{number:0100}\n" for number in range(1500)), 0))
    read, text = [], texts.text
    monkeypatch.setattr(texts, "text", lambda *given: read.append(given) or text(*given))
    assert outlines.visible_memory(mw.store, Ref("command", 1).memory_id).command == "seq"
    assert len(read) == 1


@pytest.mark.parametrize("stored_as", ["NFC", "NFD"])
def test_accents_are_the_same_however_they_are_encoded(mw, stored_as):
    def add(form, *words):
        return mw.json("fact", "add", *(normalize(form, word) for word in words))

    add("NFD", "open late", "--topic", "café")
    key = topic_key("memory", None, normalize(stored_as, "topic café"))
    mw.store.execute("UPDATE notes SET details = json_set(details, '$.topic', ?)", key)
    assert [each["id"] for each in add("NFC", "closed", "--topic", "café")["supersedes"]] == [1]
    assert [each["id"] for each in add("NFD", "open again", "--topic", "café")["supersedes"]] == [2]
    assert [add(form, "René left")["outcome"] for form in ("NFD", "NFC")] == ["added", "known"]
    add("NFD", "Zoë lives in Malmö")
    assert add("NFC", "Zoë moved to Paris")["supersedes"]


def test_a_decision_with_half_a_surrogate_pair_is_imported(mw):
    record = r'{"id": "mem_1", "createdAt": "2026-01-01T00:00:00Z", "decision": "walrus \ud83d"}'
    mw("why", "import", mw.box.write("export.json", record))
    assert mw.found("walrus") == ["n:1"]
