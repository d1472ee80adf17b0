"""The terminal emulator, libghostty-vt. No other module knows which one it is."""

from typing import Any

import pyghostty
from pyghostty.core import init_sized

ffi: Any = pyghostty.ffi
lib: Any = pyghostty.lib

# A safety net only: callers feed so little at a time that no real output comes near it.
_SCROLLBACK_BYTES = 96 << 20


class Emulator:
    """Rows count from the top of the screen, so those that have scrolled off are negative."""

    def __init__(self, columns: int, rows: int) -> None:
        self._terminal = pyghostty.Terminal(columns, rows, scrollback=1 << 30)
        self._handle = self._terminal._t[0]  # pyright: ignore[reportOptionalSubscript]
        limit = ffi.new("size_t*", _SCROLLBACK_BYTES)
        lib.ghostty_terminal_set(self._handle, lib.GHOSTTY_TERMINAL_OPT_SCROLLBACK_MAX_BYTES, limit)
        self.columns, self.rows = columns, rows

    def __enter__(self) -> "Emulator":
        return self

    def __exit__(self, *_: object) -> None:
        self._terminal.close()

    def feed(self, data: bytes) -> None:
        self._terminal.feed(data)

    def resize(self, columns: int, rows: int) -> None:
        self._terminal.resize(columns, rows)
        self.columns, self.rows = columns, rows

    @property
    def cursor(self) -> tuple[int, int]:
        """Column and row."""
        return self._terminal.cursor

    @property
    def wrap_is_pending(self) -> bool:
        return self._terminal.get("cursor_pending_wrap", "bool")

    @property
    def on_alternate_screen(self) -> bool:
        return self._terminal.get("active_screen", "int") == lib.GHOSTTY_TERMINAL_SCREEN_ALTERNATE

    @property
    def first_row(self) -> int:
        return -self._terminal.get("scrollback_rows", "size_t")

    def reprint_last_cell(self) -> None:
        """With the cursor in the last column, makes the next character wrap, as no cursor movement can."""
        column, row = self.cursor
        cell, width = ffi.new("GhosttyCell*"), ffi.new("int*")
        lib.ghostty_grid_ref_cell(self._terminal.ref(column, row), cell)
        lib.ghostty_cell_get(cell[0], lib.GHOSTTY_CELL_DATA_WIDE, width)
        column -= width[0] == lib.GHOSTTY_CELL_WIDE_SPACER_TAIL
        self.feed(b"\x1b[%dG%s" % (column + 1, self.text(row, row, column=column) or b" "))

    def wraps_into(self, row: int) -> bool:
        """Whether the line of the row above goes on in this one."""
        if row <= self.first_row:
            return False
        found, wraps = ffi.new("GhosttyRow*"), ffi.new("bool*")
        lib.ghostty_grid_ref_row(self._terminal.ref(0, row - 1 - self.first_row, "screen"), found)
        lib.ghostty_row_get(found[0], lib.GHOSTTY_ROW_DATA_WRAP, wraps)
        return wraps[0]

    def text(self, first_row: int, last_row: int | None = None, *, column: int = 0) -> bytes:
        """Styled text with wrapped rows joined. Blank rows at the end are left out."""
        last_row = self.rows - 1 if last_row is None else last_row
        if first_row > last_row:
            return b""
        text = self._format(self._options((column, first_row), (self.columns - 1, last_row)))
        return text.translate(None, b"\r\x7f")

    def settings(self) -> tuple[bytes, bytes]:
        """The sequences that set the scroll region again, and those that set the pen and modes."""
        modes = b"" if self._terminal.mode(7) else b"\x1b[?7l"
        modes += b"\x1b[4h" if self._terminal.mode(4, ansi=True) else b""
        region, pen = self._options((0, 0), (0, 0)), self._options((0, 0), (0, 0))
        region.extra.scrolling_region = pen.extra.screen.style = pen.extra.screen.charsets = True
        # The formatter always includes the selected cell, so its share is measured and cut off.
        cell = len(self._format(self._options((0, 0), (0, 0))))
        return self._format(region)[cell:], modes + self._format(pen)[cell:]

    def _options(self, start: tuple[int, int], end: tuple[int, int]) -> Any:
        top = self.first_row
        selection = ffi.new("GhosttySelection*", {"size": ffi.sizeof("GhosttySelection")})
        selection.start = self._terminal.ref(start[0], start[1] - top, "screen")[0]
        selection.end = self._terminal.ref(end[0], end[1] - top, "screen")[0]
        options = ffi.new("GhosttyFormatterTerminalOptions*", _STYLED[0])
        options.selection = selection
        # The options hold a bare pointer, so the selection has to live as long as they do.
        return ffi.gc(options, lambda _: selection)

    def _format(self, options: Any) -> bytes:
        formatter, start, size = ffi.new("GhosttyFormatter*"), ffi.new("uint8_t**"), ffi.new("size_t*")
        if lib.ghostty_formatter_terminal_new(ffi.NULL, formatter, self._handle, options[0]):
            raise MemoryError("libghostty could not make a formatter")
        try:
            if lib.ghostty_formatter_format_alloc(formatter[0], ffi.NULL, start, size):
                raise MemoryError("libghostty could not format the screen")
            return ffi.buffer(start[0], size[0])[:] if size[0] else b""
        finally:
            lib.ghostty_free(ffi.NULL, start[0], size[0])
            lib.ghostty_formatter_free(formatter[0])


_STYLED: Any = init_sized("GhosttyFormatterTerminalOptions")
_STYLED.emit = lib.GHOSTTY_FORMATTER_FORMAT_VT
_STYLED.unwrap = True
