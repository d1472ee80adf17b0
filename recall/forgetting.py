"""Wiping a leaked text from every file, and keeping it out from then on."""

import os
import re
import time
import unicodedata
from contextlib import suppress
from pathlib import Path

import msgspec

from ..core.errors import UsageError
from ..core.ids import Ref
from ..core.paths import DataDir
from ..ingest import saving
from ..ingest.attempts import failures
from ..ingest.errors import gist_of
from ..ingest.redaction.forgotten import Forgotten
from ..ingest.redaction.shapes import REDACTED
from ..store import damage, deletion, passages
from ..store.database import Store
from ..store.sources import SOURCES
from .scrubbing import Scrubber

_SHORTEST, _LONGEST = 4, 4096
# A recorder lets go of its open segment a quarter of a second after writing to it.
_JOURNAL_WAIT = 3.0
_STREAMS_AT_ONCE = 200
_SOURCES = {source.table: source.name for source in SOURCES.values()}
_NOUNS = {
    "cases": "case",
    "recipes": "recipe",
    "feedback": "feedback",
    "links": "link",
    "conversations": "conversation",
}


class Findings(msgspec.Struct):
    # The commands, sessions, notes, cases and recipes that hold the text, or held it.
    memories: list[str]
    # Files that hold it still, or may, and that are not ours to change.
    out_of_reach: list[str]
    # The profile's files that hold the text, or held it.
    files: list[str] = []


def spellings(text: str) -> list[bytes]:
    """Each line counts by itself, since a terminal may indent it or show only some."""
    lines = [line.strip() for line in text.splitlines() if len(line.strip()) >= _SHORTEST]
    if not lines:
        raise UsageError(f"the text to forget needs a line of {_SHORTEST} characters or more")
    if any(len(line) > _LONGEST for line in lines):
        raise UsageError(f"the text to forget has a line of more than {_LONGEST} characters")
    if any(line.encode() in REDACTED for line in lines):
        raise UsageError("that is part of the mask itself, so it cannot be forgotten")
    # An accent may be one character or two, and looks the same.
    lines += [unicodedata.normalize(form, line) for line in lines for form in ("NFC", "NFD")]
    # As it is, and as it is written between single quotes.
    quotes = ("'", "'\"'\"'", "'\\''")
    return list(dict.fromkeys(line.replace("'", quote).encode() for line in lines for quote in quotes))


def find(store: Store, texts: list[bytes]) -> Findings:
    forgotten = Forgotten().including(texts)
    scrubber = Scrubber(store, forgotten)
    return Findings(_named(store, scrubber.rows(), scrubber.streams()), _out_of_reach(store.data, forgotten))


def forget(store: Store, texts: list[bytes]) -> Findings:
    """Can be run again, and finishes what an interrupted run began."""
    data, forgotten = store.data, Forgotten().including(texts)
    scrubber = Scrubber(store, forgotten)
    # Saves read the list inside their own transaction, so none after this one can store the text.
    with store.writing():
        Forgotten.load(data.forgotten).including(texts).save(data.forgotten)
    rows, streams = scrubber.rows(), scrubber.streams()
    with store.writing():
        scrubber.scrub_rows(rows)
        scrubber.scrub_states()
        # For the errors whose output retention has dropped.
        for gist in _gists_of(texts):
            store.execute(
                "UPDATE failures SET gist = replace(gist, ?1, '[redacted]') WHERE instr(gist, ?1)", gist
            )
        saving.rewrite_carries(data, scrubber.packed)
    for start in range(0, len(streams), _STREAMS_AT_ONCE):
        with store.writing():
            for stream in streams[start : start + _STREAMS_AT_ONCE]:
                scrubber.scrub_stream(*stream)
                if (ref := Ref.of(stream[0])).source == "command":
                    failures.respell(store, ref.row)
    unsaved = _empty_journal(store, forgotten)
    with store.writing():
        # Even with nothing found: the index may have words of output that was cut or dropped.
        passages.rewrite_index(store)
    deletion.finish(deletion.shrink(store))
    store.wipe_log()
    for log in holding(forgotten, [Path(data.log), Path(f"{data.log}.1")]):
        Path(log).write_bytes(scrubber.field(Path(log).read_bytes()))
    with suppress(OSError):  # on a full disk it can wait
        saving.index_all(store)
    return Findings(_named(store, rows, streams), unsaved + _out_of_reach(data, forgotten))


def _gists_of(texts: list[bytes]) -> set[str]:
    """As an error's gist would spell them. One like `<id>` keeps nothing of its text, and fits any other."""
    gists = {gist_of(text.decode()) for text in texts}
    return {gist for gist in gists if len(re.sub(r"<\w+>", "", gist).strip()) >= _SHORTEST}


def _empty_journal(store: Store, forgotten: Forgotten) -> list[str]:
    """Save until the segments that exist now are gone. Returns the files that hold the text after all."""
    journal, deadline = Path(store.data.journal), time.monotonic() + _JOURNAL_WAIT
    # Waited for whatever they seem to hold, since raw bytes can spell a text in many ways.
    segments = [path for path in files_in(journal) if path.suffix == ".seg"]
    while True:
        saving.save_all(store)
        if not any(map(os.path.exists, segments)) or time.monotonic() > deadline:
            return holding(forgotten, files_in(journal))
        time.sleep(0.05)


def files_in(directory: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(directory) for name in names]


def _out_of_reach(data: DataDir, forgotten: Forgotten) -> list[str]:
    # A damaged store's text is compressed, so there is no telling what it holds.
    others = [Path(data.config), *Path(data.root).glob("memorywhale.sqlite3*")]
    return damage.set_aside_files(data) + holding(forgotten, others)


def holding(forgotten: Forgotten, paths: list[Path]) -> list[str]:
    found = []
    for path in paths:
        with suppress(FileNotFoundError), path.open("rb") as file:
            end = b""
            while piece := file.read(1 << 22):
                if forgotten.is_in(end + piece):
                    found.append(str(path))
                    break
                end = piece[-4 * _LONGEST :]
    return found


def _named(store: Store, rows: list[tuple[str, int]], streams: list[tuple[int, int]]) -> list[str]:
    refs, others = {Ref.of(memory_id) for memory_id, _ in streams}, []
    for table, row in rows:
        if table in _SOURCES:
            refs.add(Ref(_SOURCES[table], row))
        elif table in _NOUNS:
            others.append(f"{_NOUNS[table]} {row}")
        elif store.row("SELECT 1 FROM pragma_table_info(?) WHERE name = 'run_id'", table):
            run_ids = store.rows(f"SELECT run_id FROM {table} WHERE rowid = ?", row)
            refs.update(Ref("command", run_id) for (run_id,) in run_ids)
    return [*map(str, sorted(refs)), *others]
