"""Plays made-up work into a store, through the same code that saves real work."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from random import Random

from ...chats.indexing import write
from ...chats.preparing import Preparer
from ...chats.rules import Rules
from ...core.calls import AgentCall
from ...core.ids import Ref
from ...core.records import now_ms
from ...core.uids import new_uid
from ...ingest import saving
from ...ingest.attempts.diffs import diff_of
from ...ingest.events import Settings
from ...ingest.policy import Policy
from ...ingest.run import LiveRun
from ...knowledge import links
from ...knowledge.decisions import saving as decisions
from ...knowledge.decisions.records import Details
from ...knowledge.remembering import Origin, insert_note
from ...knowledge.writing import Writer, writing
from ...recall import history
from ...sources.records import Edit, Header, Record, Shell, Tally, Turn, Usage
from ...store import passages
from ...store.database import Store

_HOUR_MS = 3_600_000
_COLOURS = {"": 0, "bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}
_TAG = re.compile(rf"</?({'|'.join(_COLOURS)})>")


class Stage:
    """Keeps the story's clock. In outputs, `<red>text</>` is coloured."""

    def __init__(self, store: Store) -> None:
        self._store, self._policy = store, Policy(store.data, Settings())
        self._today = self._now = now_ms()
        self._chance, self._keys = Random(0), map(str, count())
        self._project, self._session_id = "", 0
        self._agent, self._model = "", ""
        self._records: list[Record] = []

    @property
    def _cwd(self) -> str:
        return f"/demo/{self._project}"

    @contextmanager
    def terminal(self, days_ago: float, project: str, purpose: str) -> Iterator[None]:
        self._move(days_ago, project)
        store = self._store
        with store.writing():
            row = {"uid": new_uid(), "machine": self._policy.machine, "change": store.next_change()}
            row |= {"status": "finished", "shell": "/bin/zsh", "cwd": self._cwd, "notes": purpose}
            self._session_id = store.insert("sessions", row | {"project": project, "started_at": self._now})
            passages.add(store, Ref("session", self._session_id).memory_id, b"", title=purpose)
            yield
            store.update("sessions", self._session_id, ended_at=self._wait())

    def run(self, command: str, output: str = "", status: int = 0, seconds: float = 0.1) -> int:
        row = {"uid": new_uid(), "session_id": self._session_id, "host": None, "capture_kind": "full"}
        row |= {"command": command, "notes": "", "project": self._project, "started_at": self._wait()}
        run = LiveRun.start(self._store, self._policy, (100, 30), self._cwd, **row)
        lines = _TAG.sub(lambda tag: f"\x1b[{_COLOURS[tag[1]]}m", output).splitlines()
        duration_ms = round(seconds * self._chance.uniform(850, 1150))
        for number, line in enumerate(lines, 1):
            run.write(0, f"{line}\r\n".encode(), duration_ms * number // len(lines))
        run.finish(status="finished", exit_code=status, duration_ms=duration_ms)
        # There are no files to look at.
        self._store.execute("DELETE FROM awaited_looks")
        self._now += duration_ms
        return run.id

    def edited(self, failed_id: int, retry_id: int, path: str, before: str, after: str) -> None:
        changed_at = self._store.value("SELECT started_at - 1000 FROM runs WHERE id = ?", retry_id)
        row = {"run_id": failed_id, "retry_id": retry_id, "path": path, "is_named": True}
        self._store.insert(
            "edits", row | {"changed_at": changed_at, "diff": diff_of(path, before, after, True)}
        )

    def hinted(self, failed_id: int, evidence_id: int) -> None:
        found = "SELECT run_id, fingerprint, ?, NULL FROM failures WHERE run_id = ? AND rank = 0"
        self._store.execute(f"INSERT INTO hints {found}", evidence_id, failed_id)

    @contextmanager
    def conversation(
        self, days_ago: float, project: str, agent: str, model: str, title: str
    ) -> Iterator[None]:
        self._move(days_ago, project)
        self._agent, self._model = agent, model
        self._records = [Header(new_uid(), self._cwd, title)]
        yield
        rules = Rules(self._store.data)
        rules.project_of = lambda cwd: project
        batches = list(Preparer(rules, agent, "", self._now, Tally()).batches(self._records))
        write(self._store, rules, batches, Tally(), Tally())
        with self._store.writing():
            self._store.execute("UPDATE runs SET project = ? WHERE project IS NULL", project)

    def ask(self, text: str) -> None:
        self._records.append(Turn(next(self._keys), "user", text, self._wait()))

    def answer(self, text: str) -> None:
        self._reply(Turn(next(self._keys), "assistant", text, self._wait()))

    def agent_runs(self, command: str, output: str = "", status: int = 0, seconds: float = 0.1) -> None:
        key, duration_ms = next(self._keys), round(seconds * 1000)
        call = AgentCall(self._agent, command, self._cwd, _TAG.sub("", output), exit_code=status, call_id=key)
        self._reply(Shell(key, call._replace(duration_ms=duration_ms), self._wait()))
        self._now += duration_ms

    def agent_edits(self, path: str, before: str, after: str) -> None:
        self._reply(Edit(next(self._keys), path, before, after, at=self._wait()))

    def remember(self, text: str, *, fixes: int | None = None, agent: str | None = None) -> None:
        """An agent's note waits for review."""
        with self._noting() as (writer, columns):
            failed = history.run(self._store, fixes) if fixes else None
            columns["review"] = "pending" if agent else "approved"
            origin = Origin(cwd=self._cwd, agent=agent)
            note_id = insert_note(self._store, writer, text, origin, "lesson", None, failed, **columns)
            if fixes:
                links.add_link(
                    self._store, writer, Ref("command", fixes), Ref("note", note_id), links.FIXED_BY
                )

    def decide(self, details: Details) -> None:
        with self._noting() as (writer, columns):
            details.updated_at, details.repo_name = writer.now, self._project
            text, ready = decisions.prepared(writer, details)
            decisions.insert(self._store, writer, text, ready, Origin(cwd=self._cwd), **columns)

    def finish(self) -> None:
        saving.index_all(self._store)

    @contextmanager
    def _noting(self) -> Iterator[tuple[Writer, dict[str, str]]]:
        with writing(self._store) as writer:
            writer.now = self._wait()
            yield writer, {"project": self._project}

    def _reply(self, record: Record) -> None:
        between = self._chance.randint
        usage = Usage(key=next(self._keys), at=self._now, model=self._model, input=between(400, 4000))
        usage.output, usage.cache_read = between(200, 1500), between(9000, 14_000) * len(self._records)
        self._records += [record, usage]

    def _move(self, days_ago: float, project: str) -> None:
        self._now, self._project = self._today - round(days_ago * 24 * _HOUR_MS), project

    def _wait(self) -> int:
        self._now += self._chance.randint(3000, 25_000)
        return self._now
