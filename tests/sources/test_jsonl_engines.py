"""What holds for Gemini, Copilot, Pi, Oh My Pi, OpenClaw, Grok and Muse alike."""

import json
import random
from pathlib import Path

import pytest
from jsonl_engines import ANSWER, ERROR, PLACES, PROMPT, SAMPLES, SHOP, Memory, place, read, transcript
from memorywhale.hooks.agents.payloads import read_call
from memorywhale.sources import records
from memorywhale.sources.records import Shell, Turn
from memorywhale.sources.registry import READERS

RECORDED = ("gemini", "copilot", "pi")
CONVERSATIONS = [*((engine, "basic") for engine in PLACES), *((engine, "edge") for engine in RECORDED)]


@pytest.mark.parametrize("engine", PLACES)
def test_a_conversation_is_read(tmp_path, engine):
    found = read(tmp_path, engine, transcript(engine))
    said = [(turn.role, turn.text) for turn in found.of(Turn) if turn.role != "tool"]
    assert said == [("user", PROMPT), ("assistant", ANSWER)]
    (build,) = (shell.call for shell in found.of(Shell) if shell.call.command == "./build.sh")
    assert (build.agent, build.cwd, build.exit_code) == (engine, SHOP, 2)
    assert ERROR in build.stdout.splitlines()
    assert "code" not in build.stdout.lower()
    assert "Wall time" not in build.stdout
    assert sum(usage.total for usage in found.usage.values()) == 60
    assert all(usage.model for usage in found.usage.values())
    assert not {records.UNKNOWN, records.MISSHAPEN} & set(+found.tally)


@pytest.mark.parametrize(("engine", "name"), CONVERSATIONS)
def test_reading_line_by_line_gives_the_same_and_no_hints(tmp_path, engine, name):
    text, piecewise = transcript(engine, name), Memory(engine)
    end = 0
    for line in text.splitlines(keepends=True):
        for part in (len(line) // 2, len(line)):
            piecewise.read(path := place(tmp_path, engine, text[: end + part]))
        end += len(line)
    at_once = Memory(engine, path)
    assert (piecewise.turns, piecewise.usage) == (at_once.turns, at_once.usage)
    del piecewise.tally[records.TORN]
    assert +piecewise.tally == +at_once.tally
    assert piecewise.read(path) == 0
    assert "MW-HINT" not in repr(at_once.turns)
    assert "vendor text" not in repr(at_once.turns)


@pytest.mark.parametrize("engine", RECORDED)
def test_a_call_is_the_one_that_its_hook_reported(tmp_path, engine):
    told = [
        shell.call
        for name in ("basic", "edge")
        for shell in read(tmp_path, engine, transcript(engine, name)).of(Shell)
    ]
    paths = [
        path
        for path in (SAMPLES / engine).glob("*.json")
        if not path.name.startswith(("event", "before", "pascal"))
    ]
    assert len(paths) >= 8
    for path in paths:
        hooked = read_call(engine, path.read_bytes())
        (call,) = (call for call in told if (call.session, call.command) == (hooked.session, hooked.command))
        # Copilot's `edge` recording lacks the hooks' records, which hold the id.
        if engine != "copilot" or path.stem in ("success", "failure"):
            assert call.key == hooked.key, path
        if not path.name.startswith(("large", "background")):
            facts = ("cwd", "stdout", "exit_code", "interrupted")
            assert [getattr(call, name) for name in facts] == [getattr(hooked, name) for name in facts], path


@pytest.mark.parametrize("engine", PLACES)
def test_unknown_and_misshapen_records_are_counted(tmp_path, engine):
    first, rest = transcript(engine).split(b"\n", 1)
    odd = (
        b'\n{"type": "novel", "payload_type": "novel", "payload": {}}\n'
        b'[1]\n{"type": 1, "id": 1, "params": 1}\n'
    )
    clean, found = read(tmp_path, engine, transcript(engine)), read(tmp_path, engine, first + odd + rest)
    assert found.turns == clean.turns
    assert found.tally - clean.tally == {records.UNKNOWN: 1, records.MISSHAPEN: 2}


def slots(value):
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from slots(value[key])


@pytest.mark.parametrize("engine", PLACES)
def test_a_wrong_value_anywhere_is_survived(tmp_path, engine):
    chance, original = random.Random(6), transcript(engine).splitlines()
    for _ in range(150):
        changed, number = list(original), chance.randrange(len(original))
        holder, key = chance.choice(list(slots(record := json.loads(original[number]))))
        holder[key] = chance.choice([None, -1, 1e300, 10**30, "", "\udc9f", [], [None], {}, {"a": []}, True])
        changed[number] = json.dumps(record).encode()
        found = read(tmp_path, engine, b"\n".join([*changed, b""]))
        assert {PROMPT, ANSWER} & {turn.text for turn in found.of(Turn)}


@pytest.mark.parametrize(
    ("engine", "variable", "value", "name"),
    [
        ("gemini", "GEMINI_CLI_HOME", "x", "x/.gemini/tmp/a/chats/parent/child.jsonl"),
        ("copilot", "COPILOT_HOME", "x", "x/session-state/flat.jsonl"),
        ("copilot", "COPILOT_HOME", "x", "x/otel/a/b.jsonl"),
        ("copilot", "COPILOT_OTEL_FILE_EXPORTER_PATH", "spans.log", "spans.log"),
        ("pi", "PI_CODING_AGENT_DIR", "x", "x/sessions/a/b.jsonl"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", "x", "x/b.jsonl"),
        ("omp", "XDG_DATA_HOME", "x", "x/omp/sessions/a/b.jsonl"),
        ("omp", "UNRELATED", "x", ".omp/profiles/work/agent/sessions/a/b.jsonl"),
        ("openclaw", "OPENCLAW_STATE_DIR", "x", "x/agents/a/sessions/b.jsonl.reset.2027"),
        ("grok", "GROK_HOME", "x", "x/sessions/a/b/updates.jsonl"),
        ("muse", "MUSE_SESSIONS_DIR", "x", "x/2027/01/02/a/subagent/b/session.jsonl"),
    ],
)
def test_files_are_found_where_the_client_keeps_them(tmp_path, engine, variable, value, name):
    path = tmp_path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    environment = {variable: str(tmp_path / value)}
    found = [
        (reader.engine, Path(file))
        for reader in map(READERS.get, PLACES)
        for root in reader.roots(environment, str(tmp_path))
        for file in reader.files(root)
    ]
    assert found == [(engine, path)]


def test_all_are_indexed_and_merged_with_their_hooks(direct):
    for engine in RECORDED:
        direct.text(
            "mw-remember", "--from-hook", engine, stdin=(SAMPLES / engine / "failure.json").read_bytes()
        )
    for engine in PLACES:
        place(direct.home, engine, b"".join(transcript(engine).splitlines(keepends=True)[:5]))
    direct.json("index")
    for engine in PLACES:
        place(direct.home, engine, transcript(engine))
    assert direct.json("index")["problems"] == []
    builds = direct.sql("SELECT agent, exit_code FROM runs WHERE command = './build.sh' ORDER BY agent")
    assert builds == [(engine, 2) for engine in sorted(PLACES)]
    answers = direct.sql("SELECT engine FROM turns WHERE role = 'assistant' ORDER BY engine")
    assert answers == [(engine,) for engine in sorted(PLACES)]
    assert direct.sql("SELECT sum(input + output + cache_read) FROM usage") == [(60 * len(PLACES),)]
    assert b"MW-HINT" not in direct.stored_text()
