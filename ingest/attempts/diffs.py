"""A file's change as a unified diff, bounded in time and size."""

from difflib import unified_diff
from itertools import takewhile
from operator import eq

from ...core import styled

_LONGEST_DIFF, _MOST_LINES_COMPARED = 16 << 10, 1000


def diff_of(path: str, before: str, after: str, is_certain: bool) -> str:
    """Unless it `is_certain`, `before` is the committed text, and the file may have differed from that."""
    old, new = before.splitlines(), after.splitlines()
    # difflib takes quadratic time, so it only sees the stretch that differs, and only if that is short.
    start = max(0, _lines_in_common(old, new) - 3)
    end = max(0, _lines_in_common(old[start:][::-1], new[start:][::-1]) - 3)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if old == new:
        return "" if before == after else f"--- a/{path}\n+++ b/{path}\n\\ Only line endings changed\n"
    if len(old) * len(new) > _MOST_LINES_COMPARED**2:
        return f"--- a/{path}\n+++ b/{path}\n\\ Too many lines changed to compare\n"
    note = "" if is_certain else "as last committed"
    lines = unified_diff(old, new, f"a/{path}", f"b/{path}", note, lineterm="")
    text = "".join(f"{_shifted(line, start) if line.startswith('@@') else line}\n" for line in lines)
    return styled.capped(text.encode(), _LONGEST_DIFF).decode()


def _lines_in_common(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, old, new)))


def _shifted(header: str, lines: int) -> str:
    ranges = [(part[0], *part[1:].partition(",")) for part in header.split()[1:3]]
    return "@@ {} {} @@".format(
        *(f"{sign}{int(first) + lines}{comma}{count}" for sign, first, comma, count in ranges)
    )
