"""What is fuzzed, and what must hold. Only the product's own one-line errors may come out."""

import json
import os
import random
import re
import shutil
import socket
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import msgspec
import zstandard
from memorywhale.core.errors import MwError
from memorywhale.core.paths import DataDir
from memorywhale.ipc import fields, frames, messages
from memorywhale.store.database import Store
from mutation import FORGOTTEN, PLANTED, SECRET, as_bytes
from samples import write_file

UID = "a" * 24
TARGETS, OWN_SAMPLES = {}, {}
# What has been stored must not break these.
_VIEWS = (
    "history",
    "list",
    "chats",
    "usage",
    "show c:1",
    "show s:1",
    "search the",
    "memory list",
    "why list",
)
# Each input gets a few of these as well.
_RARER_VIEWS = (
    *("stats", "timeline", "last", "pet", "audit", "retention report", "context", "context --last-error"),
    *("fix c:1", "explain c:1", "compare c:1 c:2", "links c:1", "agent s:1", "chat 1", "recall error"),
    *("search error", "picker list --scope all", "fact timeline", "fact entities", "contradictions"),
    *("case list", "recipe list", "feedback list", "skill list", "asset list", "why stats", "memory pending"),
    *("show n:1", "show t:1", "usage --by model", "prune --older-than 1d --dry-run"),
)
_CONTROL = re.compile(rb"[\0-\x08\x0b-\x1a\x1c-\x1f]|\x1b(?!\[[0-9:;]*m)|\xc2[\x80-\x9f]")


def target(function):
    def run(sample):
        for name, text in PLANTED.items():
            # An escape sequence that was left open ends at the x.
            sample = sample.replace(name.encode(), f" x {text} ".encode())
        label, _, content = sample.partition(b"\n")
        function(content, *label.decode().split("\t"))

    TARGETS[function.__name__] = run


def records_in(content):
    for line in content.split(b"\n"):
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def fresh(name):
    shutil.rmtree(path := Path.home() / name, ignore_errors=True)
    path.mkdir()
    return path


@cache
def template(*, filled):
    from memorywhale.sync import demo

    data = DataDir(str(fresh(f"template-{filled}")))
    data = demo.ensure(data)[0] if filled else data
    Store(data).close()
    return data.store


@contextmanager
def new_store(*, filled=False):
    data = DataDir(str(fresh("data")))
    data.create()
    shutil.copy(template(filled=filled), data.store)
    with closing(Store(data)) as store:
        store.execute("PRAGMA synchronous = OFF")
        yield store


def mw(store, arguments):
    from memorywhale.cli import app
    from memorywhale.cli.call import Call

    output, errors, home = bytearray(), [], str(Path.home())
    call = Call("mw", store.data, messages.Caller(cwd=home, home=home, width=80), output.extend)
    call.write_warning, call.store = errors.append, lambda: store
    with suppress(OSError):
        app._run(call, arguments)
    assert not any("\n" in line or "a bug in mw" in line for line in errors), errors
    return output


def holds(text, planted):
    """A cut or a change of case hides no secret. `mw forget` only promises to find a whole text."""
    # As a directory, an address has lost a slash and is none.
    text = text.lower().replace(f":/app:{planted}".lower().encode(), b"")
    parts = (planted[:10], planted[-10:]) if planted == SECRET else (planted,)
    return any(part.lower().encode() in text for part in parts)


def assert_gone(store, planted):
    texts = {
        "texts": b"".join(zstandard.decompress(body) for (body,) in store.rows("SELECT body FROM texts"))
    }
    texts |= {path.name: path.read_bytes() for path in Path(store.data.root).rglob("*") if path.is_file()}
    if names := [name for name, text in texts.items() if holds(text, planted)]:
        columns = [
            f"{table}.{column}"
            for (table,) in store.rows("SELECT name FROM pragma_table_list WHERE type = 'table'")
            for (column,) in store.rows("SELECT name FROM pragma_table_info(?)", table)
            if holds(repr(store.rows(f"SELECT [{column}] FROM [{table}]")).encode(), planted)
        ]
        raise AssertionError(f"{planted[:6]} is in {' '.join(columns or names)}")


def check_store(store, content, views=_VIEWS):
    if b"redact" not in content:
        assert_gone(store, SECRET)
    chance = random.Random(content)
    for view in (*views, *chance.sample(_RARER_VIEWS, 2)):
        output = mw(store, view.split() + ["--json"] * (chance.random() < 0.2))
        assert "picker" in view or not _CONTROL.search(output), f"`{view}` prints a control character"
    if FORGOTTEN.encode() in content:
        mw(store, ["forget", "--yes", FORGOTTEN])
        assert_gone(store, FORGOTTEN)


@target
def marks(content, _):
    from memorywhale.hooks.marks import Mark, MarkScanner

    def scanned(size):
        scanner, text, found = MarkScanner("t"), bytearray(), []
        for piece in (
            it for at in range(0, len(content), size) for it in scanner.feed(content[at : at + size])
        ):
            if isinstance(piece, Mark):
                found.append([len(text), *(getattr(piece, name) for name in Mark.__slots__)])
            else:
                text += piece
        return text + scanner.give_up(), found

    assert scanned(1 << 30) == scanned(1 + len(content) // 50) == scanned(7 + len(content) // 50), (
        "reads differ"
    )


OWN_SAMPLES["marks"] = lambda: [
    b"\nout\x1b]7770;t;C\x1f1.2\x1f0\x1f0 1\x1f%s\x07put\x1b]7770;t;D\x1f1.2\x1f1\x07" % rest
    for rest in (b"'/a'\\''b'\x1f12\x1f$' 12  ls\\n\\303\\251\\\\'", b"/a%20b\x1f\x1fecho%20%C3%A9")
]


def saved(store, content):
    from memorywhale.ingest import saving

    report = saving.save_all(store)
    assert not (report.failed or saving.pending(store)), report.problems
    saving.index_all(store)
    check_store(store, content, _VIEWS[:2] + _VIEWS[4:6])


@target
def journal(content, _):
    """Each frame is a turn of its own in every other run. A line that is no frame goes in as damage."""
    from memorywhale.ingest import saving
    from memorywhale.ipc.journal import Journal

    def frame(line):
        with suppress(Exception):
            kind, body = json.loads(line)
            payload = as_bytes(body) if isinstance(body, str) else fields.pack(body)
            return frames.header(kind, payload) + payload
        return line

    good = b'[%d,{"command":"neighbour"}]' % frames.START
    saving._TURN_BYTES = 1 if len(content) % 2 and content.count(b"\n") < 30 else 1 << 20
    with new_store() as store:
        for uid, lines in ((UID, content.split(b"\n")), ("b" * 24, [good])):
            os.makedirs((written := Journal(store.data, uid)).directory)
            Path(written.segment_path(1)).write_bytes(b"".join(map(frame, lines)))
        saved(store, content)
        assert store.row("SELECT 1 FROM runs WHERE command = 'neighbour'"), "another journal was lost"


@target
def spool(content, _):
    with new_store() as store:
        write_file(Path(store.data.journal, UID, "spool"), "", content + b"\x1e\n" + _SPOOLED % b"neighbour")
        saved(store, content)
        assert store.row("SELECT 1 FROM runs WHERE command = 'neighbour'"), "a later record was lost"


_SPOOLED = b"C\x1f1800000000.25\x1f\x1f0\x1f0 1\x1f/shop\x1f%s\x1e\n"
OWN_SAMPLES["spool"] = lambda: [
    b"\n"
    + _SPOOLED % b"make"
    + b"B\x1f1800000001,5\x1f12\x1f2\x1f\x1f/\x1f 1  ls\n\x1e\nD\x1f1800000002\x1f15\x1f1\x1f\x1f\x1f"
]


@cache
def answerer():
    from memorywhale.cli import app
    from memorywhale.sync import demo

    data = demo.ensure(DataDir(str(fresh("daemon"))))[0]
    app._WARM_UP_AFTER = 1e6
    return app.Answerer(data), Store(data)


@target
def requests(content, verb):
    """What the daemon does with a message, short of its sockets."""
    for record in records_in(content):
        try:
            values, *body = record
            message = [b"mw1", verb.encode(), fields.pack(values), *map(as_bytes, body)]
        except Exception:
            continue
        try:
            request = messages.decode(message)
        except ValueError as error:
            str(error).encode()
            continue
        if isinstance(request, messages.Failure | messages.Query) and (verb != "query" or body[:1] in _ASKED):
            answerer()[0](request, "", bool)


_ASKED = (["history"], ["search"], ["timeline"])
_CALLER = {
    "session": UID,
    "width": 80,
    "colour": 1,
    "home": "/h",
    "cwd": "/",
    "zone": "Asia/Tokyo",
    "utc_offset": 1,
}
_FAILURE = {
    "command": "python app.py",
    "cwd": "/shop",
    "status": 1,
    "stages": "1 0",
    "duration_ms": 5,
    "shown": "1",
}
OWN_SAMPLES["requests"] = lambda: [
    f"{verb}\n{json.dumps(message)}".encode()
    for verb, *message in (
        *(
            ("query", _CALLER, *asked, *["yaml", "after:2026-01-01"] * (asked == ["search"]))
            for asked in _ASKED
        ),
        ("failure", _FAILURE, "\x1b[31mModuleNotFoundError: No module named 'yaml'\r\n"),
        ("receipt", {"recording": UID, "closed": 1, "wait": 0}),
    )
]


@target
def wire(content, _):
    """ZMTP, journal frames, the ssh wire and change messages, each given the same bytes."""
    from memorywhale.ipc import zmtp
    from memorywhale.sync import changes
    from memorywhale.sync.ssh.wire import Wire

    def received(data, size):
        connection, found = object.__new__(zmtp.Connection), []
        connection._received = bytearray()
        for at in range(0, len(data), size):
            connection._received += data[at : at + size]
            found += iter(lambda: connection._frames_from(0), None)
        return found

    parts = content.split(b"\x1f")
    sent = b"".join(zmtp._frame(zmtp._MORE, part) for part in parts) + zmtp._frame(0, b"")
    assert received(sent, 1 + len(sent) // 9) == [[*parts, b""]], "ZMTP changes a message"
    assert received(content, 1 + len(content) // 9) == received(content, 1 << 30), "ZMTP reads differ"
    damaged = b"x" + content + frames.header(0, b"good") + b"good"
    assert frames.next_sound_frame(damaged, 0) <= len(content) + 1, "a sound frame was lost"
    packed = zstandard.compress(content)
    for data in (content, packed):
        with suppress(MwError):
            changes.decode(b"MWc\x01" + data)
        near, far = socket.socketpair()
        with near, far, suppress(MwError):
            far.sendall(len(data).to_bytes(4) + data)
            far.shutdown(socket.SHUT_WR)
            Wire(near.fileno(), near.fileno(), len).receive("batch", changes.Batch)


def _wire_samples():
    from memorywhale.sync.changes import Batch, Selection
    from memorywhale.sync.changes.sending import snapshot

    records = {type(it): it for part, _ in snapshot(answerer()[1], Selection()) for it in part}.values()
    batches = [Batch([record]) for record in records]
    values = [*batches, *(("batch", each) for each in batches), ("refusal", ("no", True)), ("warning", "old")]
    return [b"\n" + msgspec.msgpack.encode(value) for value in values]


def _record_samples():
    from memorywhale.sync.changes import Selection
    from memorywhale.sync.changes.sending import snapshot

    records = [it for part, _ in snapshot(answerer()[1], Selection()) for it in part]
    kinds = {(type(it), getattr(it, "kind", "")): it for it in records}
    groups = [records[at : at + 4] for at in range(0, len(records), 8)] + [[*kinds.values()]]
    return [b"\n" + b"\n".join(map(msgspec.json.encode, group)) for group in groups]


OWN_SAMPLES["wire"], OWN_SAMPLES["changes"] = _wire_samples, _record_samples


@target
def changes(content, _):
    from memorywhale.sync import changes

    records = []
    for line in content.split(b"\n"):
        with suppress(ValueError, RecursionError):
            records.append(msgspec.json.decode(line, type=changes.Record))
    with new_store() as store:
        changes.merge(store, changes.Batch([*records]))
        again = changes.merge(store, changes.Batch(records))
        assert not any(again.added.values()), "merging again added more"
        check_store(store, content)
        for batch in changes.outgoing(store, changes.Since(), changes.Selection()):
            changes.decode(changes.encode(batch))


@target
def hooks(content, client):
    from memorywhale.cli.agent_hook import handle

    with new_store() as store:
        hook = messages.Hook(client, cwd="/", payload=content, recording=UID)
        reason = handle(store.data, hook, lambda: store, bool)[2]
        assert b"a bug in mw" not in reason, reason
        if not reason:
            saved(store, content)


@target
def transcripts(content, engine, name, schema):
    """A file that is read while it grows gives the turns that it gives when read whole."""
    from memorywhale.chats import indexing

    def indexed(store, text):
        write_file(path, schema, text)
        for problem in indexing.index(store, [(engine, str(path))], gently=True).problems:
            assert not (schema or name.endswith(".jsonl")), problem.partition(": ")[2]
            assert "a bug in mw" not in problem, problem.partition(": ")[2]

    path = fresh("files") / name.lstrip("/")
    with new_store() as store:
        if not schema:
            # No rule can know half a token, and a document is read whatever it ends with.
            half = content[: len(content) // 2]
            indexed(store, half.rpartition(b" ")[0] if name.endswith(".md") else half)
        indexed(store, content)
        check_store(store, content, _VIEWS[:1] + _VIEWS[2:5])


@target
def imports(content, name, schema):
    from memorywhale.sync.imports import import_path

    write_file(path := fresh("files") / name, schema, content)
    with new_store() as store, suppress(MwError):
        import_path(store, str(path))
        check_store(store, content)


@target
def chat(content, _):
    from memorywhale.chats.given import import_session

    with new_store() as store, suppress(MwError):
        import_session(store, content, "/")
        assert not import_session(store, content, "/").turns, "importing again added more"
        check_store(store, content, _VIEWS[2:4])


def _arguments(content, command):
    """As the launcher would pass them on."""
    given = next(records_in(content), None)
    words = (
        [as_bytes(str(word)).decode(errors="replace") for word in given] if isinstance(given, list) else []
    )
    return [*command.split(), *(word.replace("\0", "") for word in words)]


@target
def queries(content, command):
    from memorywhale.core.queries import forwarded_name

    if forwarded_name(arguments := _arguments(content, command)):
        mw(answerer()[1], arguments)


OWN_SAMPLES["queries"] = lambda: [
    f"{command}\n{json.dumps(arguments)}".encode()
    for command, *arguments in (
        ("picker list", "--scope", "all", "git ch"),
        ("recall", "what failed between 3 March 2026 and last week, 2 days ago?"),
        ("show", "c:12"),
        ("why", "search", "queue", "--since", "2026-01-01"),
        ("why", "src/a.py:3"),
        ("fact timeline", "--from", "2026-01-01"),
        ("skill match", "ship it"),
        ("compare", "c:1", "#2"),
        ("chat", "1", "--cursor", "2", "--limit", "3"),
        ("hint", "--", "No module named 'yaml'"),
        ("context", "--last-error", "yaml"),
        ("timeline", "--since", "1.5w"),
        ("search", "--regex", "-C", "2", "ya+ml"),
    )
]


@target
def notes(content, command):
    with new_store(filled=True) as store:
        mw(store, _arguments(content, command))
        check_store(
            store, content, ("memory list", "skill list", "asset list", "fact recall the", "fact timeline")
        )


_ASSET = {
    "name": "wiki",
    "type": "llm_wiki",
    "description": "d",
    "content_ref": "a.md",
    "payload": {"a": [1]},
}
_ASSET |= {"confidence": 0.5, "labels": ["x"], "owner_id": "ana", "source_type": "file"}
OWN_SAMPLES["notes"] = lambda: [
    f"{command}\n{json.dumps(arguments)}".encode()
    for command, *arguments in (
        ("remember", "Run migrations first", "ttl:7d"),
        (
            "fact add",
            "The proxy is in Oslo",
            "--valid-from",
            "2026-03-01",
            "--world",
            "a/b",
            "--entity",
            "Oslo:place",
        ),
        ("fact add", "Ana uses tabs", "--at", "2026-03-01T09:30Z", "--confidence", "0.5", "--alias", "A=Ana"),
        ("fact recall", "where is it", "--at", "2026-03-01"),
        ("asset register", "--input-json", json.dumps(_ASSET)),
        (
            *(
                "skill create",
                "--name",
                "Ship",
                "--description",
                "d",
                "--triggers",
                "ship it",
                "--owner",
                "ana",
            ),
            *("--instructions-json", '["Tag it"]', "--resources-json", '[{"path": "a.md"}]'),
        ),
    )
]


@target
def summary(content, _):
    from memorywhale.knowledge.decisions import summary

    with suppress(MwError):
        first = summary.parse(content.decode(errors="replace"))
        shown = summary.sections(first)
        again = summary.sections(summary.parse(summary.render(first))) if shown else shown
        assert _words(again) >= _words(shown), "words are lost when it is written and read again"


def _words(sections):
    texts = (text for value in sections.values() for text in ([value] if isinstance(value, str) else value))
    return {word.lower() for text in texts for word in text.split() if word.isalpha()}


@target
def config(content, _):
    from memorywhale.core import amounts, config_edit
    from memorywhale.core.ids import Ref
    from memorywhale.ingest.events import Settings
    from memorywhale.ingest.policy import Policy
    from memorywhale.recall.paging.cursors import Cursor

    data = DataDir(str(directory := fresh("files")))
    for path in (data.config, directory / ".mwignore"):
        Path(path).write_bytes(content)
    with suppress(MwError):
        Policy(data, Settings()).judge(str(directory), "pass show", ["box"])
    with suppress(MwError):
        config_edit.set_value(data.config, "capture.hosts.box", "off")
        assert Policy(data, Settings()).judge("/", "", ["box"]).mode == "off", "the setting did not take"
    for word in content.decode(errors="replace").split('"')[:9]:
        for parse in (amounts.parse_age, amounts.parse_size):
            with suppress(ValueError):
                parse(word)
        with suppress(MwError):
            assert Cursor.parse(str(Cursor.parse(word))) == Cursor.parse(word)
        with suppress(MwError):
            assert Ref.parse(str(Ref.parse(word, "note")), "note") == Ref.parse(word, "note")


OWN_SAMPLES["config"] = lambda: [
    b'\nmachine = "s1.c2.3-0123456789ab.x"\n[retention]\nmax_age = "30d"\nmax_size = "2 GiB"\n'
    b'[capture]\nno_output = ["c:12"]\npaths = {"~/a" = "off"}\n[redact]\npatterns = ["k-(\\\\d+)"]\n'
]


@target
def settings(content, kind):
    from memorywhale.hooks.integrations.drafts import Draft
    from memorywhale.hooks.integrations.pieces import settings_in

    (path := Path.home() / "settings").write_bytes(content)
    with suppress(MwError):
        draft = Draft(path, None)
        if settings_in(draft, kind).get("servers", "ours") is None:
            settings_in(draft, kind).insert(("servers", "ours"), {"command": "a", "args": []})
            settings_in(draft, kind).withdraw(("servers", "ours"))
            assert draft.content == content, "reverting does not restore the file"


@target
def output(content, _):
    from memorywhale.ingest.errors import find_errors
    from memorywhale.ingest.redaction import Redactor

    text = content.decode(errors="replace").encode()
    for flag in (True, False):
        masked = Redactor().field(text, command=flag)
        for name, planted in PLANTED.items():
            is_left = SECRET.encode() in masked and planted.rpartition(" ")[2].encode() in masked
            assert name == "<forgotten>" or not is_left, f"{name} is not masked"
        find_errors(text, failed=flag)
