"""mw index, chats, chat and turns, the daemon's part, and the MCP tools."""

import json
import shutil
import subprocess

import psutil
import pytest
from memorywhale.chats import reading
from memorywhale.chats.given import import_session
from memorywhale.core.errors import MwError
from memorywhale.daemon import trees
from memorywhale.knowledge.remembering import Origin
from memorywhale.serve.chat_tools import TOOLS
from sandbox import eventually, is_gone
from talk import Talk, hits, index, texts


def test_pages_are_bounded_and_add_up(direct, store):
    talk, said = Talk(direct), ["short", "é" * 250, "x" * 90, "y" * 90, "end"]
    for text in said:
        talk.user(text)
    index(direct, store)
    cursor, read = "", {}
    while cursor is not None:
        page = reading.page(store, talk.id[:13].upper(), cursor=cursor, limit=2, characters=100)
        assert 0 < len(page.turns) <= 2 and sum(len(turn.text) for turn in page.turns) <= 100
        for turn in page.turns:
            read[turn.id] = read.get(turn.id, "") + turn.text
        cursor = page.next
    assert list(read.values()) == said
    assert reading.page(store, "2000000005").turns[0].id == 2_000_000_003
    # The turn that was asked for is on the page, however long those before it are.
    assert 2_000_000_003 in [turn.id for turn in reading.page(store, "2000000003", characters=100).turns]
    Talk(direct).user("other")
    index(direct, store)
    with pytest.raises(MwError, match="give more of it"):
        reading.page(store, "0")


def test_agents_read_the_same_pages(direct, store):
    talk = Talk(direct).user("hello\nThat is the end.").runs("make", "no", 2)
    direct.write(".codex/memories/MEMORY.md", "a memory")
    index(direct, store)

    def use(tool, **given):
        return tool.run(store, tool.parse(given), Origin())

    assert f"Conversation {talk.id}: claude" in use(TOOLS[0], cwd="/shop") and "No such" in use(
        TOOLS[0], cwd="/sho"
    )
    assert use(TOOLS[1], id=talk.id, turns=1).endswith(
        '| That is the end.\nThere is more: call again with cursor "2".'
    )
    assert "c:1, exit 2" in use(TOOLS[1], id=talk.id, cursor=2) and "| a memory" in use(
        TOOLS[1], id=5_000_000_001
    )


def session(*messages):
    return json.dumps(
        {"session_id": "s-42", "agent_id": "a", "provider": "Codex", "messages": messages}
    ).encode()


@pytest.mark.parametrize(
    ("last", "complaint"),
    [
        ({"role": "robot", "content": "x"}, "message 2 has the role 'robot'"),
        ({"role": "user", "content": " "}, "message 2 is blank"),
        ({"role": "user", "content": "x", "at": 1_700_000_000_000}, "message 2 is dated before"),
        ({"role": "user"}, "missing required field `content`"),
    ],
)
def test_a_bad_session_imports_nothing(store, last, complaint):
    with pytest.raises(MwError, match=complaint):
        import_session(store, session({"role": "user", "content": "hi", "at": 1_800_000_000_000}, last), "/")
    assert reading.chats(store) == []


def test_the_commands_with_no_daemon(direct, store):
    talk = Talk(direct).user("why \x1b]0;x\a is the zebra\u202e slow")
    assert direct.json("chats") == [] and direct.json("index", "--detect")[0]["is_on"] is False
    assert "read 1 of 1 file: 1 conversation, 1 turn" in direct.text(
        "mw", "index", "--only-source", "Claude-Code"
    )
    talk.says("the okapi did it")
    assert direct.json("show", "2000000002")["conversation"] == talk.id
    assert "why  is the zebra\\u202e slow" in direct.text("mw", "chat", talk.id[:8])
    messages = {"role": "User", "content": "hi"}, {"role": "tool", "content": "42", "name": "calc"}
    path = direct.write("s.json", b"\xef\xbb\xbf" + session(*messages))
    assert direct.json("chat", "import", str(path))["turns"] == 2
    assert import_session(store, path.read_bytes(), "/").turns == 0
    assert direct.json("rm", "chat", talk.id) == {"removed": [talk.id]}
    assert [(chat.id, chat.source) for chat in reading.chats(store)] == [("s-42", "codex")]
    assert "not an agent" in direct.refusal("mw", "index", "--only-source", "clod", status=2)


def test_turns_are_searchable_as_they_arrive(direct, store):
    argv = ["mw", "turns", "--session", "s1", "--cwd", "/shop"]
    with subprocess.Popen(argv, env=direct.env, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b'{"direction":"user","text":"a zebra","verdict":"enqueue","group":3}\r\n')
        process.stdin.flush()
        eventually(lambda: hits(store, "zebra"))
        rest = b'\n{oops\n{"direction":"agent","text":" "}\n{"direction":"agent","text":"yes"}'
        errors = process.communicate(rest, timeout=20)[1]
    assert (process.returncode, errors.count(b"\n")) == (0, 1) and b"line 3" in errors
    assert texts(store, "s1") == ["a zebra", "yes"]
    assert reading.page(store, "s1").turns[0].details == {"verdict": "enqueue", "group": 3}


def test_the_daemon_follows_the_roots_that_mw_index_found(box):
    def is_found(word):
        return word.encode() in box.stored_text()

    daemon = box.daemon()
    talk = Talk(box).user("first")
    shutil.move(box.home / ".claude", box.home / "moved")
    talk.path = box.home / "moved" / talk.path.relative_to(box.home / ".claude")
    box.text("mw", "index", env={"CLAUDE_CONFIG_DIR": str(box.home / "moved")})
    eventually(lambda: is_found("first") and talk.says("second"))
    eventually(lambda: is_found("second"))
    talk.says("third")
    box.write("moved/projects/new/s/subagents/agent-a.jsonl", talk.line("user", "fourth"))
    box.write(".codex/memories/MEMORY.md", "fifth")
    eventually(lambda: all(map(is_found, ("third", "fourth", "fifth"))), 10)
    assert box.json("chat", talk.id)["conversation"]["turn_count"] == 3
    (indexer,) = [child for child in daemon.children() if child.name() == "mw-index"]
    assert indexer.nice() > psutil.Process().nice() or indexer.nice() == 19
    box.text("mw", "index", "--off")
    eventually(lambda: is_gone(indexer))


def test_a_large_tree_gets_no_watches(tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "_MOST_DIRECTORIES", 3)
    for name in ("small/a", "large/a/b/c"):
        (tmp_path / name).mkdir(parents=True)
    watcher, both = trees.Trees(), [str(tmp_path.resolve() / name) for name in ("large", "small")]
    watcher.watch(both)
    assert list(map(watcher.is_watched, both)) == [False, True]
    watcher.watch([])
