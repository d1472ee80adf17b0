"""`mw forget` and `mw rm` in full: what recall/ does to the store, and then the profile's files."""

from msgspec.structs import replace

from ..core.ids import Ref
from ..recall import forgetting, removal
from ..recall.forgetting import Findings
from ..store.database import Store
from .profile import scrubbing, updating


def forget(store: Store, texts: list[bytes], *, dry_run: bool = False) -> Findings:
    found = (forgetting.find if dry_run else forgetting.forget)(store, texts)
    files, left = scrubbing.scrub(store, texts, dry_run=dry_run)
    return replace(found, files=files, out_of_reach=found.out_of_reach + left)


def remove(store: Store, refs: list[Ref]) -> list[str]:
    """Returns warnings of what the profile's folder keeps."""
    entries = updating.entries_of(store, [ref.row for ref in refs if ref.source == "note"])
    removal.remove(store, refs)
    if not entries:
        return []
    kept = "the profile's backups and versions keep the text; `mw forget` wipes it from them"
    return [*updating.withdraw(store, entries), kept]
