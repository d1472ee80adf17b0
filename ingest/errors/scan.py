"""Finds the lines that may be errors. RE2 reads the text, and Python sees a bounded number of lines."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from .formats import SIGNS, SURE_SIGNS
from .lines import LONGEST_LINE

# A line counts once for each 100 bytes that Python has to read.
_MOST_LINES = 80
_MOST_LOOKS = 1000
# The same words may come from several places, which only their context tells apart.
_MOST_REPEATS = 10
_END_BYTES = 4096
_DIGITS = b"0123456789"


@cache
def _pattern(signs: str) -> Any:
    from ...core.patterns import compile_pattern

    return compile_pattern(signs)


def candidates(output: bytes, *, sure_only: bool = False) -> Iterator[int]:
    """An offset in each such line, in order.

    When the allowance for lines that merely sound like errors is spent, there is another for those with
    a sure sign, and one for the end of the output, where a program gives its last words.
    """
    at, seen = 0, Counter[bytes]()
    end = output.rfind(b"\n", 0, max(len(output) - _END_BYTES, 0)) + 1
    passes = [(SIGNS, 0, len(output)), (SURE_SIGNS, 0, end), (SIGNS, end, len(output))]
    for signs, least, stop in [(SURE_SIGNS, 0, len(output))] if sure_only else passes:
        at, lines = max(at, least), 0
        for _ in range(_MOST_LOOKS):
            if lines >= _MOST_LINES or at >= stop:
                break
            if not (sign := _pattern(signs).search(output, at, stop)):
                at = stop
                break
            place = sign.start()
            at = output.find(b"\n", place) + 1 or len(output)
            reach = max(place - LONGEST_LINE // 2, 0)
            before = max(output.rfind(b"\n", reach, place), reach)
            shape = (
                output[before:place].translate(None, _DIGITS) + output[place : min(at, place + LONGEST_LINE)]
            )
            seen[shape] += 1
            if seen[shape] <= _MOST_REPEATS:
                lines += 1 + min(at - before, LONGEST_LINE) // 100
                yield place


def end_of_traceback(output: bytes, heading: int) -> int | None:
    """An offset in the line that names the exception: the first that starts in the heading's column."""
    column = heading - output.rfind(b"\n", max(heading - 200, 0), heading) - 1
    if column > 120:
        return None
    name = rb"(?:\w+\.)+\w+(?:: |\r?$)|[A-Z][a-z]+[A-Z]\w+\r?$|[A-Z]\w*: |Exception\r?$"
    found = re.compile(rb"(?m)\n.{%d}(?<!\S)(?!(?:INFO|DEBUG|WARNING):)(?=%s)" % (column, name)).search(
        output, heading, heading + (32 << 10)
    )
    return found.end() if found else None
