"""The files in which Claude Code keeps a command's output: that of a background task, or a long one."""

import re
from collections.abc import Mapping

from ..core.calls import AgentCall
from .files import lines_backwards, open_regular
from .records import Shell

# The shell may have to fill in some of a name.
_TASK_FILE = re.compile(r"(?<![\w*?$}])([\w*?$}]*+)\.output\b")
_LONG_OUTPUT = re.compile(r"tool-results/(\w+)\.txt\b")
_TASKS_FOLDER = re.compile(r"/claude[^/\s]{0,20}/[-*][^/\s]*+/(?:[^/\s]++/)?tasks\b")
_FILE_MADE = re.compile(rb'"(?:backgroundTaskId": ?"|persistedOutputPath": ?"[^"]*/)(\w+)')
_ANSWERED = re.compile(rb'"tool_use_id": ?("[^"]+")')
_SEARCHED_BYTES = 8 << 20


def files_named(text: str) -> set[str]:
    """The names, less folder and ending, that may be of such files."""
    names = _TASK_FILE.findall(text) if ".output" in text else []
    return {*names, *_LONG_OUTPUT.findall(text)}


def relayed(text: str, makers: Mapping[str, Shell]) -> tuple[AgentCall | None, ...]:
    """For `AgentCall.relays`. `text` is a command or a path, and `makers` has commands by their files."""
    names = files_named(text)
    found: list[AgentCall | None] = []
    for call in (makers[name].call for name in names if name in makers):
        found += [AgentCall(call.agent, call.command, call.cwd), *call.relays]
    if _TASKS_FOLDER.search(text) and (not names or any(name not in makers for name in names)):
        found.append(None)
    return tuple(dict.fromkeys(found))


def lines_that_made(names: set[str], transcript: str) -> list[bytes]:
    """The calls and the results behind these files, in their order, if they are near the transcript's end."""
    wanted, calls, found = {name.encode() for name in names}, set[bytes](), []
    with open_regular(transcript) as file:
        for line in lines_backwards(file, _SEARCHED_BYTES):
            if (made := _FILE_MADE.search(line)) and made[1] in wanted:
                wanted.remove(made[1])
                calls.update(_ANSWERED.findall(line))
                found.append(line)
            elif b'"tool_use"' in line and (asked := {each for each in calls if each in line}):
                calls -= asked
                wanted.update(name.encode() for name in files_named(line.decode(errors="replace")))
                found.append(line)
            if not (wanted or calls):
                break
    return found[::-1]
