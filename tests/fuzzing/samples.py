"""A pytest plugin that keeps what the suite gives each parser, so that samples are written only once.

A sample is one line that says what it is, which is never mutated, and then its content.
"""

import inspect
import json
import os
from contextlib import closing, suppress
from hashlib import sha1
from pathlib import Path

import apsw

TESTS = (
    "sources sync/test_import_histories.py sync/test_import_recordings.py sync/test_import_tools.py"
    " sync/test_bundles.py hooks/test_payloads.py hooks/test_settings_editors.py ingest/test_errors.py"
    " ingest/test_redaction.py ingest/test_saving.py ingest/test_far_shells.py ingest/test_screen.py"
    " recall/test_search_options.py recall/test_questions.py knowledge/test_decisions.py"
    " cli/test_config.py chats/test_commands.py"
)
LARGEST = 40_000
_MOST_OF_ONE_TEST = 40
_kept = {}


def keep(target, label, content):
    test = os.environ.get("PYTEST_CURRENT_TEST", "").partition("[")[0], target
    path = Path(os.environ["FUZZ_DIR"], target, sha1(content).hexdigest())
    if len(content) < LARGEST and _kept.get(test, 0) < _MOST_OF_ONE_TEST and not path.exists():
        _kept[test] = _kept.get(test, 0) + 1
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(f"{label}\n".encode(errors="replace") + content)


def keep_file(target, label, path):
    """A database is kept as its schema, and a line of JSON for each row."""
    if not os.path.isfile(path) or os.path.getsize(path) > 10 * LARGEST:
        return
    from memorywhale.sources.databases import Database

    content = Path(path).read_bytes()
    if not content.startswith(b"SQLite format 3"):
        keep(target, f"{label}\t", content)
        return
    with Database(path, {}) as database:
        tables = database.rows("SELECT name, sql FROM sqlite_schema WHERE type = 'table'")
        rows = [(name, *row) for name, _ in tables for row in database.rows(f"SELECT * FROM [{name}]")]
        schema = [
            f"PRAGMA {it} = {database.rows(f'PRAGMA {it}')[0][0]}"
            for it in ("application_id", "user_version")
        ]
    schema += [sql for name, sql in tables if not name.startswith("sqlite_")]
    lines = (json.dumps(row, default=lambda blob: "blob:" + blob.decode("latin-1")) for row in rows)
    keep(target, f"{label}\t{json.dumps(';'.join(schema))}", "\n".join(lines).encode())


def write_file(path, schema, content):
    """The reverse of `keep_file`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not schema:
        path.write_bytes(content)
        return
    with closing(apsw.Connection(str(path))) as database:
        for statement in ("PRAGMA journal_mode = OFF", "BEGIN", *json.loads(schema).split(";")):
            # A virtual table makes its own tables.
            with suppress(apsw.SQLError):
                database.execute(statement).fetchall()
        for line in content.split(b"\n"):
            with suppress(Exception):
                table, *row = map(_cell, json.loads(line))
                database.execute(f"INSERT INTO [{table}] VALUES ({', '.join('?' * len(row))})", row)
        database.execute("COMMIT")


def _cell(value):
    if isinstance(value, str):
        return value[5:].encode("latin-1", "replace") if value.startswith("blob:") else value
    return json.dumps(value) if isinstance(value, dict | list) else value


def _watch(owner, name, see):
    original = getattr(owner, name)

    def watched(*given, **named):
        with suppress(Exception):
            see(*inspect.signature(original).bind(*given, **named).arguments.values())
        return original(*given, **named)

    setattr(owner, name, watched)


def _keep_journal(journal, *_):
    from memorywhale.ipc import fields, frames

    lines = []
    for frame, _ in (
        found for n in journal.segments() for found in journal._read_segment(n, 0, growing=False)
    ):
        is_output = frame.kind <= frames.ERROR_OUTPUT
        body = frame.payload.decode(errors="surrogateescape") if is_output else fields.unpack(frame.payload)
        lines += [json.dumps([frame.kind, body])] * (frame.kind not in (frames.SEAL, frames.DAMAGE))
    keep("journal", "", "\n".join(lines).encode())


def _keep_command(_call, arguments):
    from memorywhale.core.queries import forwarded_name

    if name := forwarded_name(arguments):
        keep("queries", name, json.dumps(arguments[len(name.split()) :]).encode())


def pytest_configure():
    from memorywhale.chats import given
    from memorywhale.cli import app
    from memorywhale.core import config
    from memorywhale.hooks.agents import payloads
    from memorywhale.hooks.integrations import pieces
    from memorywhale.ingest import errors, redaction
    from memorywhale.ipc.journal import Journal
    from memorywhale.knowledge.decisions import summary
    from memorywhale.sources.registry import READERS
    from memorywhale.sync.imports import Probe

    def keep_transcript(engine):
        return lambda path, *_: keep_file("transcripts", f"{engine}\t{'/'.join(path.split('/')[-6:])}", path)

    for engine, reader in READERS.items():
        _watch(reader, "read", keep_transcript(engine))
    _watch(Probe, "__init__", lambda _, path: keep_file("imports", os.path.basename(path), path))
    _watch(Journal, "read", _keep_journal)
    _watch(app, "_run", _keep_command)
    _watch(payloads, "read_call", lambda client, payload: keep("hooks", client, payload))
    _watch(given, "session_in", lambda content, *_: keep("chat", "", content))
    _watch(summary, "parse", lambda text: keep("summary", "", text.encode()))
    _watch(config, "parse_config", lambda text: keep("config", "", text.encode()))
    _watch(pieces, "settings_in", lambda draft, kind: keep("settings", kind, draft.original))
    _watch(errors, "find_errors", lambda text, *_: keep("output", "", text))
    _watch(redaction.Redactor, "field", lambda _, text, *__: keep("output", "", text))
