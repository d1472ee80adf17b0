"""The way into the store for what people and agents write down."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from ..core import styled
from ..core.errors import MwError, UsageError
from ..core.ids import Ref
from ..core.records import now_ms
from ..core.settings import FIELD_BYTES, CaptureSettings
from ..core.uids import new_uid
from ..ingest.events import Settings
from ..ingest.policy import Policy
from ..store import passages
from ..store.database import Store

# One passage of the index.
LONGEST_TEXT = 32 << 10
_LONGEST_FORESEEN = LONGEST_TEXT // 4
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")


class Writer:
    def __init__(self, store: Store) -> None:
        # A text is refused or kept whole, so the cap on captures does not apply.
        settings = CaptureSettings(terminal=False).fields() | {"field_cap": FIELD_BYTES}
        self.policy = Policy(store.data, msgspec.convert(settings, Settings, strict=False))
        self.now = now_ms()
        self._store = store
        # A note's fields pass through several times, and an import repeats many.
        self._cleaned: dict[str, str] = {}

    def require_capture(self, cwd: str) -> None:
        if (verdict := self.policy.judge(cwd)).mode == "off":
            raise MwError(f"nothing was saved, since capture is off here: {verdict.reason}")

    def text(self, text: str, name: str, *, required: bool = False) -> str:
        """Plain and redacted. `name` is what a complaint calls it."""
        if text not in self._cleaned:
            encoded = text.encode(errors="replace")
            require_short(encoded, name)
            lines = styled.plain(encoded).decode().replace("\r\n", "\n").replace("\r", "\n")
            plain = _CONTROLS.sub("", lines).strip()
            self._cleaned[text] = plain and self.policy.field(plain)
        if required and not self._cleaned[text]:
            raise UsageError(f"{name} is empty")
        return self._cleaned[text]

    def foresee(self, texts: Iterable[str]) -> None:
        """One pass clears those that `text` would leave as they are, which is quicker than one for each."""
        plain = [
            text
            for text in texts
            if text not in self._cleaned and len(text) < _LONGEST_FORESEEN and text.isprintable()
        ]
        if len(plain) > 1:
            suspects = self.policy.suspects(plain := [*map(str.strip, plain)])
            self._cleaned |= {text: text for at, text in enumerate(plain) if at not in suspects}

    def insert(self, table: str, **columns: Any) -> int:
        """Add a row that can travel."""
        origin = {"uid": new_uid(), "machine": self.policy.machine, "change": self._store.next_change()}
        return self._store.insert(table, origin | {"created_at": self.now} | columns)

    def add_note(self, columns: dict[str, Any]) -> int:
        note_id = self.insert("notes", **columns)
        passages.add(self._store, Ref("note", note_id).memory_id, columns["text"].encode())
        return note_id


@contextmanager
def writing(store: Store) -> Iterator[Writer]:
    """One transaction, with the settings of this process. The daemon's are no guide, so it must not call."""
    # The rules are read inside it, so a text that is being forgotten cannot slip in.
    with store.writing():
        yield Writer(store)


def require_short(text: bytes, name: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise UsageError(f"{name} is longer than the limit of {LONGEST_TEXT:,} bytes")
