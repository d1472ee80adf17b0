"""Telling whether one copy of a teammate's row is another with more of it masked."""

from typing import Any

import msgspec
from msgspec.structs import replace

from ...ingest.redaction.shapes import REDACTED
from .joining import rank
from .records import NO_OUTPUT, Note, Run

MASK = REDACTED.decode()


def is_reworded(old: Note, new: Note) -> bool:
    """Masking is all that a teammate may do to a text that the user has approved."""
    is_claim_new = any(new.details.get(key) not in (None, old.details.get(key)) for key in ("claim", "topic"))
    return is_claim_new or not all(map(_is_masking, texts_of(old), texts_of(new)))


def masked_ahead(local: Any, record: Any) -> tuple[Any, Any]:
    """Both, with the further masked as the later.

    An approval here makes a later version that never reaches the teammate, and must not undo their masking.
    """
    earlier, later = sorted((local, record), key=rank)
    old, new = ([each.cwd or "", *texts_of(each)] for each in (later, earlier))
    if earlier.version >= later.version or old == new or not all(map(_is_masking, old, new)):
        return local, record
    ahead = replace(earlier, version=later.version + 1)
    if isinstance(ahead, Run) and ahead.output_version != NO_OUTPUT:
        ahead.output_version = None
    return later, ahead


def texts_of(record: Note | Run) -> list[str]:
    shared = [record.project or "", "".join(each.title + each.text for each in record.passages)]
    if isinstance(record, Run):
        return [*shared, record.command, "".join(each.path + each.diff for each in record.edits)]
    details = {key: each for key, each in record.details.items() if key not in ("claim", "topic", "entities")}
    return [*shared, record.text, record.kind, msgspec.json.encode(details).decode()]


def _is_masking(old: str, new: str) -> bool:
    first, *rest = new.split(MASK)
    if not rest:
        return old == new
    at = len(first)
    for part in rest[:-1]:
        if (at := old.find(part, at)) < 0:
            return False
        at += len(part)
    return old.startswith(first) and old.endswith(rest[-1], at)
