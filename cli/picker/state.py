"""What the picker holds, and what each key does to it."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SCOPES = {
    "machine": "this machine",
    "directory": "this directory",
    "repository": "this repository",
    "session": "this session",
    "all": "all hosts",
    "agents": "agents' commands",
}
_LONGEST_QUERY = 512
_FIRST_LIMIT, _LAST_LIMIT = 40, 10_000

Row = dict[str, str]


class State:
    def __init__(self, typed: str) -> None:
        self.query, self.cursor, self.scope = "", 0, "machine"
        self.rows: list[Row] = []
        self.selected, self.limit, self.page = 0, _FIRST_LIMIT, 1
        # How far the rows answer the query: "" for not at all, "quick" or "full".
        self.answered = ""
        self.notice = self._killed = ""
        self._is_extending = False
        self.insert(typed)

    def insert(self, text: str) -> None:
        clean = "".join(
            each if each.isprintable() else " " * each.isspace() for each in text[:_LONGEST_QUERY]
        )
        self._replace(self.cursor, self.cursor, clean[: _LONGEST_QUERY - len(self.query)])

    def press(self, key: str) -> None:
        at, end = self.cursor, len(self.query)
        left, right = max(at - 1, 0), min(at + 1, end)
        word_left, word_right = self._word_edge(-1, str.isalnum), self._word_edge(1, str.isalnum)
        moves = {"left": left, "right": right, "home": 0, "end": end}
        moves |= {"word-left": word_left, "word-right": word_right}
        kills = {"kill-start": 0, "kill-end": end, "kill-word-left": word_left, "kill-word-right": word_right}
        kills["kill-argument"] = self._word_edge(-1, lambda each: each != " ")
        steps = {"up": -1, "down": 1, "page-up": -self.page, "page-down": self.page}
        if key in moves:
            self.cursor = moves[key]
        elif key in kills:
            start, stop = sorted((at, kills[key]))
            self._killed = self.query[start:stop] or self._killed
            self._replace(start, stop, "")
        elif key in ("backspace", "delete"):
            self._replace(*((left, at) if key == "backspace" else (at, right)), "")
        elif key == "yank":
            self.insert(self._killed)
        elif key in steps:
            self._select(self.selected + steps[key])
        elif key in ("scope", "scope-back"):
            names = list(SCOPES)
            self.scope = names[(names.index(self.scope) + (1 if key == "scope" else -1)) % len(names)]
            self._start_again()

    def take(self, rows: list[Row], answered: str) -> None:
        """Once the user has moved through the rows, those stay where they are."""
        if self.selected or self._is_extending:
            shown = {row["command"] for row in self.rows}
            rows = self.rows + [row for row in rows if row["command"] not in shown]
        self.rows, self.answered = rows, answered

    def _select(self, wanted: int) -> None:
        self.selected = max(0, min(wanted, len(self.rows) - 1))
        if self.selected + 2 * self.page >= len(self.rows) >= self.limit < _LAST_LIMIT:
            self.limit, self.answered, self._is_extending = min(self.limit * 2, _LAST_LIMIT), "", True

    def _replace(self, start: int, stop: int, text: str) -> None:
        before = self.query.split()
        self.query, self.cursor = self.query[:start] + text + self.query[stop:], start + len(text)
        if self.query.split() != before:
            self._start_again()

    def _start_again(self) -> None:
        self.selected, self.limit, self.answered, self._is_extending = 0, _FIRST_LIMIT, "", False

    def _word_edge(self, step: int, is_in_word: "Callable[[str], bool]") -> int:
        at, ahead = self.cursor, min(step, 0)
        for wanted in (False, True):
            while 0 <= at + ahead < len(self.query) and is_in_word(self.query[at + ahead]) == wanted:
                at += step
        return at
