"""What `emulator` needs of libghostty-vt's C interface.

`pyghostty` brings the library. Its own binding parses the whole C header at each start, which takes longer
than all the rest of saving a command. A test compares these declarations with it.
"""

import ctypes
import os
import sys
from ctypes import Structure, c_bool, c_int, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p
from importlib.util import find_spec
from typing import Any

TERMINAL_OPT_SCROLLBACK_MAX_BYTES, TERMINAL_OPT_SCROLLBACK_MAX_LINES = 27, 28
TERMINAL_DATA_CURSOR_X, TERMINAL_DATA_CURSOR_Y, TERMINAL_DATA_CURSOR_PENDING_WRAP = 3, 4, 5
TERMINAL_DATA_ACTIVE_SCREEN, TERMINAL_DATA_SCROLLBACK_ROWS, TERMINAL_DATA_MODE = 6, 15, 37
TERMINAL_SCREEN_ALTERNATE = 1
POINT_TAG_SCREEN = 2
CELL_DATA_WIDE, CELL_WIDE_SPACER_TAIL = 3, 2
ROW_DATA_WRAP = 1
FORMATTER_FORMAT_VT = 1


def _fields(**types: Any) -> list[tuple[str, Any]]:
    return list(types.items())


def _flags(names: str) -> list[tuple[str, Any]]:
    return [(name, c_bool) for name in names.split()]


class _Sized(Structure):
    """The library tells the version of such a structure by its first field."""

    def __init__(self, **values: Any) -> None:
        super().__init__(ctypes.sizeof(self), **values)


class TerminalModeConfig(Structure):
    _fields_ = _fields(mode=c_uint16, value=c_bool)


class Coordinate(Structure):
    """With the padding of the union that it stands for."""

    _fields_ = _fields(x=c_uint16, y=c_uint32, _pad=c_uint64)


class Point(Structure):
    _fields_ = _fields(tag=c_int, value=Coordinate)


class GridRef(_Sized):
    _fields_ = _fields(size=c_size_t, node=c_void_p, x=c_uint16, y=c_uint16)


class Selection(_Sized):
    _fields_ = _fields(size=c_size_t, start=GridRef, end=GridRef, rectangle=c_bool)


class FormatterScreenExtra(_Sized):
    _fields_ = _fields(size=c_size_t) + _flags("cursor style hyperlink protection kitty_keyboard charsets")


class FormatterTerminalExtra(_Sized):
    _fields_ = (
        _fields(size=c_size_t)
        + _flags("palette modes scrolling_region tabstops pwd keyboard")
        + _fields(screen=FormatterScreenExtra)
    )


class FormatterTerminalOptions(_Sized):
    _fields_ = _fields(
        size=c_size_t,
        emit=c_int,
        unwrap=c_bool,
        trim=c_bool,
        extra=FormatterTerminalExtra,
        selection=ctypes.POINTER(Selection),
    )


def _load() -> ctypes.CDLL:
    package = find_spec("pyghostty")
    if not package or not package.origin:
        raise ModuleNotFoundError("No module named 'pyghostty'")
    suffix = "dylib" if sys.platform == "darwin" else "so"
    return ctypes.CDLL(f"{os.path.dirname(package.origin)}/_lib/libghostty-vt.{suffix}")


_LIBRARY = _load()


def _check(result: int, function: Any, _: object) -> None:
    if result:
        raise RuntimeError(f"{function.__name__} failed: {result}")


def _function(name: str, *arguments: Any, may_fail: bool = True) -> Any:
    function: Any = _LIBRARY[f"ghostty_{name}"]
    function.argtypes, function.restype = arguments, c_int if may_fail else None
    if may_fail:
        function.errcheck = _check
    return function


terminal_new = _function("terminal_new", c_void_p, c_void_p, c_uint16, c_uint16)
terminal_free = _function("terminal_free", c_void_p, may_fail=False)
terminal_set = _function("terminal_set", c_void_p, c_int, c_void_p)
terminal_get = _function("terminal_get", c_void_p, c_int, c_void_p)
terminal_vt_write = _function("terminal_vt_write", c_void_p, c_void_p, c_size_t, may_fail=False)
terminal_resize = _function("terminal_resize", c_void_p, c_uint16, c_uint16, c_uint32, c_uint32)
terminal_grid_ref = _function("terminal_grid_ref", c_void_p, Point, c_void_p)
grid_ref_cell = _function("grid_ref_cell", c_void_p, c_void_p)
grid_ref_row = _function("grid_ref_row", c_void_p, c_void_p)
cell_get = _function("cell_get", c_uint64, c_int, c_void_p)
row_get = _function("row_get", c_uint64, c_int, c_void_p)
formatter_terminal_new = _function(
    "formatter_terminal_new", c_void_p, c_void_p, c_void_p, FormatterTerminalOptions
)
formatter_format_alloc = _function("formatter_format_alloc", c_void_p, c_void_p, c_void_p, c_void_p)
formatter_free = _function("formatter_free", c_void_p, may_fail=False)
free = _function("free", c_void_p, c_void_p, c_size_t, may_fail=False)
