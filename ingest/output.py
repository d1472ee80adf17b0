"""Saves one stream of one run as passages, within its size cap.

The first half of the cap is kept for good. The second half rolls: it always holds the newest text.
The lines around errors stay as it rolls past them, and take their room from it.
"""

import msgspec

from ..core import styled
from ..store import passages
from ..store.database import Store
from ..store.passages import PASSAGE_BYTES, Indexing, Passage
from .excerpts import LOOK_AHEAD, Excerpts

_PASSAGES_SEARCHED_AT_ONCE = 8


class OutputState(msgspec.Struct, omit_defaults=True):
    cap: int
    searchable: bool
    # Goes onto the first passage.
    title: str = ""
    # Where the open passage starts.
    position: int = 0
    line: int = 0
    # How much of the open passage is settled. The rest of it is the live screen.
    settled_bytes: int = 0
    # Where the text that is kept for good ends: the first half, then the excerpts.
    head_end: int | None = None
    excerpts: Excerpts = msgspec.field(default_factory=Excerpts)
    # Lines shown so far and milliseconds since the start, for the lines not yet in a closed passage.
    times: list[tuple[int, int]] = []


class Output:
    def __init__(self, store: Store, memory_id: int, stream: int, state: OutputState) -> None:
        self._store, self._memory_id, self._stream, self.state = store, memory_id, stream, state
        # The open passage is taken out here, and `save` or `finish` puts it back.
        opened = self._passages_from(state.position)[-1:]
        self._text = passages.text(store, opened[0].text_id)[: state.settled_bytes] if opened else b""
        passages.drop(store, opened)

    def append(self, settled: bytes) -> None:
        self._text += settled
        size = min(PASSAGE_BYTES, max(self.state.cap, 4))
        while len(self._text) > size:
            end = self._text.rfind(b"\n", 0, size) + 1
            if not end:
                # One long line. Its colours go, so that it can be cut anywhere.
                line, newline, rest = self._text.partition(b"\n")
                line = styled.plain(line)
                self._text = line + newline + rest
                end = len(styled.cut(line[: size + 4], size)[0]) + (len(line) <= size and len(newline))
            self._close(end)

    def note_time(self, live_text: bytes, elapsed_ms: int) -> None:
        times = self.state.times
        lines = self.state.line + self._text.count(b"\n") + live_text.count(b"\n")
        if lines > (times[-1][0] if times else self.state.line):
            times.append((lines, elapsed_ms))

    def skip(self, size: int) -> None:
        """The recorder dropped this much in a flood. What follows is the new end."""
        if self.state.head_end is None or self._text:
            self._close(len(self._text))
        if self.state.head_end is None:
            self.state.head_end = self.state.position
        self._drop_before(self.state.position, exactly=False)
        self.state.excerpts.wanted = []
        self.state.position += size

    def save(self, live_text: bytes) -> None:
        self._trim(len(self._text), exactly=False)
        self.state.settled_bytes = len(self._text)
        self._add(self._text + live_text, self.state.times, Indexing.LIVE)

    def finish(self) -> None:
        self._close(len(self._text))
        self._trim(0, exactly=True)

    def _close(self, end: int) -> None:
        """Make a passage of the first `end` bytes, or two if the head ends among them."""
        state, text, self._text = self.state, self._text[:end], self._text[end:]
        room = styled.cap_shares(state.cap)[0] - state.position
        if state.head_end is None and len(text) > room:
            head, text = styled.cut(text, max(room, 0))
            self._add_closed(head)
            if not text:
                return
            state.head_end = state.position
        self._add_closed(text)

    def _add_closed(self, text: bytes) -> None:
        state = self.state
        state.line += (lines := text.count(b"\n"))
        before = sum(line < state.line for line, _ in state.times)
        state.position += self._add(text, state.times[: before + 1], Indexing.WAITING, state.line - lines)
        state.times = [entry for entry in state.times if entry[0] > state.line]
        state.title = ""

    def _add(
        self, text: bytes, times: list[tuple[int, int]], indexing: Indexing, first_line: int | None = None
    ) -> int:
        return passages.add(
            self._store,
            self._memory_id,
            text,
            stream=self._stream,
            position=self.state.position,
            first_line=self.state.line if first_line is None else first_line,
            title=self.state.title,
            times=msgspec.msgpack.encode(times),
            indexing=indexing if self.state.searchable else Indexing.NEVER,
        )

    def _trim(self, open_bytes: int, *, exactly: bool) -> None:
        state = self.state
        if state.head_end is None or state.position + open_bytes <= state.cap:
            return
        spent = None
        # Excerpts shorten the end, which may uncover more of them.
        while spent != state.excerpts.spent:
            spent = state.excerpts.spent
            self._drop_before(state.position - styled.cap_shares(state.cap)[1] + spent, exactly=exactly)

    def _drop_before(self, keep_from: int, *, exactly: bool) -> None:
        """Drop the rolling text up to a position, but for the lines around its errors."""
        rolling = self._rolling()
        count = sum(each.end <= keep_from or (exactly and each.position < keep_from) for each in rolling)
        for first in range(0, count, _PASSAGES_SEARCHED_AT_ONCE):
            last = min(first + _PASSAGES_SEARCHED_AT_ONCE, count)
            self._drop(rolling[first:last], rolling[last : last + 1], keep_from)

    def _drop(self, dropped: list[Passage], following: list[Passage], keep_from: int) -> None:
        state, start, last = self.state, dropped[0].position, dropped[-1]
        texts = [passages.text(self._store, each.text_id) for each in dropped]
        ahead = passages.text(self._store, following[0].text_id) if following else self._text
        gone, kept = texts[-1], b""
        if keep_from < last.end:
            gone, kept = styled.cut(gone, keep_from - last.position, round_up=True)
        plain = styled.plain(b"".join([*texts[:-1], gone]))
        passages.drop(self._store, dropped)
        ahead = styled.plain(kept + ahead)[:LOOK_AHEAD]
        ahead = ahead[: ahead.rfind(b"\n") + 1]
        for begin, end in state.excerpts.choose(plain + ahead, start, len(plain), state.cap):
            line = dropped[0].first_line + plain.count(b"\n", 0, begin)
            times = next(each.times for each in reversed(dropped) if each.first_line <= line)
            self._put_back(plain[begin:end], start + begin, line, times)
            state.head_end = start + end
        if keep_from < last.end:
            position = max(last.position, last.end - len(styled.plain(kept)))
            self._put_back(kept, position, last.first_line + gone.count(b"\n"), last.times)

    def _put_back(self, text: bytes, position: int, first_line: int, times: bytes) -> None:
        passages.add(
            self._store,
            self._memory_id,
            text,
            stream=self._stream,
            position=position,
            first_line=first_line,
            times=times,
            indexing=Indexing.WAITING if self.state.searchable else Indexing.NEVER,
        )

    def _rolling(self) -> list[Passage]:
        return [passage for passage in self._passages_from(self.state.head_end or 0) if not passage.title]

    def _passages_from(self, position: int) -> list[Passage]:
        return passages.of_stream(self._store, self._memory_id, self._stream, from_position=position)
