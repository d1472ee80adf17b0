"""Finding forgotten texts in the store's rows and passages, and masking them there."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeVar

import apsw
import msgspec

from ..core import styled
from ..core.ids import Ref
from ..ingest.redaction import Redactor, seal
from ..ingest.redaction.forgotten import Forgotten
from ..sources.registry import READERS
from ..store import passages
from ..store.database import Store
from ..store.passages import Passage
from ..store.sources import source_of

# Our own words, which the code relies on. Every other text column is searched, those of later tables too.
_OWN_COLUMNS = ("uid", "status", "stage_exit_codes", "author_kind", "review", "outcome")
_OWN_COLUMNS += ("call_uid", "owner")
_OWN_TABLES = ("passages", "migrated_by", "index_files")
# Columns that hold one of our words, or else one of the user's.
_OWN_WORDS = {
    "relation": ("related", "fixed-by", "grounds"),
    "capture_kind": ("full", "hook", "transcript", "inferred", "commands-only", "history"),
    "engine": (*READERS, "delphin", "imported"),
}
# These hold one short word of ours, unless a merge brought something else.
_WORD_COLUMNS, _IS_WORD = ("agent", "kind", "role"), re.compile(r"[\w.-]{1,19}").fullmatch
# Only the strings among their values are the user's.
_JSON_COLUMNS = ("argv", "details")
# These travel to other machines inside a run.
_PARTS_OF_RUNS = {"edits": "retry_id", "failures": "run_id"}
_TEXTS_AT_ONCE = 64
_Key = TypeVar("_Key")


class Scrubber:
    def __init__(self, store: Store, forgotten: Forgotten) -> None:
        self._store, self._forgotten = store, forgotten
        self._redactor = Redactor(forgotten=forgotten, built_in=False)

    def rows(self) -> list[tuple[str, int]]:
        """The table and id of each row that holds one of the texts."""
        return [
            (table, row)
            for table, columns in self._text_columns().items()
            for row in self._holding(self._row_texts(table, columns))
            if self._forgotten.is_in(self._users_text(table, columns, row))
        ]

    def streams(self) -> list[tuple[int, int]]:
        """The memory and the number of each stream that holds one of the texts."""
        return list(dict.fromkeys(self._holding(self._passage_texts())))

    def scrub_rows(self, rows: list[tuple[str, int]]) -> None:
        columns_of = self._text_columns()
        for table, row in rows:
            for column in columns_of[table]:
                value = self._store.value(f"SELECT {column} FROM {table} WHERE rowid = ?", row)
                if value and (clean := self._column(column, value)) != value:
                    self._write(table, row, column, clean)

    def scrub_stream(self, memory_id: int, number: int, *, erasing: bool = False) -> None:
        store, place = self._store, "WHERE run_id = ? AND stream = ?"
        ref, stream = Ref.of(memory_id), passages.of_stream(self._store, memory_id, number)
        texts = [passages.text(store, each.text_id) for each in stream]
        live = ref.source == "command" and store.value(
            f"SELECT state FROM live_streams {place}", ref.row, number
        )
        if live:
            # The open passage is settled text followed by the screen, and its state says where they meet.
            state = msgspec.msgpack.decode(live)
            settled = state["output"].get("settled_bytes", 0)
            *clean, before, after = self._pieces([*texts[:-1], texts[-1][:settled], texts[-1][settled:]])
            clean.append(before + after)
            state["output"]["settled_bytes"] = len(before)
            store.execute(
                f"UPDATE live_streams SET state = ? {place}", msgspec.msgpack.encode(state), ref.row, number
            )
        else:
            clean = self._pieces(texts)
        changes: list[tuple[Passage, str, bytes]] = []
        for passage, text, new_text in zip(stream, texts, clean, strict=True):
            if (title := self._text(passage.title)) != passage.title or new_text != text:
                changes.append((passage, title, new_text))
        passages.rewrite(store, changes, erasing=erasing)
        if changes:
            store.update(source_of(memory_id).table, ref.row)
        if changes and ref.source == "command":
            store.execute(
                "UPDATE runs SET output_version = NULL WHERE id = ? AND output_version != -1", ref.row
            )

    def scrub_states(self) -> None:
        """What recordings in progress keep between saves."""
        for table in ("live_streams", "recordings"):
            for row, state in self._store.rows(f"SELECT rowid, state FROM {table}"):
                if (clean := self.packed(state)) != state:
                    self._store.execute(f"UPDATE {table} SET state = ? WHERE rowid = ?", clean, row)

    def packed(self, state: bytes) -> bytes:
        value = msgspec.msgpack.decode(state)
        clean = self._within(value)
        return state if clean == value else msgspec.msgpack.encode(clean)

    def field(self, text: bytes) -> bytes:
        return self._pieces([text])[0]

    def _within(self, value: Any) -> Any:
        """Bytes are what is on a screen, so they are masked cell for cell."""
        match value:
            case str():
                return self._text(value)
            case bytes():
                return self._redactor.pieces([value])[0]
            case list():
                return list(map(self._within, value))
            case dict():
                if "above" in value and isinstance(value.get("visible"), bytes):
                    above, visible = self._redactor.pieces([value["above"], value["visible"]])
                    value = value | {"above": above, "visible": visible}
                return {key: self._within(each) for key, each in value.items()}
        return value

    def _holding(self, texts: Iterator[tuple[_Key, bytes]]) -> Iterator[_Key]:
        """Looking at many together is several times quicker."""
        while batch := list(islice(texts, _TEXTS_AT_ONCE)):
            if self._forgotten.is_in(b"\n".join([text for _, text in batch])):
                yield from (key for key, text in batch if self._forgotten.is_in(text))

    def _row_texts(self, table: str, columns: list[str]) -> Iterator[tuple[int, bytes]]:
        """Our own words are among them. JSON spells a text as it is, unless it has an escape."""
        escapes = [f"instr({column}, '\\') > 0" for column in columns if column in _JSON_COLUMNS]
        for row, text, has_escape in self._store.stream(
            f"SELECT rowid, CAST(concat_ws(char(10), {', '.join(columns)}) AS BLOB),"
            f" {' OR '.join(escapes) or 0} FROM {table}"
        ):
            yield row, self._users_text(table, columns, row) if has_escape else text

    def _users_text(self, table: str, columns: list[str], row: int) -> bytes:
        values = self._store.row(f"SELECT {', '.join(columns)} FROM {table} WHERE rowid = ?", row)
        return "\n".join(map(_readable, columns, values)).encode()

    def _passage_texts(self) -> Iterator[tuple[tuple[int, int], bytes]]:
        reach, previous, text = max(trace.length for trace in self._forgotten.traces), None, b""
        for memory_id, number, title, body in self._store.stream(
            "SELECT memory_id, stream, CAST(title AS BLOB), body FROM passages"
            " JOIN texts ON texts.id = text_id ORDER BY memory_id, stream, position, passages.id"
        ):
            # A long line goes on in the next passage.
            open_line = text[-reach:] if previous == (memory_id, number) else b""
            previous, text = (memory_id, number), open_line + styled.plain(passages.unpack(body))
            yield previous, b"%s\n%s" % (title, text)

    def _pieces(self, pieces: list[bytes]) -> list[bytes]:
        return list(map(seal, self._redactor.pieces(pieces)))

    def _text(self, text: str) -> str:
        return self.field(text.encode()).decode()

    def _column(self, column: str, value: str) -> str:
        if column in _JSON_COLUMNS:
            return msgspec.json.encode(self._within(msgspec.json.decode(value))).decode()
        return self._text(value) if _readable(column, value) else value

    def _write(self, table: str, row: int, column: str, value: str) -> None:
        if self._store.row("SELECT 1 FROM pragma_table_info(?) WHERE name = 'change'", table):
            self._store.update(table, row)
        elif table in _PARTS_OF_RUNS:
            run_id = self._store.value(f"SELECT {_PARTS_OF_RUNS[table]} FROM {table} WHERE rowid = ?", row)
            self._store.update("runs", run_id)
        elif table == "repositories":
            for (run_id,) in self._store.rows("SELECT id FROM runs WHERE repository_id = ?", row):
                self._store.update("runs", run_id)
        sql = f"UPDATE {table} SET {column} = ? WHERE rowid = ?"
        try:
            return self._store.execute(sql, value, row)
        except apsw.ConstraintError:
            # Two rows differed in nothing but the texts.
            return self._store.execute(sql, f"{value} #{row}", row)

    def _text_columns(self) -> dict[str, list[str]]:
        found = self._store.rows(
            "SELECT tables.name, columns.name"
            " FROM pragma_table_list AS tables, pragma_table_info(tables.name) AS columns"
            " WHERE tables.type = 'table' AND tables.strict AND NOT tables.wr AND columns.type = 'TEXT'"
        )
        columns: dict[str, list[str]] = {}
        for table, column in found:
            if table not in _OWN_TABLES and column not in _OWN_COLUMNS:
                columns.setdefault(table, []).append(column)
        return columns


def _readable(column: str, value: str | None) -> str:
    if not value or value in _OWN_WORDS.get(column, ()) or (column in _WORD_COLUMNS and _IS_WORD(value)):
        return ""
    return _strings(msgspec.json.decode(value)) if column in _JSON_COLUMNS else value


def _strings(value: Any) -> str:
    if isinstance(value, list | dict):
        return "\n".join(map(_strings, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
