"""The hub, against a real PostgreSQL server that the manual's own SQL has set up."""

import contextlib
import os
import shutil
import signal
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from commandline import VARIABLES, Mw
from desk import NO_YAML, Desk
from memorywhale.cli.hints import agent_text, contract_line, prompt_line
from memorywhale.cli.installation import hub as hub_check
from memorywhale.daemon.syncer import Schedule
from memorywhale.recall.fixes.advice import offered_fix
from memorywhale.recall.fixes.hints import Hint
from memorywhale.store import deletion
from memorywhale.store.database import Store
from memorywhale.sync import hub as package
from memorywhale.sync.changes import Batch, Record, Tombstone, decode, encode, merge, wire
from memorywhale.sync.changes.records import Note
from memorywhale.sync.hub import link, receiving, sending, syncing, tables
from memorywhale.sync.hub.address import parse
from msgspec.structs import replace
from postgres import ADMIN, Server
from sandbox import Sandbox, eventually

# One worker runs them all, so only one server is started.
pytestmark = pytest.mark.xdist_group("hub")
PASSWORD = "Tr0ub4dor-x7"
TABLES = ("feeds", "claims", "records")


class Member(Mw):
    def note(self, text, project="api"):
        return self.json("remember", "--force", f"{text} project:{project}")["id"]

    def notes(self):
        rows = self.store.rows("SELECT text, review FROM notes")
        return {text.partition(" project:")[0]: review for text, review in rows}

    def id_of(self, text):
        return self.store.value("SELECT id FROM notes WHERE instr(text, ?)", text)

    def commands(self):
        return [command for (command,) in self.store.rows("SELECT command FROM runs ORDER BY started_at")]

    def sync(self):
        return syncing.sync(self.store)

    def desk(self, project="api"):
        directory = self.box.home / project
        (directory / ".git").mkdir(parents=True, exist_ok=True)
        return Desk(self.box, directory, self.store)


class Hub:
    def __init__(self, server, root):
        self.server, self.root, self.members = server, root, []

    def machine(self, name="laptop"):
        box = Sandbox(f"{self.root}/{len(self.members)}")
        box.configure(f'machine = "{name}"\n')
        self.members.append(Member(box))
        return self.members[-1]

    def member(self, role, *projects, machine="laptop"):
        member = self.machine(machine)
        member("hub", "join", self.server.dsn(role), "--yes", *(f"--project={each}" for each in projects))
        return member

    def sql(self, statement, *values, role=ADMIN):
        return self.server.sql("memory", statement, *values, role=role)

    def records(self):
        return [decode(body, Record) for (body,) in self.sql("SELECT body FROM memorywhale.records") if body]

    def holds(self, text):
        return text in repr(self.records())

    def back_up(self):
        saved = {name: self.sql(f"SELECT * FROM memorywhale.{name}") for name in TABLES}

        def restore():
            self.wipe()
            for name, rows in saved.items():
                for row in rows:
                    self.sql(f"INSERT INTO memorywhale.{name} VALUES ({', '.join(['%s'] * len(row))})", *row)

        return restore

    def wipe(self):
        self.sql("DELETE FROM memorywhale.feeds; DELETE FROM memorywhale.claims")

    def plant(self, role, *entries):
        """As a client with a fault would."""
        with link.Link(parse(self.server.dsn(role))) as connection:
            hub = tables.Tables(connection)
            with hub.advancing("f" * 24, "faulty", 0, len(entries)) as (_, first):
                return hub.put(
                    "f" * 24, first, [tables.Entry(uid, [], body) for uid, body in entries], "api", False
                )


@pytest.fixture(scope="session")
def server():
    started = Server()
    yield started
    started.stop()


@pytest.fixture
def hub(server, monkeypatch):
    for name in (*VARIABLES, *(name for name in os.environ if name.startswith("PG"))):
        monkeypatch.delenv(name, raising=False)
    made = Hub(server, os.path.realpath(tempfile.mkdtemp(prefix="mwt")))
    monkeypatch.setenv("MEMORYWHALE_NO_DAEMON", "1")
    monkeypatch.setenv("HOME", made.root)
    if made.sql("SELECT to_regclass('memorywhale.feeds')") == [(None,)]:
        made.machine()("hub", "init", server.dsn(ADMIN))
    made.wipe()
    yield made
    for member in made.members:
        member.store.close()
        member.box.close()
    shutil.rmtree(made.root, ignore_errors=True)


@pytest.fixture
def carol(hub):
    """A role that must give a password."""
    hub.sql(f"CREATE ROLE carol LOGIN PASSWORD '{PASSWORD}' IN ROLE mw_writer, with_password")
    yield hub.server.dsn("carol")
    hub.sql("DROP ROLE carol")


def a_note(uid, text, **fields):
    given = {
        "machine": "m",
        "kind": "lesson",
        "author_kind": "human",
        "review": "approved",
        "status": "active",
    }
    return Note(uid=uid, text=text, project="api", created_at=1, **given | fields)


def mend(desk):
    desk.type("python app.py", "loading customer list\n" + NO_YAML)
    desk.type("cat diary", "dear diary\n", 0)
    desk.type("pip install pyyaml", "Collecting wheels\n", 0)
    desk.type("python app.py")


def test_only_what_is_named_leaves_and_more_can_be_asked_for_later(hub):
    alice, bob = hub.member("alice"), hub.member("bob")
    alice.note("use port 8443")
    alice.note("salary talk", "private")
    alice.store.update("notes", alice.note("an agent's guess"), review="pending")
    mend(alice.desk())
    alice.desk("private").type("cat plans", "world domination\n", 0)
    assert alice.sync().sent == 0

    shown = alice("hub", "share", "api", "--dry-run")
    assert "1 note, 3 commands, no output" in shown and "use port 8443" in shown and "pip install" in shown
    assert "needs --yes" in alice.refusal("hub", "share", "api", "--json")
    assert hub.records() == []

    assert alice.json("hub", "share", "project:API", "--yes")["sent"] == 4
    for private in ("salary", "guess", "diary", "customer list", "Collecting", "domination"):
        assert not hub.holds(private)
    assert (bob.sync().received, bob.notes()) == (4, {"use port 8443": "pending"})
    assert bob.commands() == ["python app.py", "pip install pyyaml", "python app.py"]

    alice("hub", "share", "api", "--with-output", "--yes")
    bob.sync()
    assert bob.found("dear diary") and bob.found("customer list") and not hub.holds("domination")

    alice("hub", "share", "api")
    assert hub.holds("8443") and hub.holds("pyyaml") and not hub.holds("diary") and not hub.holds("customer")
    assert alice.json("hub", "unshare", "Api")["withdrawn"] == 4
    alice.note("later")
    assert (alice.sync().sent, hub.records(), bob.sync().received) == (0, [], 0)
    assert "is not shared" in alice.refusal("hub", "unshare", "api")


def test_a_teammates_fix_says_where_it_is_from(hub):
    alice, bob = hub.member("alice", "api"), hub.member("bob", "api")
    mend(alice.desk())
    alice.sync()
    bob.sync()
    for member, origin in ((bob, " on alice@laptop"), (alice, "")):
        desk = member.desk()
        advice = desk.advice(desk.type("python app.py", NO_YAML))
        hint = Hint(0, advice, offered_fix(advice), None, True)
        assert prompt_line(hint).endswith(f" once{origin} by: pip install pyyaml")
        for text in (agent_text(hint), contract_line(advice), member("fix")):
            assert ("alice@laptop" in text) == bool(origin)
    assert bob.sync().sent == 0


def test_review_state_travels_between_ones_own_machines_only(hub):
    laptop, box = hub.member("alice", "api"), hub.member("alice", "api", machine="box")
    bob = hub.member("bob", "api")
    laptop.note("use port 8443")
    laptop.sync()
    assert (box.sync().sent, box.notes()) == (0, {"use port 8443": "approved"})
    assert "1 pending note" in bob("hub", "sync")
    assert "from alice@laptop" in bob("memory", "pending")
    bob("memory", "approve", bob.id_of("8443"))
    box("memory", "stale", box.id_of("8443"))
    assert (bob.sync().sent, box.sync().sent, laptop.sync().received, bob.sync().received) == (0, 1, 1, 1)
    for member in (laptop, bob):
        assert member.store.rows("SELECT review, status FROM notes") == [("approved", "stale")]
    assert len(hub.records()) == 1


def test_deleted_and_forgotten_text_goes_from_the_hub_and_from_everyone(hub):
    laptop, box, bob = hub.member("alice", "api"), hub.member("alice", "api"), hub.member("bob")
    first, second = laptop.note("embarrassing remark"), laptop.note("the door code is swordfish")
    laptop("link", f"n:{first}", f"n:{second}", "rel:awkwardly")
    laptop("rm", f"n:{laptop.note('never sent', 'private')}")
    for member in (laptop, box, bob):
        member.sync()
    assert hub.holds("awkwardly") and not hub.holds("Tombstone") and bob.holds("swordfish")

    box("rm", f"n:{box.id_of('embarrassing')}")
    box("forget", "swordfish", "--yes")
    box.sync()
    for text in ("embarrassing", "awkwardly", "swordfish"):
        assert not hub.holds(text)
    for member in (laptop, bob):
        member.sync()
        assert list(member.notes()) == ["the door code is [REDACTED]"]
        assert not member.holds("embarrassing") and not member.holds("swordfish")

    laptop("hub", "unshare", "api")
    laptop("rm", f"n:{second}")
    laptop.sync()
    bob.sync()
    assert bob.notes() == {} and not hub.holds("door code")


@pytest.mark.parametrize("shared_there", [(), ("api",)])
def test_forgetting_on_any_own_machine_masks_the_hub_and_settles(hub, shared_there):
    laptop, box = hub.member("alice", "api"), hub.member("alice", *shared_there, machine="box")
    desk = laptop.desk()
    desk.type("python app.py", NO_YAML.replace("yaml", "swordfish"))
    desk.type("make deps"), desk.type("python app.py")
    laptop.note("the door code is swordfish")
    laptop.sync(), box.sync()
    assert hub.holds("named 'swordfish'") and hub.holds("code is swordfish")
    box("forget", "swordfish", "--yes")
    for _ in range(2):
        box.sync(), laptop.sync()
    assert not hub.holds("swordfish") and list(laptop.notes()) == ["the door code is [REDACTED]"]
    assert [box.sync().sent, laptop.sync().sent] == [0, 0]
    laptop("hub", "unshare", "api")
    assert shared_there or not hub.records()


def test_a_diff_goes_from_the_hub_with_the_failure_that_it_mended(hub):
    alice = hub.member("alice", "api")
    desk = alice.desk()
    failed = desk.type("python app.py", NO_YAML)
    edit = {"run_id": failed, "retry_id": desk.type("python app.py"), "path": "app.py", "is_named": 1}
    alice.store.insert("edits", edit | {"changed_at": 1, "diff": "-import yaml\n+import tomllib\n"})
    alice.sync()
    assert "+import tomllib" in hub.member("bob")("fix", "c:1")
    alice("rm", f"c:{failed}")
    alice.sync()
    assert hub.holds("python app.py") and not hub.holds("tomllib") and not hub.holds("yaml")


@pytest.mark.parametrize("is_sent_late", [False, True])
def test_a_forgotten_text_leaves_a_note_that_was_sent_or_approved_meanwhile(hub, is_sent_late):
    laptop, box, bob = hub.member("alice", "api"), hub.member("alice", machine="box"), hub.member("bob")
    laptop.note("the door code is swordfish")
    if is_sent_late:
        box("forget", "swordfish", "--yes")
        box.sync()
    laptop.sync(), bob.sync()
    if not is_sent_late:
        bob("memory", "approve", 1)
        box("forget", "swordfish", "--yes")
    box.sync()
    assert not hub.holds("swordfish")
    for member in (laptop, bob):
        member.sync()
        assert list(member.notes()) == ["the door code is [REDACTED]"] and not member.holds("swordfish")
    assert [each.sync().sent for each in (box, laptop, box)] == [0, 0, 0]


def test_what_was_dropped_here_can_still_be_forgotten_and_removed_there(hub):
    alice, bob = hub.member("alice"), hub.member("bob")
    desk = alice.desk()
    expired, pruned = desk.type("echo swordfish", "a swordfish swims\n", 0), desk.type("cat diary")
    alice("hub", "share", "api", "--with-output", "--yes")
    bob.sync()
    deletion.finish(deletion.drop_outputs(alice.store, [expired]))
    deletion.finish(deletion.delete_runs(alice.store, [pruned]))
    alice("forget", "swordfish", "--yes")
    alice.sync(), bob.sync()
    assert not bob.holds("swordfish") and not hub.holds("swordfish") and hub.holds("swims")
    alice("rm", "s:1")
    alice.sync(), bob.sync()
    assert not hub.holds("diary") and not bob.commands()


def test_a_diff_goes_with_a_failure_that_was_never_sent(hub):
    alice, bob = hub.member("alice", "api"), hub.member("bob")
    desk = alice.desk()
    first, _, retry = (desk.type("python app.py", output) for output in (NO_YAML, NO_YAML, ""))
    for failed, diff in ((first, "+import tomllib\n"), (first + 1, "+import json\n")):
        edit = {"run_id": failed, "retry_id": retry, "path": "app.py", "is_named": 1}
        alice.store.insert("edits", edit | {"changed_at": 1, "diff": diff})
    alice.sync(), bob.sync()
    assert bob.holds("tomllib") and len(bob.commands()) == 2
    alice("rm", f"c:{first}")
    alice.sync(), bob.sync()
    assert not hub.holds("tomllib") and not bob.holds("tomllib") and bob.holds("import json")


def test_leaving_takes_along_what_was_forgotten_and_reaches_an_earlier_membership(hub):
    alice = hub.member("alice")
    alice.note("the door code is swordfish"), alice.note("stays behind", "web")
    alice.desk().type("cat diary", "dear diary\n", 0)
    alice("hub", "share", "api", "web", "--with-output", "--yes")
    alice("forget", "swordfish", "--yes")
    alice("hub", "leave")
    assert not hub.holds("swordfish") and hub.holds("diary")
    alice("hub", "join", hub.server.dsn("alice"), "--project=api", "--yes")
    assert not hub.holds("diary") and hub.holds("door code") and hub.holds("stays behind")
    alice("hub", "leave", "--withdraw")
    assert hub.records() == []


def test_a_member_cannot_touch_anothers_rows(hub):
    alice, bob, guest = hub.member("alice", "api"), hub.member("bob", "api"), hub.member("guest", "api")
    alice.note("use port 8443")
    alice.sync()
    [record] = hub.records()
    for table in TABLES:
        assert hub.sql(f"DELETE FROM memorywhale.{table}", role="bob") == 0
        assert hub.sql(f"UPDATE memorywhale.{table} SET author = 'bob'", role="bob") == 0
    assert hub.sql("UPDATE memorywhale.format SET version = 9", role="bob") == 0
    for statement in ("INSERT INTO memorywhale.claims VALUES ('x', 'alice')", "TRUNCATE memorywhale.records"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            hub.sql(statement, role="bob")
    tombstone = encode(Tombstone(uid=record.uid))
    assert hub.plant("bob", (record.uid, tombstone), ("disguised", tombstone)) == 1

    bob.sync()
    bob("memory", "reject", bob.id_of("8443"))
    assert (bob.sync().sent, alice.sync().skipped, list(alice.notes())) == (0, 1, ["use port 8443"])
    guest.note("cannot be sent")
    assert "may only read" in guest("hub", "sync") and "use port 8443" in guest.notes()
    status = guest.json("hub", "status")
    assert (status["read_only"], status["waiting"], status["skipped"]) == (True, 1, 1)


def test_a_late_commit_is_not_missed_and_holds_up_no_one(hub, monkeypatch):
    slow, quick, reader = hub.member("alice", "api"), hub.member("alice", "api"), hub.member("guest")
    slow.note("began first")
    quick.note("committed first")
    written, may_commit, put = threading.Event(), threading.Event(), tables.Tables.put

    def put_and_wait(*arguments):
        count = put(*arguments)
        if not written.is_set():
            written.set()
            assert may_commit.wait(60)
        return count

    monkeypatch.setattr(tables.Tables, "put", put_and_wait)
    with ThreadPoolExecutor() as pool:
        late = pool.submit(slow.sync)
        try:
            assert written.wait(60)
            assert syncing.sync_unless_busy(slow.store) is None
            assert (quick.sync().sent, reader.sync().received) == (1, 1)
        finally:
            may_commit.set()
        assert late.result().sent == 1
    reader.sync()
    assert set(reader.notes()) == {"began first", "committed first"}


def test_a_cut_sync_goes_on(hub, monkeypatch):
    alice, bob = hub.member("alice", "api"), hub.member("bob")
    merge(alice.store, Batch([a_note(f"u{number}", f"note {number}") for number in range(7)]))
    for module in (sending, tables):
        monkeypatch.setattr(module, "PAGE_RECORDS", 2)
    rewrite = tables.Tables.rewrite

    def cut_after_a_commit(self, *arguments):
        monkeypatch.setattr(tables.Tables, "rewrite", rewrite)
        self._link.rows("SELECT pg_terminate_backend(pg_backend_pid())")

    monkeypatch.setattr(tables.Tables, "rewrite", cut_after_a_commit)
    assert "the hub failed" in alice.refusal("hub", "sync")
    assert bob.sync().received == 2
    assert not alice.sync().was_refilled
    assert (bob.sync().received, len(hub.records())) == (5, 7)


def test_offline_work_catches_up(hub):
    alice, bob = hub.member("alice", "api"), hub.member("bob")
    hub.sql("ALTER ROLE alice NOLOGIN")
    try:
        alice.note("on the train")
        alice.note("in the tunnel", "web")
        assert "next sync" in alice.call("hub", "share", "web", "--yes").errors[0]
        assert "cannot connect" in alice.refusal("hub", "sync")
        status = alice.json("hub", "status")
        assert (status["reachable"], status["waiting"]) == (False, 2)
        assert [each.status for each in hub_check.check(alice.box)] == ["warning"]
    finally:
        hub.sql("ALTER ROLE alice LOGIN")
    assert (alice.sync().sent, bob.sync().received) == (2, 2)
    assert [each.status for each in hub_check.check(alice.box)] == ["ok"]
    assert "alice@laptop" in bob("hub", "status") and alice.json("hub", "status")["waiting"] == 0


def test_a_restored_hub_is_put_right(hub):
    alice, bob = hub.member("alice", "api", "web"), hub.member("bob")
    doomed = alice.note("deleted since")
    alice.note("unshared since", "web")
    alice.sync()
    bob.sync()
    restore = hub.back_up()
    alice.note("written since")
    alice("rm", f"n:{doomed}")
    alice("hub", "unshare", "web")
    bob.sync()
    restore()
    alice.note("after the restore")
    assert alice.sync().was_refilled and not alice.sync().was_refilled
    assert not hub.holds("deleted since") and not hub.holds("unshared since")
    assert set(hub.member("guest").notes()) == {"written since", "after the restore"}
    assert bob.sync().received == 1

    restore = hub.back_up()
    alice("hub", "unshare", "api")
    restore()
    assert alice.sync().withdrawn == 2 and not hub.holds("since")


@pytest.mark.parametrize("loss", ["DROP SCHEMA memorywhale CASCADE", "DELETE FROM memorywhale.records"])
def test_a_wiped_hub_is_refilled_by_the_machines_that_are_left(hub, loss):
    lost, kept = hub.member("alice", "api"), hub.member("alice", "api")
    lost.note("from the lost machine")
    kept.note("from the other")
    lost.sync()
    kept.sync()
    hub.sql(loss)
    if "DROP" in loss:
        assert "mw hub init" in kept.refusal("hub", "sync")
        kept("hub", "init", hub.server.dsn(ADMIN))
    assert "sent again" in kept("hub", "sync")
    assert hub.holds("from the lost machine") and hub.holds("from the other")
    assert lost.sync().was_refilled and len(hub.records()) == 2


def test_broken_records_are_counted_and_block_no_one(hub, monkeypatch):
    def choking(store, batch, **options):
        assert all(record.uid != "poison" for record in batch.records)
        return merge(store, batch, **options)

    monkeypatch.setattr(receiving, "merge", choking)
    good = a_note("good", "still arrives")
    broken = [b"", b"junk", encode(good)[:-3], encode({"type": "note"}), encode(good)]
    entries = [(f"u{number}", body) for number, body in enumerate(broken)]
    hub.plant("bob", *entries, ("poison", encode(replace(good, uid="poison"))), ("good", encode(good)))
    hub.sql("UPDATE memorywhale.feeds SET sent_at = '-infinity'", role="bob")
    alice = hub.machine()
    assert "received 1, skipped 6 broken" in alice("hub", "join", hub.server.dsn("alice"))
    assert (alice.notes(), alice.sync().skipped) == ({"still arrives": "pending"}, 0)


def test_records_of_a_newer_format_arrive_after_an_upgrade(hub, monkeypatch):
    with monkeypatch.context() as upgraded:
        upgraded.setattr(wire, "FORMAT", wire.FORMAT + 1)
        newer = encode(a_note("new", "from the future"))
    hub.plant("bob", ("new", newer), ("old", encode(a_note("old", "from today"))))
    alice = hub.member("alice")
    assert "1 record from a newer mw" in alice("hub", "sync") and list(alice.notes()) == ["from today"]
    assert (alice.json("hub", "status")["newer"], alice.json("hub", "status")["skipped"]) == (1, 0)
    monkeypatch.setattr(wire, "FORMAT", wire.FORMAT + 1)
    assert alice("hub", "sync").startswith("sent 0 records, received 1\nto review")
    assert "from the future" in alice.notes()


def test_nothing_waits_for_a_hub_that_does_not_answer(hub, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        dsn = f"postgresql://alice@127.0.0.1:{mute.getsockname()[1]}/memory?connect_timeout=2"
        assert "timeout expired" in hub.machine().refusal("hub", "join", dsn)
    with link.Link(parse(hub.server.dsn("alice"))) as connection:
        [(backend,)] = connection.rows("SELECT pg_backend_pid()")
        monkeypatch.setattr(link, "ANSWER_SECONDS", 0.05)
        os.kill(backend, signal.SIGSTOP)
        try:
            with pytest.raises(link.MwError, match="did not answer in time"):
                connection.rows("SELECT 1")
        finally:
            os.kill(backend, signal.SIGCONT)


def test_twenty_stores_at_once_converge(hub):
    members = [hub.member(("alice", "bob")[number % 2], "api") for number in range(20)]
    for number, member in enumerate(members):
        merge(member.store, Batch([a_note(f"u{number}", f"note {number}")]))

    def sync(member):
        with contextlib.closing(Store(member.box.data)) as store:
            syncing.sync(store)

    with ThreadPoolExecutor(22) as pool:
        for _ in range(2):
            list(pool.map(sync, [*members[:2], *members]))
    for own, member in enumerate(members):
        states = {f"note {number}": "pending" if (number - own) % 2 else "approved" for number in range(20)}
        assert member.notes() == states
    assert len(hub.records()) == 20


def test_copies_of_one_data_directory_converge(hub):
    original, copy = hub.member("alice", "api"), hub.machine()
    original.store.wipe_log()
    copy.store.close()
    shutil.copytree(original.box.data.root, copy.box.data.root, dirs_exist_ok=True)
    copy.store = Store(copy.box.data)
    original.note("from the original")
    copy.note("from the copy")
    assert not any(member.sync().was_refilled for member in (original, copy, original, copy))
    assert original.notes() == copy.notes() and len(copy.notes()) == 2


def test_leaving_and_joining_again(hub):
    alice = hub.member("alice", "api")
    alice.note("stays behind")
    doomed = alice.note("deleted just before")
    alice.sync()
    assert "mw hub leave" in alice.refusal("hub", "join", hub.server.dsn("bob"))
    alice("rm", f"n:{doomed}")
    alice("hub", "leave")
    assert hub.holds("stays behind") and not hub.holds("deleted just before")
    assert alice.json("hub", "status")["joined"] is False and "no hub" in alice.refusal("hub", "sync")
    alice("hub", "join", hub.server.dsn("alice"), "--project=api", "--yes")
    assert alice.json("hub", "leave", "--withdraw")["withdrawn"] == 1 and not hub.holds("stays behind")


def test_a_database_of_ones_own_needs_no_administrator(hub):
    hub.server.sql("postgres", "CREATE DATABASE own OWNER alice")
    alice = hub.machine()
    alice.note("use port 8443")
    assert alice.json("hub", "join", hub.server.dsn("alice", "own"), "--project=api", "--yes")["sent"] == 1
    assert "administrator" in hub.machine().refusal("hub", "join", hub.server.dsn("bob", "own"))


@pytest.mark.parametrize(
    "dsn",
    [
        "postgresql://carol:Tr0ub@4dor@127.0.0.1/memory",
        "postgresql://carol:Tr0ub/4dor@127.0.0.1/memory",
        "postgresql://carol:Tr0ub%zz4dor@127.0.0.1/memory",
        "mysql://carol:Tr0ub4dor@127.0.0.1/memory",
        "user=carol password=Tr0ub 4dor",
        "",
    ],
)
def test_a_mistyped_dsn_is_not_quoted(dsn):
    with pytest.raises(link.MwError) as refusal:
        parse(dsn)
    assert (
        "DSN" in str(refusal.value) and "Tr0ub" not in str(refusal.value) and "4dor" not in str(refusal.value)
    )


def test_the_password_is_in_one_private_file(hub, carol, monkeypatch):
    member = hub.machine()
    assert "no password" in member.refusal("hub", "join", carol)
    assert "wrong" not in member.refusal("hub", "join", f"{carol} password=wrong")
    url = f"postgresql://carol:{PASSWORD}@/memory?host={hub.server.directory}&port=5432"
    shown = member("hub", "join", *carol.split(), f"password={PASSWORD}") + member("hub", "join", url)
    for typed in (url, url.replace("@", "/2@"), f"'{carol} password={PASSWORD}'"):
        member.desk().type(f"mw hub join {typed}")
    assert PASSWORD not in shown + member("hub", "status") + member("hub", "status", "--json")
    assert member.box.files_holding(PASSWORD) == ["hub.json"]
    assert os.stat(member.box.data.hub).st_mode & 0o777 == 0o600
    member("hub", "leave")

    pgpass = Path(hub.root, ".pgpass")
    pgpass.write_text(f"*:*:*:carol:{PASSWORD}\n")
    pgpass.chmod(0o600)
    monkeypatch.setenv("PGDATABASE", "memory")
    member("hub", "join", carol.replace("dbname=memory", ""))
    monkeypatch.setenv("PGDATABASE", "postgres")
    assert member.json("hub", "status")["problem"] is None and not member.holds(PASSWORD)


def test_the_daemon_syncs_with_a_password_that_was_typed_at_the_prompt(hub, carol):
    member, bob = hub.machine(), hub.member("bob", "api")
    terminal = member.box.terminal(
        "mw", "hub", "join", carol, "--project=api", env={"MEMORYWHALE_NO_DAEMON": "1"}
    )
    terminal.until("Password for the hub: ")
    terminal.send(f"{PASSWORD}\r")
    assert PASSWORD.encode() not in terminal.until("[y/N] ")
    assert terminal.exit("y") == 0
    member.note("sent by the daemon")
    bob.note("received by the daemon")
    bob.sync()
    daemon = member.box.daemon()
    eventually(lambda: hub.holds("sent by the daemon"))
    assert "received by the daemon" in member.notes()
    [syncer] = [child for child in daemon.children() if child.name() == "mw-sync"]
    assert syncer.nice() > daemon.nice() or daemon.nice() == 19
    member("hub", "leave")
    eventually(lambda: not syncer.is_running())
    assert not member.holds(PASSWORD)


def test_the_daemon_backs_off_and_recovers():
    schedule, attempts = Schedule(), []
    for now in range(3600):
        if schedule.is_due(now, news=now):
            attempts.append(now)
            schedule.failed(now)
    assert attempts[1] <= 5 and 200 < attempts[-1] - attempts[-2] <= 300 and len(attempts) < 25
    schedule.succeeded(4000, "seen")
    assert [schedule.is_due(*each) for each in ((4001, "new"), (4005, "new"))] == [False, True]
    assert [schedule.is_due(*each) for each in ((4005, "seen"), (4030, "seen"))] == [False, True]


def test_without_the_extra_one_line_says_how_to_get_it(hub, monkeypatch):
    member = hub.member("alice")
    monkeypatch.setattr(package, "find_spec", lambda name: None)
    assert "pip install '.[hub]'" in member.refusal("hub", "sync")
    assert [each.status for each in hub_check.check(member.box)] == ["failed"]
