"""Text as the index is given it. Deleting takes exactly what was inserted, so a change needs a migration."""

import re
from functools import lru_cache
from itertools import filterfalse, islice

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, Chinese, Japanese and Korean.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
UNSPACED += "\U00020000-\U0003ffff"
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
# Box drawing and other symbols start with 0xE2, which spares most output the slower pattern.
_NO_UNSPACED_START = bytes([*range(0xE0), 0xE2])

_BYTES = [bytes([code]) for code in range(256)]
_ALPHANUMERIC = b"".join(byte if byte.isalnum() else b" " for byte in _BYTES)
_CASES = _ALPHANUMERIC.translate(
    b"".join(b"A" if byte.isupper() else b"a" if byte.islower() else byte for byte in _BYTES)
)
# In those cases, a capital inside a word and the rest of the word. Starting with one letter makes it quick.
# Units such as kB and MiB are not worth the time.
_INNER_CAPITAL = re.compile(rb"A(?<=[^ ]A)(?:(?=aa)|(?<=aaA))[^ ]*")
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{60,}")
_PART = re.compile(rb"[A-Z]?[a-z][a-z0-9]*|[A-Z]+(?![a-z])[a-z0-9]*|[0-9][a-z0-9]*")
# Past this many identifiers in a text, it is quicker to look at each distinct word.
_FEW = 100
_LONGEST_IDENTIFIER = 128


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
    found = [each.span() for each in islice(_INNER_CAPITAL.finditer(cases), _FEW)]
    if len(found) < _FEW:
        words = dict.fromkeys(text[cases.rfind(b" ", 0, start) + 1 : end] for start, end in found)
    else:
        is_encoded = cases.count(b"aA") * 8 > len(text)
        spaces = (_BASE64.sub(b" ", text) if is_encoded else text).translate(_ALPHANUMERIC)
        words = filterfalse(bytes.isdigit, filterfalse(bytes.islower, dict.fromkeys(spaces.split())))
    return b" ".join(filter(None, map(parted, words)))


@lru_cache(4096)
def parted(word: bytes) -> bytes:
    """Empty unless it has several parts, and long enough ones not to be a random key."""
    parts = _PART.findall(word) if len(word) <= _LONGEST_IDENTIFIER else []
    return b" ".join(parts) if len(parts) > 1 and len(word) >= 5 * len(parts) // 2 else b""
