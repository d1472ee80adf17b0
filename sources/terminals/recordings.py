"""asciicast v1 to v3 (docs.asciinema.org/manual/asciicast), and the logs of `script`.

Input events are keystrokes, so nothing here passes them on.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, BinaryIO, NamedTuple

import msgspec

from ...core.errors import MwError
from .entries import LONGEST_LINE

_ISO_TIME = rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[+-]\d\d:\d\d"
# util-linux words the first and last lines in the user's language. Their time and brackets give them away.
_TRANSLATED = rb"[^\n\[\d]{1,60}(?=%s[^\n\[]{0,30}\[(?:%%s))" % _ISO_TIME
SCRIPT_HEADER = re.compile(
    rb"(?:Script started on |%s)([^\n\[]*+)(?:\[([^\n]*)\])?[ \r]*\n"
    % (_TRANSLATED % rb'(?:COMMAND|TERM|TTY)="|<not ')
)
SCRIPT_FOOTER = re.compile(
    rb"\n(?:Script done on |%s)([^\n\[]*+)(?:\[([^\n]*)\])?\s*\Z" % (_TRANSLATED % rb"[^\s=]{9,40}=|<")
)
TIMING_LINE = re.compile(rb"(?:([IOSH]) )?(\d{1,9}[.,]\d+) (\S+) ?([^\r\n]*)\r?\n?")
_EXIT_CODE = re.compile(rb"=\D{1,3}(\d+)")
_SCRIPT_FIELD = re.compile(rb'([A-Z_]+)="(.*?)"(?= [A-Z_]+="| <|$)')
# Older versions, and BSD's, write the time as `date` does.
_DATE_SHAPES = ("%a %b %d %H:%M:%S %Y", "%a %d %b %Y %I:%M:%S %p", "%a %d %b %Y %H:%M:%S")
_SIZE = re.compile(r"(\d{1,5})x(\d{1,5})")
_LARGEST_WHOLE_CAST = 256 << 20
_READ_BYTES = 64 << 10
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1 << 32)]


class Shown(NamedTuple):
    """Raw output, a new size of the terminal or the exit code, so long after the start."""

    elapsed_ms: int
    data: bytes = b""
    size: tuple[int, int] | None = None
    exit_code: int | None = None


class Recording(msgspec.Struct):
    events: Iterator[Shown]
    # With its first output, this tells it from other recordings.
    stamp: bytes
    started_at: int = 0
    size: tuple[int, int] = (80, 24)
    title: str = ""
    shell: str = ""
    command: str = ""
    exit_code: int | None = None
    # Counted as `events` goes.
    damaged: int = 0


class _Terminal(msgspec.Struct):
    cols: int = 80
    rows: int = 24


class _CastHeader(msgspec.Struct):
    version: int
    width: int = 80
    height: int = 24
    term: _Terminal | None = None
    timestamp: _Seconds | None = None
    title: str | None = None
    command: str | None = None
    env: dict[str, Any] | None = None
    stdout: list[msgspec.Raw] = []


def first_line(file: BinaryIO, limit: int) -> bytes:
    """After the byte order mark and the blank lines that an editor may have put there."""
    text = file.readline(limit).removeprefix(b"\xef\xbb\xbf")
    while text.isspace():
        text = file.readline(limit)
    return text


def timing_lines(file: BinaryIO) -> Iterator[bytes]:
    yield first_line(file, _READ_BYTES)
    yield from file


def read_cast(file: BinaryIO) -> Recording:
    text = first_line(file, LONGEST_LINE)
    if not text.rstrip().endswith(b"}"):
        # Version 1 is one document, which may have many lines.
        text += file.read(_LARGEST_WHOLE_CAST)
        if file.read(1):
            raise MwError(f"it is one JSON document of more than {_LARGEST_WHOLE_CAST >> 20} MiB")
    try:
        header = msgspec.json.decode(text, type=_CastHeader, strict=False)
    except (ValueError, RecursionError) as error:
        raise MwError(f"it has no sound asciicast header ({error})") from error
    if header.version not in (1, 2, 3):
        raise MwError(f"it is asciicast v{header.version}, and mw reads v1 to v3")
    size = (header.term.cols, header.term.rows) if header.term else (header.width, header.height)
    started_at, shell = int((header.timestamp or 0) * 1000), str((header.env or {}).get("SHELL") or "")
    stamp = f"{started_at} {size} {header.command}".encode()
    recording = Recording(iter(()), stamp, started_at, size, header.title or "", shell, header.command or "")
    recording.events = _cast_events(recording, header, file)
    return recording


def _cast_events(recording: Recording, header: _CastHeader, file: BinaryIO) -> Iterator[Shown]:
    is_first, seconds = header.version == 1, 0.0
    shape = tuple[_Seconds, str] if is_first else tuple[_Seconds, str, Any]
    decoder = msgspec.json.Decoder(shape, strict=False)
    lines = map(bytes, header.stdout) if is_first else iter(lambda: file.readline(LONGEST_LINE), b"")
    for line in (line for line in lines if line.strip() and not line.startswith(b"#")):
        try:
            time, *event = decoder.decode(line)
        except (ValueError, RecursionError):
            recording.damaged += 1
            continue
        code, data = ("o", *event) if is_first else event
        seconds = max(seconds, time) if header.version == 2 else seconds + time
        if code == "o" and isinstance(data, str):
            yield Shown(int(seconds * 1000), data.encode())
        elif code == "r" and (size := _SIZE.fullmatch(str(data))):
            yield Shown(int(seconds * 1000), size=(int(size[1]), int(size[2])))
        elif len(code) != 1 or code == "o":
            recording.damaged += 1
        elif code == "x":
            yield Shown(int(seconds * 1000), exit_code=_number(str(data).encode()))


def script_body(file: BinaryIO) -> tuple[dict[bytes, bytes], int, int]:
    """What the log's first and last lines say, and where the output between them starts and ends."""
    header = SCRIPT_HEADER.fullmatch(first_line(file, _READ_BYTES))
    start, size = file.tell() if header else 0, file.seek(0, os.SEEK_END)
    tail_at = file.seek(max(start, size - 512))
    footer = SCRIPT_FOOTER.search(file.read())
    fields = dict(_SCRIPT_FIELD.findall(header[2] or b"")) if header else {}
    if footer and (code := _EXIT_CODE.search(footer[2] or b"")):
        fields[b"COMMAND_EXIT_CODE"] = code[1]
    fields[b"START"] = header[1].strip() if header else b""
    return fields, start, tail_at + footer.start() if footer else size


def read_script(file: BinaryIO, timing: BinaryIO | None) -> Recording:
    fields, start, end = script_body(file)
    recording = Recording(
        iter(()),
        b" ".join(fields.get(name, b"") for name in (b"START", b"TTY", b"COMMAND")),
        _time(fields[b"START"].decode(errors="replace")),
        (_number(fields.get(b"COLUMNS")) or 80, _number(fields.get(b"LINES")) or 24),
        command=fields.get(b"COMMAND", b"").decode(errors="replace"),
        exit_code=_number(fields.get(b"COMMAND_EXIT_CODE")),
    )
    file.seek(start)
    # A terminal ends lines with CR LF. Git or an editor may have taken out the CR, without which they drift.
    is_converted = b"\r" not in file.read(_READ_BYTES)
    file.seek(start)
    recording.events = _script_events(recording, file, end, timing)
    if is_converted:
        recording.events = (it._replace(data=it.data.replace(b"\n", b"\r\n")) for it in recording.events)
    return recording


def _script_events(
    recording: Recording, file: BinaryIO, end: int, timing: BinaryIO | None
) -> Iterator[Shown]:
    seconds, logs = 0.0, {}
    for text in timing_lines(timing) if timing else ():
        if not (line := TIMING_LINE.fullmatch(text)):
            recording.damaged += bool(text.strip())
            continue
        seconds, count = seconds + float(line[2].replace(b",", b".")), _number(line[3]) or 0
        if line[1] == b"H":
            logs[line[3]] = line[4]
        elif line[1] == b"I" and logs.get(b"INPUT_LOG") == logs.get(b"OUTPUT_LOG"):
            file.seek(count, os.SEEK_CUR)
        elif line[1] == b"S" and (size := re.fullmatch(rb"ROWS=(\d{1,5}) COLS=(\d{1,5})", line[4])):
            yield Shown(int(seconds * 1000), size=(int(size[2]), int(size[1])))
        elif line[1] in (None, b"O"):
            yield Shown(int(seconds * 1000), file.read(max(0, min(count, end - file.tell()))))
    # What a cut timing file does not cover may be keystrokes.
    is_mixed = b"INPUT_LOG" in logs and logs[b"INPUT_LOG"] == logs.get(b"OUTPUT_LOG")
    while not is_mixed and (data := file.read(max(0, min(_READ_BYTES, end - file.tell())))):
        yield Shown(int(seconds * 1000), data)


def _number(text: bytes | None) -> int | None:
    return int(text) if text and text.isdigit() and len(text) < 10 else None


def _time(text: str) -> int:
    text = found[0] if (found := re.match(_ISO_TIME.decode(), text)) else text
    with suppress(ValueError, OverflowError):
        return int(datetime.fromisoformat(text).timestamp() * 1000)
    for shape in _DATE_SHAPES:
        with suppress(ValueError, OverflowError):
            return int(datetime.strptime(re.sub(r" [A-Z]{3,5}\b", "", text), shape).timestamp() * 1000)
    return 0
