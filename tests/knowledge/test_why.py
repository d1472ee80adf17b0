"""From a line to its commit, its decision and the work behind it."""

import json
import os
import subprocess
import time
from datetime import UTC, datetime

import pytest
from desk import NO_YAML, Desk
from memorywhale.chats import indexing
from memorywhale.ipc.messages import Caller

TEN = "".join(f"line {n}\n" for n in range(10))
NAME_ERROR = "NameError: name 'DAYS' is not defined"


class Repo:
    """Every commit has the same time unless told otherwise, as a quick script's have."""

    def __init__(self, mw, name="shop"):
        self.mw, self.root, self.time = mw, mw.box.home / name, int(time.time()) - 1000
        self.root.mkdir()
        self.git("init", "-b", "main")
        mw.caller = Caller(cwd=str(self.root), home=str(mw.box.home))

    def git(self, *arguments):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.mw.box.home)}
        for role in ("AUTHOR", "COMMITTER"):
            environment |= {f"GIT_{role}_NAME": "Ann", f"GIT_{role}_EMAIL": "ann@example.org"}
            environment[f"GIT_{role}_DATE"] = f"{self.time} +0000"
        done = subprocess.run(
            ["git", *arguments], cwd=self.root, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, subject, files, *options):
        for name, text in files.items():
            self.mw.box.write(self.root / name, text)
        self.git("add", "-A")
        self.git("commit", "-m", subject, *options)
        return self.git("rev-parse", "HEAD")

    def decide(self, text="Why: because"):
        self.mw("why", "save", "--summary-file", self.mw.box.write("memory.md", text))

    def collect(self):
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "--prune=now")

    def decided(self, revision="HEAD"):
        return [each["why"] for each in self.mw.json("why", "show", "--commit", revision)]


@pytest.fixture(autouse=True)
def own_home(direct, monkeypatch):
    """Git reads the user's config."""
    monkeypatch.setenv("HOME", str(direct.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


@pytest.fixture
def repo(mw):
    made = Repo(mw)
    made.commit("first", {"a.py": TEN})
    return made


def test_a_line_is_followed_through_a_rename_and_uncommitted_lines(mw, repo):
    sha = repo.commit("keep 90 days", {"a.py": TEN + "DAYS = 90\n"})
    repo.decide()
    odd = '-b "é" *.py'
    repo.git("mv", "--", "a.py", odd)
    assert mw.json("why", f"./{odd}:11")["changes"][0]["commit"] == sha
    repo.time += 5
    repo.commit("rename", {})
    repo.time += 5
    repo.commit("reuse the name", {"a.py": "new\n"})
    repo.decide("Why: another file")
    (repo.root / odd).write_text("fresh\n" + TEN + "DAYS = 90\n")
    (change,) = mw.json("why", f"./{odd}:12:3")["changes"]
    assert (change["commit"], change["path"], change["decisions"][0]["why"]) == (sha, "a.py", "because")
    fresh = mw.json("why", f"./{odd}#L1")
    assert (fresh["uncommitted_lines"], fresh["changes"]) == (1, [])
    assert [each["why"] for each in fresh["other_decisions"]] == ["because"]
    assert [each["lines"] for each in mw.json("why", f"./{odd}")["changes"]] == [1, 10]
    assert "no decision was saved" in mw("why", f"./{odd}:2-3")
    repo.commit("odd", {})
    repo.decide("Why: odd")
    assert mw.json("why", "list")[0]["files"] == [odd]


def test_what_blame_cannot_tell(mw, repo):
    repo.commit("second", {"b.py": "b\n"})
    repo.decide()
    (repo.root / "b.py").unlink()
    (repo.root / "new.py").write_text("x\n")
    assert "gone" in (shown := mw("why", "b.py")) and "because" in shown
    assert "not committed" in mw("why", "new.py:1")
    assert "only 10 lines" in mw.refusal("why", "a.py:11")
    assert "there is no file" in mw.refusal("why", "serach")
    assert "not in a git repository" in mw.refusal("why", "../.bashrc")
    repo.git("clone", "--depth=1", f"file://{repo.root}", "../shallow")
    found = mw.json("why", "../shallow/a.py:1")
    assert found["changes"] == [] and "shallow" in found["caveats"][0]


@pytest.mark.parametrize(
    ("subject", "text", "options"),
    [
        ("reworded", "DAYS = 90\n", ()),
        ("keep", "DAYS = 91\n", ()),
        ("reworded", "DAYS = 90\nHOURS = 2\n", ()),
        ("keep", "DAYS = 90\n", ("--reset-author",)),
    ],
)
def test_a_decision_survives_an_amend(repo, subject, text, options):
    old = repo.commit("keep", {"a.py": TEN + "DAYS = 90\n"})
    repo.decide()
    repo.time += 60
    repo.commit(subject, {"a.py": TEN + text}, "--amend", *options)
    repo.collect()
    assert (repo.decided(), repo.decided("HEAD~"), repo.decided(old)) == (["because"], [], ["because"])


def test_lookalikes_keep_their_own_decisions_through_a_rebase_and_a_pick(mw, repo):
    repo.git("checkout", "-b", "work")
    for number in (1, 2, 3):
        repo.commit("wip", {"a.py": TEN + "".join(f"step {n}\n" for n in range(number))})
        if number != 2:
            repo.decide(f"Why: {number}")
    assert repo.decided("HEAD~") == []
    repo.git("checkout", "main")
    repo.commit("context", {"a.py": TEN.replace("line 8", "eight")})
    repo.git("rebase", "main", "work")
    repo.collect()
    assert [repo.decided(f"work~{n}") for n in range(4)] == [["3"], [], ["1"], []]
    repo.git("checkout", "main")
    repo.time += 60
    repo.git("cherry-pick", "work~2")
    (decision,) = mw.json("why", "a.py:11")["changes"][0]["decisions"]
    assert (decision["why"], "since rewritten" in decision["reason"]) == ("1", True)


def test_other_commits_do_not_get_it(mw, repo):
    repo.commit("toggle", {"a.py": TEN + "ON = 1\n"})
    repo.decide()
    repo.time += 60
    repo.commit("toggle", {"a.py": TEN})
    repo.commit("toggle", {"a.py": TEN + "ON = 1\n"})
    assert repo.decided() == repo.decided("HEAD~") == []
    repo.time -= 60
    repo.git("reset", "--hard", "HEAD~3")
    repo.commit("unrelated", {"a.py": TEN + "OTHER = 2\n"})
    assert repo.decided() == []
    other = Repo(mw, "other")
    other.time = repo.time
    other.commit("toggle", {"a.py": "ON = 2\n"})
    assert other.decided() == []


def test_none_of_the_repositorys_programs_runs(mw, repo):
    repo.commit("attributes", {".gitattributes": "*.py diff=x\n*.enc filter=x\n", "b.enc": "b\n"})
    signed = repo.git("cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n"
    )
    repo.git("reset", repo.git("hash-object", "-wt", "commit", str(mw.box.write("signed", signed))))
    program = mw.box.write("program", f"#!/bin/sh\ntouch {mw.box.home}/ran\n")
    program.chmod(0o755)
    for key in ("diff.x.textconv", "diff.x.command", "diff.external", "filter.x.clean", "gpg.program"):
        repo.git("config", key, str(program))
    for key, value in {"core.fsmonitor": program, "core.pager": program, "log.showSignature": "true"}.items():
        repo.git("config", key, str(value))
    (repo.root / "a.py").write_text(TEN + "more\n")
    before = {path: path.read_bytes() for path in (repo.root / ".git").rglob("*") if path.is_file()}
    repo.decide()
    assert mw.json("why", "a.py")["uncommitted_lines"] == 1
    assert "through a filter" in (shown := mw("why", "b.enc:1")) and "because" in shown
    assert not (mw.box.home / "ran").exists()
    assert before == {path: path.read_bytes() for path in (repo.root / ".git").rglob("*") if path.is_file()}


def converse(mw, repo, name, request, tool="Edit", **given):
    given = {"file_path": str(repo.root / "a.py"), "old_string": ""} | given if tool == "Edit" else given
    turns = [
        ("user", request),
        ("assistant", [{"type": "tool_use", "id": f"t{name}", "name": tool, "input": given}]),
        (
            "user",
            [{"type": "tool_result", "tool_use_id": f"t{name}", "content": "The file has been updated."}],
        ),
    ]
    shared = {"sessionId": name, "cwd": str(repo.root), "timestamp": datetime.now(UTC).isoformat()}
    lines = [
        json.dumps(
            shared | {"type": role, "uuid": f"{name}{n}", "message": {"role": role, "content": content}}
        )
        for n, (role, content) in enumerate(turns)
    ]
    path = mw.box.write(f".claude/projects/x/{name}.jsonl", "\n".join(lines) + "\n")
    indexing.index(mw.store, [("claude", str(path))], gently=True)


def test_the_failures_and_conversations_that_led_to_it(mw, repo):
    desk = Desk(mw.box, repo.root, mw.store)
    desk.type("python a.py", NO_YAML)
    desk.type("pip install pyyaml")
    failed = desk.type(
        "python a.py", NO_YAML.replace("ModuleNotFoundError: No module named 'yaml'", NAME_ERROR)
    )
    desk.type("vim a.py", during=lambda: (repo.root / "a.py").write_text(TEN + "DAYS = 90\n"))
    desk.type("python a.py")
    converse(mw, repo, "kept", "keep logs for a quarter", new_string="DAYS = 90\n")
    converse(mw, repo, "dropped", "try something else", new_string="WEEKS = 1\n")
    converse(mw, repo, "closing", "commit it", "Bash", command="git commit -am 'keep 90 days'")
    repo.time = int(time.time()) + 1
    repo.commit("keep 90 days", {})
    (change,) = mw.json("why", "a.py:11")["changes"]
    assert [(each["link"], each["fix"]) for each in change["failures"]] == [
        ("edit", "editing a.py"),
        ("time", "pip install pyyaml"),
    ]
    assert [(each["conversation"], each["request"]) for each in change["conversations"]] == [
        ("kept", "keep logs for a quarter"),
        ("closing", "commit it"),
    ]
    assert f"fixes: c:{failed} $ python a.py" in mw("why", "a.py:11")
    repo.git("config", "user.email", "bob@example.org")
    assert len(mw.json("why", "a.py:11")["changes"][0]["failures"]) == 1
    repo.time += 5
    repo.commit("later", {"a.py": TEN + "DAYS = 90\nMORE = 1\n"})
    (later,) = mw.json("why", "a.py:12")["changes"]
    assert later["failures"] == later["conversations"] == []


def test_the_daemon_gives_the_same_answers(mw, repo):
    repo.decide()
    del mw.box.env["MEMORYWHALE_NO_DAEMON"]
    mw.box.daemon()
    for arguments in (["a.py:1"], ["search", "because", "--file", "a.py"]):
        assert json.loads(mw.box.text("mw", "why", *arguments, "--json", cwd=repo.root)) == mw.json(
            "why", *arguments
        )
    assert "only 10 lines" in mw.box.refusal("mw", "why", "a.py:11", cwd=repo.root)
