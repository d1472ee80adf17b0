"""An investigation, written by hand over runs in a chosen order. Its runs are kept for as long as it is."""

from datetime import datetime
from typing import Any

import msgspec

from ..core import styled
from ..core.errors import NotFoundError, UsageError
from ..core.records import Run, moment
from ..recall import history, removal
from ..store.database import Store
from .writing import writing

STATUSES = ("open", "resolved", "closed")


class Case(msgspec.Struct, kw_only=True):
    id: int
    title: str
    observations: str
    conclusion: str
    unresolved_questions: str
    status: str
    command_ids: list[int]
    created_at: datetime

    def sections(self) -> list[tuple[str, str]]:
        """Headings and texts, without the empty ones."""
        headings = ("Observations", "Conclusion", "Unresolved questions")
        texts = (self.observations, self.conclusion, self.unresolved_questions)
        return [(heading, text) for heading, text in zip(headings, texts, strict=True) if text]


class Exhibit(Run, kw_only=True):
    output: str


class CaseFile(Case, kw_only=True):
    commands: list[Exhibit]


def create(
    store: Store,
    run_ids: list[int],
    *,
    title: str,
    observations: str = "",
    conclusion: str = "",
    unresolved: str = "",
    status: str = "open",
    cwd: str = "",
) -> Case:
    """`cwd` is where it is written, whose capture mode applies."""
    if (status := status.strip().lower()) not in STATUSES:
        raise UsageError(f"a case's status is open, resolved or closed, not {status[:20]!r}")
    if not run_ids:
        raise UsageError("a case needs a command")
    with writing(store) as writer:
        writer.require_capture(cwd)
        row = {
            "title": writer.text(title, "the title", required=True),
            "observations": writer.text(observations, "the text of the observations"),
            "conclusion": writer.text(conclusion, "the conclusion"),
            "unresolved": writer.text(unresolved, "the text of the unresolved questions"),
        }
        case_id = store.insert("cases", row | {"status": status, "created_at": writer.now})
        for position, run_id in enumerate(dict.fromkeys(run_ids)):
            run = history.run(store, run_id)
            store.insert("case_runs", {"case_id": case_id, "position": position, "run_id": run.id})
        return case(store, case_id)


def case(store: Store, case_id: int) -> Case:
    for found in _where(store, "WHERE id = ?", case_id):
        return found
    raise NotFoundError(f"there is no case {case_id}; `mw case list` lists them")


def newest(store: Store) -> list[Case]:
    return _where(store, "ORDER BY id DESC")


def case_file(store: Store, case_id: int) -> CaseFile:
    """The case with its commands and all that they printed."""
    with store.reading():
        found = case(store, case_id)
        exhibits = [_exhibit(store, run_id) for run_id in found.command_ids]
    return CaseFile(**msgspec.structs.asdict(found), commands=exhibits)


def delete(store: Store, case_id: int) -> None:
    """Its runs stay, and can be removed again."""
    with store.writing():
        store.execute("DELETE FROM cases WHERE id = ?", case(store, case_id).id)
    removal.wipe(store, {})


def _exhibit(store: Store, run_id: int) -> Exhibit:
    output = b"".join(map(styled.plain, history.output(store, run_id))).decode(errors="replace")
    return Exhibit(**msgspec.structs.asdict(history.run(store, run_id)), output=output)


def _where(store: Store, clause: str, *values: Any) -> list[Case]:
    found = store.rows(
        "SELECT id, title, observations, conclusion, unresolved, status, created_at, (SELECT"
        " json_group_array(run_id ORDER BY position) FROM case_runs WHERE case_id = cases.id)"
        f" FROM cases {clause}",
        *values,
    )
    return [
        Case(
            id=row,
            title=title,
            observations=observations,
            conclusion=conclusion,
            unresolved_questions=unresolved,
            status=status,
            command_ids=msgspec.json.decode(run_ids),
            created_at=moment(created_at),
        )
        for row, title, observations, conclusion, unresolved, status, created_at, run_ids in found
    ]
