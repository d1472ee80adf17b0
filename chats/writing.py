"""Puts batches into the store. Writing one again changes nothing."""

import os

import msgspec

from ..core.ids import Ref
from ..sources import records
from ..sources.records import Tally
from ..store import bulk, index, passages
from ..store.bulk import NewMemory
from ..store.database import LISTED, Store, listed
from ..store.sources import DOCUMENTS, TURNS
from .entries import Batch, DocumentEntry, Part, TurnEntry
from .runs import RunWriter

REMOVED = "records that were removed or dropped here, not brought back"
_COUNTS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")
_USAGE = f"""
    INSERT INTO usage (uid, machine, change, conversation_id, created_at, model, provider, tier,
                       {", ".join(_COUNTS)}, reasoning, cost)
    VALUES ({", ".join("?" * 15)})
    ON CONFLICT (uid) DO UPDATE SET
    {", ".join(f"{name} = excluded.{name}" for name in ("change", "model", *_COUNTS, "reasoning", "cost"))}
    WHERE {" + ".join(f"excluded.{name}" for name in _COUNTS)} > {" + ".join(_COUNTS)}
"""
_TURN = f"""
    INSERT INTO turns (id, uid, machine, change, conversation_id, position, role, tool, run_id, edited,
                       details, digest, engine, cwd, project, created_at)
    VALUES ({", ".join("?" * 16)})
"""


class Writer:
    """For one transaction. `added` counts what is new, and `tally` the rest."""

    def __init__(
        self, store: Store, machine: str, added: Tally, tally: Tally, *, reorder: bool = False
    ) -> None:
        self._store, self._machine, self._added, self._tally = store, machine, added, tally
        # Whether known turns take their places anew, as the file has them.
        self._reorder = reorder
        # By memory: its new passages, as `index.add_new` takes them.
        self._unindexed: dict[int, list[tuple[int, int, bytes]]] = {}
        self._engine = ""

    def write(self, batch: Batch) -> None:
        self._engine = batch.engine
        for part in batch.parts:
            self._write_part(part)
        for document in batch.documents:
            self._write_document(document)
        if batch.file_key and (batch.cursor is not None or batch.version):
            self._store.execute(
                "INSERT INTO index_files VALUES (?1, ?2, coalesce(?3, x''))"
                " ON CONFLICT DO UPDATE SET version = ?2, cursor = coalesce(?3, cursor)",
                *(batch.file_key, batch.version, batch.cursor),
            )

    def finish(self) -> None:
        """Last and all at once, since the index writes out what it has gathered whenever else is done."""
        index.add_new(self._store, [each for added in self._unindexed.values() for each in added])

    def _write_part(self, part: Part) -> None:
        store = self._store
        gone = gone_among(
            store, [part.uid, part.parent_uid, *part.turns, *(t.copy_uid for t in part.turns.values())]
        )
        if None in (gone.get(part.uid, 0), gone.get(part.parent_uid, 0)):
            self._tally[REMOVED] += len(part.turns)
            return
        through = gone.get(part.uid) or 0
        turns = [
            t for t in part.turns.values() if t.uid not in gone and t.copy_uid not in gone and t.at > through
        ]
        usage = {uid: each for uid, each in part.usage.items() if (each.at or 0) > through}
        self._tally[REMOVED] += len(part.turns) - len(turns)
        times = [turn.at for turn in turns] or [each.at or 0 for each in usage.values()]
        conversation_id = self._conversation(part, times)
        if conversation_id is None:
            return
        self._write_turns(conversation_id, turns)
        first_change = store.next_changes(len(usage))
        store.execute_many(
            _USAGE,
            [
                (uid, self._machine, change, conversation_id, *msgspec.structs.astuple(each)[1:])
                for change, (uid, each) in enumerate(usage.items(), first_change)
            ],
        )

    def _conversation(self, part: Part, times: list[int]) -> int | None:
        store, row = self._store, part.row
        names = ("title", "kind", "parent", "cwd", "project", "path", "started_at", "updated_at")
        found = store.row(f"SELECT id, {', '.join(names)} FROM conversations WHERE uid = ?", part.uid)
        if found:
            old = dict(zip(names, found[1:], strict=True))
            new = {name: row[name] or old[name] for name in ("title", "parent")}
            # A file with only token counts is not the transcript, which resuming needs.
            new["path"] = (row["path"] if part.turns else None) or old["path"] or row["path"]
            new |= {name: old[name] or row[name] for name in ("cwd", "project")}
            new["kind"] = old["kind"] if row["kind"] == "main" else row["kind"]
            new |= {
                "started_at": min([old["started_at"], *times]),
                "updated_at": max([old["updated_at"], *times]),
            }
            if old["path"] and new["path"] != old["path"] and not os.path.exists(old["path"]):
                self._tally["moved files"] += 1
            if new != old:
                store.update("conversations", found[0], **new)
            return found[0]
        if not times:
            return None
        self._added["conversations"] += 1
        has_twin = store.row("SELECT 1 FROM conversations WHERE opening = ?", row.get("opening"))
        self._tally[records.FORKS] += bool(has_twin or row["kind"] == "fork")
        own = {
            "uid": part.uid,
            "machine": self._machine,
            "change": store.next_change(),
            "engine": self._engine,
        }
        return store.insert("conversations", row | own | {"started_at": min(times), "updated_at": max(times)})

    def _write_turns(self, conversation_id: int, turns: list[TurnEntry]) -> None:
        store = self._store
        sql = f"SELECT uid, id, digest, run_id FROM turns WHERE uid {LISTED}"
        known = {row[0]: row[1:] for row in store.rows(sql, listed(turn.uid for turn in turns))}
        position = (
            store.value("SELECT max(position) FROM turns WHERE conversation_id = ?", conversation_id) or 0
        )
        last_id = store.value("SELECT seq FROM sqlite_sequence WHERE name = 'turns'") or 0
        runs, rows, memories = RunWriter(store, self._machine, self._added), [], []
        for change, turn in enumerate(turns, store.next_changes(len(turns))):
            position += 1
            turn_id, digest, known_run = known.get(turn.uid, (None, None, None))
            run_id = turn.run and runs.place(turn.run, known_run)
            if turn.run and not run_id:
                self._tally[REMOVED] += 1
            elif turn_id is None:
                last_id += 1
                place = last_id, turn.uid, self._machine, change, conversation_id, position
                content = turn.role, turn.tool, run_id, turn.edited, turn.details, turn.digest
                rows.append((*place, *content, self._engine, turn.cwd, turn.project, turn.at))
                memories.append(NewMemory(TURNS.first_id + last_id, [turn.passages]))
            else:
                if (digest, known_run) != (turn.digest, run_id):
                    self._added["changed turns"] += 1
                    passages.erase(store, [TURNS.first_id + turn_id])
                    store.update("turns", turn_id, digest=turn.digest, run_id=run_id, edited=turn.edited)
                    memories.append(NewMemory(TURNS.first_id + turn_id, [turn.passages]))
                if self._reorder:
                    store.update("turns", turn_id, position=position)
        store.execute_many(_TURN, rows)
        self._added["turns"] += len(rows)
        self._add_texts(memories + runs.memories)
        runs.learn()

    def _write_document(self, document: DocumentEntry) -> None:
        store = self._store
        row = {"path": document.path, "digest": document.digest, "created_at": document.at}
        row |= {"cwd": document.cwd, "project": document.project}
        known = store.row("SELECT id, digest FROM documents WHERE uid = ?", document.uid)
        if gone_among(store, [document.uid]):
            self._tally[REMOVED] += 1
            return
        if known and known[1] == document.digest:
            return
        if known:
            document_id = known[0]
            self._added["changed documents"] += 1
            passages.erase(store, [DOCUMENTS.first_id + document_id])
            store.update("documents", document_id, **row)
        else:
            own = {"uid": document.uid, "machine": self._machine, "change": store.next_change()}
            document_id = store.insert("documents", row | own | {"engine": self._engine})
            self._added["documents"] += 1
        memory_id = Ref(DOCUMENTS.name, document_id).memory_id
        self._add_texts([NewMemory(memory_id, [document.passages])])

    def _add_texts(self, memories: list[NewMemory]) -> None:
        # A text that is replaced may have come in this very transaction.
        self._unindexed |= {memory.id: [] for memory in memories}
        for added in bulk.add(self._store, memories):
            self._unindexed[added[1]].append(added)


def gone_among(store: Store, uids: list[str]) -> dict[str, int | None]:
    """Those that must not come back, each with the time up to which that holds, if not for good."""
    given = listed(uids)
    dropped = store.rows(f"SELECT uid, through FROM dropped WHERE uid {LISTED}", given)
    return dict(dropped + store.rows(f"SELECT uid, NULL FROM tombstones WHERE uid {LISTED}", given))
