"""Finds the commands in the output of `ssh` and its like, whose shell has none of our hooks. No I/O.

It goes by the far side's OSC 133 marks where there are any, and else by the shape of its prompt. A prompt
is told from a line that merely looks like one by the pause after it, or by the line editor's switching on.
"""

import re
from collections.abc import Generator, Iterator
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from .echo import echoed_text

_SEQUENCE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\)|[ -/]*[0-~])|[\x00-\x1f]")
_OSC_END = rb"(?:\a|\x1b\\)"
_PROMPT_MARK = re.compile(rb"\x1b\]133;(?:A|D(?:;(\d{1,9}))?)[^\a\x1b]*" + _OSC_END)
_TYPING_MARK = re.compile(rb"\x1b\]133;B[^\a\x1b]*" + _OSC_END)
_START_MARK = re.compile(rb"\x1b\]133;C(?:[^\a\x1b]*?;cmdline_url=([^;\a\x1b]*+))?+[^\a\x1b]*+" + _OSC_END)
_DIRECTORY = re.compile(rb"\x1b\]7;(?:file|kitty-shell-cwd)://([^/\a\x1b]*)(/[^\a\x1b]*)" + _OSC_END)
_EDITOR_ON, _EDITOR_OFF = b"\x1b[?2004h", b"\x1b[?2004l"
_FULL_SCREEN = re.compile(rb"\x1b\[\?(?:1049|1047|47)([hl])")
# What zsh and fish print to get a fresh line before a prompt.
_FILLER = re.compile(
    rb"(?:\x1b[\[(][0-9;]*[mB])+(?:[%#]|\xe2\x8f\x8e)(?:\x1b[\[(][0-9;]*[mB])+ {8,}\r[^\n]*\Z"
)

_HOST, _PATH = r"(?P<host>[A-Za-z0-9][\w.-]*)", r"(?P<path>[~/][^$#%>\]]*?)"
_PROMPTS = [
    re.compile(rf"(?:\(\S+\) ?)?{shape} ?[$#%>] ")
    for shape in (
        rf"\[?[\w.-]+@{_HOST}(?:[: ](?:{_PATH}|[^\s$#%>\]]+))?\]?(?: \([^)]*\))?(?: \[[\w| ]+\])?",
        rf"{_HOST}:{_PATH}",
        rf"(?:(?:ba)?sh-[\d.]+|{_PATH})",
    )
] + [re.compile(rf"{_HOST}[%#] "), re.compile("[$#\u276f] ")]

_LONGEST_PROMPT = 600
_LONGEST_TYPING = 32 << 10
# More than this in one read is a flood, in which a pause means nothing.
_LARGEST_QUIET_READ = 2048


class Started(NamedTuple):
    command: str
    host: str | None
    cwd: str


class Ended(NamedTuple):
    status: int | None


Step = bytes | Started | Ended


class FarState(msgspec.Struct):
    """Holds no captured text, so it may be stored."""

    typing: bool = False
    marked: bool = False
    full_screen: bool = False


class FarShell:
    def __init__(self, state: FarState, held: bytes, size: tuple[int, int]) -> None:
        """`held` is the unfinished line, or the prompt and the typing at it. It waits in the journal."""
        self.state, self.held, self.size = state, held, size

    def feed(self, data: bytes) -> Iterator[Step]:
        self.held += data
        while (yield from (self._at_prompt() if self.state.typing else self._in_output(len(data)))):
            pass

    def flush(self) -> bytes:
        """What was held back, less any prompt and the typing at it."""
        held, self.held = self.held, b""
        typing, self.state.typing = self.state.typing, False
        return held.partition(b"\n")[2] if typing and not self.state.marked else b"" if typing else held

    def _in_output(self, read_size: int) -> Generator[Step, None, bool]:
        data, state = self.held, self.state
        mark = _PROMPT_MARK.search(data)
        end = mark.start() if mark else None if state.marked else self._prompt_start(read_size)
        if end is None:
            end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
            end = len(data) if len(data) - end > _LONGEST_PROMPT else end
            # The filler comes just before a prompt, so it has to be seen together with it.
            filler = _FILLER.search(data, max(0, len(data) - 2 * _LONGEST_PROMPT))
            end = min(end, filler.start()) if filler else end
            # fish goes back to the start of the line between switching its editor on and its prompt.
            editor = data.rfind(_EDITOR_ON, max(0, len(data) - _LONGEST_PROMPT, data.rfind(b"\n")))
            end = min(end, editor) if editor >= 0 else end
            output, self.held = data[:end], data[end:]
        else:
            output, self.held = data[:end], data[end:]
            if filler := _FILLER.search(output, max(0, end - 2 * _LONGEST_PROMPT)):
                output = output[: filler.start()]
            state.typing, state.marked = True, bool(mark)
        for switch in _FULL_SCREEN.findall(output)[-1:]:
            state.full_screen = switch == b"h"
        if output:
            yield output
        if state.typing:
            yield Ended(int(mark[1]) if mark and mark[1] else None)
        return state.typing

    def _prompt_start(self, read_size: int) -> int | None:
        data, at = self.held, 0
        while (editor := data.find(_EDITOR_ON, at)) >= 0:
            start, at = _line_start(data, editor), editor + 1
            # bash switches its editor on before the prompt, zsh after it.
            for candidate in (editor, start):
                if self._is_shown(candidate) and _prompt_in(
                    visible(data[candidate : candidate + _LONGEST_PROMPT])
                ):
                    return candidate
        start = _line_start(data, len(data))
        if (
            read_size <= _LARGEST_QUIET_READ
            and len(data) - start <= _LONGEST_PROMPT
            and self._is_shown(start)
        ):
            line = visible(data[start:])
            if (prompt := _prompt_in(line)) and prompt.end() == len(line):
                return start
        return None

    def _is_shown(self, at: int) -> bool:
        """A prompt that a full-screen program draws is no prompt of this shell's."""
        switches = _FULL_SCREEN.findall(self.held, 0, at)
        return switches[-1] == b"l" if switches else not self.state.full_screen

    def _at_prompt(self) -> Generator[Step, None, bool]:
        data, state = self.held, self.state
        if state.marked:
            start = _START_MARK.search(data)
            end = start.end() if start else -1
        else:
            start, enter = None, _EDITOR_OFF if _EDITOR_ON in data[:_LONGEST_PROMPT] else b"\n"
            end = data.find(enter) + len(enter) if enter in data else -1
            if enter == _EDITOR_OFF and end >= 0 and visible(data[data.rfind(b"\n", 0, end) + 1 : end]):
                # zsh moves to the next line after switching off, bash and fish before.
                end = data.find(b"\n", end) + 1 or -1
        if end < 0:
            # Either no prompt after all, or output that no command owns.
            state.typing = len(data) <= _LONGEST_TYPING
            state.marked &= state.typing
            if not state.typing:
                self.held = b""
                yield _PROMPT_MARK.sub(b"", data)
            return False
        self.held, state.typing = data[end:], False
        started = self._read_command(data[:end], start[1] if start else None)
        if started.command.strip() and not started.command.endswith("^C"):
            yield started
        return True

    def _read_command(self, shown: bytes, reported: bytes | None) -> Started:
        lines = echoed_text(b"", shown, self.size).rstrip().split("\n")
        # After a listing of completions, the prompt is drawn again.
        at = max((n for n, line in enumerate(lines) if _prompt_in(line + " ")), default=len(lines) - 1)
        prompt = _prompt_in(lines[at] + " ")
        typing = [*_TYPING_MARK.finditer(shown)][-1:]
        if reported:
            command = unquote(reported.decode(errors="replace"))
        elif typing:
            command = echoed_text(shown[: typing[0].end()], shown[typing[0].end() :], self.size).rstrip()
        else:
            after_prompt = (
                lines[at][prompt.end() :] if prompt else re.sub(r"^.*?[$#%>\u276f] ", "", lines[at])
            )
            command = "\n".join([after_prompt, *lines[at + 1 :]])
        found = prompt.groupdict() if prompt else {}
        host, cwd = found.get("host"), found.get("path") or ""
        for name, path in _DIRECTORY.findall(shown)[-1:]:
            host, cwd = name.decode(errors="replace") or host, unquote(path.decode(errors="replace"))
        return Started(command, host, cwd)


def _line_start(data: bytes, at: int) -> int:
    return max(data.rfind(b"\n", 0, at), data.rfind(b"\r", 0, at)) + 1


def visible(line: bytes) -> str:
    return _SEQUENCE.sub(b"", line.partition(b"\n")[0]).decode(errors="replace")


def _prompt_in(line: str) -> re.Match[str] | None:
    return next(filter(None, (shape.match(line, 0, _LONGEST_PROMPT) for shape in _PROMPTS)), None)
