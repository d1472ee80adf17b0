"""Deleting our data. The directory may be shared, so only files that we know by name are touched."""

import os
import shutil
from contextlib import nullcontext, suppress
from pathlib import Path

from ...core.config import load_config
from ...core.errors import MwError
from ...core.paths import RUST_STORE, DataDir, open_private, remove_if_present
from ...daemon import lifetime
from ...hooks.agents.skips import log_path
from ...ipc.address import event_socket, request_socket, socket_directory
from ...ipc.journal import Journal, journal_of, recordings, remove_stray_locks
from ...serve.web.listening import running_servers
from ...store import screenshots
from ...sync import demo
from . import store_file
from .steps import Change


def deletion(data: DataDir) -> Change | None:
    doomed = _own_files(data) + [f"the recordings in {data.journal}"] * bool(recordings(data))
    doomed += filter(os.path.isdir, (data.models, data.demo))
    if not doomed and not _is_used(data):
        return None
    preview = [f"delete {path}" for path in doomed or [data.run]]
    if any(journal.is_alive() for journal in _journals(data)):
        preview.append("stop recording the terminals that are open now")
    return Change(preview, lambda: _purge(data))


def _purge(data: DataDir) -> list[str]:
    # First, since a recorder with something to save would start another daemon.
    for journal in _journals(data):
        _empty(journal)
    with lifetime.kept_away(data) if os.path.isdir(data.run) and _is_used(data) else nullcontext():
        _delete(data)
    return _report(data)


def _delete(data: DataDir) -> None:
    # Again, for what was being written meanwhile.
    for journal in _journals(data):
        _empty(journal)
    remove_stray_locks(data)
    sockets = socket_directory(data)
    for path in (*_own_files(data), request_socket(data), event_socket(data), data.starting):
        remove_if_present(path)
    shutil.rmtree(data.models, ignore_errors=True)
    demo.remove(data)
    running_servers(data)  # clears away what killed ones left
    # Last, and `run` with it at once: a daemon needs that directory to make a new lock.
    remove_if_present(lifetime.lock_path(data))
    for directory in (
        sockets,
        *Path(data.run).glob("*/"),
        data.run,
        data.journal,
        data.shell,
        data.screenshots,
        data.local,
        f"{data.root}/hosts",
        data.root,
    ):
        with suppress(OSError):
            os.rmdir(directory)


def _report(data: DataDir) -> list[str]:
    report = ["deleted the recordings"]
    if recordings(data):
        report.append(
            f"open terminals record no more, but keep empty files in {data.journal} until they close"
        )
    if os.path.isdir(data.root) and (left := _others_in(data)):
        report.append(f"left in {data.root}: {', '.join(left[:10])}{', …' * (len(left) > 10)}")
    return report


def _others_in(data: DataDir) -> list[str]:
    held_open = data.journal if recordings(data) else ""
    return sorted(name for name in os.listdir(data.root) if f"{data.root}/{name}" != held_open)


def _journals(data: DataDir) -> list[Journal]:
    return [journal_of(data, uid) for uid in recordings(data)]


def _empty(journal: Journal) -> None:
    """A live recorder would make its directory again. With the flag in it, it writes no more."""
    # A shell with hooks stops by itself when its spool has gone.
    if not journal.is_alive() or os.path.exists(journal.spool):
        journal.remove()
        return
    with suppress(FileNotFoundError):
        for flag in (journal.discard_flag, journal.purge_flag):
            os.close(open_private(flag, os.O_WRONLY))
    journal.drop_carries()
    for number in journal.segments():
        remove_if_present(journal.segment_path(number))


def _own_files(data: DataDir) -> list[str]:
    paths = [] if store_file.is_foreign(data) else store_file.with_side_files(data.store)
    if _is_used(data):
        # Other programs use these names too, so they count only where we have been at work.
        paths += [data.log, f"{data.log}.1", data.pause_flag, data.pauses, data.forgotten, data.index_roots]
        paths += [log_path(data), f"{log_path(data)}.1", data.hub, data.last_sync]
        # The Rust tool keeps its token in the same file.
        paths += [] if os.path.exists(f"{data.root}/{RUST_STORE}") else [data.serve_token]
        paths += [path for old in store_file.set_aside(data) for path in store_file.with_side_files(old)]
    paths += screenshots.files(data).values()
    if _config_is_ours_alone(data):
        paths.append(data.config)
    return list(filter(os.path.isfile, paths))


def _is_used(data: DataDir) -> bool:
    has_store = os.path.exists(data.store) and not store_file.is_foreign(data)
    return has_store or any(map(os.path.exists, (lifetime.lock_path(data), data.starting)))


def _config_is_ours_alone(data: DataDir) -> bool:
    """The Rust tool reads the same file, and one that we cannot read may be anyone's."""
    try:
        load_config(data.config)
    except MwError:
        return False
    return not os.path.exists(f"{data.root}/{RUST_STORE}") and not os.path.islink(data.config)
