"""Inputs that fuzzing found. Those for `mw import` are in sync/test_import_variants.py."""

import json
from contextlib import closing

import apsw
import pytest
from jsonl_engines import PI_HEADER, lines, pi, pi_calls, pi_result, place
from memorywhale.chats import indexing
from memorywhale.chats.given import import_session
from memorywhale.core.config import Capture, parse_config
from memorywhale.hooks.integrations.own_files import read_skill
from memorywhale.hooks.marks import MarkScanner
from memorywhale.ingest import saving
from memorywhale.ingest.exclusions import judge
from memorywhale.ingest.screen import rendered
from memorywhale.ipc import frames, messages
from memorywhale.recall.display import zone_named
from memorywhale.recall.forgetting import forget
from memorywhale.recorder.writer import JournalWriter
from memorywhale.sources.databases import Database
from memorywhale.store import facets
from memorywhale.store.database import Store
from memorywhale.sync.changes import Batch, merge
from memorywhale.sync.changes.records import Note, Run
from recorded import mw


@pytest.mark.parametrize("noise", [b"50% done", b"%\xff\xfe", b"%"])
def test_a_mark_that_another_program_printed_into_is_still_read(noise):
    body = b"\x1f".join([b"C", b"1", b"0", b"", b"/a%20b", b"9" * 5000, b"ls " + noise])
    mark, rest = MarkScanner("t").feed(b"\x1b]7770;t;%s\aoutput" % body)
    assert (mark.cwd, mark.line, mark.history_number, rest) == (b"/a b", b"ls " + noise, None, b"output")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('machine =\xa0"a"\n', "no-break space"),
        ("\r\nmachine = \u201ca\u201d\r\n", "left double quotation mark"),
        ('machine = "a"\r[fixes]\r', "bare CR"),
        ("machine = " + "[" * 2000, "nested too deeply"),
        ("a." * 20_000 + "b = 1", "nested too deeply"),
    ],
    ids=range(5),
)
def test_a_config_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_config(text)


def test_a_skill_may_end_its_lines_with_cr(tmp_path):
    (tmp_path / "SKILL.md").write_bytes(b"---\rname: mine\rdescription: Mine\r---\rDo it.\r")
    assert read_skill(tmp_path / "SKILL.md") == ("mine", "---\nname: mine\ndescription: Mine\n---\nDo it.\n")


def test_a_nul_in_a_directory_does_not_stop_a_transcript_from_being_read(direct):
    calls = pi_calls("a", c=("bash", {"command": "cd ~x\0y && ls"}))
    path = place(direct.home, "pi", lines(PI_HEADER, calls, pi_result("c", "out"), pi("b", "user", "next")))
    with closing(Store(direct.data)) as store:
        report = indexing.index(store, [("pi", str(path))])
    assert (report.problems, report.added["turns"]) == ([], 2)


def test_a_rule_holds_for_a_directory_of_any_length():
    assert judge(Capture(paths={"/a": "off"}), "/a\0" * 200_000, far=True).mode == "off"


@pytest.mark.parametrize("times", [b"%d\x1f" % 10**20, b"%d\x1f" % 10**15, b"1800000000\x1f%d" % 10**20])
def test_an_impossible_time_costs_a_spool_only_that_record(direct, times):
    records = (
        b"C\x1f%s\x1f0\x1f\x1f/\x1f%s\x1e\n" % each
        for each in ((times, b"bad"), (b"1800000000\x1f", b"good"))
    )
    direct.data.create()
    direct.write(f"{direct.data.journal}/{'a' * 24}/spool", b"".join(records))
    with closing(Store(direct.data)) as store:
        assert not saving.save_all(store).failed
        assert store.rows("SELECT command FROM runs") == [("good",)]


def test_a_merged_decision_cannot_break_the_list(direct):
    def note(uid, updated_at):
        details = {"key": uid, "updated_at": updated_at, "source": "cli"}
        usual = {"machine": "m", "author_kind": "human", "review": "approved", "status": "active"}
        return Note(uid=uid, kind="decision", text=uid, details=details, created_at=1, **usual)

    with closing(Store(direct.data)) as store:
        merge(store, Batch([note("bare", 1), note("late", 10**18)]))
    assert [each["key"] for each in json.loads(mw(direct, "why", "list", "--json").output)] == ["bare"]


def test_fingerprints_that_run_together_are_refused():
    request = [b"mw1", b"failure", b"command=make\0cwd=/\0status=1\0shown=1 -2"]
    assert messages.decode(request).shown == "1 -2"
    with pytest.raises(ValueError, match="shown"):
        messages.decode([*request[:2], request[2] + b"-3"])


def test_a_merged_field_that_should_hold_one_word_is_redacted_too(direct):
    run = Run(uid="r", machine="m", command="ls", started_at=1, agent="ghp_" + "a1B2c3D4e5" * 4)
    with closing(Store(direct.data)) as store:
        merge(store, Batch([run]))
        assert store.rows("SELECT agent, capture_kind FROM runs") == [("[REDACTED]", "full")]


def test_a_zone_of_thousands_of_parts_falls_back_on_the_offset():
    assert zone_named("Asi" + "a/Tok" * 8000, 3600).utcoffset(None).seconds == 3600


def test_a_directory_deeper_than_any_real_one_is_indexed_by_its_start():
    found = facets.of_directory("/home" + "/a" * 20_000)
    assert found.startswith(facets.of_directory("/home/a/a")) and len(found) < 11_000


def test_a_warning_about_a_directory_is_redacted(direct):
    secret = "ghp_" + "a1b2c3d4e5" * 4
    writer = JournalWriter(direct.data, {}, 1 << 20)
    writer.event(frames.START, {"command": "ls", "cwd": f"{direct.home}/{secret}{'/a' * 2500}"})
    writer.event(frames.END, {"status": 0})
    writer.release()
    with closing(Store(direct.data)) as store:
        (warning,) = saving.catch_up(store)
    assert "[REDACTED]" in warning and secret not in warning


def test_a_screen_that_is_cleared_again_and_again_keeps_all_it_showed():
    assert rendered(b"t\x1b[2J" * 6000, None, piped=True).count(b"t") == 6000


def test_a_key_in_merged_details_is_redacted(direct):
    details = {"key": "k", "updated_at": 1, "source": "cli", "ghp_" + "a1B2c3D4e5" * 4: None}
    usual = {"machine": "m", "author_kind": "human", "review": "approved", "status": "active"}
    with closing(Store(direct.data)) as store:
        merge(
            store, Batch([Note(uid="n", kind="decision", text="t", details=details, created_at=1, **usual)])
        )
        assert "ghp_" not in store.value("SELECT details FROM notes")


def test_a_provider_is_redacted_and_can_be_forgotten(direct):
    with closing(Store(direct.data)) as store:
        for provider in ("a token=Zq7Xw2Kv9Rt4", "acme-bot", "claude"):
            session = {
                "session_id": "s",
                "provider": provider,
                "messages": [{"role": "user", "content": "hi"}],
            }
            import_session(store, json.dumps(session).encode(), "/")
        forget(store, [b"acme", b"claude"])
        for table in ("turns", "conversations"):
            engines = store.rows(f"SELECT engine FROM {table} ORDER BY id")
            assert engines == [("a-token-redacted-",), ("[REDACTED]-bot",), ("claude",)]


def test_a_chat_that_is_nested_too_deeply_is_named_as_such(direct):
    path = direct.home / "chats/session-1.json"
    direct.write(str(path), '{"sessionId":"s","messages":' + "[" * 100_000 + "]" * 100_000 + "}")
    with closing(Store(direct.data)) as store:
        assert indexing.index(store, [("gemini", str(path))]).problems == [f"{path}: it is nested too deeply"]


def test_an_impossible_time_does_not_keep_a_database_from_being_read(tmp_path):
    with closing(apsw.Connection(str(tmp_path / "db"))) as written:
        written.execute("CREATE TABLE part (chat, at, data)")
        written.executemany("INSERT INTO part VALUES ('a', ?, '')", [(1,), ((1 << 63) - 1,)])
    with Database(str(tmp_path / "db"), {}) as database:
        assert database.groups("part", "chat", "at")["a"].rowids == "[1,2]"


def test_a_merged_field_that_should_hold_one_word_can_be_forgotten(direct):
    runs = [Run(uid=it, machine="m", command="ls", started_at=1, agent=it) for it in ("claude", "my claude")]
    runs[1].uid = "r"
    with closing(Store(direct.data)) as store:
        merge(store, Batch([*runs]))
        forget(store, [b"claude"])
        assert store.rows("SELECT agent FROM runs ORDER BY id") == [("claude",), ("my [REDACTED]",)]
