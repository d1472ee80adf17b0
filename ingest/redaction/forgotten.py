"""Texts that the user has had forgotten, recognised without being kept.

Of each we keep a salted digest, its length, and a sketch: two bits from each of eight of its bytes.
One pass finds the places that fit a sketch, about one in 65,000, and only those are hashed.
"""

import os
import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import msgspec

from ...core import styled
from ...core.errors import MwError, describe
from ...core.files import replace_file
from ...core.patterns import compile_pattern
from .shapes import REDACTED

_SKETCH_BYTES = 8
_TO_SKETCH = b"abcd" * 64

# `mw forget` with its options, where a command can start: here, or on another machine.
_OWN_COMMAND = (
    r"[ \t]*(?:(?:\w+=\S*|-\S+|sudo|env|time|exec|command|xargs|then|do|else|and|or)[ \t]+){0,8}"
    r"""(?:(?:ssh|docker|kubectl|sudo|uvx?|pipx|mw-run|\w*sh)[ \t][^\n;&|]{0,200}?(?<=[ \t"']))?"""
    r"(?:[^\s;&|(]*/)?mw[ \t]+forget\b(?:[ \t]+--(?:yes|json|dry-run)\b)*"
)
_TYPED = re.compile(rf"(?:\A|[;&({{\n]|\|\||(\|)){_OWN_COMMAND}")


class Trace(msgspec.Struct, frozen=True):
    salt: bytes
    digest: bytes
    length: int
    sketch: str
    sketch_at: int

    @classmethod
    def of(cls, text: bytes) -> "Trace":
        sketch, salt = text.translate(_TO_SKETCH).decode(), os.urandom(16)
        # The most varied stretch fits the least other text. The end is preferred: tokens start alike.
        starts = range(max(0, len(text) - _SKETCH_BYTES), -1, -1)
        at = max(starts, key=lambda start: len(set(sketch[start : start + _SKETCH_BYTES])))
        return cls(salt, _digest(salt, text), len(text), sketch[at : at + _SKETCH_BYTES], at)


class Forgotten:
    def __init__(self, traces: Sequence[Trace] = ()) -> None:
        self.traces = list(traces)
        self._by_sketch: dict[bytes, list[Trace]] = {}
        for trace in traces:
            self._by_sketch.setdefault(trace.sketch.encode(), []).append(trace)
        self._sketch_lengths = set(map(len, self._by_sketch))
        self._scanner = (
            compile_pattern("|".join(re.escape(each.sketch) for each in traces)) if traces else None
        )

    @classmethod
    def load(cls, path: str) -> "Forgotten":
        try:
            with open(path, "rb") as file:
                return cls(msgspec.json.decode(file.read(), type=list[Trace]))
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise MwError(describe(error)) from error
        except msgspec.DecodeError as error:
            raise MwError(f"{path} is damaged; remove it, and use `mw forget` again for each text") from error

    def including(self, texts: Iterable[bytes]) -> "Forgotten":
        fresh = [text for text in dict.fromkeys(texts) if (0, len(text)) not in self.spans(text)]
        return Forgotten([*self.traces, *map(Trace.of, fresh)])

    def save(self, path: str) -> None:
        replace_file(path, msgspec.json.encode(self.traces))

    def spans(self, text: bytes) -> list[tuple[int, int]]:
        """Where plain text holds any of them. The places may overlap."""
        if self._scanner is None:
            return []
        spans, sketch, at = [], text.translate(_TO_SKETCH), -1
        while found := self._scanner.search(sketch, at + 1):
            at = found.start()
            for length in self._sketch_lengths:
                for trace in self._by_sketch.get(sketch[at : at + length], ()):
                    start, end = at - trace.sketch_at, at - trace.sketch_at + trace.length
                    if start >= 0 and _digest(trace.salt, text[start:end]) == trace.digest:
                        spans.append((start, end))
        return spans

    def is_in(self, text: bytes) -> bool:
        return bool(self.spans(styled.plain(text)))


def without_text_to_forget(command: str) -> str:
    """A line that runs `mw forget` may spell the text in any way, so all that could feed it goes."""
    found = _TYPED.search(command) if "forget" in command else None
    if found is None:
        return command
    mask = REDACTED.decode()
    before = f"{mask} {found[0]}" if found[1] else command[: found.end()]
    return f"{before} {mask}" if command[found.end() :].strip() else before


def _digest(salt: bytes, text: bytes) -> bytes:
    return blake2b(text, key=salt, digest_size=16).digest()
