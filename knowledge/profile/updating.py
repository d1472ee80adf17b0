"""Setting the profile up, and changing it."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ...core.config import Profile, load_config
from ...core.config_edit import set_value
from ...core.errors import MwError, UsageError, describe
from ...core.files import replace_file
from ...core.paths import DataDir
from ...store.database import Store
from ...store.visibility import VISIBLE_NOTE
from ..writing import Writer
from . import agents, following, model, providers, versions
from .document import STARTER, Document, full_title, gist_of
from .edits import Edit
from .folder import Folder, Update
from .versions import Version

_UNSORTED = "Notes"


def settings(data: DataDir) -> Profile:
    return load_config(data.config).profile


def folder_of(data: DataDir) -> Folder:
    if not (sync_root := settings(data).sync_root):
        raise MwError("there is no profile yet; `mw profile init` sets one up")
    return Folder(providers.folder_in(Path(sync_root).expanduser()))


def initialise(store: Store, provider: str, sync_root: str, wanted: Sequence[str], force: bool) -> Update:
    """Safe to repeat: a profile that exists is never replaced. `force` allows another folder than before."""
    root = _existing_root(sync_root)
    folder = Folder(providers.folder_in(root))
    former = folder_of(store.data) if settings(store.data).sync_root else folder
    if former.path.resolve() != folder.path.resolve() and not force:
        raise MwError(f"the profile is in {former.path} already; --force changes to {folder.path}")
    for agent in wanted:
        agents.check(agent, [folder.file, former.file])
    loaded = _agents_loading(former.file)
    if folder.file.with_name(f".{folder.file.name}.icloud").exists():
        raise MwError(f"iCloud has not downloaded {folder.file}; open it once, and try again")
    for directory in (folder.path, folder.backups, folder.sessions):
        directory.mkdir(0o700, exist_ok=True)
    if not folder.file.exists():
        kept = versions.latest(folder.written())
        text = Version(former.file).text if former.file.exists() else STARTER
        replace_file(str(folder.file), kept[0].content if kept else text.encode())
    update = folder.update(_writer(store), adopt=True)
    _record_place(store.data, provider, root)
    for agent in dict.fromkeys((*wanted, *loaded)):
        agents.wire(agent, folder.file)
    return update


def relocate(store: Store, provider: str, sync_root: str) -> Update | None:
    """The agents that load the profile follow it. None if there is none yet, so only the settings change."""
    former = folder_of(store.data).file if settings(store.data).sync_root else None
    if former and (former.exists() or _agents_loading(former)):
        return initialise(store, provider, sync_root, (), force=True)
    return _record_place(store.data, provider, _existing_root(sync_root))


def _agents_loading(file: Path) -> list[str]:
    return [each for each in agents.FILES if agents.loading(each, file).state != "absent"]


def _existing_root(sync_root: str) -> Path:
    root = Path(os.path.abspath(os.path.expanduser(sync_root)))
    if not root.is_dir():
        raise MwError(f"{root} is not a directory; start the sync client, or name another folder")
    return root


def _record_place(data: DataDir, provider: str, root: Path) -> None:
    set_value(data.config, "profile.provider", provider)
    set_value(data.config, "profile.sync_root", str(root))


def sync(store: Store, changes: Sequence[Edit] = (), *, dry_run: bool = False) -> Update:
    """Bring in other machines' writes, approved proposals and these edits. Renew the agents' copies."""
    folder, approved, marked = folder_of(store.data), unfiled(store), following.marks(store)
    outdated = following.edits_for(store, marked, folder.planned()) if marked else []
    update = folder.update(_writer(store), [*outdated, *approved.values(), *changes], dry_run=dry_run)
    if dry_run:
        return update
    if approved or marked:
        with store.writing():
            following.clear(store, marked)
            store.execute_many(
                "DELETE FROM profile_unfiled WHERE note_id = ?", [(each,) for each in approved]
            )
    for agent in agents.FILES:
        try:
            if agents.loading(agent, folder.file).state == "outdated":
                agents.wire(agent, folder.file)
        except (MwError, OSError) as error:
            update.warnings.append(f"{agent} has an old copy of the profile: {describe(error)}")
    return update


def unfiled(store: Store) -> dict[int, Edit]:
    """Approved proposals that are not in the file, by their notes' ids."""
    rows = store.rows(
        "SELECT id, details FROM profile_unfiled CROSS JOIN notes ON id = note_id"
        f" WHERE {VISIBLE_NOTE} ORDER BY note_id"
    )
    return {note_id: msgspec.json.decode(details, type=Edit) for note_id, details in rows}


def file_approved(store: Store) -> None:
    try:
        if unfiled(store):
            sync(store)
    except (MwError, OSError) as error:
        raise MwError(
            f"approved, and `mw profile sync` will file it once it can: {describe(error)}"
        ) from error


def entries_of(store: Store, note_ids: Sequence[int]) -> set[str]:
    return set(map(gist_of, following.filed(store, note_ids).values()))


def withdraw(store: Store, entries: set[str]) -> list[str]:
    """Take entries out of the file. Returns warnings of those that stay."""
    if not entries:
        return []
    try:
        folder = folder_of(store.data)
        found = [each for each in Document(folder.planned()).walk() if gist_of(each[1]) in entries]
        warnings = sync(store, [Edit(section.title, old=entry) for section, entry in found]).warnings
    except (MwError, OSError) as error:
        return [f"the entry is still in the profile, so delete it by hand: {describe(error)}"]
    if any(section.is_protected for section, _ in found):
        warnings.append(f"a hard constraint stays until you delete it by hand from {folder.file}")
    return warnings


def refresh(
    store: Store,
    notes: str,
    cwd: str,
    *,
    section: str = "",
    model_name: str | None = None,
    dry_run: bool = False,
) -> Update:
    """With `model_name`, the notes and the profile are sent to that model. Without, nothing is."""
    folder, writer = folder_of(store.data), Writer(store)
    writer.require_capture(cwd)
    notes = writer.text(notes, "the text of the notes", required=True)
    section = " ".join(writer.text(section, "--section").strip("# ").split())
    given = [
        Edit(full_title(section or (place.title if place.level > 1 else _UNSORTED)), entry)
        for place, entry in Document(notes).walk()
        if entry.strip("-*_ ")
    ]
    if not given:
        raise UsageError("the notes have nothing but headings; write what to file under them")
    refused = []
    if model_name:
        advice = model.advise(store.data, model_name, folder.planned(), {"notes": [notes]})
        given, refused = [edit for edit, _ in advice.edits], advice.refused
    update = sync(store, given, dry_run=dry_run)
    update.warnings += refused
    # A model may leave something out, so the notes are kept even if it changed nothing.
    if not dry_run and (update.changed or model_name):
        folder.log(_writer(store), notes)
    return update


def _writer(store: Store) -> str:
    return store.value("SELECT uid FROM profile_writer")
