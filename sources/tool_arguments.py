"""Tool calls of engines that have their own names for the usual tools and arguments."""

from typing import Any

from .dialogue import Call
from .reader import arguments_text
from .records import Edit, Record, Turn

_USUAL_TOOLS = {
    **dict.fromkeys(("multiedit", "replace_file_content", "multi_replace_file_content"), "edit"),
    "search_and_replace": "edit",
    "write_to_file": "write",
    "patch": "apply_patch",
}
_USUAL_ARGUMENTS = {
    **dict.fromkeys(("TargetFile", "AbsolutePath"), "path"),
    **dict.fromkeys(("oldString", "TargetContent", "search"), "old_string"),
    **dict.fromkeys(("newString", "ReplacementContent", "replace"), "new_string"),
    **dict.fromkeys(("patchText", "patch_text"), "patch"),
    "CodeContent": "content",
    "ReplacementChunks": "edits",
}


def tool_turn(key: str, tool: str, given: Any, at: int | None, output: str = "") -> Turn:
    return Turn(key, "tool", arguments_text(given or ""), at, tool, output, _usual(tool, given, at).path)


def outcome(key: str, tool: str, given: Any, at: int | None, output: str, *, succeeded: bool) -> list[Record]:
    """For any tool but the shell: the edits that took effect, or else a turn."""
    found = _usual(tool, given, at).outcome(key, output, succeeded=succeeded)
    edits = [record for record in found if isinstance(record, Edit)]
    return [*edits] or [tool_turn(key, tool, given, at, output)]


def _usual(tool: str, given: Any, at: int | None) -> Call:
    return Call("", _USUAL_TOOLS.get(tool.lower(), tool.lower()), _renamed(given), at, "")


def _renamed(given: Any) -> Any:
    if isinstance(given, list):
        return list(map(_renamed, given))
    if isinstance(given, dict):
        return {_USUAL_ARGUMENTS.get(name, name): _renamed(value) for name, value in given.items()}
    return given
