"""What is kept out of conversations, and what goes when it is removed."""

import os
import time

import pytest
from memorywhale.chats import checking, reading, roots
from memorywhale.core.config import Retention
from memorywhale.core.ids import Ref
from memorywhale.hooks import pausing
from memorywhale.recall import forgetting
from memorywhale.recall.removal import remove
from memorywhale.store import deletion, retention
from talk import Talk, hits, index, texts

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


def is_anywhere(box, word):
    return bool(box.files_holding(word)) or word.encode() in box.stored_text()


def test_secrets_are_masked_wherever_they_stand(direct, store):
    talk = Talk(direct).user(f"use {TOKEN}").says(f"\x1b[1m{TOKEN[:9]}\x1b[0m{TOKEN[9:]}")
    talk.runs(f"curl -H 'x: {TOKEN}' a", f"error: bad {TOKEN}", 1).edits("a.py", "", f"t = '{TOKEN}'")
    talk.append(b'{"type":"custom-title","customTitle":"%s"}\n' % TOKEN.encode())
    for filler in range(3950, 4010, 15):
        talk.calls("Fetch", {"url": TOKEN}).gets(f"{'.' * filler}{TOKEN}{'.' * 60_000}{TOKEN}{'.' * filler}")
    key = "-----BEGIN PRIVATE KEY-----\n" + f"{KEY_LINE}\n" * 12
    talk.edits("b.py", f"{key}{KEY_LINE}\n-----END PRIVATE KEY-----", f"{key}-----END PRIVATE KEY-----")
    # This call's result has not come, so the cursor must not hold the call.
    talk.calls("Bash", {"command": f"echo {TOKEN}"})
    index(direct, store)
    assert texts(store, talk.id)[:2] == ["use [REDACTED]", "[REDACTED]"]
    assert not any(is_anywhere(direct, part) for part in (TOKEN[4:14], TOKEN[-10:], KEY_LINE[:20]))


def test_capture_rules_apply(direct, store):
    direct.configure('[capture]\nno_output = ["reveal"]\n[capture.paths]\n"/bare" = "commands-only"')
    hidden = direct.write("hidden/.mwignore", 'capture = "off"').parent
    Talk(direct, hidden).user("walrus").runs("walrus", "walrus").append(
        b'{"type":"summary","summary":"walrus"}\n'
    )
    bare = Talk(direct, "/bare/app").user("walrus").runs("make", "walrus").edits("a", "", "walrus")
    talk = (
        Talk(direct)
        .runs("reveal x", "walrus")
        .runs("pass show x", "walrus")
        .runs(f"cd {hidden} && ls", "walrus")
    )
    talk.calls("Read", {"file_path": f"{hidden}/walrus"}).gets("walrus")
    talk.calls("Read", {"file_path": "/shop/.env"}).gets("A=walrus")
    index(direct, store)
    assert texts(store, bare.id) == ["$ make"] and len(reading.chats(store)) == 2
    assert not is_anywhere(direct, "walrus")


def test_we_do_not_learn_from_ourselves(direct, store):
    talk = (
        Talk(direct)
        .runs("cd /shop && mw search x | head", "walrus")
        .runs("make", "no\nMemoryWhale: walrus\n  | walrus")
    )
    talk.calls("mcp__memorywhale__search_memory", {"query": "walrus"}).gets("walrus")
    talk.user("hi<system-reminder>hook: walrus</system-reminder>").user("run\nmw forget walrus\nthen go on")
    index(direct, store)
    assert not is_anywhere(direct, "walrus") and hits(store, "then go on")


def test_a_pause_holds_for_what_is_read_later(direct, store):
    talk = Talk(direct).user("before")
    pausing.pause(direct.data, None)
    os.utime(direct.data.pause_flag, (talk.at / 1000 + 0.5,) * 2)
    talk.user("walrus")
    pausing.unpause(direct.data, None)
    talk.at = round(time.time() * 1000)
    talk.user("after")
    index(direct, store)
    assert texts(store, talk.id) == ["before", "after"]


def test_excluded_files_are_not_read(direct, store):
    direct.configure('[index]\nexclude = ["*/-shop/*"]')
    Talk(direct).user("walrus")
    assert index(direct, store).counts == {"excluded files": 1}


@pytest.mark.parametrize("filler", [1, 300_000])
def test_a_removed_conversation_is_gone_for_good(direct, store, filler):
    talk, other = Talk(direct).user("walrus " + "a b " * filler), Talk(direct).user("stays")
    talk.runs("make walrus", "error: walrus", 2).edits("a", "", "walrus").runs("make walrus").says(
        "a b " * filler
    )
    child = direct.write(f"{talk.path.with_suffix('')}/subagents/agent-a.jsonl", talk.line("user", "walrus"))
    index(direct, store)
    remove(store, [], [reading.find(store, talk.id)[0]])
    talk.user("walrus again")
    child.with_name("agent-b.jsonl").write_bytes(child.read_bytes())
    index(direct, store, rebuild=True)
    assert [chat.id for chat in reading.chats(store, everything=True)] == [other.id]
    assert not is_anywhere(direct, "walrus")
    assert checking.verify(store, roots.roots_here([], {}, str(direct.home)), lambda *_: None).ok


def test_a_removed_turn_goes_with_its_copies_and_what_was_made_of_it(direct, store):
    talk = Talk(direct).runs("make", "error: no", 2).edits("a", "", "walrus").runs("make").runs("echo walrus")
    early = talk.fork(direct)
    direct.write(".codex/memories/MEMORY.md", "walrus")
    index(direct, store)
    assert store.row("SELECT 1 FROM edits")
    turns = reading.page(store, talk.id).turns
    remove(store, [Ref.of(turns[1].id), Ref.of(turns[3].id), Ref("document", 1)])
    late = talk.fork(direct)
    index(direct, store, rebuild=True)
    assert [texts(store, each.id) for each in (talk, early, late)] == [["$ make\nerror: no", "$ make"]] * 3
    assert not is_anywhere(direct, "walrus")


def test_a_forgotten_text_stays_out(direct, store):
    talk = (
        Talk(direct)
        .user("the word is walrus99")
        .runs("make", "error: no", 2)
        .edits("a", "", "walrus99")
        .runs("make")
    )
    talk.append(b'{"type":"summary","summary":"about walrus99"}\n')
    direct.write(".codex/memories/MEMORY.md", "walrus99")
    index(direct, store)
    assert {"2000000001", "5000000001"} < set(forgetting.forget(store, [b"walrus99"]).memories)
    assert not is_anywhere(direct, "walrus99")
    talk.says("walrus99 again")
    index(direct, store, rebuild=True)
    assert not is_anywhere(direct, "walrus99") and hits(store, "the word is")


def test_what_retention_dropped_does_not_come_back(direct, store):
    old, new = Talk(direct, days_ago=40).user("walrus").runs("echo walrus"), Talk(direct).user("new")
    index(direct, store)
    deletion.finish(retention.apply(store, Retention(max_age="30d")))
    old.at = new.at
    old.user("resumed")
    index(direct, store, rebuild=True)
    assert (texts(store, old.id), texts(store, new.id)) == (["resumed"], ["new"])
    assert not is_anywhere(direct, "walrus")


def test_the_size_limit_takes_the_oldest_conversations(direct, store):
    talks = [Talk(direct, days_ago=20 - n).user(os.urandom(40_000).hex(" ", 8)) for n in range(12)]
    index(direct, store)
    deletion.finish(retention.apply(store, Retention(max_size="2MB")))
    left = [chat.id for chat in reading.chats(store)]
    assert store.used_bytes() <= 2_000_000 and left and left == [talk.id for talk in talks[::-1][: len(left)]]
    assert index(direct, store, rebuild=True).added == {}


def test_what_git_ignores_or_filters_is_left_out(direct, store):
    shop = direct.write("shop/.gitignore", "local.py\n.worktrees/\n").parent
    direct.write("shop/.gitattributes", "vault.txt filter=git-crypt\n")
    direct.write("shop/vault.txt", "")
    direct.write("shop/app.py", "")
    direct.text("sh", "-c", "git init -qb main && git add .", cwd=shop)
    talk = Talk(direct, shop).runs("make", "error: no", 1)
    for name in ("local.py", "gone/local.py", "vault.txt"):
        talk.edits(name, "a", "walrus")
    talk.calls("Read", {"file_path": f"{shop}/local.py"}).gets("walrus")
    talk.edits("app.py", "a", "tracked").edits("new.py", "a", "untracked").runs("make")
    Talk(direct, shop / ".worktrees/gone").edits("app.py", "a", "branched").edits("local.py", "a", "walrus")
    index(direct, store)
    assert not is_anywhere(direct, "walrus")
    assert [word for word in ("tracked", "untracked", "branched") if not hits(store, word)] == []
    assert store.rows("SELECT path FROM edits ORDER BY path") == [("app.py",), ("new.py",)]


def test_hidden_files_stay_out_whichever_tool_touches_them(direct, store):
    hidden = direct.write("hidden/.mwignore", 'capture = "off"').parent
    keys = direct.write(".ssh/config", "").parent
    talk = Talk(direct)
    for directory in (hidden, keys):
        talk.calls("Grep", {"path": str(directory)}).gets("a:walrus")
    talk.calls("NotebookEdit", {"notebook_path": f"{hidden}/a.ipynb", "new_source": "walrus"}).gets("ok")
    talk.calls("apply_patch", {"input": "*** Begin Patch\n*** Add File: .env\n+A=walrus"}).gets("no", True)
    talk.calls("Grep", {"pattern": "A"}).gets(".env:1:A=walrus\n/shop/.env-2-B=walrus\napp.py:3:A = seal")
    index(direct, store)
    assert not is_anywhere(direct, "walrus") and hits(store, "seal")


def test_a_mention_of_a_reminder_hides_nothing(direct, store):
    talk = Talk(direct).user("is <system-reminder> a tag?<system-reminder>walrus</system-reminder>")
    talk.user("cut<system-reminder>\nwalrus")
    index(direct, store)
    assert texts(store, talk.id) == ["is <system-reminder> a tag?", "cut"]
