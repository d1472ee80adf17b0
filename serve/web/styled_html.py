"""Styled text as HTML. Pages may have no style attributes, so even an exact colour is made of classes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from markupsafe import Markup, escape

from ...recall.search.terms import Term, Text
from .templating import legible

_Rgb = tuple[int, int, int]
# One of the first 16, which the page's theme chooses, or an exact one.
_Colour = int | _Rgb | None

_SEQUENCE = re.compile(r"\x1b\[([0-9:;]*)m")
_MOST_MARKS = 500
_LEAST_CONTRAST = 4.5
_CUBE = (0, 95, 135, 175, 215, 255)
# For backgrounds and what stands on them, which look the same in both themes.
_SIXTEEN = bytes.fromhex(
    "000000 cd3131 0dbc79 e5e510 2472c8 bc3fbc 11a8cd e5e5e5"
    " 666666 f14c4c 23d18b f5f543 3b8eea d670d6 29b8db ffffff"
)
# Concealed and blinking text is shown plainly.
_SET = {1: "bold", 2: "faint", 3: "italic", 4: "under", 7: "inverse", 9: "struck", 21: "under", 53: "over"}
_UNSET = {22: "bold faint", 23: "italic", 24: "under", 27: "inverse", 29: "struck", 55: "over"}
# The letters of the classes and variables for red, green and blue: of the text, then behind it.
_FRONT, _BACK = "rgb", "RGB"
_CHANNEL = re.compile(rf'(?<=[ "])([{_FRONT}{_BACK}])([0-9]{{1,3}})(?=[ "])')


class _Style(NamedTuple):
    front: _Colour = None
    back: _Colour = None
    attributes: frozenset[str] = frozenset()


def to_html(text: bytes | str, terms: Sequence[Term] = ()) -> Markup:
    """`terms` are marked, also where the colour changes within them."""
    pieces = _SEQUENCE.split(text if isinstance(text, str) else text.decode(errors="replace"))
    edges = _edges("".join(pieces[::2]), terms) if terms else []
    html, style, opening, at = [], _Style(), "", 0
    for number, piece in enumerate(pieces):
        if number % 2:
            style, opening = _restyled(style, piece)
        elif piece:
            inner = _marked(piece, at, edges) if edges else _escaped(piece)
            html.append(f"{opening}{inner}</span>" if opening else inner)
            at += len(piece)
    return Markup("".join(html))


def marked(text: str, terms: Sequence[Term] = ()) -> Markup:
    """For text that has no colours: an escape sequence in it is spelt out."""
    return Markup(_marked(text, 0, _edges(text, terms)))


def colour_rules(html: str | None = None) -> str:
    """The CSS for the exact colours in `html`, or for all that there can be."""
    every = ((letter, value) for letter in _FRONT + _BACK for value in range(256))
    used = every if html is None else sorted(set(_CHANNEL.findall(html)))
    return "".join(f".{letter}{value}{{--{letter}:{value}}}" for letter, value in used)


def _escaped(text: str) -> str:
    return escape(text if text.replace("\n", "").isprintable() else legible(text))


def _edges(plain: str, terms: Sequence[Term]) -> list[int]:
    """Where marks start and end, in turn, the last first."""
    text, edges = Text(plain), []
    spans = ((place.start, place.end) for term in terms for place in islice(term.places(text), _MOST_MARKS))
    for start, end in sorted(spans):
        if edges and start <= edges[-1]:
            edges[-1] = max(end, edges[-1])
        else:
            edges += start, end
    return edges[::-1]


def _marked(text: str, at: int, edges: list[int]) -> str:
    """Uses up the edges that lie within the text."""
    html, done = [], 0
    while done < len(text):
        end = min(edges[-1] - at, len(text)) if edges else len(text)
        if inner := _escaped(text[done:end]):
            html.append(f"<mark>{inner}</mark>" if len(edges) % 2 else inner)
        if edges and edges[-1] == at + end:
            edges.pop()
        done = end
    return "".join(html)


@lru_cache(4096)
def _restyled(style: _Style, parameters: str) -> tuple[_Style, str]:
    """The style after a sequence, and the tag that opens it."""
    front, back, attributes = style
    groups = ([int(each[:6] or 0) for each in group.split(":")] for group in parameters.split(";"))
    for code, *details in groups:
        if code in (38, 48, 58):
            colour = _extended(details, groups)
            front, back = colour if code == 38 else front, colour if code == 48 else back
        elif code == 0:
            front, back, attributes = _Style()
        elif code in _UNSET or (code, details) == (4, [0]):
            attributes -= set(_UNSET.get(code, "under").split())
        elif code in _SET:
            attributes |= {_SET[code]}
        elif code // 10 in (3, 9):
            front = code % 10 + 8 * (code > 50) if code % 10 < 8 else None
        elif code // 10 in (4, 10):
            back = code % 10 + 8 * (code > 50) if code % 10 < 8 else None
    style = _Style(front, back, attributes)
    classes = " ".join(_classes(style))
    return style, classes and f'<span class="{classes}">'


def _extended(details: list[int], following: Iterator[list[int]]) -> _Colour:
    """Its numbers come after colons, where a colour space may precede them, or as further parameters."""
    if not details:
        kind = next(following, [0])[0]
        details = [kind, *(each[0] for each in islice(following, {5: 1, 2: 3}.get(kind, 0)))]
    match [min(each, 255) for each in details]:
        case [5, number] if number < 16:
            return number
        case [5, number] if number < 232:
            return _CUBE[(number - 16) // 36], _CUBE[(number - 16) // 6 % 6], _CUBE[(number - 16) % 6]
        case [5, number]:
            return (grey := 8 + 10 * (number - 232)), grey, grey
        case [2, red, green, blue] | [2, _, red, green, blue, *_]:
            return red, green, blue
    return None


def _classes(style: _Style) -> list[str]:
    front, back, attributes = style
    if "inverse" in attributes and (front, back) != (None, None):
        front, back, attributes = back, 7 if front is None else front, attributes - {"inverse"}
    classes = sorted(attributes)
    if back is not None:
        behind = _rgb(back)
        shown = _legible_on(behind, None if front is None else _rgb(front))
        return [*classes, "filled", *_channels(_FRONT, shown), *_channels(_BACK, behind)]
    if isinstance(front, tuple):
        return [*classes, "exact", *_channels(_FRONT, front)]
    return classes if front is None else [*classes, f"c{front}"]


def _channels(letters: str, colour: _Rgb) -> Iterable[str]:
    return map("{}{}".format, letters, colour)


def _rgb(colour: int | _Rgb) -> _Rgb:
    if isinstance(colour, tuple):
        return colour
    red, green, blue = _SIXTEEN[3 * colour : 3 * colour + 3]
    return red, green, blue


def _legible_on(behind: _Rgb, wanted: _Rgb | None) -> _Rgb:
    if wanted and _contrast(wanted, behind) >= _LEAST_CONTRAST:
        return wanted
    return max((0, 0, 0), (255, 255, 255), key=lambda each: _contrast(each, behind))


def _contrast(one: _Rgb, other: _Rgb) -> float:
    """As WCAG 2 defines it."""
    darker, lighter = sorted(map(_luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: _Rgb) -> float:
    shares = (each / 255 for each in colour)
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
