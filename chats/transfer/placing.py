"""Puts a copy where its tool will find it."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...core import styled
from ...core.errors import MwError, describe
from ...core.files import replace_file
from ...core.records import now_ms
from ...recall.evidence.digest import visible
from ...sources.registry import READERS
from ...store.database import Store
from .. import reading
from ..resuming import command_for
from .formats import FORMATS, Copy, Session
from .messages import Mode, dialogue, redacted

_USUAL_PI_TURNS, _MOST_PI_TURNS = 60, 400
_LONGEST_TITLE, _IMPORT_SECONDS = 120, 120


class Surroundings(NamedTuple):
    cwd: str
    home: str
    environment: Mapping[str, str]


class Transfer(msgspec.Struct):
    target: str
    # The new session's id in that tool.
    conversation: str
    # None for OpenCode, which puts it in its database.
    path: str | None
    cwd: str
    messages: int
    turns_left_out: int
    # A command line for a shell.
    resume: str | None
    # Only in a dry run: what would have been written.
    transcript: str | None = None


def transfer(
    store: Store,
    name: str,
    target: str,
    here: Surroundings,
    *,
    source: str = "",
    mode: Mode = "compact",
    turns: int | None = None,
    dry_run: bool = False,
) -> Transfer:
    if target == "pi":
        turns = min(turns or _USUAL_PI_TURNS, _MOST_PI_TURNS)
    with store.reading():
        row = reading.find(store, name, source)[0]
        chat, (messages, left_out) = reading.chat(store, row), dialogue(store, row, mode, turns)
    title = (
        visible(redacted(store, chat.title).partition("\n")[0])[:_LONGEST_TITLE] or "Transferred conversation"
    )
    cwd = chat.cwd if chat.cwd and os.path.isdir(chat.cwd) else here.cwd
    if not cwd:
        raise MwError("the conversation's directory is gone, and so is the current one")
    # Tools file their sessions under the directory's real name.
    cwd = os.path.realpath(cwd)
    session = FORMATS[target](Copy(title, cwd, messages, now_ms(), _latest_model(store, target)))
    path = None if target == "opencode" else _path(target, session, here)
    command = command_for(store.data, target, session.id, path or "", cwd, here.environment, here.home)
    done = Transfer(
        target, session.id, path, cwd, len(messages), left_out, command.line if command.arguments else None
    )
    try:
        if dry_run:
            done.transcript = session.content
        elif path:
            _write(Path(path), session)
        else:
            _import(session, cwd, here.environment, store.data.run)
    except OSError as error:
        raise MwError(describe(error)) from error
    return done


def _latest_model(store: Store, engine: str) -> tuple[str, str] | None:
    return store.row(
        "SELECT provider, model FROM conversations JOIN usage ON conversation_id = conversations.id"
        " WHERE engine = ? AND kind = 'main' AND output > 0 AND provider != '' AND model != ''"
        " ORDER BY created_at DESC LIMIT 1",
        engine,
    )


def _path(target: str, session: Session, here: Surroundings) -> str:
    roots = READERS[target].roots(here.environment, here.home)
    if not roots:
        raise MwError("PI_CODING_AGENT_DIR names Oh My Pi's directory, so there is no place for Pi's session")
    # In a folder that the user chose, Pi keeps all projects' sessions together.
    agent = here.environment.get("PI_CODING_AGENT_DIR") or f"{here.home}/.pi/agent"
    is_flat = target == "pi" and roots[0] != os.path.abspath(os.path.expanduser(f"{agent}/sessions"))
    return f"{roots[0]}/{os.path.basename(session.path) if is_flat else session.path}"


def _write(path: Path, session: Session) -> None:
    """The transcript comes last, so that a tool sees all of the session or nothing."""
    files = {
        path.with_name(name): content for name, content in (*session.beside, (path.name, session.content))
    }
    if taken := next(filter(os.path.lexists, files), None):
        raise MwError(f"{taken} exists already")
    made: list[Path] = []
    try:
        for folder in reversed(path.parents):
            if not folder.exists():
                folder.mkdir(0o700, exist_ok=True)
                made.append(folder)
        for file, content in files.items():
            replace_file(str(file), content.encode(errors="replace"))
            made.append(file)
    except BaseException:
        for each in reversed(made):
            with suppress(OSError):
                each.rmdir() if each.is_dir() else each.unlink()
        raise


def _import(session: Session, cwd: str, environment: Mapping[str, str], private: str) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".json", dir=private) as file:
        file.write(session.content)
        file.flush()
        try:
            done = subprocess.run(
                ["opencode", "import", file.name],
                cwd=cwd,
                env={**environment, "PWD": cwd},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_IMPORT_SECONDS,
                umask=0o077,
            )
        except FileNotFoundError:
            raise MwError("opencode is not installed, or not on the PATH, and only it can import") from None
        except subprocess.TimeoutExpired:
            raise MwError(f"`opencode import` did not end within {_IMPORT_SECONDS} s") from None
    said = styled.plain(done.stdout).decode(errors="replace")
    if done.returncode or f"Imported session: {session.id}" not in said:
        raise MwError(
            f"`opencode import` failed: {' '.join(said.split())[-300:] or f'exit {done.returncode}'}"
        )
