"""The terminal emulator, libghostty-vt. No module that uses this one knows which it is."""

from ctypes import byref, c_bool, c_int, c_size_t, c_uint16, c_uint64, c_void_p, pointer, string_at
from typing import Any

from . import ghostty

# A safety net only: callers feed so little at a time that no real output comes near it.
_SCROLLBACK_BYTES, _SCROLLBACK_LINES = 96 << 20, 1 << 30
_CELL_PIXELS = 8, 16
_ANSI_MODE = 1 << 15
_WRAP_MODE, _INSERT_MODE = 7, 4 | _ANSI_MODE


class Emulator:
    """Rows count from the top of the screen, so those that have scrolled off are negative."""

    def __init__(self, columns: int, rows: int) -> None:
        self._handle = c_void_p()
        ghostty.terminal_new(None, byref(self._handle), columns, rows)
        for option, limit in (
            (ghostty.TERMINAL_OPT_SCROLLBACK_MAX_LINES, _SCROLLBACK_LINES),
            (ghostty.TERMINAL_OPT_SCROLLBACK_MAX_BYTES, _SCROLLBACK_BYTES),
        ):
            ghostty.terminal_set(self._handle, option, byref(c_size_t(limit)))
        self.columns, self.rows = columns, rows

    def __enter__(self) -> "Emulator":
        return self

    def __exit__(self, *_: object) -> None:
        ghostty.terminal_free(self._handle)
        del self._handle

    def feed(self, data: bytes) -> None:
        ghostty.terminal_vt_write(self._handle, data, len(data))

    def resize(self, columns: int, rows: int) -> None:
        ghostty.terminal_resize(self._handle, columns, rows, *_CELL_PIXELS)
        self.columns, self.rows = columns, rows

    @property
    def cursor(self) -> tuple[int, int]:
        """Column and row."""
        column = self._get(ghostty.TERMINAL_DATA_CURSOR_X, c_uint16())
        return column, self._get(ghostty.TERMINAL_DATA_CURSOR_Y, c_uint16())

    @property
    def wrap_is_pending(self) -> bool:
        return self._get(ghostty.TERMINAL_DATA_CURSOR_PENDING_WRAP, c_bool())

    @property
    def on_alternate_screen(self) -> bool:
        return self._get(ghostty.TERMINAL_DATA_ACTIVE_SCREEN, c_int()) == ghostty.TERMINAL_SCREEN_ALTERNATE

    @property
    def first_row(self) -> int:
        return -self._get(ghostty.TERMINAL_DATA_SCROLLBACK_ROWS, c_size_t())

    def reprint_last_cell(self) -> None:
        """With the cursor in the last column, makes the next character wrap, as no cursor movement can."""
        column, row = self.cursor
        cell, width = c_uint64(), c_int()
        ghostty.grid_ref_cell(byref(self._place(column, row)), byref(cell))
        ghostty.cell_get(cell, ghostty.CELL_DATA_WIDE, byref(width))
        column -= width.value == ghostty.CELL_WIDE_SPACER_TAIL
        self.feed(b"\x1b[%dG%s" % (column + 1, self.text(row, row, column=column) or b" "))

    def wraps_into(self, row: int) -> bool:
        """Whether the line of the row above goes on in this one."""
        if row <= self.first_row:
            return False
        found, wraps = c_uint64(), c_bool()
        ghostty.grid_ref_row(byref(self._place(0, row - 1)), byref(found))
        ghostty.row_get(found, ghostty.ROW_DATA_WRAP, byref(wraps))
        return wraps.value

    def text(self, first_row: int, last_row: int | None = None, *, column: int = 0) -> bytes:
        """Styled text with wrapped rows joined. Blank rows at the end are left out."""
        last_row = self.rows - 1 if last_row is None else last_row
        if first_row > last_row:
            return b""
        text = self._format(self._options((column, first_row), (self.columns - 1, last_row)))
        return text.translate(None, b"\r\x7f")

    def settings(self) -> tuple[bytes, bytes]:
        """The sequences that set the scroll region again, and those that set the pen and modes."""
        modes = b"" if self._is_set(_WRAP_MODE) else b"\x1b[?7l"
        modes += b"\x1b[4h" if self._is_set(_INSERT_MODE) else b""
        region, pen = self._options((0, 0), (0, 0)), self._options((0, 0), (0, 0))
        region.extra.scrolling_region = pen.extra.screen.style = pen.extra.screen.charsets = True
        # The formatter always includes the selected cell, so its share is measured and cut off.
        cell = len(self._format(self._options((0, 0), (0, 0))))
        return self._format(region)[cell:], modes + self._format(pen)[cell:]

    def _get(self, what: int, answer: Any) -> Any:
        ghostty.terminal_get(self._handle, what, byref(answer))
        return answer.value

    def _is_set(self, mode: int) -> bool:
        return self._get(ghostty.TERMINAL_DATA_MODE, ghostty.TerminalModeConfig(mode))

    def _place(self, column: int, row: int) -> ghostty.GridRef:
        """Good until the terminal next changes."""
        point = ghostty.Point(ghostty.POINT_TAG_SCREEN, ghostty.Coordinate(column, row - self.first_row))
        place = ghostty.GridRef()
        ghostty.terminal_grid_ref(self._handle, point, byref(place))
        return place

    def _options(self, start: tuple[int, int], end: tuple[int, int]) -> ghostty.FormatterTerminalOptions:
        return ghostty.FormatterTerminalOptions(
            emit=ghostty.FORMATTER_FORMAT_VT,
            unwrap=True,
            extra=ghostty.FormatterTerminalExtra(screen=ghostty.FormatterScreenExtra()),
            selection=pointer(ghostty.Selection(start=self._place(*start), end=self._place(*end))),
        )

    def _format(self, options: ghostty.FormatterTerminalOptions) -> bytes:
        formatter, start, size = c_void_p(), c_void_p(), c_size_t()
        ghostty.formatter_terminal_new(None, byref(formatter), self._handle, options)
        try:
            ghostty.formatter_format_alloc(formatter, None, byref(start), byref(size))
            return string_at(start, size.value) if size.value else b""
        finally:
            ghostty.free(None, start, size)
            ghostty.formatter_free(formatter)
