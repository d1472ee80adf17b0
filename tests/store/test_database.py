import hashlib
import os
import shutil
from pathlib import Path

import apsw
import pytest
from memorywhale.store import database
from memorywhale.store.database import Store

pytestmark = pytest.mark.usefixtures("cold")


@pytest.fixture
def migrations(box, monkeypatch):
    """A copy of the real ones, to which a test may add."""
    copy = shutil.copytree(database.MIGRATIONS, box.home / "migrations")
    monkeypatch.setattr(database, "MIGRATIONS", str(copy))
    return copy


def test_migrations_are_numbered_without_holes():
    names = sorted(os.listdir(database.MIGRATIONS))
    assert [int(name[:4]) for name in names] == list(range(1, len(names) + 1))


def test_a_later_migration_keeps_the_rows_and_a_failing_one_changes_nothing(direct, migrations):
    direct.remember("kept")
    (version,) = direct.sql("PRAGMA user_version")[0]
    later = migrations / f"{version + 1:04}_later.sql"
    later.write_text("CREATE TABLE later (a); SELECT nonsense;")
    with pytest.raises(apsw.SQLError):
        Store(direct.data)
    assert direct.sql("PRAGMA user_version") == [(version,)]
    later.write_text("CREATE TABLE later (a);")
    assert Store(direct.data).rows("SELECT command FROM runs") == [("kept",)]
    assert direct.sql("PRAGMA user_version") == [(version + 1,)]


@pytest.mark.parametrize(("kind", "cause"), [("newer", "format 99"), ("foreign", "another program")])
def test_a_store_that_we_cannot_use_is_named_and_left_untouched(direct, kind, cause):
    direct.data.create()
    if kind == "newer":
        direct.remember("x")
        direct.sql("PRAGMA user_version = 99")
    else:
        direct.sql("CREATE TABLE theirs (a)")
    before = hashlib.sha256(Path(direct.data.store).read_bytes()).digest()
    assert cause in direct.refusal("mw", "history")
    done = direct.call("mw-run", "echo", "waits")
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (0, b"waits\n", 1)
    assert hashlib.sha256(Path(direct.data.store).read_bytes()).digest() == before
    for path in Path(direct.data.root).glob("store.db*"):
        path.unlink()
    assert [run["command"] for run in direct.runs()] == ["echo waits"]


def test_identical_outputs_are_stored_once_and_outlive_each_other(direct):
    first, second = (direct.remember("make", stdout="the same output") for _ in range(2))
    assert direct.sql("SELECT count(*) FROM texts") == [(1,)]
    direct.text("mw", "rm", f"c:{second}")
    assert direct.output(first) == "the same output"
    assert direct.remember("ids are not reused") == second + 1


def test_many_first_uses_at_once_make_one_store(direct):
    direct.text("sh", "-c", "for n in 1 2 3 4 5 6 7 8; do mw-run true & done; wait")
    assert len(direct.runs()) == 8
