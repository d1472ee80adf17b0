"""Counting tokens without a model's vocabulary, erring high."""

import re
from bisect import bisect_right

# No byte-level tokenizer spends more than one token on a byte, so only what all of them merge is merged:
# a short lower-case syllable, the space before a token, and indentation.
_TOKEN = re.compile(rb" ?(?:[a-z]?[aeiou][a-z]?|[!-/:-~])| {1,4}|.", re.DOTALL)
MOST_BYTES_PER_TOKEN = 4


def estimate(text: str) -> int:
    """The estimates of whole lines add up to the estimate of their text."""
    return len(_TOKEN.findall(text.encode(errors="replace")))


def shortened(line: str, tokens: int) -> str:
    """The line, or as much of its two ends as fits beside a marker."""

    def ends(size: int) -> str:
        return f"{line[:size]} [{len(line) - 2 * size} characters left out] {line[len(line) - size :]}"

    longest = tokens * MOST_BYTES_PER_TOKEN
    if len(line) <= longest and (len(line.encode(errors="replace")) <= tokens or estimate(line) <= tokens):
        return line
    sizes = range(1, min(len(line), longest) // 2)
    return ends(bisect_right(sizes, tokens, key=lambda size: estimate(ends(size))))
