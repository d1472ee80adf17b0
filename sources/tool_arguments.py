"""What a tool call was about, under the names that different engines give its arguments."""

from typing import Any

from .reader import arguments_text
from .records import Edit, Turn

_PATHS = ("filePath", "file_path", "path", "target_file", "TargetFile", "AbsolutePath")
_REPLACEMENTS = (
    ("oldString", "newString"),
    ("old_string", "new_string"),
    ("search", "replace"),
    ("TargetContent", "ReplacementContent"),
)
_WRITERS = {"write", "write_file", "write_to_file"}
_EDITORS = {"edit", "multiedit", "search_and_replace", "replace_file_content", "multi_replace_file_content"}
_PATCHERS = {"patch", "apply_patch", "apply_diff"}


def text_named(given: Any, *names: str) -> str:
    if not isinstance(given, dict):
        return ""
    return next((given[name] for name in names if isinstance(given.get(name), str)), "")


def tool_turn(key: str, tool: str, given: Any, at: int | None, output: str = "") -> Turn:
    return Turn(key, "tool", arguments_text(given or ""), at, tool, output, text_named(given, *_PATHS))


def edit_made(key: str, tool: str, given: Any, at: int | None) -> Edit | None:
    """For a call that succeeded. None unless it changed one file."""
    path, name = text_named(given, *_PATHS), tool.lower()
    if path and name in _WRITERS:
        return Edit(key, path, after=text_named(given, "content", "CodeContent"), at=at, tool=tool)
    if path and name in _PATCHERS and (patch := text_named(given, "diff")):
        return Edit(key, path, patch=patch, at=at, tool=tool)
    if path and name in _EDITORS:
        listed = given.get("edits") or given.get("ReplacementChunks")
        changes = listed if isinstance(listed, list) else [given]
        before, after = (
            "\n".join(text_named(change, *names) for change in changes)
            for names in zip(*_REPLACEMENTS, strict=True)
        )
        if before.strip() or after.strip():
            return Edit(key, path, before, after, at=at, tool=tool)
    return None
