import json
import math
import os
import time
from datetime import datetime
from unicodedata import normalize

import pytest
from memorywhale.core.ids import Ref
from memorywhale.core.uids import new_uid
from memorywhale.ingest import saving
from memorywhale.ingest.attempts import failures
from memorywhale.knowledge import feedback
from memorywhale.recall import forgetting
from memorywhale.recall.search import Scope, notes_holding, search, unindexed
from memorywhale.store import database, passages, texts
from memorywhale.store.database import Store
from recorded import mw, record

DAY = 86_400_000
NO_YAML = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'\n"


def add_run(store, command, output="", exit_code=0, stderr="", **columns):
    row = {"uid": new_uid(), "machine": "desk", "change": 0, "capture_kind": "full", "notes": ""}
    row |= {"command": command, "status": "finished", "exit_code": exit_code, "started_at": now()} | columns
    run = store.insert("runs", row)
    memory_id = Ref("command", run).memory_id
    passages.add(store, memory_id, output.encode(), title=f"{command}\n{row['notes']}".rstrip())
    if stderr:
        passages.add(store, memory_id, stderr.encode(), stream=1)
    if exit_code or "rror" in output:
        failures.examine(store, run)
    return run


def add_note(store, text, **columns):
    row = {"uid": new_uid(), "machine": "desk", "change": 0, "kind": "lesson", "text": text}
    row |= {"author_kind": "human", "review": "approved", "status": "active", "created_at": now()}
    note = store.insert("notes", row | columns)
    passages.add(store, Ref("note", note).memory_id, text.encode())
    return note


def now():
    return int(time.time() * 1000)


@pytest.fixture
def store(box):
    store = Store(box.data)
    store.execute("PRAGMA synchronous = OFF")
    return store


@pytest.fixture(params=[True, False], ids=["indexed", "not yet indexed"])
def settle(store, request):
    return lambda: request.param and saving.index_all(store)


def hits(box, *arguments, **caller):
    answer = mw(box, "search", "--json", *arguments, **caller)
    assert (answer.status, answer.errors) == (0, ""), answer
    return json.loads(answer.output)


def names(box, *arguments, **caller):
    return [hit["command"] or hit["ref"] for hit in hits(box, *arguments, **caller)]


def is_sound(store):
    for index in ("passage_index", "note_index", "error_index"):
        store.execute(f"INSERT INTO {index} ({index}) VALUES ('integrity-check')")
    return True


def test_each_filter_finds_an_old_run_under_many_newer_ones(box, store, settle):
    old = int(datetime.fromisoformat("2020-03-01T23:30+00:00").timestamp() * 1000)
    with store.writing():
        add_run(store, "dated", "common\n", started_at=old)
        add_run(store, "placed", "common\n", cwd="/home/me/app/src", project="App")
        add_run(store, "beside", "common\n", cwd="/home/me/apple")
        add_run(store, "far", "common\n", machine="jetson", agent="codex")
        add_run(store, "tagged", "common\n", notes="on tag:infra, for now")
        add_run(store, "exited", "common\n", 2)
        add_run(store, "piped", "common\na.c:1:2: error: expected ';' before '}' token\n")
        add_note(store, "common sense", project="wiki")
        add_note(store, "common cure. Fix: reboot #infra")
        add_note(store, "common prefix: none", status="stale")
        for number in range(80):
            add_run(store, f"job {number}", "common\n")
    settle()
    expected = {
        ("--project", "app"): {"placed"},
        ("--project", "wiki"): {"n:1"},
        ("--cwd", "app"): {"placed"},
        ("--cwd", "~/app/src/"): {"placed"},
        ("agent:Codex", "agent:rho"): {"far"},
        ("tag:infra",): {"tagged", "n:2"},
        ("tag:infra", "tag:note"): {"n:2"},
        ("tag:inf",): set(),
        ("--failed",): {"exited", "piped"},
        ("--mode", "failures"): {"exited", "piped"},
        ("tag:error",): {"exited", "piped"},
        ("--mode", "lessons"): {"n:1", "n:2"},
        ("--mode", "recipes"): {"n:2"},
        ("--mode", "evidence", "tag:infra"): {"tagged"},
        ("source:note",): {"n:1", "n:2"},
        ("source:conversation",): set(),
        ("before:2020-03-01",): {"dated"},
        ("after:2020/3/1", "before:2020-03-01"): {"dated"},
        ("before:2020-02-29",): set(),
        ("before:2020-03-02", "--since", "2d"): set(),
    }
    caller = {"home": "/home/me", "cwd": "/home/me", "zone": "UTC"}
    for words in (["common"], []):
        assert {each: set(names(box, *words, *each, **caller)) for each in expected} == expected
    assert names(box, "common", "before:2020-03-01", zone="Asia/Tokyo") == []
    assert names(box, "common", "after:2020-03-02", "before:2020-03-02", zone="Asia/Tokyo") == ["dated"]
    assert names(box, "source:command", "limit:2") == ["job 79", "job 78"]
    assert names(box, "common", "limit:2") == ["n:2", "n:1"]


def test_a_bad_filter_is_named_and_a_lookalike_is_literal(box, store):
    add_run(store, "cc", "error: source::Span at limit: 3 for tag:latest\n")
    for words in (["error:"], ["source::Span"], ["limit:"], ['"tag:latest"']):
        assert names(box, *words) == ["cc"]
    assert "$ cc" in local(box, "--exact", "for tag:latest", "source:command")[1]
    bad = [
        "after:2026-13-01",
        "limit:0",
        "source:email",
        "ranking:best",
        "--ranking",
        "--since=2",
        "--mode=x",
    ]
    for words in [*([word] for word in bad), ["--regex", "("], ["--exact", "--regex"]]:
        answer = mw(box, "search", "x", *words) if "--regex" not in words else local(box, "x", *words)
        assert (answer[0], answer[1], answer[2].count("\n")) == (2, "", 1), answer


def local(box, *arguments):
    done = box.call("mw", "search", *arguments, env={"MEMORYWHALE_NO_DAEMON": "1"})
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_a_session_is_found_by_its_runs(box):
    saving.index_all(record(box, ("make", 0, "needle\n"), ("make all", 0, "needle too\n"), notes="tuning"))
    assert [(hit["ref"], hit["snippet"]) for hit in hits(box, "tuning")] == [("s:1", "tuning")]
    assert names(box, "needle", "source:session") == ["s:1"]


def test_phrases_identifiers_and_unspaced_scripts(box, store, settle):
    add_run(store, "java", "caught NullPointerException in HTTPServer\n")
    add_run(store, "zh", "错误：找不到config文件\n")  # noqa: RUF001
    add_run(store, "row", "no such  file\n")
    add_run(store, "apart", "such a file, no? 到不找\n")
    add_run(store, "cargo test", "fine\n", stderr="on stderr\n")
    settle()
    expected = {"Pointer": ["java"], "PointerException": ["java"], "null pointer": ["java"], "http": ["java"]}
    expected |= {"找不到": ["zh"], "误": ["zh"], "config": ["zh"], "到config文": ["zh"], "ointer": []}
    expected |= {'"no such file"': ["row"], "no such file": ["row", "apart"], "cargo stderr": ["cargo test"]}
    assert {query: names(box, query) for query in expected} == expected
    assert not any(hit["loose"] for query in expected for hit in hits(box, query))


def test_loose_hits_say_so_and_never_join_real_ones(box, store, settle):
    add_run(store, "psql", "connection refused by the database\nkey-12 marker_one 3fa9c21d77\n")
    add_run(store, "ld", "the linker is linking\n")
    add_run(store, "ln", "made a link to hayneedle3\n")
    settle()
    expected = {
        "conection": [("psql", "conection as connection")],
        "datab refused": [("psql", "datab as datab…")],
        "refusing": [("psql", "refusing as refused")],
        "database refused login": [("psql", "without login")],
        "marker_oen": [],
        "3fa9c21": [("psql", "3fa9c21 as 3fa9c21…")],
        "link": [("ln", None)],
        "hayneedle": [("ln", "hayneedle as hayneedle…")],
    }
    absent = [
        "zzqxv",
        "refused zzqxv",
        "key-1",
        "key-13",
        "marker_two",
        "database refused key-13",
        '"conection"',
    ]
    expected |= {query: [] for query in absent}
    assert {q: [(hit["command"], hit["loose"]) for hit in hits(box, q)] for q in expected} == expected
    assert "loose match: conection as connection" in mw(box, "search", "conection").output
    assert search(store, "conection", matching="strict") == []


def test_exact_and_regex_read_the_text(store, settle):
    add_run(store, "one", "é NullPointerException at 0x7f\n")
    add_run(store, "two", "nullpointerexception\n", 1)
    settle()

    def found(query, matching, **options):
        return {hit.command for hit in search(store, query, matching=matching, **options)}

    assert found("lPoint", "exact") == found(r"0x[0-9a-f]+$", "regex") == {"one"}
    assert found("0x.f", "exact") == set()
    assert found("(?i)lpoint", "regex") == {"one", "two"}
    assert found("(?i)lpoint", "regex", scope=Scope(failed=True)) == {"two"}
    # Texts are sifted many at a time, yet each keeps its own ends.
    assert found(r"\Anull", "regex") == found(r"(?-m)^null", "regex") == {"two"}
    assert found(r"7f\z", "regex") == {"one"}
    assert found(r"one\s+two|two\s+one", "regex") == set()


def test_a_symbol_or_a_punctuated_word_of_any_script_is_found_among_many(store, settle):
    add_run(store, "wanted", "a ⇶ b --ÜBER-Größe\n")
    for number in range(150):
        add_run(store, f"other {number}", f"über größe → {number}\n")
    settle()
    for query in ("⇶", "--über-größe"):
        assert [hit.command for hit in search(store, query)] == ["wanted"]


@pytest.mark.parametrize("asked", ["NFC", "NFD"])
def test_an_accent_is_found_joined_or_apart(store, settle, asked):
    for form in ("NFC", "NFD"):
        add_run(store, form, normalize(form, "mon Résumé préféré.pdf 한글 がぎ --año\n"))
    add_run(store, "plain", "mon resume prefere.pdf かき --ano\n")
    settle()
    for query in ("résumé", '"résumé préféré"', "préféré.pdf mon", "한글", "がぎ", "--año"):
        found = search(store, normalize(asked, query))
        assert {(hit.command, hit.loose) for hit in found} == {("NFC", None), ("NFD", None)}, query
    assert [hit.command for hit in search(store, normalize(asked, "Résumé"), matching="exact")] == [asked]


def test_context_lines(box, store):
    add_run(store, "make -C build")
    assert names(box, "-C", "build") == ["make -C build"]
    add_run(store, "seq", "a\nb\nneedle 1\n  c\nd\ne\nf\nneedle 2\n")
    assert hits(box, "needle", "-C1")[0]["snippet"] == "b\nneedle 1\n  c\n--\nf\nneedle 2"
    assert hits(box, "needle", "-C", "9")[0]["snippet"] == "a\nb\nneedle 1\n  c\nd\ne\nf\nneedle 2"


def test_repeats_collapse_and_hide_nothing(box, store, settle):
    with store.writing():
        add_run(store, "pip list", "yaml 6.0\n")
        add_run(store, "python c.py", NO_YAML.replace("yaml", "yaml_tools"), 1)
        for number in range(70):
            add_run(
                store, f"python {number}.py", f"step{number} began\n{NO_YAML}", 1, project=f"p{number % 7}"
            )
            add_run(store, "cat deps", "yaml\n")
    settle()
    counts = [(hit["command"], hit["count"]) for hit in hits(box, "yaml")]
    assert counts == [("python 69.py", 70), ("python c.py", 1), ("cat deps", 70), ("pip list", 1)]
    assert [hit["count"] for hit in hits(box, "yaml", "--project", "p3")] == [10]
    assert [hit["count"] for hit in hits(box, "began", "limit:50")] == [1] * 50
    assert [hit["count"] for hit in hits(box, "--failed")] == [70, 1]
    assert mw(box, "search", "yaml").output.startswith(
        "c:141  exit 1  just now  70 times\n  $ python 69.py\n"
    )


def test_an_old_error_and_an_old_lesson_outrank_newer_noise(box, store):
    with store.writing():
        add_run(
            store, "curl", "curl: (28) Connection timeout after 5001 ms\n", 28, started_at=now() - 300 * DAY
        )
        add_note(store, "raise the timeout on the office network", created_at=now() - 300 * DAY)
        for number in range(100):
            add_run(store, f"serve {number}", "timeout = 30\n")
    saving.index_all(store)
    assert set(names(box, "timeout", "limit:2")) == {"n:1", "curl"}


def test_imported_history_does_not_bury_this_weeks(box, store):
    with store.writing():
        add_run(store, "today", "common\n")
        for number in range(40):
            add_run(store, f"job {number}", "common\n", started_at=now() - 100 * DAY)
    saving.index_all(store)
    assert names(box, "common", "limit:1") == ["today"]


def test_explanations_add_up(box, store):
    add_run(store, "python a.py", NO_YAML, 1, project="app")
    add_note(store, "yaml is pyyaml", status="stale")
    (plain,), (mean,) = hits(box, "yaml"), hits(box, "yaml", "--explain")
    (odds,) = hits(box, "yaml", "--explain", "--project", "app", "ranking:bayesian")
    assert plain["explanation"] is None
    assert plain["score"] == round(sum(each["contribution"] for each in mean["explanation"]["signals"]), 3)
    signals = odds["explanation"]["signals"]
    assert [each["name"] for each in signals] == [
        "similarity",
        "recency",
        "importance",
        "reinforcement",
        "task",
    ]
    clamped = [min(max(each["value"], 0.01), 0.99) for each in signals]
    total = sum(each["weight"] * math.log(p / (1 - p)) for each, p in zip(signals, clamped, strict=True))
    assert odds["score"] == pytest.approx(1 / (1 + math.exp(-total)), abs=0.002)
    assert json.loads(mw(box, "explain", plain["id"], "yaml", "--json").output) == mean
    assert "too few of the words" in mw(box, "explain", "c:1", "absent").output
    assert "stale" in mw(box, "explain", "n:1").output
    assert mw(box, "explain", "c:9") == (1, "", "mw: there is no command 9\n")


def test_feedback_only_reorders_and_only_when_asked(box, store):
    for command in ("a", "b", "c"):
        add_run(store, command, "flaky test\n")
    add_run(store, "weak", "a test\n" + "of other things\n" * 50 + "flaky\n")
    before = hits(box, "flaky test")
    for run, kinds in {1: ["helpful"], 3: ["outdated"], 4: ["helpful"] * 9}.items():
        for kind in kinds:
            feedback.add(store, Ref("command", run), kind)
    feedback.undo(store, feedback.add(store, Ref("command", 1), "irrelevant").id)
    after = hits(box, "flaky test", "--use-feedback")
    assert hits(box, "flaky test") == before
    assert [(hit["command"], hit["feedback"]["nudge"]) for hit in after] == [
        *(("a", 0.05), ("b", 0), ("c", -0.05), ("weak", 0.15))
    ]
    assert {hit["id"]: hit["score"] for hit in after} == {hit["id"]: hit["score"] for hit in before}
    assert "feedback: net +9, nudge +0.15" in mw(box, "search", "flaky", "--use-feedback", "--explain").output


def test_notes_holding(store, settle):
    first, second = add_note(store, "install PyYAML for yaml.load"), add_note(store, "YAML: install it")
    add_note(store, "install yaml", review="pending")
    add_note(store, "install yaml", expires_at=1)
    add_run(store, "install yaml")
    settle()
    assert notes_holding(store, ["yaml", "Install"], 5) == [second, first]
    assert notes_holding(store, ["yaml", "install"], 1) == [second]
    assert notes_holding(store, ["yaml.load", "->"], 5) == [first]
    assert notes_holding(store, ["instal"], 5) == notes_holding(store, [], 5) == []


def test_the_index_follows_a_run_that_changes(box, store):
    run = add_run(store, "serve", "listening\n", None, status="running")
    late = add_run(store, "make | tail", "listening\n", stderr=NO_YAML)
    saving.index_all(store)
    store.execute("UPDATE runs SET status = 'finished', exit_code = 1 WHERE id = ?", run)
    with store.writing():
        failures.examine(store, late)
        store.update("runs", late, project="moved")
    for _ in ("waiting", "indexed again"):
        assert set(names(box, "listening", "--failed")) == {"serve", "make | tail"}
        assert names(box, "listening", "--project", "moved") == ["make | tail"]
        saving.index_all(store)
    assert is_sound(store)


@pytest.mark.parametrize("removal", ["rm", "forget"])
def test_no_word_or_part_of_one_outlives_its_removal(direct, removal):
    secret = "QuokkaZanzibarVelvet"
    store = record(direct, ("keep", 0, "kept\n"), ("run", 1, f"NameError: name '{secret}' is not defined\n"))
    saving.index_all(store)
    assert direct.files_holding("zanzibar")
    assert store.row("SELECT 1 FROM error_index('zanzibar')")
    if removal == "rm":
        direct.text("mw", "rm", "c:2")
    else:
        forgetting.forget(store, [secret.encode()])
    assert [
        part for part in ("quokka", "zanzibar", "velvet", "okk", "nzi") if direct.files_holding(part)
    ] == []
    assert names(direct, "Zanzibar") == names(direct, secret) == []
    assert is_sound(store)


def test_a_format_1_store_is_indexed_again_without_a_long_wait(box, monkeypatch, tmp_path):
    os.symlink(f"{database.MIGRATIONS}/0001_recordings.sql", tmp_path / "0001.sql")
    with monkeypatch.context() as old:
        old.setattr(database, "MIGRATIONS", str(tmp_path))
        store = Store(box.data)
        with store.writing():
            for number in range(1, 31):
                add_run(store, f"job{number}", f"FooBar{number}Quokka\n")
            for row, title, body in store.rows(
                "SELECT passages.id, title, body FROM passages JOIN texts USING (id)"
            ):
                sql = "INSERT INTO passage_index (rowid, title, body) VALUES (?, ?, ?)"
                store.execute(sql, row, title, texts.unpack(body))
            store.execute("UPDATE passages SET indexing = 1")
        store.close()
    monkeypatch.setattr(unindexed, "_MOST_PASSAGES", 10)
    answer = mw(box, "search", "job30")
    assert "job30" in answer.output
    assert "still being indexed" in answer.errors
    saving.index_all(store := Store(box.data))
    assert names(box, "Quokka", "job1") == ["job1"]
    with store.writing():
        passages.erase(store, [Ref("command", number).memory_id for number in range(1, 31)])
    store.wipe_log()
    assert not box.files_holding("quokka")
