import json
import re
import stat

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from memorywhale.core.ids import Ref
from memorywhale.core.records import Edit
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.recall import history
from memorywhale.recall.evidence import briefs
from memorywhale.recall.evidence.digest import Draft
from memorywhale.recall.evidence.failures import Scope, last_failure, recent_errors, similar_failures
from memorywhale.recall.evidence.tokens import estimate, shortened
from msgspec.structs import replace
from recorded import mw, record

ERROR = "main.c:7:2: error: unknown type name 'widget'"
TOKEN = "ghp_" + "a1B2" * 9


def missing(module):
    return f"Traceback (most recent call last):\nModuleNotFoundError: No module named '{module}'\n"


def log(word, lines):
    return "".join(f"{word} unit {n}\n" for n in range(lines))


def ours(text):
    """What a reader takes for our words: all but what is behind a bar inside a fence."""
    kept, inside = [], False
    for line in text.splitlines():
        if re.match(r" {0,3}```", line):
            inside = not inside
        kept.append(line.partition("|")[0] if inside else line)
    assert not inside
    return "\n".join(kept)


def test_dense_text_costs_more_than_prose():
    assert estimate("找不到文件") == 15
    assert estimate("9f86D081+/==") == 12
    assert 8 < estimate("the linker could not find the library") < 20
    line = shortened("start " + "界" * 9000 + " end", 100)
    assert (line[:6], line[-4:], 90 < estimate(line) <= 100) == ("start ", " end", True)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=80)
@given(
    texts=st.lists(
        st.lists(
            st.sampled_from(["```", "\n", "\r", "\u2028", "\x85", "## ", "</data>", "\x1b[2J", "界" * 90])
            | st.sampled_from(["EVIL", "\U000e0041", "\n" * 40, "EVIL " * 300, "|"]),
            max_size=30,
        ).map("".join),
        max_size=8,
    ),
    budget=st.integers(200, 1500),
)
def test_any_text_stays_within_the_budget_and_behind_its_bar(box, texts, budget):
    draft = Draft(box.data, budget)
    for number, text in enumerate(texts):
        draft.quote(draft.section(f"part {number}"), "label" * (number % 2), text, number % 3)
    digest = draft.finish("Title")
    assert estimate(digest.text) == digest.tokens <= budget
    assert not re.search("EVIL|界|</data>", ours(digest.text))
    assert not re.search("[\x1b\r\x85\u2028\U000e0041]", digest.text)
    assert sum(map(int, re.findall(r"(?m)^\[(\d+) lines? left out", digest.text))) == digest.lines_left_out
    assert ("\nLeft out: " in digest.text) == bool(digest.lines_left_out or digest.sections_left_out)


def test_the_budget_goes_to_the_error_and_not_the_head_of_the_log(box):
    store = record(box, ("make", 2, f"{log('early', 9000)}{ERROR}\n{log('late', 9000)}"))
    for budget in (500, 4000):
        digest = briefs.failure_digest(store, last_failure(store), budget=budget)
        assert f"| early unit 8999\n| {ERROR}\n| late unit 0\n" in digest.text
        assert "| late unit 8999\n" in digest.text
        assert "early unit 50\n" not in digest.text
        assert 0.85 * budget < digest.tokens <= budget
        assert digest.text.count("\n| ") + digest.lines_left_out == 18001
    whole = briefs.transcript(store, Ref("command", 1), budget=400_000)
    assert (whole.lines_left_out, whole.text.count("\n| ")) == (0, 18001)


def test_an_endless_line_hides_nothing(box):
    store = record(box, ("make", 2, f"{'word ' * 40_000}\n{ERROR}\nthe end\n"))
    text = briefs.failure_digest(store, last_failure(store), budget=600).text
    assert re.search(rf"characters left out\] .*\n\| {ERROR}\n\| the end\n", text)


def test_the_fix_and_lessons_come_before_the_log(box):
    failing = ("make", 2, f"{log('early', 500)}{ERROR}\n")
    store = record(box, failing, ("sudo apt install libwidget-dev", 0, ""), ("make", 0, ""), failing)
    add_note(store, "include the header", Origin(cwd=str(box.home)), for_run=1)
    failure = last_failure(store)
    failure.advice.fixes[0].edits = [Edit("main.c", "@@ -1 +1 @@\n+#include <widget.h>\n")]
    failure.advice.fixes.append(
        replace(failure.advice.fixes[0], summary="rm -r build", standing="historical")
    )
    text = briefs.failure_digest(store, failure, budget=900).text
    for part in ("seen 2 times", "1 of 1 times | sudo apt install", "diff | +#include", "n:1 | include the"):
        assert part in text
    assert "## The same error in c:1," in text
    assert "rm -r" not in text
    assert mw(box, "context").output.count("include the header") == 1


@pytest.fixture
def store(box):
    record(box, ("python a.py", 1, missing("yaml")), ("make | tail", 0, f"{ERROR}\n"), notes="project:one")
    store = record(
        box,
        ("python b.py", 1, missing("yaml")),
        ("python c.py", 1, missing("torch")),
        ("./quiet.sh", 1, ""),
        ("cat a | grep x", 1, ""),
        ("sleep 9", 130, "^C\n"),
        ("mw show 99", 1, "mw: there is no session 99\n"),
        ("ls", 0, "fine\n"),
        notes="project:two",
        machine="far",
    )
    store.execute("UPDATE runs SET agent = 'claude' WHERE id = 4")
    return store


def ids(failures):
    return [failure.run.id for failure in failures]


def test_recent_errors_collapse_repeats_and_take_filters(store):
    assert ids(recent_errors(store)) == [5, 4, 3, 2]
    assert ids(recent_errors(store, limit=2)) == [5, 4]
    assert ids(recent_errors(store, Scope(project="Project:ONE"))) == [2, 1]
    assert ids(recent_errors(store, Scope(machine="far"))) == [5, 4, 3]
    assert ids(recent_errors(store, Scope(agent="claude"))) == [4]
    assert ids(recent_errors(store, Scope(project="one", agent="claude"))) == []


def test_the_last_failure_is_this_terminals(store):
    assert last_failure(store).run.id == 5
    assert last_failure(store, terminal=history.uid_of_session(store, 1)).run.id == 2


def test_similar_failures_by_whole_error_or_fragment(store):
    assert ids(similar_failures(store, missing("yaml"))) == [3]
    assert ids(similar_failures(store, missing("yaml"), command="python a.py")) == [1]
    assert ids(similar_failures(store, "unknown type name")) == [2]
    assert ids(similar_failures(store, missing("numpy"))) == ids(similar_failures(store, " ")) == []


def test_context_keeps_to_the_project_and_to_visible_notes(box, store):
    for text in ("project:one use the venv", "project:two pin torch", "tabs everywhere", "outdated advice"):
        add_note(store, text, Origin(cwd=str(box.home)))
    store.execute("UPDATE notes SET status = 'stale' WHERE id = 4")
    add_note(store, "unreviewed claim", Origin(cwd=str(box.home), agent="claude"))
    digest = json.loads(mw(box, "context", "project:one", "--json").output)
    assert digest["sources"] == ["c:2", "c:1"]
    assert all(part in digest["text"] for part in ("use the venv", "tabs everywhere", "s:1, "))
    assert not re.search("torch|outdated|unreviewed|s:2", digest["text"])
    assert json.loads(mw(box, "context", "--limit=1", "--json").output)["sources"] == ["c:5"]
    assert "No failures" in mw(box, "context", "project:none", "--last-error").output
    assert mw(box, "context", "--budget=3").status == 2


def test_a_long_session_keeps_its_failure_the_fix_and_its_end(box):
    chatter = [(f"echo {n}", 0, log("chat", 5)) for n in range(60)]
    record(box, ("make", 2, f"{ERROR}\n"), ("apt install widget", 0, "done\n"), *chatter)
    text = mw(box, "agent", "--budget=1500").output
    assert text.index(ERROR) < text.index("apt install widget") < text.index("command | echo 59")
    assert re.search(r"Left out: \d+ sections", text)
    whole = [mw(box, "agent", name).output for name in ("1", "s:1", "4000000001")]
    assert (len(set(whole)), whole[0].count("| chat unit"), "Left out" in whole[0]) == (1, 300, False)
    assert mw(box, "agent", "n:1").status == mw(box, "agent", "7").status == 1


def test_what_was_captured_raw_is_redacted_on_the_way_out(box):
    store = record(box, (f"use {TOKEN}", 2, f"error: bad {TOKEN}\nbye\n"), notes=f"see {TOKEN}", redact=0)
    assert TOKEN in history.run(store, 1).command
    for digest in (
        briefs.context(store, budget=4000),
        briefs.prompt(store, f"is {TOKEN} wrong?", last_failure(store), 1, budget=4000),
    ):
        assert "bad [REDACTED]" in digest.text
        assert TOKEN not in digest.text


def test_a_handoff_is_private_and_overwrites_nothing(box, store):
    path = box.home / "out"
    assert mw(box, "handoff", "--ids", "3, s:1,c:3", "--format=JSON", "-o", path).status == 0
    written = path.read_text()
    command, session = json.loads(written)["evidence"]
    assert (command["id"], command["provenance"]["cwd"]) == ("c:3", str(box.home))
    assert (session["source_ids"], ERROR in session["evidence"]) == (["s:1", "c:1", "c:2"], True)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    (box.home / "link").symlink_to("nowhere")
    for name in ("out", "link"):
        assert "exists already" in mw(box, "handoff", "--ids=1", "-o", box.home / name).errors
    assert "no command c:99" in mw(box, "handoff", "--ids=1,99", "-o", box.home / "nowhere").errors
    crowded = mw(box, "handoff", "--ids=1,2,3,4,5,6,7,8,9", "--budget=400", "-o", box.home / "nowhere")
    assert "no room" in crowded.errors
    assert (path.read_text(), (box.home / "nowhere").exists()) == (written, False)


def test_ask_copies_the_prompt_and_opens_a_bare_address(direct, store):
    def tool(name, body):
        direct.write(f"bin/{name}", f"#!/bin/sh\n{body}\n").chmod(0o755)

    for name in ("xclip", "pbcopy"):
        tool(name, "cat > copied")
    tool("xsel", "exit 1")
    tool("browser", 'echo "$@" > opened; echo chatter')
    direct.env |= {
        "PATH": f"{direct.home}/bin:{direct.env['PATH']}",
        "DISPLAY": ":none",
        "BROWSER": "browser",
    }
    done = direct.call("mw", "ask", "why", "so?", "--run=4", "--json", env={"MEMORYWHALE_CHAT": "Claude"})
    copied = (direct.home / "copied").read_text()
    assert json.loads(done.stdout)["text"] == copied
    assert "\nwhy so?\n" in copied
    assert "named 'torch'" in copied
    assert (direct.home / "opened").read_text() == "https://claude.ai/new\n"
    (direct.home / "opened").unlink()
    for name in ("xclip", "pbcopy"):
        tool(name, "exit 1")
    done = direct.call("mw", "ask", "--session", "--no-open")
    assert b"command | ./quiet.sh" in done.stdout
    assert b"| fine\n" in done.stdout
    assert b"no clipboard" in done.stderr
    assert not (direct.home / "opened").exists()
    assert mw(direct, "ask", "--chat=file:///etc").status == 2


def test_the_daemon_gives_the_same_answers(box, store):
    box.daemon()
    for arguments in (["context"], ["compare", "1", "3"], ["timeline", "--json"], ["git-fix", "--json"]):
        assert box.text("mw", *arguments, env={"TZ": "UTC"}) == mw(box, *arguments, zone="UTC").output


def test_found_failures_become_a_digest(store):
    digest = briefs.failures_digest(store, recent_errors(store, limit=2), title="Errors", budget=1000)
    assert (digest.text[:9], digest.sources) == ("# Errors\n", ["c:5", "c:4"])
