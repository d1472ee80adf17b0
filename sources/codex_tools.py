"""The forms in which Codex has written a command's result and a patch."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from .records import Edit

_STATUS = re.compile(r"(?m)^(?:Exit code: |Process exited with code )(-?\d{1,10})$")
_RUNNING = re.compile(r"(?m)^Process running with session ID (\d+)$")
_WALL_TIME = re.compile(r"(?m)^Wall time: (\d{1,9}(?:\.\d+)?) seconds$")
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)\n?")
_PATCH_MARK = re.compile(r"(?m)^\*\*\* (?:End Patch|End of File|Move to: ).*\n?")


class Result(NamedTuple):
    output: str
    exit_code: int | None = None
    duration_ms: int | None = None
    # The id under which a command that is still running is polled.
    process: str = ""


class _Metadata(msgspec.Struct):
    exit_code: int
    duration_seconds: float = 0


class _Wrapped(msgspec.Struct):
    output: str
    metadata: _Metadata


def result_in(text: str) -> Result | None:
    """None if it states no outcome, as when the command was refused."""
    if text.startswith("{"):
        try:
            wrapped = msgspec.json.decode(text, type=_Wrapped)
        except ValueError:
            return None
        return Result(
            wrapped.output, wrapped.metadata.exit_code, round(wrapped.metadata.duration_seconds * 1000)
        )
    head, _, output = text.partition("\nOutput:")
    status, running, took = _STATUS.search(head), _RUNNING.search(head), _WALL_TIME.search(head)
    if not (status or running):
        return None
    return Result(
        output.removeprefix("\n"),
        int(status[1]) if status else None,
        round(float(took[1]) * 1000) if took and status else None,
        running[1] if running and not status else "",
    )


def files_in_patch(patch: str) -> list[str]:
    return [path.strip() for path in _PATCHED_FILE.findall(patch)]


def edits_in_patch(call_id: str, patch: str, at: int | None) -> Iterator[Edit]:
    _, *pieces = _PATCHED_FILE.split(patch)
    for path, body in zip(pieces[::2], pieces[1::2], strict=True):
        yield _edit(call_id, path.strip(), at, patch=_PATCH_MARK.sub("", body) or "\\ Deleted\n")


def edits_in_changes(call_id: str, changes: dict[str, dict[str, Any]], at: int | None) -> Iterator[Edit]:
    for path, change in changes.items():
        content, side = (
            str(change.get("content") or ""),
            "before" if change.get("type") == "delete" else "after",
        )
        yield _edit(call_id, path, at, patch=str(change.get("unified_diff") or ""), **{side: content})


def _edit(call_id: str, path: str, at: int | None, **texts: str) -> Edit:
    return Edit(f"{call_id} {path}", path, at=at, tool="apply_patch", **texts)
