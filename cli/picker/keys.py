"""Reads keys a byte at a time, so that what is typed after the last one is left for the shell."""

import os
import select

_SPELLINGS = {
    "accept": "\r \n \t \x1bOM",
    "cancel": "\x1b \x03 \x07 \x1b\x1b",
    "scope": "\x12 \x1br",
    "scope-back": "\x13 \x1b[Z",
    "up": "\x10 \x1b[A \x1bOA",
    "down": "\x0e \x1b[B \x1bOB",
    "page-up": "\x1bv \x1b[5~",
    "page-down": "\x16 \x1b[6~",
    "left": "\x02 \x1b[D \x1bOD",
    "right": "\x06 \x1b[C \x1bOC",
    "word-left": "\x1bb \x1b[1;5D \x1b[1;3D",
    "word-right": "\x1bf \x1b[1;5C \x1b[1;3C",
    "home": "\x01 \x1b[H \x1bOH \x1b[1~ \x1b[7~",
    "end": "\x05 \x1b[F \x1bOF \x1b[4~ \x1b[8~",
    "backspace": "\x7f \x08",
    "delete": "\x04 \x1b[3~",
    "kill-start": "\x15",
    "kill-end": "\x0b",
    "kill-argument": "\x17",
    "kill-word-left": "\x1b\x7f \x1b\x08",
    "kill-word-right": "\x1bd",
    "yank": "\x19",
}
_NAMES = {each.encode(): name for name, spellings in _SPELLINGS.items() for each in spellings.split(" ")}
_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
# Seconds to wait for the next byte: after Esc, which may be all there is, and within a longer key or a paste.
_AFTER_ESCAPE, _WITHIN = 0.03, 1.0


def read_key(terminal: int) -> tuple[str, str]:
    """The name of a key, or else text to insert. Neither for a key that means nothing here."""
    if not (key := os.read(terminal, 1)):
        return "cancel", ""
    if key == b"\x1b":
        key += _next(terminal, _AFTER_ESCAPE)
        while key[1:2] in (b"[", b"O") and (len(key) == 2 or key[-1] < 0x40) and (more := _next(terminal)):
            key += more
    elif key[0] >= 0xC0:
        key += b"".join(_next(terminal) for _ in range(1 + (key[0] >= 0xE0) + (key[0] >= 0xF0)))
    if key == _PASTE_START:
        pasted = bytearray()
        while not pasted.endswith(_PASTE_END) and (more := _next(terminal)):
            pasted += more
        return "", pasted.removesuffix(_PASTE_END).decode(errors="ignore")
    return _NAMES.get(key, ""), "" if key[0] < 0x20 or key in _NAMES else key.decode(errors="ignore")


def is_waiting(terminal: int, seconds: float = 0) -> bool:
    return bool(select.select([terminal], (), (), seconds)[0])


def _next(terminal: int, seconds: float = _WITHIN) -> bytes:
    return os.read(terminal, 1) if is_waiting(terminal, seconds) else b""
