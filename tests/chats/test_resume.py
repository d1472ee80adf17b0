"""mw resume and mw transfer."""

import json
import os
import shlex
import stat
import sys
import uuid
from pathlib import Path

import pytest
from memorywhale.chats import indexing, reading, roots
from memorywhale.chats.resuming import resumption
from memorywhale.chats.transfer import Surroundings, formats, transfer
from memorywhale.chats.transfer.messages import Message, dialogue
from memorywhale.chats.usage import usage
from memorywhale.core.config import Resume, parse_config
from memorywhale.core.errors import MwError
from memorywhale.sources.registry import READERS
from memorywhale.store.database import Store

TOKEN = "ghp_" + "a1B2" * 9
CALL = [{"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": "make"}}]
RESULT = [
    {"type": "tool_result", "tool_use_id": "toolu_1", "is_error": True, "content": "Exit code 2\nno foo"}
]
TALK = [("user", f"Build it with {TOKEN}"), ("assistant", CALL), ("user", RESULT)]
TALK += [("assistant", "It lacks foo.\u2028🐋"), ("user", "Get it"), ("assistant", "Done.")]


class Desk:
    def __init__(self, box):
        self.box, self.home, self.store, self._hour = box, str(box.home), Store(box.data), 0
        self.shop = box.home / "my shop.v2"
        self.shop.mkdir()
        self.environment = {"PATH": f"{self.home}/bin"}

    def converse(self, name, talk=TALK, *, cwd=None, place=".claude/projects/x", session=None):
        self._hour += 1
        lines = []
        for number, (role, content) in enumerate(talk):
            message = {"content": content, "usage": {"input_tokens": 9} if role == "assistant" else None}
            line = {"type": role, "uuid": f"{name}{number}", "sessionId": session or name, "message": message}
            lines.append(line | {"cwd": str(cwd or self.shop), "timestamp": 1.78e9 + 3600 * self._hour})
        path = self.box.write(f"{place}/{name}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
        indexing.index(self.store, [("claude", str(path))], gently=True)
        return path

    def install(self, program, script=""):
        self.box.write(f"bin/{program}", f"#!{sys.executable} -S\nimport json, os, sys\n{script}\n").chmod(
            0o755
        )

    def resume(self, name=None, source=""):
        return resumption(self.store, name, source, str(self.shop), self.environment, self.home)

    def transfer(self, name, target, **options):
        return transfer(
            self.store, name, target, Surroundings(self.home, self.home, self.environment), **options
        )

    def said(self, name, mode="compact", turns=None):
        return [text for _, text in dialogue(self.store, reading.find(self.store, name)[0], mode, turns)[0]]

    def files(self):
        return set(self.box.home.rglob("*"))


@pytest.fixture
def desk(direct):
    made = Desk(direct)
    made.install("claude", "print(json.dumps([os.getcwd(), *sys.argv[1:]])); sys.exit(7)")
    yield made
    made.store.close()


def test_the_engine_runs_in_the_conversations_directory_and_gets_the_id_as_it_is(desk):
    desk.converse(name := "-x $(touch ran); 'a")
    done = desk.box.call("mw", "resume", "--", name, env={"PATH": f"{desk.home}/bin:{desk.box.env['PATH']}"})
    assert (done.returncode, json.loads(done.stdout)) == (7, [str(desk.shop), f"--resume={name}"])
    assert shlex.split(desk.resume(name).line) == ["cd", str(desk.shop), "&&", "claude", f"--resume={name}"]


def test_with_no_id_it_is_the_latest_here_and_a_subagent_gives_its_parent(desk):
    with pytest.raises(MwError, match="no conversation began in this directory"):
        desk.resume()
    desk.converse("first")
    desk.converse("second")
    desk.converse("elsewhere", cwd=desk.home)
    desk.converse("agent-a", place=".claude/projects/x/first/subagents", session="first")
    desk.converse("agent-b", place=".claude/projects/x/lost/subagents", session="lost")
    assert desk.resume().arguments == ["claude", "--resume", "second"]
    assert desk.resume("agent-a").arguments == ["claude", "--resume", "first"]
    with pytest.raises(MwError, match="parent is not indexed"):
        desk.resume("agent-b")
    with pytest.raises(MwError, match="no codex conversation"):
        desk.resume(source="codex")


def test_a_session_in_another_home_is_resumed_with_that_home(desk):
    desk.converse("usual")
    desk.converse("work", place="work/projects/x")
    assert desk.resume("usual").environment == {}
    assert desk.resume("work").environment == {"CLAUDE_CONFIG_DIR": f"{desk.home}/work"}


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("claude resume {id}", ["resume", "--", "-a"]),
        ("claude -- {id}", ["--", "-a"]),
        ("claude --id={id} 'two words' {cwd}", ["--id=-a", "two words", "CWD"]),
    ],
)
def test_the_command_can_be_configured(desk, command, arguments):
    desk.converse("-a")
    desk.box.configure(f'[resume]\nclaude = "{command}"')
    assert [each.replace(str(desk.shop), "CWD") for each in desk.resume("-a").arguments[1:]] == arguments


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("claud = 'x'", "unknown field"),
        ("pi = 'pi \"a'", "closing quotation"),
        ("pi = 'pi {session}'", "use {id}"),
        ("pi = 'sh -c \"pi {id}\"'", "alone or after"),
    ],
)
def test_a_bad_command_is_refused(line, cause):
    with pytest.raises(ValueError, match=cause):
        parse_config(f"[resume]\n{line}")


def test_every_engine_has_a_setting():
    assert set(READERS) <= set(Resume.__struct_fields__)


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda desk, path: path.unlink(), "one.jsonl is gone"),
        (lambda desk, path: desk.shop.rmdir(), "its directory .* is gone"),
        (lambda desk, path: desk.environment.update(PATH="/nowhere"), "claude is not installed"),
        (lambda desk, path: desk.box.configure("resume.claude = ''"), "claude has no command"),
    ],
)
def test_what_cannot_be_resumed_can_be_transferred(desk, mishap, cause):
    mishap(desk, desk.converse("one"))
    with pytest.raises(MwError, match=f"{cause}.*`mw transfer --to ENGINE one`"):
        desk.resume("one")
    assert desk.transfer("one", "codex").cwd == (str(desk.shop) if desk.shop.exists() else desk.home)


@pytest.mark.parametrize("target", ["claude", "codex", "copilot", "cursor", "pi"])
def test_a_copy_is_private_reads_back_and_counts_nothing_again(desk, target):
    desk.converse("one")
    before, spent = desk.files(), usage(desk.store)
    done = desk.transfer("one", target, mode="strict")
    assert {stat.S_IMODE(path.stat().st_mode) for path in desk.files() - before} == {0o600, 0o700}
    indexing.index(desk.store, roots.files_in(roots.roots_here([target], {}, desk.home)), gently=True)
    assert desk.said(done.conversation) == [
        "Build it with [REDACTED]",
        "[Record of an earlier tool call: Bash, exit 2]\n| $ make\n| no foo\n\nIt lacks foo.\u2028🐋",
        "Get it",
        "Done.",
    ]
    assert (usage(desk.store), desk.store.value("SELECT count(*) FROM runs")) == (spent, 1)
    desk.install("cursor-agent" if target == "cursor" else target)
    assert desk.resume(done.conversation).line == done.resume


def test_compact_keeps_what_was_said_without_repeats(desk):
    loop = [("user", "go"), ("assistant", "Not yet.")]
    desk.converse("one", [("assistant", "Hello"), ("user", "hi"), ("user", "hi"), *TALK[1:4], *loop * 3])
    opening, *rest = desk.said("one")
    assert "copied from another tool" in opening
    assert rest == ["Hello", "hi", "It lacks foo.\u2028🐋", "go", "Not yet.\n\n[This exchange came 3 times.]"]
    assert desk.said("one", turns=2) == ["go", "Not yet."] * 2
    assert desk.said("one", "strict").count("go") == 3


def test_a_pattern_added_since_indexing_is_masked_too(desk):
    desk.converse("one", [("user", "ship ACME-7"), *TALK[1:]])
    desk.box.configure("redact.patterns = ['ACME-[0-9]+', 'foo']")
    transcript = desk.transfer("one", "claude", mode="strict", dry_run=True).transcript
    assert "ship [REDACTED]" in transcript and "ACME" not in transcript and "foo" not in transcript


def test_pi_gets_sixty_turns_unless_told_and_never_over_four_hundred(desk):
    desk.converse("one", [(role, f"{role} {n}") for n in range(410) for role in ("user", "assistant")])
    asked = ("pi", None), ("pi", 1000), ("codex", None)
    done = [desk.transfer("one", target, turns=turns, dry_run=True) for target, turns in asked]
    assert [(each.messages, each.turns_left_out) for each in done] == [(120, 350), (800, 10), (820, 0)]


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(desk, monkeypatch):
    desk.converse("one")
    monkeypatch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=1))
    path = Path(desk.transfer("one", "claude").path)
    path.write_text("theirs")
    with pytest.raises(MwError, match="exists already"):
        desk.transfer("one", "claude")
    before, replace = desk.files(), os.replace
    monkeypatch.setattr(
        os, "replace", lambda old, new: replace(old, new if "yaml" in new else f"{new}/no/room")
    )
    with pytest.raises(MwError, match=r"events\.jsonl: No such file"):
        desk.transfer("one", "copilot")
    assert (desk.files(), path.read_text()) == (before, "theirs")


def test_opencode_imports_its_copy_itself(desk):
    desk.converse("one")
    with pytest.raises(MwError, match="opencode is not installed"):
        desk.transfer("one", "opencode")
    desk.install("opencode", "print('Failed to read session data')")
    with pytest.raises(MwError, match="failed: Failed to read"):
        desk.transfer("one", "opencode")
    keep = "os.link(sys.argv[2], 'got'); print('Imported session:', json.load(open('got'))['info']['id'])"
    desk.install("opencode", keep)
    done, got = desk.transfer("one", "opencode"), desk.shop / "got"
    ids = [each["info"]["id"] for each in json.loads(got.read_text())["messages"]]
    assert len(ids) == 4 and ids == sorted(ids) and done.resume.endswith(f"--session {done.conversation}")
    assert (got.stat().st_nlink, stat.S_IMODE(got.stat().st_mode)) == (1, 0o600)


def test_opencode_goes_on_with_the_model_that_it_used_last(desk):
    desk.converse("used")
    desk.store.execute("UPDATE conversations SET engine = 'opencode'")
    desk.store.execute("UPDATE usage SET provider = 'acme', model = 'big', output = 1")
    desk.converse("one")
    prompt = json.loads(desk.transfer("one", "opencode", dry_run=True).transcript)["messages"][0]
    assert prompt["info"]["model"] == {"providerID": "acme", "modelID": "big"}


def test_claudes_folder_is_named_by_utf16_units():
    def folder(cwd):
        return formats.claude(formats.Copy("", cwd, [Message("user", "hi")], 0)).path.partition("/")[0]

    assert folder("/home/my_app v1.2 é🐋") == "-home-my-app-v1-2----"
    # As Claude Code itself named it.
    assert folder(f"/home/dev/shop/my_app v1.2 é🐋/{'a' * 90}/{'b' * 90}")[199:] == "b-1hx12"


def test_the_command_says_where_it_went_and_a_dry_run_writes_nothing(desk):
    desk.converse("one")
    before = desk.files()
    dry = desk.box.call("mw", "transfer", "one", "--to", "Codex", "--turns", "1", "--dry-run")
    assert b"would write 2 messages (without the first 1 turn)" in dry.stderr
    assert b"Get it" in dry.stdout and b"Build it" not in dry.stdout and desk.files() == before
    told = desk.box.text("mw", "transfer", "one", "--source", "claude", "--to", "codex")
    (path,) = desk.box.home.glob(".codex/sessions/*/*/*/rollout-*.jsonl")
    assert told.splitlines() == [
        f"Wrote 4 messages to {path}",
        f"Resume it with: cd '{desk.shop}' && codex resume {path.stem[-36:]}",
    ]
