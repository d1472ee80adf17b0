"""Text as the index is given it. Deleting takes exactly what was inserted, so a change needs a migration."""

import re
from itertools import filterfalse

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, Chinese, Japanese and Korean.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
UNSPACED += "\U00020000-\U0003ffff"
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
# Box drawing and other symbols start with 0xE2, which spares most output the slower pattern.
_NO_UNSPACED_START = bytes([*range(0xE0), 0xE2])

_BYTES = [bytes([code]) for code in range(256)]
_CASES = b"".join(b"A" if byte.isupper() else b"a" if byte.isalnum() else b" " for byte in _BYTES)
_ALPHANUMERIC = b"".join(byte if byte.isalnum() else b" " for byte in _BYTES)
# Strict enough to pass over most of a base64 text.
_IDENTIFIER = re.compile(
    rb" (?=\w{0,40}?[a-z]{3})(?![A-Z][a-z]++ )([a-z]*+\d*+(?:[A-Z]++\d*+[a-z]*+\d*+){1,12}+)(?= )"
)
_PART_START = re.compile(rb"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def indexed(text: bytes) -> bytes:
    """Plain text with unspaced scripts in single characters, followed by the parts of its identifiers."""
    parts = identifier_parts(text)
    if not text.isascii() and text.translate(None, _NO_UNSPACED_START):
        text = spaced(text.decode(errors="replace")).encode()
    return b"%s\n%s" % (text, parts)


def spaced(text: str) -> str:
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)


def identifier_parts(text: bytes) -> bytes:
    """`Null Pointer Exception`, once, for a text with `NullPointerException` in it."""
    cases = text.translate(_CASES)
    if b"aA" not in cases and b"AAa" not in cases:
        return b""
    words = filterfalse(bytes.isdigit, filterfalse(bytes.islower, text.translate(_ALPHANUMERIC).split()))
    return parted(b" ".join(_IDENTIFIER.findall(b" %s " % b" ".join(dict.fromkeys(words)))))


def parted(text: bytes) -> bytes:
    return _PART_START.sub(b" ", text)
