"""Agents' conversations, as the records that a reader of their files would give."""

from collections.abc import Iterator
from uuid import UUID

from ...core.calls import AgentCall
from ...sources.records import Document, Edit, Header, Record, Shell, Turn, Usage
from .work import Work

MODELS = {
    "claude": ("claude-opus-4-6", "claude-sonnet-4-5", "claude-haiku-4-5"),
    "codex": ("gpt-5-codex", "gpt-5"),
    "gemini": ("gemini-2.5-pro",),
    "opencode": ("claude-sonnet-4-5",),
    "copilot": ("gpt-5",),
}
_ENGINE_SHARES = (60, 25, 6, 5, 4)
# Of every 20 turns.
SHELL_SHARE = 3 / 20
_TURNS = ["user"] * 2 + ["assistant"] * 7 + ["shell"] * 3 + ["read"] * 4 + ["grep"] * 2 + ["edit"] * 2
_REQUESTS_PER_TURN, _SHARE_WITH_A_MEMORY = 0.4, 0.1


def conversation(work: Work, cwd: str, count: int, start: int, end: int) -> tuple[str, list[Record]]:
    """Its engine, and its records."""
    chance = work.chance
    (engine,) = chance.choices(list(MODELS), _ENGINE_SHARES)
    return engine, list(_records(work, engine, cwd, count, start, min((end - start) // count, 20_000)))


def _records(work: Work, engine: str, cwd: str, count: int, start: int, pace: int) -> Iterator[Record]:
    chance, topic = work.chance, work.topic()
    name, model = str(UUID(int=chance.getrandbits(128), version=4)), chance.choice(MODELS[engine])
    runs = work.runs(topic)

    def text(genre: str, median: float, spread: float = 1.0) -> str:
        size = 1 + round(median * chance.lognormvariate(0, spread))
        return work.texts.of(genre, size, chance.choice(topic))

    def said(median: float) -> str:
        return f"{work.vocabulary.sentence(chance, topic).capitalize()}. {text('prose', median, 1.3)}"

    yield Header(name, cwd, work.vocabulary.sentence(chance, topic, 6).capitalize())
    if chance.random() < _SHARE_WITH_A_MEMORY:
        yield Document(name, text("prose", 1000), cwd)
    for number, kind in enumerate(["user", *chance.choices(_TURNS, k=count - 1)]):
        key, at = f"call_{chance.randbytes(12).hex()}", start + number * pace
        path = f"{cwd}/src/{chance.choice(topic[:3])}/{chance.choice(topic[3:6])}.py"
        if kind in ("user", "assistant"):
            yield Turn(key, "user" if kind == "user" else "assistant", said(30 if kind == "user" else 70), at)
        elif kind == "shell":
            ran = next(runs)
            call = AgentCall(engine, ran.command, cwd, ran.output, exit_code=ran.exit_code, call_id=key)
            yield Shell(
                key, call._replace(session=name, duration_ms=chance.randrange(pace + 1) // 2), at, "Bash"
            )
        elif kind == "read":
            yield Turn(key, "tool", path, at, "Read", text("code", 700), path)
        elif kind == "grep":
            yield Turn(key, "tool", chance.choice(topic), at, "Search", text("matches", 250))
        else:
            yield Edit(key, path, patch=text("diff", 300), at=at, tool="Edit")
        if chance.random() < _REQUESTS_PER_TURN:
            usage = Usage(key=key, at=at, model=model, input=chance.randrange(3000))
            usage.output, usage.cache_write_5m = chance.randrange(2000), chance.randrange(4000)
            usage.cache_read = min(12_000 + 700 * number, 180_000)
            yield usage
