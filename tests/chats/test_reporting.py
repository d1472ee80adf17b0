"""What is found, and what `mw index` and `mw chat import` say of it."""

import json

from memorywhale.chats import given, reading
from memorywhale.sources.records import UNFINISHED
from talk import Talk, hits, index


def test_words_after_an_escape_in_a_json_answer_are_found(direct, store):
    Talk(direct).calls("mcp__wiki__get", {}).gets(json.dumps([{"body": "one\nwalrus caf\u00e9"}]))
    index(direct, store)
    assert hits(store, "walrus caf\u00e9")


def test_changed_turns_cut_edits_and_unanswered_calls_are_counted(direct, store):
    talk = Talk(direct).user("walrus").edits("a.py", "", "x = 1\n" * 5000).calls("Bash", {"command": "ls"})
    counts = index(direct, store).counts
    assert (counts[UNFINISHED], counts["long texts, cut in the middle"]) == (1, 1)
    talk.path.write_bytes(talk.path.read_bytes().replace(b"walrus", b"seal"))
    assert index(direct, store).added == {"changed turns": 1}


def test_an_import_takes_seconds_and_tells_what_it_replaced(direct, store):
    for text in ("walrus", "seal"):
        session = {"session_id": "s", "messages": [{"role": "user", "content": text, "at": 1687867200}]}
        done = given.import_session(store, json.dumps(session).encode(), "/shop")
    assert (done.turns, done.counts) == (0, {"turns that differed, replaced": 1})
    assert reading.page(store, "s").turns[0].created_at.year == 2023


def test_a_file_of_token_counts_does_not_become_the_transcript(direct, store):
    start = {"type": "session.start", "id": "a", "data": {"sessionId": "s1", "context": {"cwd": "/shop"}}}
    said = {"type": "user.message", "id": "b", "data": {"content": "hi"}}
    events = direct.write(
        ".copilot/session-state/s1/events.jsonl", f"{json.dumps(start)}\n{json.dumps(said)}\n"
    )
    index(direct, store)
    stated = {"gen_ai.conversation.id": "s1", "gen_ai.usage.input_tokens": 5}
    direct.write(".copilot/otel/a.jsonl", json.dumps({"name": "chat", "attributes": stated}) + "\n")
    index(direct, store)
    assert store.rows("SELECT path, input FROM conversations, usage") == [(str(events), 5)]
