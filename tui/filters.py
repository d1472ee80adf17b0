"""The filters under the query, and the rows of labelled keys that show them."""

from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from ..core.amounts import parse_age
from ..core.records import now_ms
from .text import plain, spread, strip_of

if TYPE_CHECKING:
    from ..recall.search import Scope

_SOURCES = {
    "": "everything",
    "command": "commands",
    "session": "sessions",
    "note": "notes",
    "conversation": "conversations",
    "document": "agents' memories",
}
_AGES = {"": "any time", "1h": "last hour", "1d": "last day", "7d": "last week", "30d": "last month"}


class Key(NamedTuple):
    name: str
    label: str
    action: str
    is_on: bool = False


class Filters(NamedTuple):
    source: str = ""
    failed: bool = False
    cwd: str | None = None
    project: str | None = None
    age: str = ""

    def turned(self, name: str, cwd: str, project: str | None) -> "Filters":
        """With one of them at its next value. `cwd` and `project` are the places on offer."""
        match name:
            case "source":
                return self._replace(source=_after(self.source, _SOURCES))
            case "age":
                return self._replace(age=_after(self.age, _AGES))
            case "failed":
                return self._replace(failed=not self.failed)
        if self.cwd or self.project:
            return self._replace(cwd=None, project=project if self.cwd else None)
        return self._replace(cwd=cwd)

    def scope(self) -> "Scope":
        from ..recall.search import Scope

        after = now_ms() - parse_age(self.age) if self.age else None
        sources = (self.source,) if self.source else ()
        return Scope(sources=sources, failed=self.failed, cwd=self.cwd, project=self.project, after=after)

    def keys(self) -> list[Key]:
        place = "this directory" if self.cwd else self.project or "anywhere"
        return [
            Key("Tab", _SOURCES[self.source], "filter('source')", bool(self.source)),
            Key("^F", "failed" if self.failed else "any result", "filter('failed')", self.failed),
            Key("^O", place[:20], "filter('place')", bool(self.cwd or self.project)),
            Key("^T", _AGES[self.age], "filter('age')", bool(self.age)),
        ]


def _after(value: str, choices: dict[str, str]) -> str:
    names = list(choices)
    return names[(names.index(value) + 1) % len(names)]


class KeyBar(Widget):
    """Keys that can be clicked too, and a remark on the right."""

    keys: tuple[Key, ...] = ()
    remark = Text()

    def show(self, keys: list[Key], remark: Text) -> None:
        if (tuple(keys), remark) != (self.keys, self.remark):
            self.keys, self.remark = tuple(keys), remark
            self.refresh()

    def render_line(self, y: int) -> Strip:
        row = spread(Text().join(map(_label, self.keys)), self.remark, self.size.width)
        if row.cell_len > self.size.width:
            row = spread(self.remark, Text(), self.size.width)
        return strip_of(row, self.size.width)

    async def on_click(self, event: events.Click) -> None:
        end = self.styles.padding.left
        for key in self.keys:
            if event.x < (end := end + _label(key).cell_len):
                await self.app.run_action(key.action)
                return


def _label(key: Key) -> Text:
    return Text.assemble(
        (key.name, "bold"), " ", plain(key.label, "reverse cyan" if key.is_on else "dim"), "  "
    )
