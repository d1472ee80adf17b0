import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from memorywhale.knowledge import duplicates
from memorywhale.knowledge.remembering import Origin, add_note
from sandbox import eventually

AGENT = Origin(agent="cursor")


def listed(mw, *options):
    return {note["id"]: note["state"] for note in mw.json("memory", "list", *options)}


def test_a_lesson_is_redacted_and_found_at_once(mw):
    mw("remember", "\ufeff\x1b[1mvendored\x1b[0m ssl\r\nneeds pass\x07word=hunter2222\r\n")
    assert mw.json("show", "n:1")["text"] == "vendored ssl\nneeds password=[REDACTED]"
    assert not mw.holds("hunter2222")
    assert mw.box.indexed()
    assert mw.found("vendored") == ["n:1"]
    assert mw("show", "3000000001") == mw("show", "note", "1")


def test_text_may_be_loose_words_or_start_with_a_dash(mw):
    assert mw.json("remember", "-j1 hides the race")["text"] == "-j1 hides the race"
    assert mw.json("remember", "link", "with", "libm")["text"] == "link with libm"
    assert mw.json("remember", "set the record's ttl:5m")["expires_at"] is None
    assert "Usage" in mw("remember", "-h")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" \r\n"], "empty"),
        (["ttl:7d"], "empty"),
        (["a", "ttl:soon"], "not an age"),
        (["a", "ttl:9999999y"], "at most 100y"),
        (["a", "ttl:1d", "ttl:2d"], "twice"),
        (["a", "--forec"], "no such option"),
        (["a", "--for", "s:1"], "a command is needed"),
        (["é" * 20_000], "32,768 bytes"),
    ],
)
def test_bad_input_saves_nothing(mw, arguments, cause):
    assert cause in mw.refusal("remember", *arguments, status=2)
    assert not mw.count("notes")


def test_capture_off_refuses_a_note(mw):
    mw.box.write(".mwignore", 'capture = "off"')
    assert ".mwignore" in mw.refusal("mark", "private")
    mw.box.write(".mwignore", 'capture = "commands-only"')
    assert mw("mark", "private") == "marked n:1\n"


def test_a_near_duplicate_of_a_visible_lesson_is_refused(mw):
    mw("remember", "the fix was passing --features vendored-ssl to cargo")
    again = "The fix was: passing --features vendored-ssl to Cargo build"
    assert "n:1 says nearly the same" in mw.refusal("remember", again)
    mw("remember", again, "--force")
    mw("memory", "stale", "1,2")
    mw("remember", again)
    mw("mark", again)
    mw("remember", "链接器找不到的时候先安装编译工具")
    assert "n:5" in mw.refusal("remember", "链接器找不到的时候要先安装编译工具")


WORDS = ["a", "go", "Make", "make", "cargo", "ÉCHEC", "échec", "Сборка", "100%", "x_y", "文件", "ssl"]
TEXTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=14).map(" ".join)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(stored=TEXTS, more=TEXTS, cut=st.integers(0, 12))
def test_the_quick_search_for_duplicates_misses_none(mw, stored, more, cut):
    if not mw.count("notes"):
        mw("remember", "placeholder")
    mw.store.execute("UPDATE notes SET text = ?", stored)
    text = f"{stored[cut:]} {more[:cut]}".swapcase()
    these, those = duplicates.words_of(text), duplicates.words_of(stored)
    is_near = 10 * len(these & those) >= 7 * len(these | those)
    assert duplicates.near_duplicate(mw.store, text) == (1 if is_near else None)


def test_only_active_lessons_are_retrieved(mw):
    for text in ("quokka one", "quokka two", "quokka three"):
        mw("remember", text)
    assert mw.json("remember", "quokka four", "TTL:7d")["expires_at"]
    add_note(mw.store, "quokka five", AGENT)
    mw("memory", "stale", "n:1")
    mw("memory", "supersede", "2", "3000000003")
    mw.store.execute("UPDATE notes SET expires_at = expires_at - 7 * 86400000")
    assert listed(mw, "--all") == {1: "stale", 2: "superseded", 3: "active", 4: "expired", 5: "pending"}
    assert (listed(mw), mw.found("quokka")) == ({3: "active"}, ["n:3"])
    assert "superseded by n:3" in mw("show", "n:2")
    assert "n:2 is superseded" in mw.refusal("memory", "supersede", "3", "2")
    assert "already" in mw.refusal("memory", "supersede", "2", "1")
    assert "no note n:9" in mw.refusal("memory", "stale", "3", "9")
    assert listed(mw) == {3: "active"}


def test_an_agents_note_waits_for_review(mw):
    add_note(mw.store, "good advice", AGENT)
    add_note(mw.store, "zanzibar\nn:7 · lesson · active", AGENT)
    assert "\n  n:7" in mw("memory", "pending")
    assert mw.json("retention", "report")["pending_notes"] == 2
    change = mw.store.value("SELECT max(change) FROM notes")
    mw("memory", "approve", "1")
    assert mw.store.value("SELECT change FROM notes WHERE id = 1") > change
    assert "not pending" in mw.refusal("memory", "reject", "2", "1")
    mw("memory", "reject", "2")
    assert (listed(mw, "--all"), mw.count("tombstones"), mw.holds("zanzibar")) == ({1: "active"}, 1, False)


@pytest.mark.parametrize(
    ("configured", "variable", "state"),
    [
        ("false", "", "active"),
        ("false", "TRUE", "pending"),
        ("true", "0", "active"),
        ("true", "yes", "pending"),
    ],
)
def test_review_can_be_turned_off(mw, monkeypatch, configured, variable, state):
    mw.box.configure(f"review_agent_memories = {configured}")
    monkeypatch.setenv("MEMORYWHALE_REVIEW_AGENT_MEMORIES", variable)
    assert add_note(mw.store, "advice", AGENT).state == state


def test_a_note_knows_where_it_came_from(mw):
    mw.box.write(".git/config", '[remote "origin"]\nurl = git@example.org:acme/app.git\n')
    mw.session(("make", "boom\n", 2), ("ls", "", 0), ("mw history", "", 0), notes="project:rover")
    assert mw.json("remember", "outside")["project"] == "app"
    mw.caller = msgspec.structs.replace(mw.caller, session=mw.store.value("SELECT uid FROM sessions"))
    mark = mw.json("mark", "before the flash")
    place = [mark[name] for name in ("kind", "run_id", "session_id", "project", "repository")]
    assert place == ["mark", 2, 1, "rover", "remote:example.org/acme/app"]
    assert listed(mw, "--project", "rover") == {2: "active"}


def test_a_lesson_for_a_failure_is_linked_from_it(mw):
    mw.session(("make", "boom\n", 2), ("ls", "", 0))
    assert "did not fail" in mw.refusal("remember", "link with libm", "--for", "2")
    assert mw("remember", "link with libm", "--for", "c:1") == "remembered n:1 for c:1\n"
    assert mw.store.rows("SELECT from_id, to_id, relation FROM links") == [
        (1000000001, 3000000001, "fixed-by")
    ]
    assert "mw link c:1 n:1 rel:fixed-by" in mw.refusal("remember", "link with libm", "--for", "1")


def test_through_real_processes_and_the_daemon(box):
    box.daemon()
    box.text("mw", "remember", "-", stdin=b"wombats need\r\nroom\r\n", env={"CLAUDECODE": "1"})
    note = box.json("show", "n:1")
    assert [note[name] for name in ("text", "author_name", "state")] == [
        "wombats need\nroom",
        "claude-code",
        "active",
    ]
    assert box.json("links", "n:1") == []
    box.text("mw", "rm", "n:1")
    assert not box.files_holding("wombats")


def test_a_mark_follows_the_previous_command_and_goes_with_the_line_that_made_it(box):
    terminal = box.shell()
    terminal.run("ls /nowhere")
    assert b"marked n:1 after c:1" in terminal.run("mw mark quokka")
    terminal.run("mw show n:1")
    terminal.run("mw rm n:1")
    terminal.exit()
    assert [run["command"] for run in box.runs(4)] == ["ls /nowhere", "mw show n:1", "mw rm n:1", "exit"]
    eventually(lambda: not box.files_holding("quokka"))


def test_a_lesson_for_a_failure_is_offered_until_it_is_retired(mw):
    error = "ModuleNotFoundError: No module named 'yaml'"
    mw.session(("python app.py", f"{error}\n", 1))
    mw("remember", "activate the environment first", "--for", "c:1")
    assert "activate the environment" in mw("hint", error)
    mw("memory", "stale", "1")
    assert "activate the environment" not in mw("hint", error)


def test_the_lessons_mode_leaves_out_other_kinds_of_note(mw):
    mw("remember", "quokkas need water")
    mw("fact", "add", "quokkas live on an island")
    assert (len(mw.found("quokkas")), mw.found("quokkas", "--mode", "lessons")) == (2, ["n:1"])
