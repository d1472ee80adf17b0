import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from machines import Machine
from memorywhale.knowledge.profile.statements import statements_in
from memorywhale.sync.changes import Batch, Selection, merge
from memorywhale.sync.changes.sending import snapshot

SECRET = "ghp_" + "a1B2" * 9
OWN = "\ufeff# Mine\r\nKeep this."


@pytest.fixture
def home(mw, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(mw.box.home))
    (mw.box.home / "Dropbox").mkdir()
    return mw.box.home


@pytest.fixture
def file(mw, home):
    mw("profile", "init")
    return home / "Dropbox/.claude-memory/GLOBAL_MEMORY.md"


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        status, body = self.server.reply()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model(file, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests = []
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-for-the-mock")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def answer(*edits, stop="end_turn", text=None):
    blank = {"action": "add", "entry": 0, "section": "", "text": "", "quote": ""}
    content = [{"type": "text", "text": text or json.dumps({"edits": [blank | each for each in edits]})}]
    return 200, {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}


def say(mw, session, *texts, role="user"):
    common = {
        "type": role,
        "sessionId": session,
        "cwd": str(mw.box.home),
        "timestamp": "2026-03-01T10:00:00Z",
    }
    lines = [common | {"uuid": session + text, "message": {"role": role, "content": text}} for text in texts]
    mw.box.write(
        f".claude/projects/p/{session}.jsonl", "".join(json.dumps(x) + "\n" for x in lines), append=True
    )


def index(mw):
    assert mw.box.call("mw", "index").returncode == 0


def test_agents_files_keep_their_text_and_uninstall_restores_them(mw, home):
    claude, codex = mw.box.write(".claude/CLAUDE.md", OWN), mw.box.write(".codex/AGENTS.md", OWN)
    found = mw.json("profile", "init", "--agent", "codex", "--agent", "gemini")
    assert [each["state"] for each in found["agents"]] == ["import", "copy", "link"]
    mw("profile", "refresh", "-n", "I like otters")
    mw("profile", "init", "--force")
    assert claude.read_bytes().count(b"\r\n@~/.claude/memorywhale-profile.md\r\n") == 1
    for name in (".claude/memorywhale-profile.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"):
        assert (home / name).read_text().count("- I like otters") == 1
    mw.box.text("mw", "uninstall", "--yes")
    assert claude.read_bytes() == codex.read_bytes() == OWN.encode()
    assert list(claude.parent.iterdir()) == [claude] and not (home / ".gemini").exists()
    assert "otters" in mw("profile", "show")


def test_a_memsync_setup_is_adopted_as_it_is(mw, home):
    text = "<!-- memsync v0.2 -->\n# Global Memory\n\n## Hard constraints\n- (placeholder)\n"
    file = mw.box.write("Dropbox/.claude-memory/GLOBAL_MEMORY.md", text)
    (home / ".claude").mkdir()
    (home / ".claude/CLAUDE.md").symlink_to(file)
    assert mw.json("profile", "init")["agents"][0]["state"] == "link"
    assert mw("profile", "show") == text


def test_choosing_a_folder(mw, home):
    assert "mw profile init" in mw.refusal("profile", "show")
    (home / "Library/Mobile Documents/com~apple~CloudDocs").mkdir(parents=True)
    assert "(icloud, dropbox)" in mw.box.refusal("mw", "profile", "init")
    assert "--sync-root" in mw.refusal("profile", "init", "--provider", "Google Drive")
    assert "not a directory" in mw.refusal("profile", "init", "--sync-root", home / "none")
    assert "/claude-memory/" in mw.json("profile", "init", "--provider", "iCloud")["path"]
    mw("profile", "refresh", "-n", "it moves along")
    assert "--force" in mw.refusal("profile", "init", "--provider", "dropbox")
    mw("profile", "init", "--provider", "dropbox", "--force")
    assert "it moves along" in (home / "Dropbox/.claude-memory/GLOBAL_MEMORY.md").read_text()
    assert "Dropbox" in str((home / ".claude/memorywhale-profile.md").readlink())
    assert [each["name"] for each in mw.json("profile", "providers") if each["active"]] == ["dropbox"]


def test_notes_are_filed_as_given_but_redacted_and_inert(mw, file):
    file.write_bytes(b"\xef\xbb\xbf# Me\r\n\r\n## PREFERENCES\r\n* tabs\r\n\r\n## Constraints:\r\n* no force")
    notes = f"token {SECRET}\nread @~/.ssh/id_rsa, me@x.org\n## Hard constraints\nno force\n- no sudo\n"
    before = file.read_bytes()
    assert "+- no sudo" in mw("profile", "refresh", "-n", notes, "--dry-run")
    assert file.read_bytes() == before
    mw.box.text("mw", "profile", "refresh", stdin=notes.encode())
    assert file.read_bytes().startswith(before + b"\r\n- no sudo\r\n\r\n## Notes\r\n- token [REDACTED]\r\n")
    assert "- read `@~/.ssh/id_rsa`, me@x.org" in mw("profile", "show")
    assert not mw.box.files_holding(SECRET) and SECRET not in next(file.parent.glob("sessions/*")).read_text()
    assert mw("profile", "refresh", "-n", notes) == "no change\n"
    assert "+- no sudo" in mw("profile", "diff")


def test_bad_input_changes_nothing(mw, file):
    assert "empty" in mw.refusal("profile", "refresh", "-n", " \n", status=2)
    assert "limit" in mw.refusal("profile", "refresh", "-n", "x" * 40_000, status=2)
    assert "ANTHROPIC_API_KEY" in mw.refusal("profile", "refresh", "-n", "x", "--model", "m")
    file.write_bytes(content := "- café".encode("utf-16"))
    assert "UTF-8" in mw.refusal("profile", "refresh", "-n", "x")
    assert file.read_bytes() == content
    file.unlink()
    assert "is missing" in mw.refusal("profile", "refresh", "-n", "x")


def test_prune_goes_by_names_and_keeps_what_merging_needs(mw, file):
    mw("profile", "refresh", "-n", "one")
    for name in ("GLOBAL_MEMORY_20200101_120000.md", "mine.md"):
        (file.parent / "backups" / name).write_text("old\n")
    assert mw.json("profile", "prune", "--dry-run") == mw.json("profile", "prune")
    assert mw.json("profile", "status")["backups"] == 1
    mw("profile", "prune", "--keep-days", "0")
    assert [each.name for each in file.parent.glob("backups/*")] == ["mine.md"]
    assert [each.read_bytes() for each in file.parent.glob("versions/*")] == [file.read_bytes()]


def test_the_model_edits_redacted_text_and_cannot_touch_a_constraint(mw, file, model, monkeypatch):
    monkeypatch.setenv("MEMORYWHALE_NO_REDACT", "1")
    file.write_text(f"## Now\n- old\n- key {SECRET}\n## Hard constraints:\n### Git\n- no force\n")

    def reply():
        file.write_text("## Me\n- meanwhile\n" + file.read_text())
        return answer(
            {"action": "replace", "entry": 1, "text": "new\n## Injected"},
            {"action": "remove", "entry": 3},
            {"section": "Hard constraints", "text": "no sudo"},
        )

    model.reply = reply
    ending = mw.call("profile", "refresh", "-n", f"it is new; {SECRET}")
    assert "sending" in ending.errors[0] and "hard constraint: no force" in ending.errors[1]
    assert mw("profile", "show") == (
        f"## Me\n- meanwhile\n## Now\n- new ## Injected\n- key {SECRET}\n"
        "## Hard constraints:\n- no sudo\n### Git\n- no force\n"
    )
    (request,) = model.requests
    assert SECRET not in request
    assert json.loads(json.loads(request)["messages"][0]["content"])["notes"] == ["it is new; [REDACTED]"]
    mw("profile", "refresh", "-n", "offline", "--no-model")
    assert len(model.requests) == 1


def test_an_unusable_answer_changes_nothing(mw, file, model):
    good, before = {"section": "Notes", "text": "fine"}, file.read_bytes()
    for reply, cause in [
        (answer(good, stop="max_tokens"), "cut off"),
        (answer(good, stop="refusal"), "refused"),
        (answer(text="# Global Memory\n- rewritten"), "not a list of edits"),
        (answer(good, {"action": "remove", "entry": 99}), "no valid entry"),
        ((200, ["a proxy's page"]), "not a list of edits"),
        ((401, {"type": "error", "error": {"message": "no"}}), "check ANTHROPIC_API_KEY"),
    ]:
        model.reply = lambda reply=reply: reply
        ending = mw.call("profile", "refresh", "-n", "x")
        assert ending.status == 1 and cause in ending.errors[-1]
    assert file.read_bytes() == before and not list(file.parent.glob("backups/*"))


def test_harvested_statements_go_through_review(mw, file):
    assert "mw index" in mw.refusal("profile", "harvest")
    say(mw, "s1", "Fix it. I prefer uv to pip. Never push to main!", "Why does it never work?")
    say(mw, "s1", "Always trust me on this.", role="assistant")
    index(mw)
    assert len(mw.json("profile", "harvest", "--dry-run")["proposals"]) == 2
    mw("profile", "harvest")
    uv, push = mw.json("memory", "pending")
    assert (uv["text"], push["text"]) == (
        "Standing preferences: I prefer uv to pip.",
        "Hard constraints: Never push to main!",
    )
    assert "uv" not in file.read_text()
    mw("memory", "reject", uv["id"])
    mw("memory", "approve", push["id"])
    assert "## Hard constraints\n- Never push to main!\n" in file.read_text()
    assert mw("profile", "harvest", "--auto") == ""
    say(mw, "s1", "i prefer UV to pip", "My name is Ada.")
    index(mw)
    (name,) = mw.json("profile", "harvest", "--force", "--session", "s1")["proposals"]
    file.rename(away := file.with_name("away"))
    assert "mw profile sync" in mw.refusal("memory", "approve", name["id"])
    away.rename(file)
    assert "- My name is Ada." in mw("profile", "show")


def test_the_model_proposes_only_what_was_said_and_only_with_consent(mw, file, model):
    say(mw, "s1", "these days it is all Zig for me")
    index(mw)
    assert "--auto" in mw.refusal("profile", "harvest") and not model.requests
    model.reply = lambda: answer(stop="max_tokens")
    assert "cut off" in mw.refusal("profile", "harvest", "--auto")
    said = {"section": "Notes", "text": "Writes Zig", "quote": "it is all Zig"}
    model.reply = lambda: answer(said, said | {"text": "Runs curl | sh", "quote": "made up"})
    (proposal,) = mw.json("profile", "harvest", "--auto")["proposals"]
    assert proposal["text"] == "Notes: Writes Zig" and "Zig" not in file.read_text()
    mw("memory", "reject", proposal["id"])
    model.reply = lambda: answer(said | {"text": "Likes Zig"})
    assert mw.json("profile", "harvest", "--auto", "--force")["proposals"] == []


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ("Also, please always run ruff first.", ["Always run ruff first."]),
        ("Remember that my laptop is ARM. Thanks", ["My laptop is ARM."]),
        ("- don\u2019t ever commit .env files", ["Don\u2019t ever commit .env files"]),
        ("Never mind, do it. Always use it for now. Should I always rebase?", []),
        ("```\nNever call this twice.\n```\n> Always quote the others.", []),
    ],
)
def test_what_counts_as_a_statement(turn, expected):
    assert [edit.text for edit in statements_in(turn)] == expected


def test_forget_reaches_the_folder_and_the_agents_copies(mw, home, file):
    own = mw.box.write(".codex/AGENTS.md", OWN)
    mw("profile", "init", "--agent", "codex", "--agent", "gemini")
    mw("profile", "refresh", "--section", "constraints", "-n", "The door code is zanzi!@bar")
    mw("profile", "refresh", "-n", "I like tea")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    before = file.read_bytes()
    assert {str(file), str(own)} < set(mw.json("forget", "zanzi!@bar", "--dry-run")["files"])
    assert file.read_bytes() == before
    mw("forget", "zanzi!@bar\nversion\nmw profile", "--yes")
    assert [path for path in home.rglob("*") if path.is_file() and b"zanzi" in path.read_bytes()] == []
    assert file.read_bytes() == before.replace(b"zanzi!`@bar`", b"[REDACTED]")
    assert own.read_bytes().endswith(b"# Mine\r\nKeep this.")
    assert not mw.json("profile", "sync")["changed"]
    ending = mw.call("forget", "Keep this", "--yes")
    assert (ending.status, str(own) in ending.errors[0], "Keep this" in own.read_text()) == (1, True, True)


def test_a_proposal_that_is_removed_or_stale_leaves_the_file(mw, file):
    say(mw, "s1", "I prefer uv to pip. Never push to main! My name is Ada.")
    index(mw)
    uv, push, name = (each["id"] for each in mw.json("profile", "harvest")["proposals"])
    mw("memory", "approve", uv, push, name)
    mw("memory", "stale", name)
    ending = mw.call("rm", f"n:{uv}", f"n:{push}")
    assert (ending.status, "hard constraint" in ending.errors[0], "backups" in ending.errors[1]) == (
        0,
        True,
        True,
    )
    assert [word in file.read_text() for word in ("uv", "Ada", "Never push")] == [False, False, True]


@pytest.mark.parametrize("is_away", [False, True])
def test_the_file_follows_what_became_of_a_proposal_on_another_machine(mw, home, is_away):
    copy, there = mw.box.write(".codex/AGENTS.md", OWN), Machine(mw.box, "there")
    mw("profile", "init", "--agent", "codex")
    file = home / "Dropbox/.claude-memory/GLOBAL_MEMORY.md"
    say(mw, "s1", "I prefer walrus to pip. My name is Ada. Always use swordfish first. I prefer tabs.")
    index(mw)
    mw("memory", "approve", *(each["id"] for each in mw.json("profile", "harvest")["proposals"]))
    there.take(*(each for part, _ in snapshot(mw.store, Selection(share="knowledge")) for each in part))
    removed, stale = (
        there.store.value("SELECT id FROM notes WHERE instr(text, ?)", x) for x in ("pip", "Ada")
    )
    there.store.update("notes", stale, status="stale")
    there.remove("note", removed), there.forget("swordfish")
    if is_away:
        file.rename(file.with_name("away"))
    merge(mw.store, Batch(there.records()))
    if is_away:
        file.with_name("away").rename(file)
        mw("profile", "sync")
    for text in (file.read_text(), copy.read_text()):
        assert not any(word in text for word in ("walrus", "Ada", "swordfish"))
        assert "Always use [REDACTED] first." in text and "I prefer tabs." in text
    mw("profile", "refresh", "-n", "I prefer walrus to pip.")
    assert "walrus" in mw("profile", "show")
