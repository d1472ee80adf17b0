"""Other programs' databases are read without a trace, whatever state they are in."""

import os
import shutil
import subprocess
import sys

import apsw
import pytest
from memorywhale.sources.databases import FOREIGN, Database
from memorywhale.sources.records import Tally
from memorywhale.sources.registry import READERS

CLIENT = """
import apsw, sys
connection = apsw.Connection(sys.argv[1])
for line in sys.stdin:
    connection.execute(line).fetchall()
    print(flush=True)
"""
DATABASES = {
    "opencode": "opencode.db",
    "zcode": "db.sqlite",
    "bob": "bob.db",
    "hermes": "state.db",
    "cursor": "state.vscdb",
    "antigravity": "one.db",
}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "50% ?#").mkdir()
    return tmp_path / "50% ?#" / "their.db"


@pytest.fixture
def client(path):
    """Another process, which never waits for a lock."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLIENT, path], **pipes) as process:

        def run(sql):
            print(sql, file=process.stdin, flush=True)
            assert process.stdout.readline() == "\n"

        yield run


def snapshot(directory):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in directory.iterdir()}


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_closed_database_gets_no_files_beside_it(path, mode):
    connection = apsw.Connection(str(path))
    connection.pragma("journal_mode", mode)
    connection.execute("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
    connection.close()
    before = snapshot(path.parent)
    with Database(str(path), Tally()) as database:
        assert database.rows("SELECT n FROM t") == [(1,)]
        assert os.listdir(path.parent) == ["their.db"]
    assert snapshot(path.parent) == before


@pytest.mark.parametrize("left", [None, ("", "-wal", "-shm"), ("", "-wal")])
def test_a_log_is_read_and_unchanged_whether_its_client_lives_or_crashed(path, client, tmp_path, left):
    client("PRAGMA journal_mode = wal; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
    if left:
        (tmp_path / "crashed").mkdir()
        for ending in left:
            shutil.copy(f"{path}{ending}", tmp_path / "crashed")
        path = tmp_path / "crashed" / path.name
    before = snapshot(path.parent)
    with Database(str(path), Tally()) as database:
        assert database.rows("SELECT n FROM t") == [(1,)]
    assert snapshot(path.parent) == before


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_the_client_writes_while_we_read_and_we_see_it(path, client, mode):
    client(f"PRAGMA journal_mode = {mode}; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
    with Database(str(path), Tally()) as database:
        assert database.rows("SELECT count(*) FROM t") == [(1,)]
        version = READERS["opencode"].version(str(path))
        client("BEGIN EXCLUSIVE; INSERT INTO t VALUES (zeroblob(9000)); COMMIT")
        assert READERS["opencode"].version(str(path)) != version
        assert database.rows("SELECT count(*) FROM t") == [(2,)]


def test_a_locked_database_is_left_for_later(path, client):
    client("CREATE TABLE t (n); BEGIN EXCLUSIVE; INSERT INTO t VALUES (1)")
    with Database(str(path), Tally()) as database:
        with pytest.raises(apsw.BusyError):
            database.rows("SELECT n FROM t")
        client("COMMIT")
        assert database.rows("SELECT n FROM t") == [(1,)]


@pytest.mark.parametrize("engine", DATABASES)
def test_a_foreign_database_is_counted_and_a_damaged_one_left_for_later(tmp_path, engine):
    path, tally = tmp_path / DATABASES[engine], Tally()
    apsw.Connection(str(path)).execute("CREATE TABLE session (x); CREATE TABLE messages (y)")
    found = list(READERS[engine].read(str(path), b"", tally))
    assert (tally, [record for record in found if not hasattr(record, "cursor")]) == ({FOREIGN: 1}, [])
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(apsw.Error):
        list(READERS[engine].read(str(path), b"", tally))


def test_a_log_that_goes_as_we_open_it_is_not_made_again(path, monkeypatch):
    client, connect = apsw.Connection(str(path)), apsw.Connection
    client.pragma("journal_mode", "wal")
    client.execute("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
    monkeypatch.setattr(
        apsw, "Connection", lambda *given, **named: client.close() or connect(*given, **named)
    )
    with Database(str(path), Tally()) as database:
        assert database.rows("SELECT n FROM t") == [(1,)]
    assert os.listdir(path.parent) == ["their.db"]
