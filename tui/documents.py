"""What the preview shows of each kind of memory."""

from collections.abc import Iterator
from functools import lru_cache

import msgspec

from ..chats import reading as chats
from ..core.ids import Ref
from ..core.wording import counted, harmless
from ..knowledge import notes
from ..recall import history
from ..recall.display import Display
from ..recall.paging.walking import ENDING, HEADING, Member, Spot, Walk, members_of
from ..store.database import Store


class Page:
    """A text that is held whole. Its lines are styled text."""

    def __init__(self, title: str, text: str, *, is_prose: bool = True) -> None:
        self.title, self.start, self.is_live = title, Spot(), False
        self._lines, self._is_prose = text.split("\n"), is_prose

    def refresh(self, store: Store) -> None:
        pass

    def onward(self, start: Spot) -> Iterator[Spot]:
        yield Spot()

    def backward(self, start: Spot) -> Iterator[Spot]:
        yield Spot()

    def likely_to_hold(self, line: str) -> Iterator[Spot]:
        yield Spot()

    def lines(self, spot: Spot) -> list[str]:
        return self._lines

    def is_prose(self, spot: Spot) -> bool:
        return self._is_prose


class Transcript:
    """A command, a session, a conversation or a saved memory, read piece by piece."""

    def __init__(self, ref: Ref, display: Display, first: Ref | None) -> None:
        self._ref, self._display, self._first = ref, display, first and Member(first.memory_id)
        self.title, self.start, self.is_live = "", Spot(), False

    def refresh(self, store: Store) -> None:
        """Call this at the start of each read transaction."""
        if not self.title or self.is_live or self._ref.source == "conversation":
            self.title = self._heading(store)
            self._members, own = members_of(store, self._ref)
            self.start = Spot(next((at for at, each in enumerate(self._members) if each == self._first), own))
        self._store, self._walk = store, Walk(store, self._members)
        self.onward, self.backward = self._walk.onward, self._walk.backward
        self.lines = lru_cache(64)(self._lines)

    def likely_to_hold(self, line: str) -> Iterator[Spot]:
        return self._walk.likely_to_hold(line, self.start)

    def is_prose(self, spot: Spot) -> bool:
        return Ref.of(self._members[spot.member].memory_id).source != "command"

    def _lines(self, spot: Spot) -> list[str]:
        if spot.stream in (HEADING, ENDING):
            return self._frame(self._members[spot.member], spot.stream)
        return self._walk.text(spot).decode(errors="replace").removesuffix("\n").split("\n")

    def _frame(self, member: Member, side: int) -> list[str]:
        display, ref = self._display, Ref.of(member.memory_id)
        gap = [""] * (ref != self._ref or bool(member.speaker))
        if ref.source != "command":
            speaker = [display.paint(display.paint(harmless(member.speaker), "green"), "bold")]
            return gap if side == ENDING else speaker * bool(member.speaker)
        run = history.run(self._store, ref.row)
        if side == ENDING:
            return [display.ending(run), *gap]
        return display.command(run).split("\n") + [display.paint(harmless(run.notes), "dim")] * bool(
            run.notes
        )

    def _heading(self, store: Store) -> str:
        ref, display = self._ref, self._display
        if ref.source == "command":
            run = history.run(store, ref.row)
            self.is_live = run.status == "running"
            facts = [ref, display.time(run.started_at), display.path(run.cwd), run.far_place]
            facts += [run.agent != "terminal" and run.agent, run.session_id and f"s:{run.session_id}"]
        elif ref.source == "session":
            session = history.session(store, ref.row)
            self.is_live = session.status == "recording"
            facts = [ref, session.status, counted(session.run_count, "command")]
            facts += [display.time(session.started_at), session.notes or display.path(session.cwd)]
        elif ref.source == "conversation":
            chat = chats.chat(store, chats.find(store, str(ref))[0])
            facts = [chat.source, display.time(chat.updated_at), chat.title]
        else:
            document = chats.document(store, ref.row)
            facts = [document.agent, display.time(document.created_at), display.path(document.path)]
        return _joined(facts)


Document = Page | Transcript


def document_of(store: Store, ref: Ref, display: Display, first: Ref | None = None) -> Document:
    """`first` is the run of a session to open it at."""
    if ref.source != "note":
        return Transcript(ref, display, first)
    note = notes.note(store, ref.row)
    facts = [ref, note.kind, note.state != "active" and note.state, display.time(note.created_at)]
    facts += [note.author_kind == "agent" and f"by {note.author_name or 'an agent'}", display.path(note.cwd)]
    lines = [harmless(note.text, newline="\n")]
    # Whoever reviews a note must see all that an agent will be given.
    for name, value in note.details.items():
        if value and (note.state == "pending" or name == "payload"):
            shown = value if isinstance(value, str) else msgspec.json.encode(value).decode()
            lines += ["", display.paint(harmless(name), "dim"), harmless(shown, newline="\n")]
    return Page(_joined(facts), "\n".join(lines))


def _joined(facts: list) -> str:
    return " · ".join(str(fact).strip() for fact in facts if fact)
