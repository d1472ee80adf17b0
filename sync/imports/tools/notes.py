"""Storing other tools' lessons, facts, skills and assets, and the order in which they replaced each other."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from ....core.errors import MwError, UsageError
from ....ingest.policy import project_in
from ....ingest.redaction.shapes import REDACTED
from ....knowledge import inputs, versions
from ....knowledge.assets import catalogue
from ....knowledge.assets import records as assets
from ....knowledge.facts import worlds
from ....knowledge.facts.adding import Statement, details_for
from ....knowledge.remembering import Origin, insert_note
from ....sources.memories.records import LOOSE, Fact, Note, Succession
from ...changes.joining import STATUSES
from .arrivals import Arrivals

_MASK = REDACTED.decode()
_LONGEST_NAME = 200
PRIVATE = "what was hidden from agents there waits for review here; `mw memory pending` lists it"


def add_note(arrivals: Arrivals, note: Note) -> None:
    store, writer, report = arrivals.store, arrivals.writer, arrivals.report
    kind = "fact" if note.fact else "lesson"
    if note.asset:
        kind = "skill" if note.asset.get("type") == "skill" else "asset"
    if note.is_private:
        note.review = "pending"
    if writer.is_waiting(note.uid) or note.asset or (note.fact and note.fact.aliases):
        writer.flush()  # it is compared with those before it
    if not arrivals.job.is_new("notes", note.uid, f"{kind}s"):
        _move_on(arrivals, note)
        return
    if not arrivals.may_store(note.cwd):
        return
    field, details = writer.policy.field, None
    text = writer.text(note.text, "the text", required=True)
    columns = _columns(arrivals, note, text)
    if note.fact:
        details = _fact_details(arrivals, note.fact, text)
    elif note.asset:
        text, details = _asset(arrivals, note.asset, text, columns)
    tags = dict.fromkeys(filter(None, (re.sub(r"[^\w-]+", "-", field(tag)).strip("-") for tag in note.tags)))
    text = writer.text(f"{text}\n{' '.join(f'#{tag}' for tag in tags)}", "the text") if tags else text
    rival = catalogue.with_id(store, details["asset_id"]) if details and note.asset else None
    note_id = insert_note(store, writer, text, Origin(), kind, details, **columns)
    if rival and columns["status"] != "superseded":
        writer.flush()
        # One version is current, and that is the later.
        other = int(rival.ref.removeprefix("n:"))
        is_later = note.created_at >= rival.created_at.timestamp() * 1000
        versions.replace(store, *((other, note_id) if is_later else (note_id, other)))
    report.added[f"{kind}s"] += 1
    report.redacted += text.count(_MASK) > note.text.count(_MASK)
    if note.is_private and PRIVATE not in report.warnings:
        report.warnings.append(PRIVATE)


def add_succession(arrivals: Arrivals, succession: Succession) -> None:
    store, old, new = arrivals.store, arrivals.ref(succession.old), arrivals.ref(succession.new)
    if not (old and new):
        arrivals.report.skipped[LOOSE] += 1
    if not (old and new and old.row and new.row) or old == new:
        return
    sql = "SELECT superseded_by, created_at, superseded_at, valid_from, valid_to FROM notes WHERE id = ?"
    successor, created_at, superseded_at, start, end = store.row(sql, old.row)
    its_successor, learned_at, _, next_start, _ = store.row(sql, new.row)
    if successor is None and its_successor != old.row:
        ends = {
            "superseded_at": superseded_at or max(created_at, learned_at),
            "valid_to": end or max(start, next_start),
        }
        store.update("notes", old.row, status="superseded", superseded_by=new.row, **ends)


def _columns(arrivals: Arrivals, note: Note, text: str) -> dict[str, Any]:
    field, rules = arrivals.writer.policy.field, arrivals.rules
    run, session, repository = (
        arrivals.ref(note.run),
        arrivals.ref(note.session),
        rules.repository_of(note.cwd),
    )
    as_given = (
        "uid",
        "author_kind",
        "review",
        "status",
        "created_at",
        "superseded_at",
        "valid_to",
        "expires_at",
    )
    return {name: getattr(note, name) for name in as_given} | {
        "valid_from": note.created_at if note.valid_from is None else note.valid_from,
        "author_name": arrivals.writer.text(note.author_name or "", "the author's name") or None,
        "cwd": field(note.cwd) or None,
        "project": field(note.project or "") or project_in(text) or rules.project_of(note.cwd),
        "repository": repository and repository[0],
        "run_id": (run and run.row) or None,
        "session_id": (session and session.row) or None,
    }


def _move_on(arrivals: Arrivals, note: Note) -> None:
    """A note that is here follows its source forward, and never back."""
    sql = "SELECT id, review, status, valid_to, expires_at FROM notes WHERE uid = ?"
    if not (found := arrivals.store.row(sql, note.uid)):
        return
    note_id, review, status, valid_to, expires_at = found
    changes: dict[str, Any] = {}
    if (review, note.review) == ("pending", "approved") and not note.asset:
        changes["review"] = "approved"
    if STATUSES.index(note.status) > STATUSES.index(status):
        changes |= {"status": note.status, "superseded_at": note.superseded_at}
    for name, ours in (("valid_to", valid_to), ("expires_at", expires_at)):
        if ours is None and getattr(note, name) is not None:
            changes[name] = getattr(note, name)
    if changes:
        arrivals.store.update("notes", note_id, **changes)
        arrivals.report.updated["notes"] += 1


def _fact_details(arrivals: Arrivals, fact: Fact, text: str) -> dict[str, Any]:
    def name(given: str | None) -> str | None:
        return " ".join(arrivals.writer.text(given or "", "a name").split())[:_LONGEST_NAME] or None

    world = name(fact.world.strip("/ ")) or worlds.DEFAULT
    plain = Statement(
        text=text,
        world=world,
        user=name(fact.user),
        external=fact.external,
        source=name(fact.source),
        confidence=fact.confidence,
    )
    if fact.entities or fact.aliases:
        # Names that clash with those here are no reason to lose the fact.
        with suppress(MwError):
            named = msgspec.structs.replace(plain, entities=fact.entities, aliases=fact.aliases)
            return msgspec.to_builtins(details_for(arrivals.store, arrivals.writer, named, text))
    return msgspec.to_builtins(details_for(arrivals.store, arrivals.writer, plain, text))


def _asset(
    arrivals: Arrivals, given: dict[str, Any], first_name: str, columns: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The note's text and details. It also sets the columns that follow from the asset's status."""
    fields = inputs.converted(given, assets.Fields)
    assets.tidy(fields)
    if fields.type == "skill" and not fields.skill:
        raise UsageError("a skill has no triggers")
    fields.asset_id = fields.asset_id or catalogue.default_id(columns["project"], fields.type, first_name)
    if fields.status == "candidate":
        columns["review"] = "pending"
    if fields.status in catalogue.RETIRED and columns["status"] == "active":
        columns["status"] = "stale"
    return arrivals.writer.text(assets.text_of(fields), "the description"), msgspec.to_builtins(fields)
