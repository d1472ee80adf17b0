"""Exports and imports, in Whyline's format."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from ...core.errors import MwError, describe
from ...core.records import epoch_ms, moment
from ...sources.damage import decoded
from ...sources.pasted_json import why_not_json
from ...sources.records import Tally
from ...store.database import Store
from ..notes import Note
from ..remembering import Origin, writing_notes
from ..writing import Writer
from . import listing, saving, summary
from .checkout import Checkout
from .listing import Filter
from .records import SOURCES, Details, Marks, Reasoning, details_of, reasoning_of
from .rewrites import Marked

_NO_REPOSITORY = "unknown"
# So that captures do not wait long for the store.
_AT_ONCE = 200


class Record(msgspec.Struct, kw_only=True, rename="camel"):
    """What it has beside the reasoning."""

    id: str
    created_at: datetime
    updated_at: datetime | None = None
    repo_id: str = _NO_REPOSITORY
    repo_path: str | None = None
    repo_name: str | None = None
    branch: str | None = None
    commit_sha: str | None = None
    source: str = "manual"
    raw_transcript_path: str | None = None
    files: list[str] = []
    # Ours. Whyline ignores it.
    commit_marks: Marks | None = None


class Imported(msgspec.Struct):
    imported: int = 0
    skipped: int = 0
    # What is wrong with each record that was left out.
    invalid: list[str] = []


def camel(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), name)


_NAMES = {name: camel(name) for name in Reasoning.__struct_fields__}


def stamp(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def as_json(store: Store, wanted: Filter) -> bytes:
    records = list(map(_exported, listing.newest(store, wanted)))
    return msgspec.json.format(msgspec.json.encode({"schemaVersion": 1, "memories": records})) + b"\n"


def as_markdown(store: Store, wanted: Filter) -> bytes:
    parts = []
    for note in listing.newest(store, wanted):
        details = details_of(note)
        facts = {"Created": stamp(note.created_at), "Commit": details.commit, "Repo": details.repo_name}
        facts |= {"Files": ", ".join(details.files), "Tags": ", ".join(details.tags)}
        lines = "".join(f"{name}: {' '.join(value.split())}\n" for name, value in facts.items() if value)
        text = f"# {details.key}\n\n{lines}\n{summary.render(details, without='tags')}\n"
        # A viewer would run it, or hide it.
        parts.append(re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text))
    return "\n---\n\n".join(parts).encode()


def import_json(store: Store, text: str, origin: Origin, *, skip_invalid: bool = False) -> Imported:
    """All is checked before anything is written. A decision that is here already stays as it is."""
    result, checker, ready = Imported(), Writer(store), {}
    checker.require_capture(origin.cwd)
    checkout_at = cache(Checkout.around)
    for number, item in enumerate(_items(text), 1):
        try:
            record, details = read_record(item)
            key = checker.text(details.key, "id", required=True)
            if key in ready or listing.versions(store, key):
                result.skipped += 1
                continue
            checkout = checkout_at(details.repo_path or "")
            ready[key] = record, checkout, *saving.prepared(checker, placed(details, checkout))
        except (MwError, msgspec.ValidationError) as error:
            problem = f"record {number}: {describe(error).replace('`$.', '`')}"
            if not skip_invalid:
                raise MwError(
                    f"{problem}; nothing was imported: correct it, or use --skip-invalid"
                ) from error
            result.invalid.append(problem)
    oldest_first = sorted(ready.values(), key=lambda each: _ms(each[0].created_at))
    for start in range(0, len(oldest_first), _AT_ONCE):
        with writing_notes(store, origin) as writer:
            for record, checkout, text, details in oldest_first[start : start + _AT_ONCE]:
                # Another import may be running.
                if listing.versions(store, details.key):
                    result.skipped += 1
                    continue
                insert_record(store, writer, record, checkout, text, details)
                result.imported += 1
    return result


def insert_record(
    store: Store,
    writer: Writer,
    record: Record,
    checkout: Checkout | None,
    text: str,
    details: Details,
    **columns: str,
) -> int:
    """The text and details are `saving.prepared`."""
    author = Origin(agent="claude-code" if details.source == "claude-code" else None, in_shell=True)
    is_here = checkout and details.repo_id in checkout.repo_ids
    place = {"cwd": details.repo_path, "project": details.repo_name}
    place["repository"] = writer.policy.field(checkout.identity) if checkout and is_here else None
    times = dict.fromkeys(("created_at", "valid_from"), _ms(record.created_at))
    return saving.insert(
        store, writer, writer.policy.field(text), details, author, **place, **times, **columns
    )


def _exported(note: Note) -> dict[str, Any]:
    details = details_of(note)
    reasoning = asdict(reasoning_of(details))
    words = [details.intent, details.summary, details.decision, details.why, *details.alternatives_rejected]
    words += [*details.risks, *details.follow_ups, *details.tags, *details.files, details.commit]
    record = {
        "id": details.key,
        "createdAt": stamp(note.created_at),
        "updatedAt": stamp(moment(details.updated_at)),
        "repoId": details.repo_id or _NO_REPOSITORY,
        "repoPath": details.repo_path,
        "repoName": details.repo_name,
        "branch": details.branch,
        "commitSha": details.commit,
        "files": details.files,
        **{_NAMES[name]: value for name, value in reasoning.items()},
        "task": details.task or None,
        "source": details.source,
        "rawTranscriptPath": details.transcript_path,
        "embeddingText": " ".join(filter(None, words)),
        "commitMarks": details.marks,
    }
    return {name: value for name, value in record.items() if value is not None}


def _items(text: str) -> list[Any]:
    """An envelope, a bare array or one record."""
    try:
        found: Any = decoded(text.encode(errors="replace"), object, Tally())
    except (ValueError, RecursionError) as error:
        if text.lstrip().startswith(("{", "[")):
            raise MwError(f"the export's JSON is damaged: {error}") from error
        raise MwError(why_not_json(text) or "it is not JSON; only a JSON export can be imported") from error
    if isinstance(found, dict) and "memories" in found:
        if found.get("schemaVersion", 1) not in (1, "1"):
            raise MwError("schemaVersion is not 1, the only one that this version of mw reads")
        if not isinstance(found := found["memories"], list):
            raise MwError("memories must be an array of records")
    return found if isinstance(found, list) else [found]


def read_record(item: Any) -> tuple[Record, Details]:
    given = {name: value for name, value in msgspec.convert(item, dict).items() if value is not None}
    record = msgspec.convert(given, Record)
    if not all(1970 <= time.year < 3000 for time in (record.created_at, record.updated_at) if time):
        raise MwError("the year of createdAt or updatedAt cannot be right")
    fields = {name: given[theirs] for name, theirs in _NAMES.items() if theirs in given}
    if not fields.keys() & {"intent", "summary", "decision", "why"}:
        raise MwError("it has none of intent, summary, decision and why")
    sha = (record.commit_sha or "").strip().lower()
    return record, Details(
        **asdict(msgspec.convert(fields, Reasoning)),
        key=record.id,
        updated_at=_ms(record.updated_at or record.created_at),
        source=record.source if record.source in SOURCES else "manual",
        repo_id=None if record.repo_id == _NO_REPOSITORY else record.repo_id,
        repo_path=record.repo_path,
        repo_name=record.repo_name,
        branch=record.branch,
        # Whyline keeps whatever an agent sent, and `HEAD` is another commit by now.
        commit=sha if re.fullmatch("[0-9a-f]{4,64}", sha) else None,
        marks=record.commit_marks,
        files=record.files,
        transcript_path=record.raw_transcript_path,
    )


def placed(details: Details, checkout: Checkout | None) -> Details:
    """Where the repository is on this machine, the commit gets its full hash and its marks."""
    if not (checkout and details.commit) or details.marks:
        return details
    commit = checkout.resolve(details.commit)
    if not (commit and commit.sha.startswith(details.commit)):
        return details
    return replace(
        details,
        repo_id=details.repo_id if details.repo_id in checkout.repo_ids else checkout.repo_ids[0],
        repo_name=details.repo_name or checkout.name,
        commit=commit.sha,
        marks=Marked(checkout, commit).marks,
    )


def _ms(time: datetime) -> int:
    return epoch_ms(time.replace(tzinfo=time.tzinfo or UTC))
