"""Finding the marks that the shell scripts print, and reading them. No I/O."""

from ..ipc.fields import history_entry

START, DONE, TYPING, OUTPUT_END, PICKED = b"C", b"D", b"B", b"E", b"P"

# Quoting can make a command line four times its length.
_LONGEST_MARK = 16 << 20
_ESCAPES = dict(zip(b"abeEfnrtv", b"\a\b\x1b\x1b\f\n\r\t\v", strict=True))


class Mark:
    __slots__ = ("cwd", "history_number", "kind", "line", "shell", "stages", "status")

    def __init__(self, body: bytes) -> None:
        values = [*body.split(b"\x1f"), b"", b"", b"", b"", b"", b""]
        # The status is that of the command before, in a START mark too.
        self.kind, self.shell, self.status, self.stages, cwd, number, line = values[:7]
        self.cwd = unquote(cwd)
        self.line = unquote(line)
        # Only bash has one.
        self.history_number = int(number) if number.isdigit() and len(number) < 20 else None
        if self.history_number is not None:
            self.line = history_entry(self.line)


class MarkScanner:
    """Splits terminal output into our marks and everything else, wherever the reads were cut."""

    def __init__(self, token: str) -> None:
        self._prefix = b"\x1b]7770;%s;" % token.encode()
        self.held = b""

    def feed(self, data: bytes) -> "list[bytes | Mark]":
        prefix, pieces, at = self._prefix, [], 0
        searched = len(self.held)
        data, self.held = self.held + data, b""
        while (start := data.find(prefix, at)) >= 0:
            if start > at:
                pieces.append(data[at:start])
            body = start + len(prefix)
            end, whole = _mark_end(data, max(body, searched))
            if end < 0 and len(data) - start < _LONGEST_MARK:
                self.held = data[start:]
                return pieces
            if whole:
                pieces.append(Mark(data[body:end]))
            at = len(data) if end < 0 else end + whole
        last_escape = data.rfind(b"\x1b", max(at, len(data) - len(prefix)))
        if last_escape >= 0 and prefix.startswith(data[last_escape:]):
            data, self.held = data[:last_escape], data[last_escape:]
        if at < len(data):
            pieces.append(data[at:])
        return pieces

    @property
    def inside_mark(self) -> bool:
        return len(self.held) >= len(self._prefix)

    def give_up(self) -> bytes:
        """Stop waiting for the rest. Returns what turned out not to be ours."""
        foreign = b"" if self.inside_mark else self.held
        self.held = b""
        return foreign


def _mark_end(data: bytes, at: int) -> tuple[int, bool]:
    """Ctrl-C can flush half a mark. A control that quoting rules out ends it, so it swallows no output."""
    end = data.find(b"\a", at)
    limit = len(data) if end < 0 else end
    breaks = [found for control in (b"\x1b", b"\r", b"\n") if (found := data.find(control, at, limit)) >= 0]
    return (min(breaks), False) if breaks else (end, end >= 0)


def unquote(quoted: bytes) -> bytes:
    """Undo bash's `@Q`, zsh's `(qqqq)` or fish's URL escaping."""
    if quoted.startswith(b"'"):
        return quoted[1:-1].replace(b"'\\''", b"'")
    if quoted.startswith(b"$'"):
        return b"\\".join(_unescape(part) for part in quoted[2:-1].split(b"\\\\"))
    first, *escaped = quoted.split(b"%")
    return first + b"".join(map(_percent_decoded, escaped))


def _percent_decoded(part: bytes) -> bytes:
    """A background job can print into the middle of a mark, so anything may follow the sign."""
    try:
        return (bytes.fromhex(part[:2].decode()) or b"%" + part[:2]) + part[2:]
    except ValueError:
        return b"%" + part


def _unescape(text: bytes) -> bytes:
    first, *escaped = text.split(b"\\")
    result = bytearray(first)
    for part in escaped:
        digits = len(part[:3]) - len(part[:3].lstrip(b"01234567"))
        if digits:
            result.append(int(part[:digits], 8) & 0xFF)
        elif part:
            result.append(_ESCAPES.get(part[0], part[0]))
        result += part[digits or 1 :]
    return bytes(result)
