"""Pieces that are whole files: skills and bridges."""

import json
import re
from pathlib import Path

from ...core.errors import MwError
from .clients import HOOK_SECONDS, Bridge
from .drafts import Draft, decoded, read_if_present, unreadable
from .formats.editor import value_at
from .ledger import digest
from .pieces import Piece, State, editor_for, has_gone
from .programs import HOOK_PROGRAM, Programs

SHIPPED = Path(__file__).parent / "shipped"
OUR_SKILL = SHIPPED / "skills/memorywhale/SKILL.md"
_LARGEST_SKILL = 64 << 10
_BRIDGE_OPENING = "// Written by `mw integrate`, which also replaces and removes this file.\n"


class OwnFile(Piece):
    """It is ours until the user edits it."""

    def __init__(self, text: str | None) -> None:
        """Without a text, whatever we last wrote counts as current."""
        self._text = text

    def state(self, draft: Draft) -> State:
        if draft.text is None:
            return "missing"
        if draft.text == self._text:
            return "wired"
        if digest(draft.text) not in draft.record.written:
            return "foreign"
        return "outdated" if self._text else "wired"

    def install(self, draft: Draft) -> None:
        if draft.text != self._text:
            draft.text, draft.record.written = self._text, [digest(self._text or "")]

    def remove(self, draft: Draft) -> None:
        # A skill that the user put here may be their only copy, and a link may lead into our package.
        is_copy_of_ours = draft.text == OUR_SKILL.read_text() and not draft.path.samefile(OUR_SKILL)
        if is_copy_of_ours or digest(draft.text or "") in draft.record.written:
            draft.text = None


class BridgeFile(OwnFile):
    def __init__(self, client: str, bridge: Bridge, programs: Programs) -> None:
        hook = {
            "program": programs.path(HOOK_PROGRAM),
            "client": client,
            "environment": programs.environment,
            "timeout": HOOK_SECONDS * 1000,
        }
        sources = [(SHIPPED / "bridges" / name).read_text() for name in ("deliver.js", bridge.source)]
        super().__init__("\n".join([f"{_BRIDGE_OPENING}const HOOK = {json.dumps(hook)};\n", *sources]))

    def state(self, draft: Draft) -> State:
        if draft.text is None or not draft.text.startswith(_BRIDGE_OPENING):
            return super().state(draft)
        program = re.search(r'"program": ("(?:[^"\\]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")', draft.text)
        if program and has_gone(json.loads(program[1])):
            return "broken"
        return "wired" if draft.text == self._text else "outdated"

    def remove(self, draft: Draft) -> None:
        draft.text = None


def read_skill(path: Path) -> tuple[str, str]:
    """Its name and text."""
    if (content := read_if_present(path, _LARGEST_SKILL)) is None:
        raise MwError(f"there is no file {path}")
    text = re.sub("\r\n?", "\n", decoded(path, content).removeprefix("\ufeff")).lstrip("\n")
    front = re.match(r"(?s)(---[ \t]*\n.*?\n)---[ \t]*(?:\n|\Z)", text)
    try:
        fields = editor_for("yaml").load(front[1]) if front else {}
    except (ValueError, RecursionError) as error:
        raise unreadable(path, front[1] if front else "", error) from error
    name, description = value_at(fields, ("name",)), value_at(fields, ("description",))
    if not name or not description:
        raise MwError(f"{path} must open with a name and a description between two lines of ---")
    # The rule of agentskills.io. The name becomes a directory's.
    if not isinstance(name, str) or len(name) > 64 or not re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", name):
        raise MwError(f"the name in {path} must be up to 64 lower-case letters, digits and single hyphens")
    return name, text
