"""LongMemory's databases, current and legacy, and its legacy JSON and JSONL."""

import os
from collections import Counter
from collections.abc import Iterator

from ....core.errors import MwError
from ....sources.memories import longmemory
from ....sources.memories import longmemory_legacy as legacy
from ....sources.memories.json_files import JsonFile, object_in
from ....sources.memories.longmemory import ENGINE
from ....sources.memories.longmemory_assets import Catalogue
from ....sources.memories.records import Record
from ....sources.memories.tables import Tables
from ..job import Job
from ..probe import Probe
from .arrivals import Arrivals
from .storing import store_records, store_turns


def read(probe: Probe, job: Job) -> None:
    arrivals, undated_at = Arrivals(job), int(os.path.getmtime(probe.path) * 1000)
    if not probe.tables:
        store_records(arrivals, ENGINE, _legacy_file(probe, job, undated_at))
        return
    with probe.database(job.report.skipped) as database:
        tables = Tables(database, job.progress)
        if "hydro_nodes" in probe.tables:
            _read_nodes(arrivals, tables)
        else:
            store_records(arrivals, ENGINE, _legacy_tables(tables, undated_at))


def _read_nodes(arrivals: Arrivals, tables: Tables) -> None:
    tables.expect(*longmemory.TABLES)
    facts, catalogue, kinds = longmemory.Facts(tables), Catalogue(tables), set()

    def notes() -> Iterator[Record]:
        for node in longmemory.nodes_in(tables):
            kinds.add(node.kind)
            if node.kind in longmemory.CATALOGUED:
                catalogue.notice(node)
            elif node.kind != "session_turn":
                yield facts.note_of(node)
        yield from catalogue.records()
        yield from longmemory.relations_in(tables)

    store_records(arrivals, ENGINE, notes())
    if "session_turn" in kinds:
        nodes = (node for node in longmemory.nodes_in(tables.again()) if node.kind == "session_turn")
        store_turns(arrivals, ENGINE, map(longmemory.turn_of, nodes))
    tables.count_homeless(longmemory.TABLES, longmemory.DERIVED)


def _legacy_tables(tables: Tables, undated_at: int) -> Iterator[Record]:
    table = next((each for each in legacy.RECORD_TABLES if tables.columns(each) & set(legacy.TEXTS)), None)
    if table is None:
        raise MwError("it is an SQLite database without LongMemory's tables")
    tables.expect(table, *legacy.RELATION_KEYS)
    relations = (row for each in legacy.RELATION_KEYS for row in tables.dicts(each, legacy.RELATION_FIELDS))
    readings = tables.again().dicts(table, legacy.FIELDS), tables.dicts(table, legacy.FIELDS)
    yield from legacy.records_in(*readings, relations, undated_at, tables.skipped)
    tables.count_homeless((table, *legacy.RELATION_KEYS), ("migrations", "vectors", "embed_logs"))


def _legacy_file(probe: Probe, job: Job, undated_at: int) -> Iterator[Record]:
    file, skipped = JsonFile(probe.path, legacy.RECORD_KEYS), job.report.skipped
    relations = (object_in(raw, skipped) for key in legacy.RELATION_KEYS for raw in file.listed(key))
    readings = file.records(Counter()), file.records(skipped, job.progress)
    return legacy.records_in(*readings, filter(None, relations), undated_at, skipped)
