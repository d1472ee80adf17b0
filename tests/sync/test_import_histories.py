"""`mw import` of the shells' history files and of atuin's database."""

import json
import time
from contextlib import closing

import apsw
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from memorywhale.core.errors import MwError
from memorywhale.core.ids import Ref
from memorywhale.ingest.events import Settings
from memorywhale.ingest.policy import Policy
from memorywhale.ingest.redaction.shapes import SHAPES
from memorywhale.recall import removal
from memorywhale.recall.search import search
from memorywhale.sources.terminals import entries
from memorywhale.store.database import Store
from memorywhale.sync.imports import import_path
from recorded import mw, record

T = 1_700_000_000
LINES = [
    "git status",
    'echo "two\nlines"',
    "cat <<EOF\nit's\nEOF",
    "echo 日本語 \\d",
    "for x in a\ndo ls\ndone",
]


def zsh(*lines, start=T):
    return "".join(f": {start + 10 * n}:0;{line}\n" for n, line in enumerate(lines))


def metafied(line):
    data = line.replace("\n", "\\\n").encode()
    return b"".join(bytes([0x83, byte ^ 32] if 0x83 <= byte <= 0xA2 else [byte]) for byte in data) + b"\n"


def fished(line):
    return line.replace("\\", "\\\\").replace("\n", "\\n")


FILES = {
    "bash": "".join(f"#{T + n}\n{line}\n" for n, line in enumerate(LINES)).encode(),
    "zsh": b"".join(b": %d:0;%s" % (T + n, metafied(line)) for n, line in enumerate(LINES)),
    "fish": "".join(
        f"- cmd: {fished(line)}\n  when: {T + n}\n  paths:\n    - a\n" for n, line in enumerate(LINES)
    ).encode(),
}


def bring(box, text, name="history", **options):
    with closing(Store(box.data)) as store:
        return import_path(store, str(text if name is None else box.write(name, text)), **options)


def commands(box):
    return [command for (command,) in box.sql("SELECT command FROM runs ORDER BY started_at, id")]


def found(box, *query):
    return json.loads(mw(box, "search", "--json", *query).output)


def remove(box, source, row):
    with closing(Store(box.data)) as store:
        removal.remove(store, [Ref(source, row)])


def atuin_database(box, *rows):
    """Each row is a second, a command, an exit code, a directory, a host and when it was deleted."""
    path = box.home / "history.db"
    with closing(apsw.Connection(str(path))) as database, database:
        database.execute(
            "CREATE TABLE history (id, timestamp, command, exit, cwd, hostname, deleted_at,"
            " duration, session)"
        )
        database.executemany(
            "INSERT INTO history VALUES (?1, ?1 * 1000000000 + 5, ?2, ?3, ?4, ?5, ?6, 7000000, ?5 || 1)", rows
        )
    return path


@pytest.mark.parametrize("name", FILES)
def test_every_shell_gives_the_same_runs_however_its_file_is_saved_or_read(box, monkeypatch, name):
    report = bring(box, FILES[name])
    assert (report.format, report.added, report.skipped) == (name, {"commands": 5}, {})
    assert box.sql("SELECT started_at / 1000, command FROM runs") == list(enumerate(LINES, T))
    monkeypatch.setattr(entries, "_BLOCK_BYTES", 7)
    again = bring(box, b"\xef\xbb\xbf" + FILES[name].replace(b"\n", b"\r\n") + b"\r\n")
    assert (again.added, again.known, again.skipped) == ({}, {"commands": 5}, {})


def test_lines_without_a_time_are_kept_once_and_come_last(box):
    record(box, ("make", 0, "built\n")).close()
    text = "\n".join(["ls", "make", "echo it's", "cd /", *LINES[:1], "ls", f"#{T}", "pwd", *LINES[4:]])
    report = bring(box, text, ".bash_history")
    assert (report.added, report.known, report.skipped.total()) == ({"commands": 6}, {"commands": 1}, 1)
    assert commands(box) == ["ls", "echo it's", "cd /", LINES[0], LINES[4], "pwd", "make"]
    assert "time unknown" in mw(box, "history").output.splitlines()[2]
    assert found(box, "git", "after:2020-01-01") == []


def test_only_what_is_new_is_added_and_what_was_removed_stays_out(box):
    assert bring(box, zsh("ls", "make", "ls"), dry_run=True).added == {"commands": 3}
    assert box.sql("SELECT (SELECT count(*) FROM runs) + (SELECT count(*) FROM texts)") == [(0,)]
    bring(box, zsh("ls", "make zebra", "ls"))
    remove(box, "command", 2)
    assert box.files_holding("zebra") == []
    report = bring(box, zsh("make zebra", "ls", "pwd", start=T + 10) + ": 17000000")
    assert (report.added, report.known) == ({"commands": 1}, {"commands": 1})
    assert report.skipped == {"removed here earlier": 1, "damaged": 1}
    assert bring(box, "make zebra\n", ".bash_history").added == {}
    assert mw(box, "prune", "--older-than", "1d", "--yes").status == 0
    assert (bring(box, zsh("ls", "make zebra", "ls", "pwd")).added, commands(box)) == ({}, [])


def test_a_live_run_is_not_doubled_nor_brought_back(box):
    record(box, ("make", 2, "no\n"), ("echo private", 0, "")).close()
    (second,), _ = box.sql("SELECT started_at / 1000 FROM runs")
    remove(box, "command", 2)
    report = bring(box, "".join(zsh(line, start=second + 1) for line in ("make", "echo private", "ls")))
    assert (report.known, commands(box)) == ({"commands": 1}, ["make", "ls"])


def test_secrets_and_excluded_commands_stay_out(box):
    box.configure(
        '[redact]\npatterns = ["^deploy (\\\\w+)"]\n[capture.paths]\n"/vault" = "off"\n'
        '[capture.hosts]\n"prod*" = "off"\n'
    )
    box.write(box.data.pauses, f"{T + 59}000 {T + 61}000\n")
    lines = ["export TOKEN=hunter2abc", "deploy hunter3", " ls", "cd /vault && cat a", "ssh prod1"]
    report = bring(box, zsh(*lines, "mw forget hunter4", "paused", "mw search x"))
    assert commands(box) == [
        "export TOKEN=[REDACTED]",
        "deploy [REDACTED]",
        "mw forget [REDACTED]",
        "mw search x",
    ]
    assert (report.redacted, sorted(report.skipped.values())) == (3, [1, 1, 2])
    assert (box.files_holding("hunter"), found(box, "search")) == ([], [])
    box.configure("")
    assert bring(box, zsh(*lines[:2])).added == {}


SECRETS = [shape.example.replace("|", "").replace("~", "") for shape in SHAPES]


def test_the_pass_over_a_batch_misses_no_secret(box):
    policy = Policy(box.data, Settings())

    @settings(max_examples=40)
    @given(st.lists(st.sampled_from([*SECRETS, "ls", "login me", "--token abcdef123", "PASS\x1b[0mWORD=a"])))
    def check(lines):
        changed = {at for at, line in enumerate(lines) if policy.field(line, command=True) != line}
        assert changed <= policy.suspects(lines)

    check()


def test_atuin_fills_in_what_the_shells_file_lacked(box):
    (box.home / "shop/.git").mkdir(parents=True)
    box.configure('[capture.paths]\n"/vault" = "off"\n')
    shop = str(box.home / "shop")
    bring(box, zsh("make zebra"))
    path = atuin_database(
        box,
        (T + 1, "make zebra", 2, shop, "", None),
        (T + 10, "uptime", 0, shop, "far-away:me", None),
        (T + 20, "cat plans", 0, "/vault", "", None),
        (T + 30, "regret", 0, shop, "", 1),
        (T + 40, "torn", "?", shop, "", None),
        (T + 50, "undated", -1, "unknown", "", None),
    )
    report = bring(box, path, None)
    assert (report.updated, report.known) == ({"commands": 1}, {})
    assert report.skipped == {"deleted in atuin": 1, "damaged": 1, "excluded by the capture rules": 1}
    assert box.sql("SELECT command, exit_code, duration_ms, project, started_at > 0 FROM runs") == [
        ("make zebra", 2, 7, "shop", 1),
        ("uptime", 0, 7, None, 1),
        ("undated", None, 7, None, 0),
    ]
    assert box.sql("SELECT machine FROM runs WHERE session_id AND command = 'uptime'") == [("far-away",)]
    assert len(found(box, "make", "--project", "shop")) == 1
    assert bring(box, zsh("make zebra", "uptime", "cat plans")).added == {}
    remove(box, "session", box.sql("SELECT session_id FROM runs WHERE id = 1")[0][0])
    assert (bring(box, path, None).added, box.files_holding("zebra")) == ({}, [])


def test_the_real_atuin_and_shell(direct, need):
    need("atuin", "zsh")
    history = direct.home / ".zsh_history"
    script = f"HISTSIZE=9 SAVEHIST=9; setopt extended_history; print -rs $1; print -rs $2; fc -W {history}"
    direct.call("zsh", "-fic", script, "zsh", LINES[1], LINES[3])
    direct.text("atuin", "import", "zsh", env={"HISTFILE": str(history)})
    run = direct.text("atuin", "history", "start", "--", "make", env={"ATUIN_SESSION": "a" * 32}).strip()
    direct.text("atuin", "history", "end", "--exit", "2", run, env={"ATUIN_SESSION": "a" * 32})
    listed = direct.json("import")
    assert [each["format"] for each in listed] == ["atuin", "zsh"]

    def files():
        return {path: path.read_bytes() for path in direct.home.rglob("*") if path.is_file()}

    before = files()
    reports = direct.json("import", *(each["path"] for each in listed))
    assert [each["added"] for each in reports] == [{"commands": 3, "sessions": 1}, {}]
    assert files() == before
    assert direct.sql("SELECT exit_code, cwd FROM runs WHERE command = 'make'") == [(2, str(direct.home))]


def test_a_large_history_is_searchable_and_buries_nothing(box):
    record(box, ("./check", 0, "the zebra is in its pen\n")).close()
    lines = [f"feed zebra{'' if n % 2 else 's'} number{n} {'x' * 60}" for n in range(3200)]
    assert bring(box, zsh(*lines, start=int(time.time()) - 40_000)).added == {"commands": 3200}
    assert found(box, "zebra")[0]["id"] == Ref("command", 1).memory_id
    with closing(Store(box.data)) as store:
        assert search(store, "zeb.a", matching="regex", limit=1)[0].id == Ref("command", 1).memory_id
    assert len(found(box, "number3199", "after:2020-01-01")) == 1


def test_history_teaches_no_fix(box):
    failure = ("python app.py", 1, "ModuleNotFoundError: No module named 'yaml'\n")
    record(box, failure, ("python app.py", 0, "")).close()
    box.sql(f"UPDATE runs SET started_at = {T}000 + 60000 * (id - 1)")
    bring(box, zsh("pip install pyyaml", start=T + 30))
    assert "pyyaml" not in mw(box, "fix", "c:1").output
    box.sql("UPDATE runs SET capture_kind = 'full', exit_code = 0 WHERE id = 3")
    assert "pyyaml" in mw(box, "fix", "c:1").output


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"%PDF-1.7\nls\n", "a PDF"),
        (b"\x1f\x8b\x08", "unpack it"),
        ("ls\ncd\n".encode("utf-16"), "UTF-16"),
        (b"", "empty"),
        (b"name,age\nls,3\ncd,4\ngit,5\n", "it is text"),
        (b"import os\nfor x in y:\n    cat = 1\n    ls(x)\n", "it is text"),
        (b"#!/bin/sh\ncd /\nls\nmake\ngit pull\n", "it is text"),
        (b"make sure that you\nread this before\nthe others do, and\nthen find me.\n", "it is text"),
    ],
)
def test_a_foreign_file_is_named(box, text, cause):
    with pytest.raises(MwError, match=cause):
        bring(box, text)


def test_a_format_can_be_named_only_where_the_content_cannot_tell(box):
    assert bring(box, "cd /\nls\ngit pull\nfrobnicate\n").format == "bash"
    assert bring(box, "frob\\\nnicate\n", format_name="ZSH").added == {"commands": 1}
    with closing(apsw.Connection(str(box.home / "other.db"))) as database:
        database.execute("CREATE TABLE history (url)")
    with pytest.raises(MwError, match="tables: history"):
        bring(box, box.home / "other.db", None)
    with pytest.raises(MwError, match="an SQLite database, not bash history"):
        bring(box, box.home / "other.db", None, format_name="bash")
    answer = mw(box, "import", box.home / "absent", box.write("h", zsh("pwd")))
    assert (answer.status, "added 1 command" in answer.output) == (1, True)
