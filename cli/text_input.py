"""Text from a file or from standard input. What cannot be decoded is refused, not guessed at."""

import codecs

from ..core.errors import MwError, UsageError


def read_text(path: str, limit: int) -> str:
    content = _read(path, limit + 1)
    if len(content) > limit:
        raise UsageError(f"{_name(path)} is larger than the limit of {limit >> 20:,} MiB")
    return _decoded(path, content, is_whole=True)


def read_start(path: str, characters: int) -> str:
    """All of it, or more than so many characters. The caller names its own limit."""
    size = 4 * (characters + 2)
    content = _read(path, size)
    return _decoded(path, content, is_whole=len(content) < size)


def _read(path: str, size: int) -> bytes:
    with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
        return file.read(size)


def _decoded(path: str, content: bytes, *, is_whole: bool) -> str:
    import json

    try:
        # UTF-8, or the UTF-16 that PowerShell writes.
        return codecs.getincrementaldecoder(json.detect_encoding(content))().decode(content, is_whole)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise MwError(f"line {line} of {_name(path)} is not UTF-8; save the file as UTF-8") from error


def _name(path: str) -> str:
    return "standard input" if path == "-" else path
