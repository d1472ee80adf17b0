"""The history files of bash, zsh and fish."""

import re
from collections.abc import Iterator

from .entries import LONGEST_LINE, NOWHERE, Block, Entry, blocks_of_lines
from .syntax import BASH_STAMP, MAY_GO_ON, MOST_LINES, lines_of_command

_ZSH_LINE = re.compile(r"(?:: *(\d{1,11}):(-?\d{1,11});)?(.*)\n")
_ZSH_TORN = re.compile(r": *\d{5,}(?::\d*)?")
# zsh writes some bytes as this one, and the byte with one bit turned.
_METAFIED = re.compile(rb"\x83(.)", re.DOTALL)
_FISH_ITEM = re.compile(r"- cmd: ?(.*)\n(?: +when: *(\d{1,11}).*\n)?(?: .*\n)*|(.+)\n")
_FISH_ESCAPE = re.compile(r"\\([\\n])")


def read_bash(path: str) -> Iterator[Block]:
    """Only the grammar tells where a command ends: shells with and without stamps write to the same file."""
    lines: list[str] = []
    started_at = 0
    for block, done, total in blocks_of_lines(path):
        lines += block.decode(errors="replace").split("\n")[:-1]
        entries: list[Entry] = []
        # The last lines wait for the next block, in which their command may go on.
        at, end = 0, len(lines) - (MOST_LINES if done < total else 0)
        while at < end:
            line, count = lines[at], 1
            if line[:1] == "#" and (stamp := BASH_STAMP.fullmatch(line)):
                started_at = int(stamp[1]) * 1000
            elif line:
                if MAY_GO_ON(line) and (count := lines_of_command(lines, at)) > 1:
                    line = "\n".join(lines[at : at + count])
                entries.append((line, started_at, None, None, NOWHERE))
                started_at = 0
            at += count
        del lines[:at]
        yield Block(entries, done, total)


def read_zsh(path: str) -> Iterator[Block]:
    unfinished = b""
    for block, done, total in blocks_of_lines(path):
        # A backslash ends each line of a command but its last. A zero stands in for both meanwhile.
        block = unfinished + block.replace(b"\\\n", b"\0")
        if done < total and len(block) < LONGEST_LINE:
            end = block.rfind(b"\n") + 1
            block, unfinished = block[:end], block[end:]
        else:
            block, unfinished = block + b"\n", b""
        lines = _ZSH_LINE.findall(
            _METAFIED.sub(lambda pair: bytes([pair[1][0] ^ 32]), block).decode(errors="replace")
        )
        # Where zsh writes a line before it runs, the duration is always 0.
        entries: list[Entry] = [
            (command.replace("\0", "\n"), int(start or 0) * 1000, _lasted(seconds), None, NOWHERE)
            for start, seconds, command in lines
            if start or not _ZSH_TORN.fullmatch(command)
        ]
        yield Block(entries, done, total, len(lines) - len(entries))


def read_fish(path: str) -> Iterator[Block]:
    unfinished = b""
    for block, done, total in blocks_of_lines(path):
        block = unfinished + block
        end = block.rfind(b"\n- cmd:") + 1 if done < total and len(block) < LONGEST_LINE else len(block)
        block, unfinished = block[:end], block[end:]
        items = _FISH_ITEM.findall(block.decode(errors="replace"))
        entries: list[Entry] = [
            (_unescaped(command), int(start or 0) * 1000, None, None, NOWHERE)
            for command, start, stray in items
            if not stray
        ]
        yield Block(entries, done, total, len(items) - len(entries))


def _lasted(seconds: str) -> int | None:
    return int(seconds) * 1000 if seconds > "0" else None


def _unescaped(command: str) -> str:
    if "\\" not in command:
        return command
    return _FISH_ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else "\\", command)
