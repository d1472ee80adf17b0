"""The picker's rows as text: the query, the choices, a preview and a line of help."""

from .state import SCOPES, Row, State

_MASK = "[REDACTED]"
_PREVIEW_ROWS, _FEWEST_CHOICES = 4, 3
_NARROW = 50
_HELP = "Enter: to the prompt · Esc: back · Ctrl-R: scope"
_BOLD, _DIM, _REVERSE, _RED, _GREEN, _MATCH, _MAGENTA, _CYAN = "1", "2", "7", "31", "32", "1;4;33", "35", "36"
_WITHOUT_COLOUR = {_RED: _BOLD, _GREEN: "", _MATCH: "1;4", _MAGENTA: _REVERSE, _CYAN: ""}

# A character and its style.
Cells = list[tuple[str, str]]


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import category, east_asian_width

    return sum(
        0 if category(each) in ("Mn", "Me", "Cf") else 1 + (east_asian_width(each) in "WF") for each in text
    )


class Screen:
    def __init__(self, *, colour: bool) -> None:
        self._styles = {} if colour else _WITHOUT_COLOUR
        self._top = 0

    def lines(self, state: State, columns: int, height: int) -> tuple[list[str], int]:
        """At most `height` lines, which leave the last column free, and the cursor's column in the first."""
        room = max(columns - 1, 1)
        chosen = state.rows[state.selected] if state.rows else None
        preview = _preview(chosen, room, min(_PREVIEW_ROWS, height - 2 - _FEWEST_CHOICES)) if chosen else []
        state.page = max(height - 2 - len(preview), 1)
        self._top = min(max(self._top, state.selected - state.page + 1), state.selected)
        shown = state.rows[self._top : self._top + state.page]
        body = [_choice(row, row is chosen, room) for row in shown]
        if not body and state.answered:
            body = [_cells("  nothing matches" if state.answered == "full" else "  searching…", _DIM)]
        body += [[]] * (state.page - len(body))
        query, cursor = _query(state, room)
        lines = [query, *body, *preview, _footer(state, chosen)][:height]
        return [self._painted(_cut(line, room)) for line in lines], cursor

    def _painted(self, cells: Cells) -> str:
        pieces, current = [], ""
        for text, style in (*cells, ("", "")):
            if style != current:
                pieces.append(f"\x1b[0;{self._styles.get(style, style) or 0}m")
                current = style
            pieces.append(text)
        return "".join(pieces)


def _cells(text: str, style: str = "") -> Cells:
    return [(each, style) for each in text]


def _fitting(cells: Cells, room: int) -> int:
    """How many of the cells fit."""
    for count, (text, _) in enumerate(cells):
        if (room := room - width_of(text)) < 0:
            return count
    return len(cells)


def _cut(cells: Cells, room: int) -> Cells:
    return (
        cells if _fitting(cells, room) == len(cells) else [*cells[: _fitting(cells, room - 1)], ("…", _DIM)]
    )


def _query(state: State, room: int) -> tuple[Cells, int]:
    label = f"{SCOPES[state.scope]} > "[-max(room // 2, 2) :]
    before = _cells(state.query[: state.cursor])
    start = state.cursor - _fitting(before[::-1], max(room - len(label) - 1, 0))
    cursor = len(label) + width_of(state.query[start : state.cursor])
    return _cells(label, _CYAN) + _cells(state.query[start:]), min(cursor, room)


def _marked(row: Row, field: str, start: int, stop: int, plain: str = "") -> Cells:
    text = row[field]
    cells = _cells(text[start:stop].replace("\t", " ").replace("\n", "↵"), plain)
    styled = [(at, _MATCH) for at in _marks(row, field)]
    at = max(start - len(_MASK), 0)
    while (at := text.find(_MASK, at, stop + len(_MASK))) >= 0:
        styled += [(each, _MAGENTA) for each in range(at, at + len(_MASK))]
        at += len(_MASK)
    for at, style in styled:
        if 0 <= at - start < len(cells):
            cells[at - start] = cells[at - start][0], style
    return cells


def _marks(row: Row, field: str) -> list[int]:
    return list(map(int, row["marks"].split())) if bool(row["output"]) == (field == "output") else []


def _around_match(row: Row, field: str, room: int, plain: str) -> Cells:
    """The text, without its start if that would push the match out of sight."""
    first = min(_marks(row, field), default=0)
    start = max(first - room // 4, 0) if width_of(row[field][: first + 8]) > room else 0
    return _cells("…" * bool(start), _DIM) + _marked(row, field, start, start + 2 * room, plain)


def _choice(row: Row, is_chosen: bool, room: int) -> Cells:
    cells = _cells("> " if is_chosen else "  ", _BOLD) + _cells(f"{row['age']:>4} ", _DIM)
    code = row["exit"]
    cells += _cells(f"{'ok' if code == '0' else code:>3} ", {"0": _GREEN, "…": _DIM}.get(code, _RED))
    cells += _cells(f"{row['took']:>6}  " if room >= _NARROW else "", _DIM)
    cells += _cells(f"[{row['host']}] " if row["host"] else "", _CYAN)
    left = max(room - len(cells), 4)
    command = _around_match(row, "command", left, _BOLD * is_chosen)
    if not row["output"]:
        return cells + command
    cells += _cut(command, left // 2) + _cells("  output: ", _CYAN)
    return cells + _around_match(row, "output", max(room - len(cells), 4), _DIM)


def _preview(row: Row, room: int, height: int) -> list[Cells]:
    """Of a command that its row cannot show whole."""
    command, lines, at = row["command"], [], 0
    if height < 1 or (
        "\n" not in command and _choice(row, True, 1 << 12) == _cut(_choice(row, True, room), room)
    ):
        return []
    while at < len(command) and len(lines) < height:
        length = len(command[at : at + 2 * room].partition("\n")[0])
        cells = _marked(row, "command", at, at + length)
        count = max(_fitting(cells, room - 4), 1) if cells else 0
        lines.append(_cells("  │ ", _DIM) + cells[:count])
        at += count + (command[at + count : at + count + 1] == "\n")
    if at < len(command):
        lines[-1] += _cells(" …", _DIM)
    return lines


def _footer(state: State, chosen: Row | None) -> Cells:
    if state.notice:
        return _cells(f"  {state.notice}", _RED)
    if chosen and _MASK in chosen["command"]:
        return _cells(f"  a secret was not kept: fill in {_MASK} before you run this", _MAGENTA)
    lines = chosen["command"].count("\n") + 1 if chosen else 0
    place = f"{state.selected + 1}/{len(state.rows)}{'+' * (len(state.rows) >= state.limit)} · " * bool(
        chosen
    )
    return _cells(f"  {place}{f'{lines} lines · ' * (lines > 1)}{_HELP}", _DIM)
