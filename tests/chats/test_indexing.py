"""What is read from agents' files, and what is survived."""

import json
import os
import shutil
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from memorywhale.chats import checking, indexing, reading, roots
from memorywhale.sources import jsonl, records
from memorywhale.sources.records import Checkpoint, Header, Tally
from memorywhale.sources.registry import READERS
from talk import Talk, hits, index, texts

SAMPLES = Path(__file__).parent.parent / "agent-samples"


def test_turns_are_found_and_only_what_is_new_is_read(direct, store):
    talk = Talk(direct).user("why is the zebra slow").says("the cacheWarmer is off")
    talk.calls("Read", {"file_path": "/shop/a.py"})
    assert index(direct, store).added == {"conversations": 1, "turns": 2}
    (hit,) = hits(store, "warmer")
    assert (hit.source, hit.id, hit.agent, hit.cwd) == ("conversation", 2_000_000_002, "claude", "/shop")
    assert index(direct, store).files_read == 0
    # The call was read before its result was written.
    talk.gets("import giraffe")
    assert index(direct, store).added == {"turns": 1}
    assert texts(store, talk.id)[2] == "file_path: /shop/a.py\n\nimport giraffe"
    assert store.value("SELECT cwd FROM turns WHERE id = 3") == "/shop"


@pytest.mark.parametrize(
    "name", ["claude/transcript-edge", "codex/transcript-interactive", "claude/transcript-interactive"]
)
@settings(max_examples=8)
@given(st.lists(st.floats(0, 1), max_size=12))
def test_it_makes_no_difference_where_reads_stop(tmp_path_factory, name, shares):
    reader, whole = READERS[name.partition("/")[0]], (SAMPLES / f"{name}.jsonl").read_bytes()
    path = tmp_path_factory.mktemp("cut") / "rollout-a.jsonl"

    def read(ends):
        cursor, found, header = b"", {}, None
        for end in ends:
            path.write_bytes(whole[:end])
            for record in reader.read(str(path), cursor, Tally()):
                if isinstance(record, Checkpoint):
                    cursor = record.cursor
                elif isinstance(record, Header):
                    header = record.id, record.cwd
                else:
                    found[record.key] = header, record
        return found

    assert read([*sorted(int(share * len(whole)) for share in shares), len(whole)]) == read([len(whole)])


def test_damage_is_survived_and_counted(direct, store, monkeypatch):
    monkeypatch.setattr(jsonl, "LARGEST_RECORD", 2 << 20)
    talk = Talk(direct)

    def line(text):
        return talk.line("user", text)

    talk.append(b"\xef\xbb\xbf" + line("first\u2028one").replace(b"\n", b"\r\n") + b"\n")
    talk.append(
        b"\0" * 500 + line("after nuls") + line("half \udc9f pair") + line("bad X").replace(b"X", b"\xff")
    )
    talk.append(line("cut off")[:90] + line("glued") + line("raw N line").replace(b"N", b"\n"))
    talk.append(b'{"type":"novelty"}\n[1]\nnot json\n' + line("big " * 300_000) + line("vast " * 500_000))
    last = talk.user("whole").line("user", "torn")
    talk.append(last[:-20])
    assert index(direct, store).counts == {
        **dict.fromkeys((records.NUL_RUNS, records.SURROGATES, records.UNKNOWN, records.MISSHAPEN), 1),
        **dict.fromkeys((records.HUGE, records.TOO_LARGE, records.TORN), 1),
        records.BAD_TEXT: 2,
        records.DAMAGED: 2,
        "long texts, cut in the middle": 1,
    }
    talk.append(last[-20:])
    assert index(direct, store).counts == {}
    assert [text[:12] for text in texts(store, talk.id)] == [
        *("first\u2028one", "after nuls", "half \ufffd pair", "bad \ufffd", "glued", "raw \n line"),
        *("big big big ", "whole", "torn"),
    ]


def test_a_rewritten_record_replaces_itself_and_a_deleted_file_stays(direct, store):
    talk = Talk(direct).user("hello").says("a draft")
    index(direct, store)
    talk.path.write_bytes(talk.path.read_bytes().replace(b"a draft", b"the final word"))
    assert index(direct, store).counts == {records.REWRITTEN: 1}
    assert not hits(store, "draft")
    talk.path.unlink()
    index(direct, store, rebuild=True)
    assert texts(store, talk.id) == ["hello", "the final word"]


def test_reasoning_is_opt_in_and_takes_its_place(direct, store):
    talk = Talk(direct).user("go").says("pondering", "thinking").says("done")
    assert index(direct, store).counts == {"reasoning turns, left out": 1}
    direct.configure("[index]\nreasoning = true")
    index(direct, store, rebuild=True)
    assert texts(store, talk.id) == ["go", "pondering", "done"]


def test_a_response_counts_once_across_lines_and_forks(direct, store):
    usage = {"input_tokens": 4, "cache_read_input_tokens": 9, "cache_creation_input_tokens": 30}
    usage |= {"cache_creation": {"ephemeral_1h_input_tokens": 10}}
    talk = Talk(direct).user("go").says("a", id="m", model="x", usage=usage | {"output_tokens": 1})
    index(direct, store)
    talk.says("b", id="m", model="x", usage=usage | {"output_tokens": 7}).fork(direct)
    assert index(direct, store).counts == {records.FORKS: 1}
    counts = "SELECT input, output, cache_read, cache_write_5m, cache_write_1h FROM usage"
    assert store.rows(counts) == [(4, 7, 9, 20, 10)]


def test_real_transcripts_give_no_hints_and_no_unknown_records(direct, store):
    for path in (SAMPLES / "claude").glob("transcript-*.jsonl"):
        child = "one/subagents/agent-a1.jsonl" if "child" in path.name else path.name
        direct.write(f".claude/projects/p/{child}", path.read_bytes())
    for path in (SAMPLES / "codex").glob("transcript-*.jsonl"):
        direct.write(f".codex/sessions/2027/rollout-{path.name}", path.read_bytes())
    assert set(index(direct, store).counts) == {records.BOOKKEEPING, "answers of our own tools, left out"}
    stored = direct.stored_text()
    assert b"libfoo is missing" in stored
    assert [each for each in (b"MW-HINT", b"MW-MCP", b"user_shell_command") if each in stored] == []
    codes = "SELECT agent, exit_code FROM runs WHERE command LIKE ? ORDER BY agent"
    assert store.rows(codes, "echo serving%") == [("claude", 4), ("codex", 4)]
    assert store.rows(codes, "grep -q%") == [("claude", None), ("codex", 1)]
    assert store.rows(codes, "%mine") in (
        [("terminal", None), ("terminal", 2)],
        [("terminal", 2), ("terminal", None)],
    )
    assert reading.page(store, "agent-a1").conversation.kind == "subagent"
    assert checking.verify(store, roots.roots_here([], {}, str(direct.home)), lambda *_: None).ok


def test_a_moved_and_compressed_rollout_is_the_same_conversation(direct, store):
    content = (SAMPLES / "codex/transcript-interactive.jsonl").read_bytes()
    path = direct.write(".codex/sessions/2027/rollout-a.jsonl", content)
    assert index(direct, store).added["conversations"] == 1
    path.unlink()
    direct.write(".codex/archived_sessions/rollout-a.jsonl.zst", zstandard.compress(content))
    direct.write(".codex/archived_sessions/rollout-b.jsonl.zst", "not zstd")
    report = index(direct, store)
    assert (report.added, report.counts["moved files"], report.counts[records.COMPRESSED]) == ({}, 1, 2)
    assert report.problems == [
        f"{path.parents[2]}/archived_sessions/rollout-b.jsonl.zst: it cannot be decompressed"
    ]


def test_saved_memories_are_documents(direct, store):
    Talk(direct).user("hi")
    note = direct.write(".claude/projects/-shop/memory/MEMORY.md", "\ufeffuse okapi\r\n")
    direct.write(".codex/memories/MEMORY.md", "prefers tapir")
    direct.write(".codex/memories/raw.md", "tapir too")
    assert index(direct, store).added["documents"] == 2
    (hit,) = hits(store, "okapi", "document")
    assert (hit.source, hit.cwd) == ("document", "/shop")
    note.write_text("use lemur now")
    index(direct, store)
    assert ([each.id for each in hits(store, "lemur", "document")], hits(store, "okapi", "document")) == (
        [hit.id],
        [],
    )


def test_one_session_alone_and_a_check_of_the_rest(direct, store):
    one, other = Talk(direct).user("one"), Talk(direct).user("other").says("more")
    index(direct, store, session=one.id)
    assert [chat.id for chat in reading.chats(store)] == [one.id]
    here = roots.roots_here([], {}, str(direct.home))
    assert checking.verify(store, here, lambda *_: None).missing == 2
    index(direct, store)
    assert texts(store, other.id) == ["other", "more"]


def test_a_second_process_gives_the_same_store(direct, store, monkeypatch):
    monkeypatch.setattr(indexing, "_WORTH_A_PROCESS_BYTES", 0)
    talk = Talk(direct).user("go").runs("python a.py", "NameError: name 'x' is not defined", 1)
    talk.says("line\n" * 20_000 + "needle", id="m", usage={"output_tokens": 3})
    index(direct, store)
    assert texts(store, talk.id)[2] == "line\n" * 20_000 + "needle" and hits(store, "needle")
    assert store.rows("SELECT line FROM failures") == [("NameError: name 'x' is not defined",)]


def test_what_is_no_regular_file_is_named_and_not_waited_for(direct, store):
    talk = Talk(direct).user("fine")
    os.mkfifo(talk.path.with_name("pipe.jsonl"))
    shutil.copy(talk.path, os.fsencode(talk.path.parent) + b"/\xff.jsonl")
    report = index(direct, store)
    assert report.added["turns"] == 1 and "pipe.jsonl: is not a regular file" in report.problems[0]


def rollout(*payloads, second=0):
    kinds = {"meta": "session_meta", "token_count": "event_msg"}
    lines = []
    for payload in payloads:
        second += payload.pop("later", 0)
        kind = kinds.get(payload["type"], "response_item")
        lines.append({"timestamp": f"2026-03-02T09:00:{second:02}Z", "type": kind, "payload": payload})
    return "".join(json.dumps(line) + "\n" for line in lines)


def test_older_forms_of_codex(direct, store):
    def call(name, given, output):
        call_id = f"c{len(steps)}"
        steps.append(
            {
                "type": "function_call",
                "name": name,
                "call_id": call_id,
                "arguments": json.dumps(given),
                "later": 1,
            }
        )
        steps.append({"type": "function_call_output", "call_id": call_id, "output": output})

    steps = [{"type": "meta", "id": "old", "cwd": "/shop"}]
    failed = json.dumps({"output": "a.c:1:1: error: expected 'x'", "metadata": {"exit_code": 2}})
    call("shell", {"command": ["bash", "-lc", "make"]}, failed)
    patch = "*** Begin Patch\n*** Update File: a.c\n@@\n-old\n+new\n*** Add File: .env\n+A=b\n*** End Patch"
    call("apply_patch", {"input": patch}, "Success. Updated the following files")
    call("shell_command", {"command": "make"}, "Exit code: 0\nWall time: 1.5 seconds\nOutput:\nExit code: 9")
    call(
        "exec_command", {"cmd": "serve", "workdir": "web"}, "Process running with session ID 7\nOutput:\nup\n"
    )
    call("write_stdin", {"session_id": 7}, "Process running with session ID 7\nOutput:\nbusy\n")
    path = direct.write(".codex/sessions/rollout-old.jsonl", rollout(*steps))
    index(direct, store)
    steps.clear()
    call("write_stdin", {"session_id": 7}, "Process exited with code 3\nOutput:\ndown\n")
    direct.write(path, rollout(*steps, second=30), append=True)
    index(direct, store)
    runs = [("make", "/shop", 2), ("make", "/shop", 0), ("serve", "/shop/web", 3)]
    assert store.rows("SELECT command, cwd, exit_code FROM runs") == runs
    assert texts(store, "old")[-1] == "$ serve\nup\nbusy\ndown"
    assert store.rows("SELECT path, diff FROM edits") == [("a.c", "--- a/a.c\n+++ b/a.c\n@@\n-old\n+new\n")]


def test_codex_counts_no_repeat_and_no_copy_of_a_parent(direct, store):
    def count(total, last, later=0):
        sides = {"total_token_usage": total, "last_token_usage": last}
        info = {name: {"input_tokens": n, "cached_input_tokens": n // 10} for name, n in sides.items()}
        return {"type": "token_count", "info": info, "later": later}

    own = count(100, 100, 2), count(100, 100, 1), count(300, 200, 1), count(50, 50, 1)
    direct.write(".codex/sessions/rollout-p.jsonl", rollout({"type": "meta", "id": "p"}, *own))
    child = {"type": "meta", "id": "c", "forked_from_id": "p"}, {"type": "meta", "id": "p"}
    copied = count(100, 100), count(300, 200)
    direct.write(".codex/sessions/rollout-c.jsonl", rollout(*child, *copied, count(700, 400, 5), second=20))
    index(direct, store)
    assert store.rows("SELECT input, cache_read FROM usage ORDER BY created_at") == [
        (90, 10),
        (180, 20),
        (45, 5),
        (360, 40),
    ]
