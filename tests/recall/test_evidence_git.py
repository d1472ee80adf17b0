import http.server
import json
import socket
import subprocess
import threading

import pytest
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.recall.evidence.git_fix import diagnose
from memorywhale.recall.evidence.git_shapes import SHAPES
from recorded import mw, record

START = """
save() { echo "$2" > "$1"; git add "$1"; git commit -qm "$2"; }
git init -q --bare -b main hub; git clone -q hub theirs; cd theirs; git checkout -qb main
save a first; git push -qu origin main; cd ..; git clone -q hub ours
cd theirs; save a theirs; save b theirs; git push -q; cd ../ours
"""
# The real git runs a stand-in for ssh, which says what OpenSSH would.
SSH = (
    """git -c ssh.variant=simple -c core.sshCommand='echo "%s" >&2; exit 255 #' fetch git@example.invalid:a"""
)
# The kind, what leads up to it, and the command that fails.
CASES = [
    ("push-rejected", "save c ours", "git push"),
    ("push-rejected", "save c ours; git fetch", "git push"),
    ("stale-lease", "save c ours", "git push --force-with-lease"),
    (
        "push-declined",
        "git pull; save c ours; ln -s $(which false) ../hub/hooks/pre-receive",
        "git push",
    ),
    ("merge-conflict", "save a ours", "git pull --no-rebase"),
    ("merge-conflict", "save a ours", "git pull --rebase"),
    ("merge-conflict", "echo ours > a; git stash; git pull", "git stash pop"),
    ("unfinished", "save a ours; git pull --no-rebase", "git commit -m x"),
    ("dirty-tree", "echo ours > a", "git pull"),
    ("dirty-tree", "echo ours > a; git fetch", "git rebase origin/main"),
    ("untracked-in-the-way", "echo ours > b", "git pull"),
    ("diverged", "save c ours", "git pull"),
    ("diverged", "save c ours", "git pull --ff-only"),
    ("unrelated-histories", "git checkout --orphan new; save c ours", "git merge main"),
    ("no-upstream", "git switch -c new", "git push"),
    ("detached-head", "git switch --detach", "git push"),
    ("locked", "touch .git/index.lock", "git add a"),
    ("no-identity", "git config user.useConfigOnly true; unset EMAIL", "git commit --allow-empty -m x"),
    ("dubious-ownership", "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1", "git status"),
    ("not-a-repository", "cd ..", "git status"),
    ("no-remote", "true", "git push nowhere"),
    ("unknown-name", "true", "git switch nothing"),
    ("unmerged-branch", "git switch -c new; save c ours; git switch main", "git branch -d new"),
    ("ssh-auth", "true", SSH % "git@example.invalid: Permission denied (publickey)."),
    ("host-key", "true", SSH % "Host key verification failed."),
    ("https-auth", "true", "git fetch http://127.0.0.1:$ASKS_FOR_LOGIN/a"),
    ("network", "true", "git fetch http://127.0.0.1:$NOT_LISTENING/a"),
    (None, "true", "git log --no-such-option"),
]


class AsksForLogin(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic realm=test")
        self.end_headers()


@pytest.fixture
def in_clone(box, need):
    need("git")
    with http.server.HTTPServer(("127.0.0.1", 0), AsksForLogin) as server, socket.socket() as deaf:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        deaf.bind(("127.0.0.1", 0))
        env = box.env | {
            "ASKS_FOR_LOGIN": str(server.server_port),
            "NOT_LISTENING": str(deaf.getsockname()[1]),
        }
        env |= {
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_EDITOR": "true",
            "EMAIL": "a@b.c",
        }
        box.write(".gitconfig", "[user]\nname = Someone\n")

        def run(before, command):
            script = f"{{ {START}\n{before}\n}} >/dev/null 2>&1\nexec 2>&1\n{command}"
            done = subprocess.run(
                ["sh", "-c", script], env=env, cwd=box.home, capture_output=True, timeout=60
            )
            return command, done.returncode, done.stdout.decode()

        yield run
        server.shutdown()


@pytest.mark.parametrize(("kind", "before", "command"), CASES)
def test_what_the_real_git_says_is_recognised(box, in_clone, kind, before, command):
    assert diagnose(record(box, in_clone(before, command))).kind == kind


def test_every_shape_has_a_case():
    assert {shape.name for shape in SHAPES} <= {kind for kind, _, _ in CASES}


@pytest.mark.parametrize("command", ["git pull --rebase", "git pull --no-rebase"])
def test_the_steps_end_a_conflict(box, in_clone, command):
    steps = "\n".join(diagnose(record(box, in_clone("save a ours", command))).steps).replace("FILE", "a")
    env = {"GIT_EDITOR": "true", "EMAIL": "a@b.c"}
    done = box.call("sh", "-ec", f"echo both > a\n{steps}\ngit push", cwd=box.home / "ours", env=env)
    assert done.returncode == 0, done.stderr


def test_it_says_what_it_has_seen_and_what_it_does_not_know(box):
    rejected = " ! [rejected]        %s (fetch first)\nerror: failed to push some refs\n"
    assert mw(box, "git-fix") == (0, "", "mw: no failed git commands\n")
    store = record(
        box,
        ("git push", 1, rejected % "main -> main"),
        ("git frob", 1, "git: 'frob' is not a git command.\n"),
        ("cd x && git push origin topic", 1, rejected % "topic -> topic"),
        ("git diff --quiet", 1, ""),
        ("cat .gitignore", 1, "cat: .gitignore: No such file or directory\n"),
        ("git status", 0, "Your branch and 'origin/main' have diverged,\n"),
        ("git log", 0, ""),
    )
    for text in ("on non-fast-forward, ask Kim first", "outdated: force a Push Rejected"):
        add_note(store, text, Origin(cwd=str(box.home)))
    store.execute("UPDATE notes SET status = 'stale' WHERE id = 2")
    text = mw(box, "git-fix").output
    for part in ("c:3 ·", "git pull --rebase", "Seen before: 1 time (c:1)", "Lesson n:1: on non-fast"):
        assert part in text
    assert "outdated" not in text
    assert "Not seen before" in mw(box, "git-fix", "c:1").output
    assert "didn't recognize" in mw(box, "git-fix", 2).output
    assert json.loads(mw(box, "git-fix", 6, "--json").output)["kind"] == "diverged"
    assert "not a git command" in mw(box, "git-fix", 5).errors
    assert "not known to have failed" in mw(box, "git-fix", 7).errors
