"""What a shared page shows of one memory. It leaves the machine, so today's redaction rules apply again."""

from collections.abc import Iterable
from itertools import accumulate, groupby
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ..chats import reading
from ..core.errors import MwError
from ..core.ids import Ref
from ..core.records import Run, Session
from ..ingest.events import Settings
from ..ingest.policy import Policy, configured
from ..ingest.redaction import seal
from ..recall import history
from ..recall.paging.reel import Reel, Scene, weight_of
from ..store.database import Store
from . import notes
from .notes import Note

# Of text. A short command or turn counts for about 1 kB.
LIMIT_BYTES = 4_000_000
_TURN_BYTES = 1000
_Record = TypeVar("_Record", bound=msgspec.Struct)


class Shared(msgspec.Struct, kw_only=True):
    run: Run | None = None
    session: Session | None = None
    note: Note | None = None
    chat: reading.Chat | None = None
    # What is shown: the whole, or else the start and the end.
    scenes: list[list[Scene]] = []
    turns: list[reading.Turn] = []
    is_cut: bool = False


class Sharing:
    def __init__(self, store: Store) -> None:
        self._store, self._redactor = store, configured(store.data)[1]
        self._policy = Policy(store.data, Settings())

    def memory(self, ref: Ref) -> Shared:
        store = self._store
        with store.reading():
            if ref.source == "conversation":
                return self.conversation(str(ref))
            if ref.source == "note":
                return Shared(
                    note=self._cleaned(notes.note(store, ref.row), "text", "author_name", "project")
                )
            if ref.source == "command":
                return self._with_output(Shared(run=self._run(history.run(store, ref.row))), ref)
            if ref.source == "session":
                session = self._cleaned(history.session(store, ref.row), "notes", "cwd", "project")
                return self._with_output(Shared(session=session), ref)
        raise MwError(
            f"{ref} is a {ref.source}; a session, a command, a note or a conversation can be shared"
        )

    def conversation(self, name: str) -> Shared:
        """From its start, even if `name` is a turn's id."""
        most = LIMIT_BYTES // _TURN_BYTES
        page = reading.page(self._store, name, cursor="0", limit=most, characters=LIMIT_BYTES)
        # Half a turn may end in half a secret.
        turns = [turn for turn in page.turns if not turn.continues]
        turns = turns[: _how_many_fit((len(turn.text.encode()) for turn in turns), LIMIT_BYTES)]
        return Shared(
            chat=self._cleaned(page.conversation, "title", "cwd", "project", "source"),
            turns=[self._cleaned(turn, "text", "tool") for turn in turns],
            is_cut=len(turns) < page.conversation.turn_count,
        )

    def _with_output(self, shared: Shared, ref: Ref) -> Shared:
        reel = Reel(self._store, ref)
        weights = list(map(weight_of, reel.pieces))
        spans, shared.is_cut = [range(len(weights))], sum(weights) > LIMIT_BYTES
        if shared.is_cut:
            start, end = (_how_many_fit(each, LIMIT_BYTES // 2) for each in (weights, weights[::-1]))
            spans = [range(start), range(len(weights) - end, len(weights))]
        shared.scenes = [reel.scenes(span, self._texts(reel, span).__getitem__) for span in spans]
        for scene in (scene for scenes in shared.scenes for scene in scenes):
            scene.run = self._run(scene.run)
        return shared

    def _texts(self, reel: Reel, span: range) -> dict[int, bytes]:
        """With the pieces on either side, since a secret may lie across a cut."""
        wider, texts = range(max(span.start - 1, 0), min(span.stop + 1, len(reel.pieces))), {}
        for _, stream in groupby(wider, lambda index: reel.pieces[index][:2]):
            indexes = list(stream)
            texts.update(
                zip(indexes, map(seal, self._redactor.pieces([*map(reel.text, indexes)])), strict=True)
            )
        return texts

    def _run(self, run: Run) -> Run:
        return self._cleaned(run, "command", "cwd", "notes", "project", "agent", "host")

    def _cleaned(self, record: _Record, *names: str) -> _Record:
        texts = {name: text for name in names if (text := getattr(record, name))}
        return replace(
            record,
            **{
                name: self._policy.field(text, command=name == "command" or text.startswith("$ "))
                for name, text in texts.items()
            },
        )


def _how_many_fit(sizes: Iterable[int], room: int) -> int:
    return sum(total <= room for total in accumulate(sizes))
