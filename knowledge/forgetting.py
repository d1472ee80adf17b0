"""`mw forget` and `mw rm` in full: what recall/ does to the store, and then the profile's files."""

from msgspec.structs import replace

from ..core.ids import Ref
from ..ingest.redaction.forgotten import Forgotten
from ..recall import forgetting, removal
from ..recall.forgetting import Findings
from ..recall.scrubbing import Scrubber
from ..store.database import Store
from .profile import scrubbing, updating


def forget(store: Store, texts: list[bytes], *, dry_run: bool = False) -> Findings:
    tagged = _forget_tags(store, texts, dry_run=dry_run)
    found = (forgetting.find if dry_run else forgetting.forget)(store, texts)
    files, left = scrubbing.scrub(store, texts, dry_run=dry_run)
    memories = list(dict.fromkeys([*found.memories, *map(str, tagged)]))
    return replace(found, memories=memories, files=files, out_of_reach=found.out_of_reach + left)


def _forget_tags(store: Store, texts: list[bytes], *, dry_run: bool) -> list[Ref]:
    """We put a decision's tags in lower case, so there that spelling is the text too."""
    lowered = Forgotten().including(text.decode().lower().encode() for text in texts)
    tags = store.rows(
        "SELECT notes.id, CAST(value AS BLOB) FROM notes, json_each(details, '$.tags')"
        " WHERE kind = 'decision'"
    )
    refs = list(dict.fromkeys(Ref("note", note_id) for note_id, tag in tags if lowered.is_in(tag)))
    if refs and not dry_run:
        scrubber = Scrubber(store, lowered)
        with store.writing():
            scrubber.scrub_rows([("notes", ref.row) for ref in refs])
            for ref in refs:
                scrubber.scrub_stream(ref.memory_id, 0)
    return refs


def remove(store: Store, refs: list[Ref]) -> list[str]:
    """Returns warnings of what the profile's folder keeps."""
    entries = updating.entries_of(store, [ref.row for ref in refs if ref.source == "note"])
    removal.remove(store, refs)
    if not entries:
        return []
    kept = "the profile's backups and versions keep the text; `mw forget` wipes it from them"
    return [*updating.withdraw(store, entries), kept]
