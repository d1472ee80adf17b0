import pytest
from hypothesis import given
from hypothesis import strategies as st
from memorywhale.core import styled
from memorywhale.ingest import saving
from memorywhale.ingest.redaction.forgotten import Forgotten, without_text_to_forget
from memorywhale.ipc import frames
from memorywhale.recall import forgetting, history, search
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store.database import Store
from sandbox import eventually

LEAK = "zq7leakedvalue9x"


def begin(box, command="x", **settings):
    writer = JournalWriter(box.data, settings, 1 << 20)
    writer.event(frames.START, {"command": command})
    return writer


def end(writer, store):
    writer.event(frames.CLOSE, {"by_itself": 1, "status": 0})
    writer.release()
    assert saving.catch_up(store) == []


def output(store, run_id):
    return styled.plain(b"".join(history.output(store, run_id))).decode()


def assert_gone(box, store):
    assert box.files_holding(LEAK) == []
    assert LEAK.encode() not in styled.plain(box.stored_text())
    assert search.search(store, LEAK, limit=5) == []
    store.execute("INSERT INTO passage_index (passage_index) VALUES ('integrity-check')")


def test_a_text_goes_from_every_field_and_stays_out(direct):
    repository = direct.write(f"{LEAK}/.git/HEAD", "ref: refs/heads/main\n").parent.parent
    coloured = f"a {LEAK[:5]}\x1b[31m{LEAK[5:]}\x1b[m b\n"
    direct.remember("login", LEAK, stdout=coloured, stderr=LEAK, notes=f"project:{LEAK}", cwd=repository)
    direct.remember("unrelated", stdout="kept")
    direct.write(direct.data.log, f"cannot read /{LEAK}\n")
    assert direct.text("mw", "forget", "--dry-run", LEAK) == "would wipe the text from 1 record (c:1)\n"
    assert "needs --yes" in direct.refusal("mw", "forget", LEAK)
    assert direct.files_holding(LEAK)
    assert direct.json("forget", "--yes", stdin=f"{LEAK}\n".encode())["memories"] == ["c:1"]
    direct.text("mw-run", "echo", f"x{LEAK}y", "token=visible123", env={"MEMORYWHALE_NO_REDACT": "1"})
    store = Store(direct.data)
    assert_gone(direct, store)
    assert history.run(store, 1).argv == ["login", "[REDACTED]"]
    assert [output(store, run) for run in (1, 2, 3)] == [
        "a [REDACTED] b\n[REDACTED]",
        "kept",
        "x[REDACTED]y token=visible123\n",
    ]
    assert [hit.ref for hit in search.search(store, "login", limit=5)] == ["c:1"]


def test_a_text_is_found_across_passages_and_leaves_no_false_cut(direct):
    store, writer = Store(direct.data), begin(direct)
    line = "-" * (32768 - 7) + LEAK + "-" * 40_000
    writer.output(f"{line}\r\nend\r\n".encode())
    end(writer, store)
    assert LEAK[:7].encode() in direct.stored_text()
    assert forgetting.forget(store, forgetting.spellings(LEAK)).memories == ["c:1"]
    assert output(store, 1) == line.replace(LEAK, "[REDACTED]" * 2) + "\nend\n"


@pytest.mark.parametrize("redact", [0, 1])
def test_a_running_command_goes_on_without_it(direct, redact):
    store, writer = Store(direct.data), begin(direct, f"serve {LEAK}", redact=redact)
    printed = f"scrolled {LEAK}\n" + "line\n" * 40 + f"on screen {LEAK} here\nlast word {LEAK}"
    writer.output(printed.replace("\n", "\r\n").encode())
    writer.seal()
    saving.catch_up(store)
    forgetting.forget(store, forgetting.spellings(LEAK))
    assert_gone(direct, store)
    writer.output(f" again {LEAK[:6]}".encode())
    saving.catch_up(store)
    writer.output(f"{LEAK[6:]}\r\n".encode())
    end(writer, store)
    assert_gone(direct, store)
    assert output(store, 1) == f"{printed} again {LEAK}\n".replace(LEAK, "[REDACTED]")


def test_typed_in_a_recorded_shell_or_at_the_hidden_prompt(box):
    terminal = box.shell()
    terminal.run(f"echo {LEAK}")
    terminal.send("mw forget declined'-'text\r")
    terminal.until("[y/N] ")
    terminal.run("n")
    terminal.send("mw forget\r")
    terminal.until("(not shown): ")
    terminal.send(f"{LEAK}\r")
    assert LEAK.encode() not in terminal.until("[y/N] ")
    assert b"wiped the text from 1 record" in terminal.run("y")
    assert box.files_holding(LEAK) == []
    assert [run["command"] for run in box.runs(3)] == ["echo [REDACTED]", "mw forget [REDACTED]", "mw forget"]
    eventually(lambda: not box.files_holding("declined"))


def test_what_cannot_be_wiped_is_named(direct):
    theirs = direct.write(f"{direct.data.root}/memorywhale.sqlite3", LEAK)
    done = direct.call("mw", "forget", "--yes", LEAK)
    assert (done.returncode, done.stderr.decode()) == (1, f"mw: the text may still be in {theirs}\n")
    assert theirs.read_text() == LEAK
    assert "4 characters" in direct.refusal("mw", "forget", "--yes", "ab", status=2)


def test_a_quote_in_the_text_does_not_hide_it(direct):
    direct.remember("login", f"{LEAK}'s \\\"")
    store = Store(direct.data)
    forgetting.forget(store, forgetting.spellings(f"{LEAK}'s \\\""))
    assert_gone(direct, store)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("cd x && ~/bin/mw forget --yes 'a;b' --json", "cd x && ~/bin/mw forget --yes [REDACTED]"),
        ("printf 'a\\x41' | mw forget --yes", "[REDACTED] | mw forget --yes"),
        ("ssh -t box 'mw forget abc'", "ssh -t box 'mw forget [REDACTED]"),
        ("A=1 mw forget <<E\nabc\nE", "A=1 mw forget [REDACTED]"),
        ("git commit -m 'add mw forget at last'", "git commit -m 'add mw forget at last'"),
    ],
)
def test_the_command_line_keeps_nothing_that_could_be_the_text(typed, stored):
    assert without_text_to_forget(typed) == stored


@given(st.lists(st.text("aeb", min_size=4, max_size=12), min_size=1, max_size=3), st.text("aeb", max_size=60))
def test_every_occurrence_is_recognised_and_nothing_else(secrets, around):
    text, wanted = f"{around}{secrets[0]}{around}".encode(), [each.encode() for each in secrets]
    places = {(at, at + len(each)) for each in wanted for at in range(len(text)) if text.startswith(each, at)}
    assert set(Forgotten().including(wanted).spans(text)) == places
