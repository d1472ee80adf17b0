"""Files as the Rust MemoryWhale, Whyline and LongMemory lay them out, with made-up content."""

import json
from datetime import UTC, datetime
from pathlib import Path

import apsw

T = 1_780_000_000_000


def stamp(seconds):
    """As chrono writes it."""
    return datetime.fromtimestamp(T // 1000 + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.123456789+00:00")


class Foreign:
    """A table and its columns appear with the first row that has them, as they did over the releases."""

    def __init__(self, path, version=0):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path, self.connection, self._columns = str(path), apsw.Connection(str(path)), {}
        self.sql(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA user_version = {version}")

    def sql(self, statement, *values):
        return self.connection.execute(statement, values).fetchall()

    def add(self, table, /, **row):
        if table not in self._columns:
            key = "id TEXT PRIMARY KEY" if isinstance(row.get("id"), str) else "id INTEGER PRIMARY KEY"
            self.sql(f"CREATE TABLE {table} ({key})")
            self._columns[table] = {"id"}
        for name in row.keys() - self._columns[table]:
            self.sql(f"ALTER TABLE {table} ADD COLUMN {name}")
            self._columns[table].add(name)
        values = [json.dumps(each) if isinstance(each, dict | list) else each for each in row.values()]
        self.sql(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *values)
        return self.connection.last_insert_rowid()


class Whale(Foreign):
    def run(self, at, *argv, **row):
        usual = {"command": argv[0], "argv_json": list(argv), "cwd": "/shop", "exit_code": 0}
        return self.add("command_runs", **usual | {"created_at": stamp(at)} | row)

    def note(self, at, label, **row):
        return self.add("bookmarks", label=label, created_at=stamp(at), **row)


class Hydrograph(Foreign):
    def add(self, table, /, **row):
        return super().add(table, tenant_id="default", user_id="default", **row)

    def world(self, world_id, name, parent=None, **metadata):
        self.add(
            "worlds", world_id=world_id, name=name, parent_world_id=parent, world_json={"metadata": metadata}
        )

    def node(self, node_id, text, at=0, *, metadata=None, contract=None, **row):
        inside = {"metadata": metadata or {"user_id": "ada"}, "contract": contract or {}}
        inside["grounding"] = {"source_ids": ["registry"]}
        usual = {"content_json": {"raw": text}, "node_json": inside, "world_id": "root", "zone": "endocortex"}
        usual |= {"status": "active", "confidence": 1.0, "valid_from": T + at, "recorded_at": T + at}
        self.add("hydro_nodes", node_id=node_id, **usual | row)

    def event(self, kind, node_id, text, at=0, **metadata):
        metadata |= {"project_id": "shop", "project_event_kind": kind}
        self.node(f"project:shop:{kind}:{node_id}", text, at, metadata=metadata)

    def edge(self, start, kind, end):
        self.add("hydro_edges", from_id=start, to_id=end, edge_type=kind, recorded_at=T)


def decision(number, **fields):
    """A record of Whyline's export."""
    return {
        "id": f"mem_lx{number:08x}",
        "createdAt": "2026-05-01T10:00:00.000Z",
        "updatedAt": "2026-05-01T10:00:00.000Z",
        "repoId": "aac23a0f5f303e6d05c5d70a5bde8278",
        "repoName": "app",
        "commitSha": f"{number:040x}",
        "intent": f"Keep queue {number} from growing",
        "summary": "Added a bound",
        "decision": "Drop the oldest job",
        "why": "New jobs matter more",
        "source": "cli",
        "embeddingText": "",
        "files": ["src/queue.ts"],
        "tags": ["queue"],
        "alternativesRejected": ["Zero copies", "A larger queue"],
        "risks": [],
        "followUps": [],
    } | fields


def save_decision(database, record):
    columns = {"created_at": "createdAt", "updated_at": "updatedAt", "repo_id": "repoId"}
    columns |= {"repo_name": "repoName", "commit_sha": "commitSha", "embedding_text": "embeddingText"}
    columns |= {name: name for name in ("id", "intent", "summary", "decision", "why", "source")}
    database.add("memories", **{column: record[name] for column, name in columns.items()})
    lists = {"files": ("memory_files", "file_path"), "tags": ("memory_tags", "tag")}
    for name, (table, column) in (lists | {"alternativesRejected": ("memory_alternatives", "value")}).items():
        for value in record[name]:
            database.add(table, memory_id=record["id"], **{column: value})
            database.sql(f"CREATE UNIQUE INDEX IF NOT EXISTS {table}_key ON {table} (memory_id, {column})")
