"""Looking at the profile and its backups, and pruning those."""

from pathlib import Path

import msgspec

from ...core.errors import MwError
from ...core.paths import DataDir
from ...store.database import Store
from ...store.visibility import PENDING_NOTE
from . import agents, model, updating
from .agents import Loading
from .folder import FILE_NAME, dated, difference
from .versions import Version


class Status(msgspec.Struct, kw_only=True):
    config: str
    provider: str
    sync_root: str
    path: str
    exists: bool
    agents: list[Loading]
    backups: int
    session_logs: int
    pending_proposals: int
    # What `mw profile sync` would bring in.
    unfiled_proposals: int
    conflicted_copies: list[str]
    overwritten_writes: int
    model: str
    has_key: bool


class Comparison(msgspec.Struct):
    # None if there is no backup.
    backup: str | None
    diff: str


class Pruned(msgspec.Struct):
    keep_days: int
    backups: list[str]
    versions: list[str]


def status(store: Store) -> Status:
    folder, settings = updating.folder_of(store.data), updating.settings(store.data)
    due = updating.sync(store, dry_run=True) if folder.file.exists() else None
    return Status(
        config=store.data.config,
        provider=settings.provider or "custom",
        sync_root=settings.sync_root,
        path=str(folder.file),
        exists=bool(due),
        agents=[agents.loading(agent, folder.file) for agent in agents.FILES],
        backups=len(dated(folder.backups)),
        session_logs=len(list(folder.sessions.glob("*.md"))),
        pending_proposals=store.value(
            f"SELECT count(*) FROM profile_unfiled CROSS JOIN notes ON id = note_id WHERE {PENDING_NOTE}"
        ),
        unfiled_proposals=len(updating.unfiled(store)),
        conflicted_copies=[path.name for path in folder.copies()] if due else [],
        overwritten_writes=due.recovered if due else 0,
        model=settings.model,
        has_key=model.has_key(),
    )


def compare(data: DataDir, backup: str | None = None) -> Comparison:
    """From a backup, by default the newest, to the file."""
    folder = updating.folder_of(data)
    current = folder.current()
    if backup is None:
        backups = [path for _, path in dated(folder.backups) if not path.stem.endswith("_conflict")]
        if not backups:
            return Comparison(None, "")
        path = backups[-1]
    elif not (path := folder.backups / Path(backup).name).is_file():
        raise MwError(f"--backup: there is no {path.name} in {folder.backups}")
    return Comparison(path.name, difference(Version(path).text, current.text, path.name, FILE_NAME))


def prune(data: DataDir, keep_days: int | None = None, *, dry_run: bool = False) -> Pruned:
    days = updating.settings(data).keep_days if keep_days is None else keep_days
    backups, versions = updating.folder_of(data).expired(days)
    for path in () if dry_run else (*backups, *versions):
        path.unlink(missing_ok=True)
    return Pruned(days, [path.name for path in backups], [path.name for path in versions])
