"""Reads the lines around an error for what its own line does not say.

The offending source line is the best context: it survives a renamed file, and differs between two bugs.
"""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

from .lines import Line
from .tables import compiled

_LIBRARY = r"site-packages|dist-packages|/lib/python\d|node_modules|^node:|^<frozen|java\.base/|jdk\."
_FRAME = r'^File "(?P<file>[^"]+)", line \d+(?:, in (?P<function>\S+))?'
_CARETS = r"^[\^~][\^~ ]*$"
_PROPERTY = r"^(?!code|name|syscall)\w+: '.*'"
_LONGEST_TRACEBACK = 16 << 10
_MOST_FRAMES = 12


class Context(NamedTuple):
    # What tells this occurrence of a vague message from another.
    words: str = ""
    files: tuple[str, ...] = ()
    # The cause, where the tool names it on a line of its own.
    subject: str = ""
    # Whether the words belong to the error even if its message seems specific.
    essential: bool = False
    # The line and text of the message, where the matched line only announces it.
    message: tuple[Line, str] | None = None
    # Whether the lines around show that this is the tool speaking, and no quotation.
    confirmed: bool = False


Reader = Callable[[Line, dict[str, str]], Context]


def _first(pattern: str, lines: Iterable[Line]) -> re.Match[str] | None:
    return next(filter(None, (compiled(pattern).search(line.text) for line in lines)), None)


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def nothing(line: Line, parts: dict[str, str]) -> Context:
    return Context()


def line_above(line: Line, parts: dict[str, str]) -> Context:
    """A complaint there is the error itself, as it would be without the wrapper. An echoed command is not."""
    wrappers = r"^(?!g?make(?:\[\d+\])?: |npm )(.*[A-Za-z].*)"
    for above in line.above(4):
        if compiled(wrappers).match(above.text):
            is_complaint = compiled(r"^\S+: \S+ \S").match(above.text)
            return Context(message=(above, above.text)) if is_complaint else Context(above.text)
    return Context()


def line_below(line: Line, parts: dict[str, str]) -> Context:
    below = line.next_filled()
    return Context(below.text if below and below.indent > line.indent else "")


def excerpt(line: Line, parts: dict[str, str]) -> Context:
    """gcc, clang and tsc number the source line. javac and older clang put a caret under it."""
    below, words = list(line.below(5)), ""
    if numbered := _first(r"^(\d+) (?:\||(?=.*[;=({]))(.*)", below):
        words = numbered[2] if numbered[1] == parts.get("row") else ""
    if not words and len(below) > 1 and compiled(_CARETS).match(below[1].text):
        words = below[0].text
    if "cannot find symbol" in line.text and (symbol := _first(r"^symbol *: +(\w+ ([\w$]+).*)", below)):
        return Context(symbol[1], subject=symbol[2].lower(), essential=True, confirmed=True)
    return Context(words, confirmed=True)


def labelled(line: Line, parts: dict[str, str]) -> Context:
    """What follows a bare `error:`: rustc's excerpt, cargo's causes, the rest of a sentence or a stack."""
    if place := _first(r"^--> (.+?):(\d+):\d+", line.below(3)):
        numbered = (each.text.partition("|") for each in line.below(14))
        source = next((text for row, _, text in numbered if row.strip() == place[2]), "")
        return Context(source, (place[1],), confirmed=True)
    if line.text.endswith(":") and "would be" not in line.text:
        return line_below(line, parts)._replace(essential=True)
    if (below := line.next_filled()) and below.text == "Caused by:":
        causes = [each.text for above, each in pairwise(line.below(12)) if above.text == "Caused by:"]
        return Context(causes[-1] if causes else "", essential=True)
    return stack(line, parts)


def rust_panic(line: Line, parts: dict[str, str]) -> Context:
    below = None if "said" in parts else line.next_filled()
    words = "" if parts.get("thread") == "main" else parts.get("thread", "")
    return Context(words, message=(below, below.text) if below else (line, parts.get("said", "panicked")))


def paragraph(line: Line, parts: dict[str, str]) -> Context:
    """CMake wraps its message in the lines below."""
    lines: list[Line] = []
    for each in line.below(6):
        if each.text and each.indent > line.indent:
            lines.append(each)
        elif lines or "said" in parts:
            break
    message = (lines[0], " ".join(each.text for each in lines)) if lines else None
    if lines and lines[-1].text.endswith(":") and (item := lines[-1].next_filled()):
        return Context(item.text, subject=base_name(item.text).lower(), essential=True, message=message)
    if "said" in parts:
        message = line, " ".join([parts["said"], *(each.text for each in lines)])
    return Context(parts.get("command", ""), message=message)


def stack(line: Line, parts: dict[str, str]) -> Context:
    """An exception's innermost frame in the user's own code. Python prints it above, node and Java below."""
    return _python_frame(line) or _frame_below(line) or Context()


def _python_frame(line: Line) -> Context | None:
    frame, found = line.last_with(b'File "', 600), None
    if frame is None or line.output.count(b"\n", frame.start, line.start) > 6:
        return None
    begin = line.output.rfind(b"Traceback (most", max(line.start - _LONGEST_TRACEBACK, 0), line.start)
    for _ in range(_MOST_FRAMES):
        if frame is None or frame.start < begin or not (place := compiled(_FRAME).match(frame.text)):
            break
        source = _deeper(frame, line)
        context = Context(
            source or (place["function"] or "").replace("<module>", ""), (place["file"],), confirmed=True
        )
        if not compiled(_LIBRARY).search(place["file"]):
            return context
        frame, found = frame.last_with(b'File "', 1200), found or context._replace(files=())
    return found


def _deeper(frame: Line, end: Line) -> str:
    """A frame's source line, though another stream's lines may have come between."""
    for each in frame.below(3):
        if each.start >= end.start or each.text.startswith('File "'):
            break
        if each.indent > frame.indent:
            return each.text
    return ""


def _frame_below(line: Line) -> Context | None:
    if line.output.find(b"at ", line.end, line.end + 600) < 0:
        return None
    pattern = compiled(
        r"^at (?:(?P<function>.+?) ?\()?(?:file://)?(?P<file>[^()]+?)(?::\d+){1,2}\)?(?: \{)?$"
    )
    frames = [frame for each in line.below(8) if (frame := pattern.match(each.text))]
    if not frames:
        return None
    own = next((each for each in frames if not compiled(_LIBRARY).search(each[0][3:] + each["file"])), None)
    own = own if own and not own["file"].startswith("node:") else None
    above = [each.text for each in line.above(4) if each.text]
    source = above[1] if len(above) > 1 and compiled(_CARETS).match(above[0]) else ""
    caller = (own["function"] or base_name(own["file"])) if own else ""
    if source and above[2:] and compiled(_LIBRARY).search(above[2]):
        # A library throws from one line for all its callers. node lists what it was given after the stack.
        given = _first(_PROPERTY, line.below(_MOST_FRAMES + 6))
        caller = base_name(own["file"]) if own and "<anonymous>" in caller else caller
        source = f"{caller} {given[0] if given else ''}".strip() or source
    words = source or caller
    return Context(words, (own["file"],) if own else (), confirmed=True)


def failed_test(line: Line, parts: dict[str, str]) -> Context:
    """pytest names the test in a ruled heading, and the file in a line before or after the `E` lines."""
    before = line.output[max(line.start - _LONGEST_TRACEBACK, 0) : line.start]
    # Backwards, so that the search ends at the nearest one.
    heading = re.search(rb"\n\r?_+ ([^_\s].*?) _+(?:\s|$)", before[::-1])
    name = heading[1][::-1].decode(errors="replace").rpartition(" of ")[2] if heading else ""
    pattern = r"^(\S+\.py):\d+: "
    place = _first(pattern + "in ", line.above(3)) or _first(pattern, line.below(8))
    return Context(name, (place[1],) if place else ())


def named_test(line: Line, parts: dict[str, str]) -> Context:
    return Context(parts.get("test", "").replace("::", "."))


def peer_dependency(line: Line, parts: dict[str, str]) -> Context:
    peer = _first(r" peer(?:Optional)? ((@?[^\s@]+)@.* from \S+)", line.below(20))
    return Context(peer[1], subject=peer[2], essential=True) if peer else Context()


def go_stack(line: Line, parts: dict[str, str]) -> Context:
    below = list(line.below(16))
    for call, place in pairwise(below):
        file = compiled(r"^(\S+\.go):\d+").match(place.text)
        if file and not call.text.startswith(("runtime.", "panic(", "testing.")):
            return Context(call.text.rpartition("(")[0], (file[1],), confirmed=True)
    return Context()
