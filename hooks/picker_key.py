"""Which key opens the picker, and who else has it.

Each new shell decides for itself, from its real bindings, and leaves a note if it found the key taken.
Before any has, the start-up files give a good guess.
"""

import re
from pathlib import Path
from typing import NamedTuple

from ..core.files import replace_file
from ..core.paths import DataDir
from . import wiring

_BINDS = r"\bbind(?:key)?\b(?!.*(?:history-incremental|reverse-search-history)).*"
_SIGNS = {
    "ctrl-r": r"\batuin init\b(?!.*--disable-ctrl-r)|\bmcfly init\b|\bfzf --(?:bash|zsh|fish)\b"
    r"|\.fzf\.\w*sh\b|fzf\S*/key-bindings|fzf_key_bindings|^plugins=.*\bfzf\b"
    rf"|{_BINDS}(?:\\C-r|\^R|\\cr|ctrl-r)\b",
    "ctrl-g": rf"{_BINDS}(?:\\C-g|\^G|\\cg|ctrl-g)\b",
    "alt-r": rf"{_BINDS}(?:\\er|\\M-r|\^\[r|alt-r)\b",
}


class Status(NamedTuple):
    key: str | None
    # The shells or files in which something else has the key.
    taken: list[str]
    summary: str
    advice: str = ""


def turn_on(data: DataDir, key: str, *, replace: bool = False) -> list[str]:
    edits = wiring.switch(data, "picker", on=True)
    replace_file(f"{data.shell}/picker", f"{key} {'replace' if replace else 'keep'}\n".encode())
    return edits


def status(data: DataDir) -> Status:
    if not wiring.is_on(data, "picker"):
        return Status(None, [], "the picker is off", "`mw picker on` binds it to ctrl-r")
    key, _, manner = Path(data.shell, "picker").read_text("utf-8").strip().partition(" ")
    notes = {shell: Path(data.shell, f"picker-key.{shell}") for shell in wiring.SHELLS}
    verdicts = {shell: note.read_text("utf-8").strip() for shell, note in notes.items() if note.exists()}
    taken = [shell for shell, verdict in verdicts.items() if verdict == "taken"]
    if not verdicts and manner != "replace":
        taken = files_binding(key)
    if not any(wiring.is_wired(data, shell) for shell in wiring.SHELLS):
        return Status(
            key, [], "no start-up file has the memorywhale block", f"run `mw picker on --key {key}`"
        )
    if not taken:
        return Status(key, [], f"{key} opens the picker in new shells")
    other = next(each for each in (free_key(), *_SIGNS) if each and each != key)
    advice = f"use `mw picker on --key {other}`, or take it with `mw picker on --key {key} --replace`"
    return Status(
        key, taken, f"{key} is bound already in {', '.join(taken)}, and is left alone there", advice
    )


def free_key() -> str | None:
    return next((key for key in _SIGNS if not files_binding(key)), None)


def files_binding(key: str) -> list[str]:
    sign = re.compile(rf"^(?![ \t]*#).*?(?:{_SIGNS.get(key, '(?!)')})", re.M | re.I)
    return [str(path) for path in wiring.users_files() if sign.search(path.read_text("utf-8", "replace"))]
