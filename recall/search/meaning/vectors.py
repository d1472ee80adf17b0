"""Giving vectors to what was said, to notes and to saved memories. Each step is kept at once."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator

import msgspec

from ....store import stretches, texts
from ....store.database import Store
from ....store.sources import DOCUMENTS, NOTES, TURNS
from . import model_digest

# Short turns share a vector with those that follow, and long ones have several.
_SHORTEST, _LONGEST = 160, 900
_STEP_SECONDS = 1.0
_STRETCHES = "FROM stretches WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE stretch_id = stretches.id)"
_PASSAGES = "FROM passages WHERE indexing AND ({}) AND NOT EXISTS ({})".format(
    " OR ".join(f"memory_id BETWEEN {each.first_id} AND {each.last_id}" for each in (NOTES, DOCUMENTS)),
    "SELECT 1 FROM vectors WHERE passage_id = passages.id",
)

# The memory that each text stands for.
_Texts = list[tuple[int, str]]


def waiting(store: Store) -> int:
    """How many stretches and passages have no vectors yet."""
    return store.value(f"SELECT (SELECT count(*) {_STRETCHES}) + (SELECT count(*) {_PASSAGES})")


def turn_off(store: Store) -> None:
    with store.writing():
        store.execute("DELETE FROM vectors; DELETE FROM embedding_model")
    shutil.rmtree(store.data.models, ignore_errors=True)


def embed_waiting(
    store: Store, progress: Callable[[int, int], object], *, threads: int = 0, one_step: bool = False
) -> int:
    """The newest first. Returns for how many stretches and passages vectors were made."""
    from .model import load

    places = [("passage_id", each) for (each,) in store.rows(f"SELECT id {_PASSAGES} ORDER BY id DESC")]
    places += [
        ("stretch_id", each) for (each,) in store.rows(f"SELECT id {_STRETCHES} ORDER BY ended_at DESC")
    ]
    if not places:
        return 0
    digest, model = model_digest(store), load(store, threads=threads)
    step, made, deadline = [], 0, time.monotonic() + _STEP_SECONDS
    for done, place in enumerate(places, 1):
        if (its_texts := _texts(store, *place)) is not None:
            # No part of a unit vector of this size comes near a half.
            scaled = ((model.vector(text) * 254).round().clip(-127, 127) for _, text in its_texts)
            step.append((place, its_texts, b"".join(each.astype("int8").tobytes() for each in scaled)))
        if done == len(places) or time.monotonic() > deadline:
            with store.writing():
                if model_digest(store) != digest:
                    break
                made += sum(_keep(store, *each) for each in step)
            step, deadline = [], time.monotonic() + _STEP_SECONDS
            progress(done, len(places))
            if one_step:
                break
    return made


def _keep(store: Store, place: tuple[str, int], its_texts: _Texts, numbers: bytes) -> bool:
    """Unless the text has been removed or changed meanwhile."""
    if is_current := _texts(store, *place) == its_texts:
        memory_ids = msgspec.msgpack.encode([memory_id for memory_id, _ in its_texts])
        sql = f"INSERT INTO vectors ({place[0]}, memory_ids, numbers) VALUES (?, ?, ?)"
        store.execute(sql, place[1], memory_ids, numbers)
    return is_current


def _texts(store: Store, column: str, row: int) -> _Texts | None:
    """None if it is gone, or has its vectors."""
    if store.row(f"SELECT 1 FROM vectors WHERE {column} = ?", row):
        return None
    if column == "stretch_id":
        for stretch in stretches.read(store, [row]):
            ids = (TURNS.first_id + turn_id for turn_id, _ in stretch.turns)
            return list(_pieces(zip(ids, stretch.lines, strict=True)))
        return None
    sql = "SELECT memory_id, title, body FROM passages JOIN texts ON texts.id = text_id WHERE passages.id = ?"
    found = store.row(sql, row)
    return found and list(_pieces([(found[0], b"%s\n%s" % (found[1].encode(), texts.unpack(found[2])))]))


def _pieces(lines: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, str]]:
    gathered: _Texts = []

    def joined() -> tuple[int, str]:
        return max(gathered, key=lambda each: len(each[1]))[0], "\n".join(text for _, text in gathered)

    for memory_id, line in lines:
        text = line.decode(errors="replace").strip()
        for start in range(0, len(text), _LONGEST):
            gathered.append((memory_id, text[start : start + _LONGEST]))
            if sum(len(text) for _, text in gathered) >= _SHORTEST:
                yield joined()
                gathered = []
    if gathered:
        yield joined()
