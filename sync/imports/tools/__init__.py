"""The formats of other memory tools: the Rust MemoryWhale, Whyline and LongMemory."""

import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from itertools import islice

import msgspec

from ....core.errors import MwError
from ....core.paths import RUST_STORE, DataDir
from ....sources.memories import longmemory_legacy, whale_logs
from ....sources.memories.json_files import JsonFile
from ..job import Format, Job
from ..probe import Probe

_JSON = re.compile(rb'\s*(?:\{\s*"|\[\s*\{)')
_WHYLINE_JSON = re.compile(
    rb'"(?:repoId|embeddingText|alternativesRejected)"\s*:|"schemaVersion".{1,40}"memories"', re.S
)
_LEGACY_JSON = re.compile(rb'"(?:memories|primary_sector|sector|memory_id|last_seen_at)"\s*:')
_MOST_RECORDS_JUDGED = 20


def _has(probe: Probe, table: str, *any_of: str) -> bool:
    if table not in probe.tables:
        return False
    with probe.database() as database:
        return not database.columns(table).isdisjoint(any_of)


def _is_whale(probe: Probe) -> bool:
    if probe.is_directory:
        return os.path.isfile(f"{probe.path}/{RUST_STORE}") or bool(whale_logs.logs_in(probe.path))
    signs = {"command_runs": "argv_json", "sessions": "transcript_path", "bookmarks": "label"}
    return any(_has(probe, *sign) for sign in signs.items()) or (
        "concepts" in probe.tables and _has(probe, "documents", "source_type")
    )


def _is_whyline(probe: Probe) -> bool:
    return _has(probe, "memories", "intent") or bool(
        _JSON.match(probe.head) and _WHYLINE_JSON.search(probe.head)
    )


def _is_longmemory(probe: Probe) -> bool:
    if probe.tables:
        tables = longmemory_legacy.RECORD_TABLES
        return "hydro_nodes" in probe.tables or any(
            _has(probe, each, *longmemory_legacy.TEXTS) for each in tables
        )
    if not _JSON.match(probe.head):
        return False
    try:
        file = JsonFile(probe.path, longmemory_legacy.RECORD_KEYS)
    except MwError:
        # So that the reader says what is wrong with it.
        return bool(_LEGACY_JSON.search(probe.head))
    first = islice(file.records(Counter()), _MOST_RECORDS_JUDGED)
    return any(longmemory_legacy.resembles(row, is_listed=file.key == "memories") for row in first)


def _reader(module: str) -> Callable[[Probe, Job], None]:
    return lambda probe, job: import_module(f"{__name__}.{module}").read(probe, job)


def _whyline_places(home: str) -> list[str]:
    with (
        suppress(OSError, ValueError, KeyError, TypeError),
        open(f"{home}/.whyline/config.json", "rb") as file,
    ):
        return [os.fspath(msgspec.json.decode(file.read())["storage"]["dbPath"])]
    return [f"{home}/.whyline/memory.db"]


def _whale_places(_home: str) -> list[str]:
    return [f"{DataDir.from_environment().root}/{RUST_STORE}"]


FORMATS = (
    Format("memorywhale", "a store of the Rust MemoryWhale", _is_whale, _reader("whale"), _whale_places),
    Format("whyline", "Whyline's database or export", _is_whyline, _reader("whyline"), _whyline_places),
    Format("longmemory", "LongMemory's database or export", _is_longmemory, _reader("longmemory")),
)
