"""Turns the bytes that a command printed into what was finally on screen, redacted.

No emulator outlives a call. Each call rebuilds one from a small, redacted `ScreenState`, so going on
after a crash is the ordinary path, and the result does not depend on where the bytes were cut.
"""

import re
from typing import TYPE_CHECKING

import msgspec

from ..core import styled
from . import rawbytes
from .redaction import Redactor, seal

if TYPE_CHECKING:
    from .emulator import Emulator

# Private-use characters. The first keeps the formatter from dropping blank lines above the cursor.
_ANCHOR = "\U0010fff1".encode()
# The second carries tabs through the emulator when the output went to a pipe, not to a screen.
_TAB = "\U0010fff2".encode()
_PLAIN_PEN = b"\x1b[0m\x1b(B\x0f\x1b[4l\x1b[?6l"

_HALF_A_URL_PASSWORD = re.compile(rb"(://[^/:]*:)(?!\d+\Z)[^/@]+\Z")
_CLEAR = re.compile(rb"\x1b(?:\[[23]J|c|\[H\x1b\[0?J)")
_FULL_SCREEN = re.compile(rb"\x1b\[(?:\?(?:1049|1047|47)h|H(?!\x1b\[[023]?J))")
_ERASE = re.compile(rb"\x1b\[[0-9?]*[JKLMPX]")
_LONGEST_LINE_IN_STATE = 16 << 10
_LONGEST_WITHHELD_WORD = 4096
_MOST_CELLS_AT_ONCE = 1 << 20
_MOST_BYTES_AT_ONCE = 256 << 10


class ScreenState(msgspec.Struct, omit_defaults=True):
    """Holds no secret, so it may be stored."""

    columns: int
    rows: int
    piped: bool = False
    # The start of the screen's first line, if that has scrolled off.
    above: bytes = b""
    visible: bytes = b""
    # Sequences that put the cursor back, and the pen and modes.
    cursor: bytes = b""
    pen: bytes = b""
    wrap_is_pending: bool = False
    # The cursor is at the start of the line after the text, and nothing is set that changes plain text.
    on_fresh_line: bool = False
    redaction_context: bytes = b""
    full_screen: bool = False
    binary: bool = False
    # Binary bytes that have been left out and not yet noted.
    skipped: int = 0


class Carry(msgspec.Struct):
    """What may be half a secret. It waits in the journal."""

    word: bytes = b""
    unfinished: bytes = b""


class Screen:
    def __init__(self, state: ScreenState, carry: Carry, redactor: Redactor | None) -> None:
        self.state, self.carry, self._redactor = state, carry, redactor

    def write(self, data: bytes, *, last: bool = False) -> bytes:
        """Returns the styled text that can no longer change. After the `last` write that is all of it."""
        state, settled = self.state, []
        data, self.carry.unfinished = self.carry.unfinished + data, b""
        most_lines = _MOST_CELLS_AT_ONCE // state.columns
        pieces = list(rawbytes.pieces(data, _MOST_BYTES_AT_ONCE, most_lines)) or [b""]
        for number, piece in enumerate(pieces, 1):
            final = last and number == len(pieces)
            before, skipped, piece = rawbytes.around_binary(self.carry.unfinished + piece)
            if before:
                settled.append(self._draw(before))
            state.skipped += skipped
            state.binary |= bool(skipped)
            piece, self.carry.unfinished = rawbytes.split_unfinished(piece)
            if piece or final:
                settled += self._draw_quickly(piece, final)
        return b"".join(settled)

    def resize(self, columns: int, rows: int) -> bytes:
        return self._draw(b"", size=(columns, rows))

    def break_off(self) -> tuple[bytes, int]:
        """Bytes are missing here. Returns the text so far, and the size of the half word left out of it."""
        left_out = len(styled.plain(self.carry.word))
        self.carry.word = self.carry.unfinished = b""
        return self._draw(b"", final=True), left_out

    def cut_short(self) -> None:
        """Nothing more will come, and a URL's password is known only by the `@` after it."""
        self.carry.word = _HALF_A_URL_PASSWORD.sub(rb"\1[REDACTED]", self.carry.word)

    @property
    def live_text(self) -> bytes:
        """What is still on screen."""
        state = self.state
        return seal(state.above + state.visible) + (_binary_note(state.skipped) if state.skipped else b"")

    def _draw_quickly(self, data: bytes, final: bool) -> list[bytes]:
        """Plain lines that would only scroll through the screen come out the same without the emulator."""
        state, settled = self.state, []
        if final and self._is_at_rest() and rawbytes.is_plain(data, piped=state.piped):
            state.cursor, state.pen, state.on_fresh_line = b"", b"", False
            return [self._keep(state.above, state.visible + data.replace(b"\r", b""), final)]
        if data.count(b"\n") > 4 * state.rows and rawbytes.is_plain(data, piped=state.piped):
            if not state.on_fresh_line or state.skipped:
                first_line, newline, data = data.partition(b"\n")
                settled.append(self._draw(first_line + newline))
            if state.on_fresh_line:
                passing = len(data.rsplit(b"\n", state.rows)[0]) + 1
                state.above += state.visible + data[:passing].replace(b"\r", b"")
                state.visible, data = b"", data[passing:]
                state.cursor += b"\x1b[H"
        return [*settled, self._draw(data, final=final)]

    def _is_at_rest(self) -> bool:
        """Whether plain text would only be added to the end."""
        return not self.state.skipped and (self.state.on_fresh_line or not self.state.cursor)

    def _draw(self, data: bytes, *, final: bool = False, size: tuple[int, int] | None = None) -> bytes:
        from .emulator import Emulator  # it takes longer to load than most commands take to save

        state, settled = self.state, []
        if state.skipped:
            skipped, state.skipped = state.skipped, 0
            text = self._draw(b"", final=True)
            settled += (text, b"\n" if text and not text.endswith(b"\n") else b"", _binary_note(skipped))
        state.full_screen = state.full_screen or bool(_FULL_SCREEN.search(data))
        with Emulator(state.columns, state.rows) as emulator:
            emulator.feed(self._for_emulator(state.visible + self.carry.word, crlf=True) + state.cursor)
            if state.wrap_is_pending:
                emulator.reprint_last_cell()
            emulator.feed(state.pen)
            # Clearing the screen does not take back what was shown, so the text is saved first.
            above, at = bytearray(state.above), 0
            for clear in _CLEAR.finditer(data):
                emulator.feed(self._for_emulator(data[at : clear.start()]))
                at = clear.start()
                if not emulator.on_alternate_screen:
                    above += emulator.text(emulator.first_row)
                    above += b"\n" if above and not above.endswith(b"\n") else b""
                    emulator.feed(b"\x1b[2J\x1b[3J")
            emulator.feed(self._for_emulator(data[at:]))
            if size:
                emulator.resize(*size)
                state.columns, state.rows = size
            scrolled, visible = self._read(emulator, final, erased=bool(_ERASE.search(data)))
        settled.append(self._keep(bytes(above) + scrolled, visible, final))
        return b"".join(settled)

    def _for_emulator(self, data: bytes, *, crlf: bool = False) -> bytes:
        if self.state.piped:
            data = data.replace(b"\t", _TAB)
        return data.replace(b"\n", b"\r\n") if crlf or self.state.piped else data

    def _read(self, emulator: "Emulator", final: bool, *, erased: bool) -> tuple[bytes, bytes]:
        """The text that has scrolled off, and the rest. This uses the emulator up."""
        alternate = emulator.on_alternate_screen
        if alternate:
            emulator.feed(b"\x1b[?1049l")
        column, row = emulator.cursor
        state = self.state
        state.wrap_is_pending = emulator.wrap_is_pending and not final
        region, state.pen = (b"", b"") if final else emulator.settings()
        state.cursor = b"" if final else region + _cursor(emulator)
        state.pen += b"\x1b[?1049h" if alternate and not final else b""
        emulator.feed(_PLAIN_PEN)
        if erased and not final:
            _pad_wrapped_rows(emulator)
        state.on_fresh_line = False
        if not emulator.text(row):
            is_default = not region and state.pen in (b"", b"\x1b[0m")
            state.on_fresh_line = is_default and column == 0 and not final and not emulator.wraps_into(row)
            emulator.feed(b"\x1b[%dH%s" % (row + 1, _ANCHOR))
        top = emulator.first_row
        if final or top == 0:
            scrolled, visible = b"", emulator.text(top)
        elif emulator.wraps_into(0):
            scrolled, visible = emulator.text(top, -1), emulator.text(0)
        else:
            visible = emulator.text(0)
            scrolled = emulator.text(top).rsplit(b"\n", visible.count(b"\n") + 1)[0] + b"\n"
        return scrolled, visible.removesuffix(_ANCHOR)

    def _keep(self, above: bytes, visible: bytes, final: bool) -> bytes:
        """Redact, put what may still change into the state, and return the rest."""
        state, self.carry.word = self.state, b""
        if state.piped:
            above, visible = above.replace(_TAB, b"\t"), visible.replace(_TAB, b"\t")
        if final:
            above, visible = above + visible, b""
        if self._redactor:
            masked = self._redactor.screen(state.redaction_context, above, visible)
            state.redaction_context, above, visible = masked
            visible, self.carry.word = _split_last_word(visible)
        line_start = len(above) if final else above.rfind(b"\n") + 1
        settled, state.above, state.visible = above[:line_start], above[line_start:], visible
        if len(state.above) > _LONGEST_LINE_IN_STATE:
            line = styled.plain(state.above)
            start, state.above = styled.cut(line, max(0, len(line) - _LONGEST_WITHHELD_WORD))
            settled += start
        return seal(settled)


def rendered(data: bytes, redactor: Redactor | None, *, piped: bool = False) -> bytes:
    """A terminal's whole output at once, as plain text. The screen is wide, so that no redrawn line wraps."""
    return styled.plain(Screen(ScreenState(500, 24, piped), Carry(), redactor).write(data, last=True))


def _cursor(emulator: "Emulator") -> bytes:
    column, row = emulator.cursor
    emulator.feed(b"\x1b8")
    saved_column, saved_row = emulator.cursor
    saved = b"\x1b[%d;%dH\x1b7" % (saved_row + 1, saved_column + 1)
    return saved + b"\x1b[%d;%dH" % (row + 1, column + 1)


def _pad_wrapped_rows(emulator: "Emulator") -> None:
    """A wrapped line that was partly erased must still take as many rows when it is written again."""
    for row in range(emulator.rows - 1):
        if emulator.wraps_into(row + 1):
            if not emulator.text(row, row, column=emulator.columns - 1):
                emulator.feed(b"\x1b[%d;%dH " % (row + 1, emulator.columns))
            if not emulator.text(row + 1, row + 1):
                emulator.feed(b"\x1b[%dH " % (row + 2))


def _split_last_word(visible: bytes) -> tuple[bytes, bytes]:
    """An unfinished word may be the first half of a token that no pattern knows yet."""
    start = max(visible.rfind(space) for space in (b" ", b"\n", b"\t")) + 1
    word = visible[start:]
    if not styled.plain(word) or len(word) > 4 * _LONGEST_WITHHELD_WORD:
        return visible, b""
    return visible[:start], word


def _binary_note(size: int) -> bytes:
    return b"[BINARY: %d bytes not stored]\n" % size
