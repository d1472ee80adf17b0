"""Wiring one repository for decisions. What is committed names no path, so it works in every clone."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from ...core.errors import MwError, describe
from ...core.paths import DataDir
from .drafts import Draft, Settings
from .formats.editor import Keys
from .ledger import Part, Placement
from .pieces import Piece, State, settings_in
from .programs import SERVER_PROGRAM, program_in
from .workspace import Workspace, transact

SERVER = "memorywhale-why"
TOOL_NAMES = (
    *("search_coding_memory", "save_coding_memory", "get_commit_memory"),
    *("get_file_memories", "get_recent_memories"),
)
_CLIENT = "repository"
_ENTRY = {"command": SERVER_PROGRAM, "args": ["--tools", "decisions"]}
_INSTRUCTIONS = f"""\
## Decisions

The MemoryWhale server `{SERVER}` keeps the reasons behind this repository's commits.

- Before a task, call `search_coding_memory` with words for it, `repoPath`, and the `files` concerned.
- If your plan would reverse a saved decision, tell the user what was decided and why, and ask first.
- After a commit that involved a choice, call `save_coding_memory` with its `commitSha`. Give the reasons and
  the rejected alternatives, which the diff does not show. If it is saved as pending, tell the user.
- To learn why a line is as it is, run `mw why FILE:LINE`."""
# It keeps quiet while a rebase or cherry-pick makes commits, and where mw is not installed.
_REMINDER = """\
if command -v mw >/dev/null 2>&1 && [ "$(git reflog -1 --format=%gs | cut -c1-6)" = commit ]; then
    echo 'mw: to record why, run: mw why save --commit HEAD --summary-file FILE' >&2
fi"""
_SHEBANG = "#!/bin/sh\n"
_SHELL_SCRIPT = re.compile(r"#!\s*\S*/(?:env\s+)?(?:ba|da|k|z)?sh\b.*\n")
_FIRST, _LAST = ">>> memorywhale why >>> `mw why install` rewrites this block.", "<<< memorywhale why <<<"
_BLOCK = r"(?ms)^[^\n]{0,5}>>> memorywhale why >>>(?:(?!>>> memorywhale).)*?<<< memorywhale why <<<[^\n]*\n?"


class _Server(Piece):
    _KEYS = ("mcpServers", SERVER)

    def state(self, draft: Draft) -> State:
        settings = settings_in(draft, "json")
        if SERVER not in settings.expect(self._KEYS[:1], dict):
            return "missing"
        if not program_in([settings.get(*self._KEYS, "command")], SERVER_PROGRAM):
            return "foreign"
        return "wired" if "decisions" in settings.expect((*self._KEYS, "args"), list) else "outdated"

    def install(self, draft: Draft) -> None:
        settings = settings_in(draft, "json")
        if settings.get(*self._KEYS):
            settings.put((*self._KEYS, "args"), _ENTRY["args"])
        else:
            settings.insert(self._KEYS, _ENTRY)

    def remove(self, draft: Draft) -> None:
        (settings := settings_in(draft, "json")).withdraw(self._KEYS)
        settings.drop_if_blank()


class _Permissions(Piece):
    _ENTRIES: tuple[tuple[Keys, str], ...] = (
        *((("permissions", "allow"), f"mcp__{SERVER}__{tool}") for tool in TOOL_NAMES),
        (("enabledMcpjsonServers",), SERVER),
    )

    def state(self, draft: Draft) -> State:
        missing = len(self._missing(settings_in(draft, "json")))
        return "wired" if not missing else "missing" if missing == len(self._ENTRIES) else "outdated"

    def install(self, draft: Draft) -> None:
        for keys, value in self._missing(settings := settings_in(draft, "json")):
            settings.insert((*keys, len(settings.expect(keys, list))), value)

    def remove(self, draft: Draft) -> None:
        settings = settings_in(draft, "json")
        for keys, value in reversed(self._ENTRIES):
            if value in (present := settings.expect(keys, list)):
                settings.withdraw((*keys, present.index(value)))
        settings.drop_if_blank()

    def _missing(self, settings: Settings) -> list[tuple[Keys, str]]:
        return [(keys, value) for keys, value in self._ENTRIES if value not in settings.expect(keys, list)]


class _Instructions(Piece):
    """A marked block at the end of a text, after a line break of its own."""

    block, blank = f"<!-- {_FIRST} -->\n{_INSTRUCTIONS}\n<!-- {_LAST} -->\n", ""

    def state(self, draft: Draft) -> State:
        if found := re.search(_BLOCK, draft.text or ""):
            return "wired" if found[0].split() == self.block.split() else "outdated"
        return "missing"

    def install(self, draft: Draft) -> None:
        if draft.text is None:
            draft.text, draft.record.created = self.blank, True
        text, count = re.subn(_BLOCK, lambda _: self.block, draft.text, count=1)
        draft.text = text if count else self._added_to(text)

    def remove(self, draft: Draft) -> None:
        text = draft.text or ""
        if found := re.search(_BLOCK, text):
            before, after = text[: found.start()], text[found.end() :]
            text = (before if after else self._as_it_was(before)) + after
        draft.text = None if draft.record.created and text == self.blank else text

    def _added_to(self, text: str) -> str:
        return text + "\n" * bool(text) + self.block

    def _as_it_was(self, before: str) -> str:
        return before.removesuffix("\n")


class _Reminder(_Instructions):
    """It goes first, since a hook may end with `exit` or `exec`."""

    block, blank = f"# {_FIRST}\n{_REMINDER}\n# {_LAST}\n", _SHEBANG

    def state(self, draft: Draft) -> State:
        state = super().state(draft)
        if state == "missing" and draft.text is not None:
            # A link may be shared by hooks of other names, and one that cannot run is turned off.
            is_plain = _SHELL_SCRIPT.match(draft.text) and not draft.path.is_symlink()
            return state if is_plain and os.access(draft.path, os.X_OK) else "foreign"
        return state

    def _added_to(self, text: str) -> str:
        return text.replace("\n", f"\n{self.block}", 1)

    def _as_it_was(self, before: str) -> str:
        return before


class Item(NamedTuple):
    name: str
    part: Part
    path: Path
    piece: Piece
    # For a new file.
    mode: int = 0o666


class Outcome(msgspec.Struct):
    name: str
    path: str
    # As it was found.
    state: State | Literal["unreadable"]
    change: Literal["created", "updated", "removed"] | None = None
    problem: str | None = None


def items_of(root: str, hooks_directory: str | None = None) -> list[Item]:
    items = [
        Item("MCP server", "mcp", Path(root, ".mcp.json"), _Server()),
        Item("instructions", "skill", Path(root, "CLAUDE.md"), _Instructions()),
        Item("permissions", "mcp", Path(root, ".claude/settings.local.json"), _Permissions()),
    ]
    if hooks_directory:
        items.append(Item("reminder", "hook", Path(hooks_directory, "post-commit"), _Reminder(), 0o777))
    return items


def inspect(data: DataDir, items: list[Item]) -> list[Outcome]:
    workspace, outcomes = Workspace(data), []
    for item in items:
        try:
            outcomes.append(Outcome(item.name, str(item.path), item.piece.state(workspace.draft(item.path))))
        except (MwError, OSError) as error:
            outcomes.append(Outcome(item.name, str(item.path), "unreadable", problem=describe(error)))
    return outcomes


def change(data: DataDir, items: list[Item], *, revert: bool = False, dry_run: bool = False) -> list[Outcome]:
    """All of the files or none."""

    def plan(workspace: Workspace) -> list[Outcome]:
        outcomes = [_change(workspace, item, revert) for item in items]
        workspace.changed()
        return outcomes

    if dry_run:
        return plan(Workspace(data))
    outcomes = transact(data, [item.path for item in items], plan)
    os.umask(umask := os.umask(0o077))
    for item, outcome in zip(items, outcomes, strict=True):
        if outcome.change == "created":
            item.path.chmod(item.mode & ~umask)
    return outcomes


def _change(workspace: Workspace, item: Item, revert: bool) -> Outcome:
    draft, placed = workspace.draft(item.path), workspace.ledger.placements
    outcome, before = Outcome(item.name, str(item.path), item.piece.state(draft)), draft.text
    placement = Placement(_CLIENT, item.part, str(item.path))
    if revert:
        placed[:] = [each for each in placed if each != placement]
    if outcome.state not in ("foreign", "missing" if revert else "wired"):
        (item.piece.remove if revert else item.piece.install)(draft)
        placed += [placement] * (not revert and placement not in placed)
    if draft.text != before:
        outcome.change = "removed" if revert else "created" if before is None else "updated"
    return outcome
