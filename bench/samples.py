"""Values for the names in a case's braces, drawn from the seed and from what the store holds."""

import re
import shlex
import time
from collections.abc import Callable
from contextlib import closing
from functools import cache
from random import Random
from urllib.parse import quote

import apsw
import msgspec

from ..core.config import load_config
from ..store.sources import RUNS, TURNS
from .desk import Desk
from .world.vocabulary import Vocabulary
from .world.work import HABITS

_ACTIVE = "status = 'active' AND review = 'approved' AND kind ="
_LESSON = f"{_ACTIVE} 'lesson'"
_IN_CASES = "SELECT session_id FROM case_runs JOIN runs ON runs.id = run_id WHERE session_id NOT NULL"
# A column, its table, and which rows will do. `newest_NAME` takes the last of them.
_ROWS = {
    "run": ("id", "runs", "1"),
    "loose_run": ("id", "runs", "id NOT IN (SELECT run_id FROM case_runs)"),
    "real_run": ("id", "runs", "cwd = :root"),
    "memory": (f"id + {RUNS.first_id}", "runs", "1"),
    "typed": ("command", "runs", "command GLOB '[dkg]* [lc]* [a-z]*' AND command NOT GLOB '* -*'"),
    "failed": ("run_id", "failures", "1"),
    "git_failure": ("run_id", "failures", "line LIKE '%refspec%'"),
    "error": ("line", "failures", "1"),
    "session": ("id", "sessions", "1"),
    "loose_session": ("id", "sessions", f"id NOT IN ({_IN_CASES})"),
    "terminal": ("uid", "sessions", "1"),
    "troubled": ("uid", "sessions", "(SELECT max(exit_code) FROM runs WHERE session_id = sessions.id)"),
    "project": ("project", "sessions", "1"),
    "root": ("cwd", "sessions", "1"),
    "directory": ("cwd || '/src'", "sessions", "1"),
    "repository": ("identity", "repositories", "1"),
    "chat": ("native_id", "conversations", "engine = 'claude' AND cwd = :root"),
    "turn": (f"id + {TURNS.first_id}", "turns", "1"),
    "document": ("id", "documents", "1"),
    "lesson": ("id", "notes", _LESSON),
    "older_lesson": ("id", "notes", f"{_LESSON} AND id < (SELECT max(id) FROM notes WHERE {_LESSON})"),
    "decision": ("id", "notes", f"{_ACTIVE} 'decision'"),
    "fact": ("id", "notes", f"{_ACTIVE} 'fact'"),
    "person": ("substr(text, 1, instr(text, ' moved') - 1)", "notes", "text LIKE '% moved to %'"),
    "skill": ("details ->> 'asset_id'", "notes", f"{_ACTIVE} 'skill' AND details ->> 'status' = 'approved'"),
    "asset": ("details ->> 'asset_id'", "notes", f"{_ACTIVE} 'asset'"),
    "pending": ("id", "notes", "review = 'pending'"),
    "link": ("from_id || ' ' || to_id", "links", "1"),
    "feedback": ("id", "feedback", "1"),
    "recipe": ("id", "recipes", "1"),
    "case": ("id", "cases", "1"),
    "symbol": ("name", "code_symbols", "kind = 'function'"),
}
_QUESTIONS = (
    "why did we drop the {} {}?",
    "how did I fix the {} in {}?",
    "what was decided about {} and {}?",
)
_NAME = re.compile(r"\{(\w+)\}")
_vocabulary = cache(Vocabulary)


class NothingToDrawError(Exception):
    pass


class Samples:
    """For one round of one case. The same round always draws the same."""

    def __init__(self, desk: Desk, key: str) -> None:
        self._desk, self._chance = desk, Random(f"{desk.manifest.seed} {key}")
        self._vocabulary = _vocabulary(desk.manifest.seed, desk.manifest.scale)
        self._value = cache(self._draw)

    def words(self, line: str) -> list[str]:
        """A word that ends in three dots becomes several."""
        found = []
        for word in shlex.split(line):
            escape = quote if word.startswith("/") else str
            filled = _NAME.sub(lambda name, escape=escape: escape(self._value(name[1])), word)
            found += filled.removesuffix("...").split() if word.endswith("}...") else [filled]
        return found

    def _draw(self, name: str) -> str:
        own: Callable[[], object] | None = getattr(self, f"_{name.rstrip('2')}", None)
        return str(own() if own else self._row(name))

    def _row(self, name: str) -> object:
        column, table, condition = _ROWS[name.removeprefix("newest_")]
        order = "DESC" if name.startswith("newest_") else ""
        for share in (self._chance.random(), 0):
            start = f"id >= (SELECT max(id) FROM {table}) * {share}"
            if found := self._rows(
                f"SELECT {column} FROM {table} WHERE {start} AND {condition} ORDER BY id {order} LIMIT 1"
            ):
                return found[0][0]
        raise NothingToDrawError(f"the store has no {name.replace('_', ' ')}")

    def _rows(self, sql: str) -> list[tuple[object, ...]]:
        """A connection that stayed open would spare the commands some of their work."""
        with closing(apsw.Connection(self._desk.data.store)) as connection:
            connection.set_busy_timeout(5000)
            return list(connection.execute(sql, {"root": self._desk.manifest.repository}))

    def _common(self) -> str:
        return self._chance.choice(self._vocabulary.common[:40])

    def _usual(self) -> str:
        return self._chance.choice([word for word in self._vocabulary.words.items[200:2000] if len(word) > 5])

    def _rare(self) -> str:
        """The rarest word of some commands, so that atuin can find it too."""
        commands = self._rows(
            f"SELECT command FROM runs WHERE id <= {self._row('run')} ORDER BY id DESC LIMIT 200"
        )
        typed = set(re.findall("[a-z]+", str(commands)))
        return next(word for word in reversed(self._vocabulary.words.items) if word in typed)

    def _absent(self) -> str:
        return "".join(self._chance.choices("qxzjkw", k=8))

    def _prefix(self) -> str:
        return self._usual()[:5]

    def _typo(self) -> str:
        word = self._usual()
        return word[:2] + word[3] + word[2] + word[4:]

    def _habit(self) -> str:
        return self._chance.choice(list(HABITS)[:3])

    def _error_end(self) -> str:
        return " ".join(str(self._row("error")).split()[-3:]).lstrip("- ")

    def _question(self) -> str:
        return self._chance.choice(_QUESTIONS).format(self._common(), self._usual())

    def _sentence(self) -> str:
        return self._vocabulary.sentence(self._chance, length=14)

    def _day(self) -> str:
        return time.strftime("%Y-%m-%d", time.gmtime(time.time() - self._chance.randint(100, 350) * 86_400))

    def _age(self) -> str:
        return self._chance.choice(("2h", "2d", "8w"))

    def _small_project(self) -> object:
        """Of those with a hundredth of the sessions, so that it grows with the store."""
        distance = "abs(count(*) * 100 - (SELECT count(*) FROM sessions))"
        return self._rows(f"SELECT project FROM sessions GROUP BY 1 ORDER BY {distance} LIMIT 1")[0][0]

    def _file(self) -> str:
        return f"src/{self._chance.choice(sorted(self._desk.repository.glob('src/*.py'))).name}"

    def _home(self) -> object:
        return self._desk.home

    def _token(self) -> str:
        return self._desk.token

    def _listed(self) -> str:
        return load_config(self._desk.data.config).capture.no_output[-1]

    def _new_file(self) -> object:
        return self._desk.files / f"{len(list(self._desk.files.iterdir())):06}"

    def _newest_file(self) -> object:
        return max(self._desk.files.iterdir(), default="")

    def _summary(self) -> object:
        fields = (f"{name}: {self._sentence()}\n" for name in ("Intent", "Decision", "Why"))
        return self._written("summary.md", "".join(fields))

    def _history(self) -> object:
        lines = (f": {round(time.time()) - 5000 + n}:0;grep {self._sentence()}\n" for n in range(1000))
        return self._written(".zsh_history", "".join(lines))

    def _written(self, name: str, text: str) -> object:
        (path := self._desk.home / name).write_text(text)
        return path

    def _said(self) -> str:
        return msgspec.json.encode({"direction": "user", "text": self._sentence()}).decode()

    def _hook_success(self) -> str:
        return self._hook(hook_event_name="PostToolUse", tool_response={"stdout": self._sentence()})

    def _hook_failure(self) -> str:
        return self._hook(hook_event_name="PostToolUseFailure", error=f"Exit code 1\n{self._row('error')}")

    def _hook(self, **outcome: object) -> str:
        """As Claude Code sends it."""
        call = {"session_id": "bench", "cwd": self._desk.manifest.repository, "tool_name": "Bash"}
        given = {"tool_use_id": f"toolu_{time.time_ns():024}", "tool_input": {"command": "make"}}
        return msgspec.json.encode(call | given | outcome).decode()
