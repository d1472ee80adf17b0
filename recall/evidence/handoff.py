"""Chosen commands and sessions, as a file for someone else to go on from."""

from typing import Any

import msgspec

from ...core.errors import MwError, UsageError
from ...core.files import create_file
from ...core.ids import Ref
from ...store.database import Store
from .. import history
from .briefs import add_memory
from .digest import NOTICE, Digest, Draft, Section

_PROVENANCE = "Exported from local records. Secrets were masked by pattern: read it before you share it."


class Evidence(msgspec.Struct):
    id: str
    kind: str
    evidence: str
    provenance: dict[str, Any]
    source_ids: list[str]


class Handoff(msgspec.Struct, kw_only=True):
    format_version: int = 1
    evidence: list[Evidence]
    unresolved_questions: list[str]
    notices: list[str]


def handoff(store: Store, refs: list[Ref], *, budget: int) -> tuple[Digest, Handoff]:
    """The same evidence as Markdown and as a record."""
    draft, drafted = Draft(store.data, budget), dict[Ref, list[Section]]()
    with store.reading():
        for ref in dict.fromkeys(refs):
            first = len(draft.sections)
            add_memory(draft, store, ref)
            drafted[ref] = draft.sections[first:]
        digest = draft.finish("Handoff", _PROVENANCE)
        if missing := [ref for ref, sections in drafted.items() if not sections[0].shown]:
            raise UsageError(f"{budget} tokens leave no room for {missing[0]}; raise --budget")
        evidence = [_evidence(draft, store, ref, sections) for ref, sections in drafted.items()]
    is_whole = not (digest.sections_left_out or digest.lines_left_out)
    notices = [_PROVENANCE, NOTICE] + ([] if is_whole else digest.text.splitlines()[-1:])
    return digest, Handoff(evidence=evidence, unresolved_questions=[], notices=notices)


def _evidence(draft: Draft, store: Store, ref: Ref, sections: list[Section]) -> Evidence:
    if ref.source == "session":
        session = history.session(store, ref.row)
        facts = {"started_at": session.started_at, "ended_at": session.ended_at, "status": session.status}
        cwd = session.cwd
    else:
        run = history.run(store, ref.row)
        facts, cwd = {"created_at": run.started_at, "agent": run.agent}, run.cwd
    return Evidence(
        id=str(ref),
        kind=ref.source,
        evidence="".join(section.text() for section in sections).lstrip(),
        provenance={"cwd": cwd and draft.redacted(cwd)} | facts,
        source_ids=[section.source for section in sections if section.shown and section.source],
    )


def save_new(path: str, content: bytes) -> None:
    if not create_file(path, content):
        raise MwError(f"{path} exists already, and a handoff overwrites nothing")
