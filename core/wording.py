"""Values as people read them, on a terminal or a page."""

import re

# Controls, and the marks that reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str, *, newline: str = "\\n", tab: str = " ") -> str:
    def escaped(found: re.Match[str]) -> str:
        return {"\n": newline, "\t": tab}.get(found[0]) or found[0].encode("unicode_escape").decode()

    return text if text.isprintable() else _UNSAFE.sub(escaped, text)


def harmless_json(document: str) -> str:
    """The same data, on one line. JSON itself leaves some of a terminal's controls as they are."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", document)


def duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return ""
    if milliseconds < 1000:
        return f"{milliseconds}ms"
    if milliseconds < 60_000:
        return f"{milliseconds / 1000:.1f}s"
    minutes, seconds = divmod(milliseconds // 1000, 60)
    return f"{minutes}m{seconds:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def tilde(path: str, home: str) -> str:
    home = home.rstrip("/")
    return f"~{path.removeprefix(home)}" if home and f"{path}/".startswith(f"{home}/") else path


def some_of(names: list[str]) -> str:
    """The first few, in brackets, to follow a count."""
    return f" ({', '.join(names[:8])}{', …' * (len(names) > 8)})" if names else ""
