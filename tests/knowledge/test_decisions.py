"""Saving, finding, editing and exchanging decisions."""

import json
import os

import pytest
from desk import git, repository
from hypothesis import given, settings
from hypothesis import strategies as st
from memorywhale.core.errors import MwError
from memorywhale.core.queries import forwarded_name
from memorywhale.ipc.messages import Caller
from memorywhale.knowledge.decisions import summary
from memorywhale.knowledge.decisions.checkout import Checkout
from memorywhale.knowledge.decisions.records import Reasoning
from memorywhale.knowledge.remembering import Origin
from memorywhale.serve.decision_tools import TOOLS

SUMMARY = """# Memory

Intent:
Keep audit logs for as long as the contract says.

Summary:
A nightly job deletes old rows.

Decision:
Delete audit rows after 90 days.

Why:
The contract asks for one quarter.

Alternatives rejected:

- Archival in S3.
- A cron job.

Risks:

- Locks during the purge.

Follow-ups:

- Measure the purge.

Tags:

- retention
- session
"""
TOKEN = "ghp_" + "a1B2" * 9
THEIRS = {
    "id": "mem_m5k2x9abcdef0123",
    "createdAt": "2025-01-15T10:00:00.123Z",
    "updatedAt": "2025-01-16T10:00:00.000Z",
    "repoId": "aac23a0f5f303e6d05c5d70a5bde8278",
    "repoPath": "/nowhere/app",
    "repoName": "app",
    "commitSha": "abc1234" + "0" * 33,
    "files": ["src/sync.ts"],
    "intent": "Show comments at once",
    "summary": "Optimistic rendering",
    "decision": "Reconcile after the ack",
    "why": "Waiting felt slow",
    "alternativesRejected": ["Polling"],
    "risks": [],
    "followUps": [],
    "tags": ["comments"],
    "source": "claude-code",
}


@pytest.fixture
def shop(mw, monkeypatch):
    monkeypatch.setenv("HOME", str(mw.box.home))
    root = repository(mw.box, {"src/audit.py": "DAYS = 90\n"})
    mw.caller = Caller(cwd=str(root), home=str(mw.box.home))
    return root


def save(mw, text=SUMMARY):
    return mw.json("why", "save", "--summary-file", mw.box.write("memory.md", text))


def refs(mw, *arguments):
    return [each["ref"] for each in mw.json("why", *arguments)]


def load(mw, *records):
    return mw.json("why", "import", mw.box.write("in.json", json.dumps({"memories": records})))


def use(mw, name, **arguments):
    (tool,) = (each for each in TOOLS if each.name == name)
    return json.loads(tool.run(mw.store, tool.parse(arguments), Origin(cwd=mw.caller.cwd, agent="tester")))


@pytest.mark.parametrize(
    "heading", ["{}: ", "## {}\n", "### {}:\n", "**{}:** ", "**{}**: ", "{} :\n", "{}\n-----\n", "  {}:\n"]
)
@pytest.mark.parametrize("case", [str.upper, str.capitalize])
def test_headings_as_people_write_them(heading, case):
    parts = {
        "why": "It is cheap.\nNote:\nfor now",
        "follow ups": "* one\n  more\n2) two",
        "tags": "#A #b, c d",
    }
    found = summary.parse("\n".join(heading.format(case(name)) + text for name, text in parts.items()))
    assert (found.why, found.follow_ups) == ("It is cheap.\nNote:\nfor now", ["one\nmore", "two"])
    assert (found.tags, found.intent) == (["a", "b", "c d"], "Unspecified intent")


def test_no_line_is_lost():
    found = summary.parse(
        "Opening.\nSummary: s\n```\nwhy: yaml\n```\nWhy: a\nRisks:\n-O2 hides it\n-5% left\nWhy: b"
    )
    assert (found.summary, found.why) == ("Opening.\n\ns\n```\nwhy: yaml\n```", "a\nb")
    assert found.risks == ["-O2 hides it", "-5% left"]
    assert summary.parse("Only prose.").summary == "Only prose."


LINES = st.lists(
    st.sampled_from(["Why:", "Risks: x", "\\Tags:", "## Task", "plain", "- x", "Note:"]), min_size=1
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(LINES, LINES)
def test_what_is_rendered_reads_back(prose, items):
    record = Reasoning(summary="s", why="\n".join(prose), risks=list(dict.fromkeys(items)))
    assert summary.parse(summary.render(record, for_editing=True)) == record


def test_a_decision_is_a_note(mw, shop):
    saved = save(mw, SUMMARY.replace("\n", "\r\n").encode("utf-16"))
    assert (saved["files"], saved["alternatives_rejected"]) == (
        ["src/audit.py"],
        ["Archival in S3.", "A cron job."],
    )
    assert save(mw)["id"] == saved["id"]
    mw("remember", "cron needs a #decision about its PATH")
    assert mw.found("archival") == mw.found("tag:retention") == ["n:1"]
    assert "one quarter" in mw("show", "n:1")
    assert mw.json("why", "show", saved["key"]) == mw.json("why", "show", "--commit", saved["commit"][:7])[0]
    for query in (
        "cron",
        "contract",
        "locks",
        "measure",
        "why not archival?",
        "rewrite the slow purge query",
    ):
        assert refs(mw, "search", query) == ["n:1"], query
    assert refs(mw, "search", "cron", "--tag", "Session", "--file", "src/audit.py", "--since", "today") == [
        "n:1"
    ]
    for options in (("--tag", "retention", "--tag", "x"), ("--file", "x.py"), ("--before", "yesterday")):
        assert refs(mw, "search", "cron", *options) == refs(mw, "search", "", *options) == []
    assert refs(mw, "search", "kubernetes") == []
    assert mw.json("why", "stats")["files"] == {"src/audit.py": 1}
    mw("rm", "n:1")
    assert (mw.count("decision_keys"), mw.count("decision_counts"), mw.holds("audit.py")) == (0, 0, False)


def test_bad_input_writes_nothing(mw, shop):
    file = mw.box.write("memory.md", SUMMARY)
    for commit in ("nope", "--output=x", "HEAD..HEAD", "HEAD:src", "HEAD\nHEAD"):
        assert "not one commit" in mw.refusal("why", "save", f"--commit={commit}", "--summary-file", file)
    for text, cause, status in (
        ("Why:\n", "empty", 2),
        (b"a\n\xe9", "line 2", 1),
        ("x " * 20_000, "limit", 2),
    ):
        assert cause in mw.refusal("why", "save", "--summary-file", mw.box.write("m", text), status=status)
    assert "since takes a date" in mw.refusal("why", "search", "--since", "01/02/2025", status=2)
    assert "there is no decision n:7" in mw.refusal("why", "show", "7")
    assert mw.count("notes") == 0


def test_an_edit_is_a_new_version_and_removal_takes_all(mw, shop, monkeypatch):
    first = save(mw)
    for name in ("VISUAL", "EDITOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "isatty", lambda _: False)
    assert "--summary-file" in mw.refusal("why", "edit", "1", status=2)
    monkeypatch.setenv("EDITOR", "true")
    assert mw("why", "edit", "1") == "nothing was changed\n"
    monkeypatch.setenv("EDITOR", f"perl -pi -e 's/90 days/a year, {TOKEN}/'")
    second = mw.json("why", "edit", "1")
    assert second["decision"] == "Delete audit rows after a year, [REDACTED]."
    assert all(second[name] == first[name] for name in ("key", "commit", "created_at", "risks", "tags"))
    assert refs(mw, "list") == refs(mw, "show", "--commit", "HEAD") == mw.found("audit") == ["n:2"]
    assert "superseded by n:2" in mw.refusal("why", "edit", "1")
    assert "--yes" in mw.refusal("why", "delete", "2")
    assert mw.json("why", "delete", first["key"], "--force") == {"removed": ["n:1", "n:2"]}
    assert not mw.holds("quarter")
    mw("rm", mw.json("why", "edit", save(mw)["ref"])["ref"])
    assert not mw.holds("quarter")


def test_secrets_are_masked_in_every_field_and_can_be_forgotten(mw, shop):
    key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----"
    save(mw, f"Task: {TOKEN}\nTags: {TOKEN}, zanzibar\nRisks:\n{key}")
    load(
        mw,
        THEIRS
        | {"task": TOKEN, "tags": [TOKEN], "files": [TOKEN], "repoName": TOKEN, "embeddingText": TOKEN},
    )
    assert not any(map(mw.holds, (TOKEN, TOKEN.lower(), "MIIEvQ")))
    mw("forget", "zanzibar", "--yes")
    assert not mw.holds("zanzibar")
    assert len(refs(mw, "list")) == 2


def test_a_forgotten_name_leaves_the_tag_that_was_made_of_it(mw, shop):
    save(mw, "Tags: ZanzibarCorp, billing")
    load(mw, THEIRS | {"tags": ["For ZanzibarCorp"]})
    preview = json.loads(mw("forget", "ZanzibarCorp", "--dry-run", "--json"))
    assert (preview["memories"], mw.holds("zanzibarcorp")) == (["n:1", "n:2"], True)
    mw("forget", "ZanzibarCorp", "--yes")
    assert not any(map(mw.holds, ("ZanzibarCorp", "zanzibarcorp")))
    assert refs(mw, "list", "--tag", "billing") == ["n:1"]


def test_whylines_export_goes_in_and_comes_out_the_same(mw, shop):
    git(shop, "remote", "add", "origin", "git@github.com:Acme/App.git")
    assert load(mw, THEIRS, THEIRS) == {"imported": 1, "skipped": 1, "invalid": []}
    assert load(mw, THEIRS | {"why": "other"})["imported"] == 0
    (exported,) = json.loads(mw("why", "export", "--repo", "--before", "2025-01-16"))["memories"]
    assert exported.pop("embeddingText").startswith("Show comments")
    assert exported == THEIRS
    assert refs(mw, "show", "--commit", "ABC1234") == refs(mw, "search", "polling", "--repo") == ["n:1"]
    save(mw)
    backup = mw("why", "export")
    assert "\n---\n\n# mem_m5k2x9abcdef0123\n\nCreated: 2025" in mw("why", "export", "--format", "md")
    mw("why", "rm", "1", "2", "--force")
    assert mw.json("why", "import", mw.box.write("backup.json", backup))["imported"] == 2
    assert mw("why", "export") == backup


def test_a_bad_record_stops_the_import_unless_it_is_to_be_skipped(mw, shop):
    short = {"id": "mem_2", "repoPath": str(shop), "commitSha": Checkout(str(shop)).commit("HEAD").sha[:7]}
    file = mw.box.write("in.json", json.dumps([THEIRS | short, THEIRS | {"risks": "none"}]))
    assert "record 2: Expected `array`, got `str` - at `risks`" in mw.refusal("why", "import", file)
    assert mw.count("notes") == 0
    assert mw.json("why", "import", file, "--skip-invalid")["imported"] == 1
    git(shop, "commit", "--amend", "-m", "reworded")
    assert refs(mw, "show", "--commit", "HEAD") == ["n:1"]
    assert "only a JSON export" in mw.refusal("why", "import", mw.box.write("in.md", SUMMARY))


def test_a_repository_keeps_its_decisions_when_it_gets_an_origin(mw, shop):
    save(mw)
    git(shop, "remote", "add", "origin", "ssh://me:pw@github.com/Acme/App/")
    load(mw, THEIRS, THEIRS | {"id": "mem_2", "repoId": "elsewhere"})
    assert refs(mw, "list", "--repo") == ["n:1", "n:2"]


def test_a_rare_file_is_found_behind_many_better_matches(mw, shop):
    crowd = [THEIRS | {"id": f"mem_{n}", "why": "polling"} for n in range(40)]
    load(mw, THEIRS | {"createdAt": "2020-01-01T00:00:00Z", "tags": ["error"], "files": ["old.ts"]}, *crowd)
    mw.caller = Caller(cwd=str(mw.box.home))
    for option in (("--tag", "error"), ("--file", "old.ts")):
        assert refs(mw, "search", "polling", "--limit", "1", *option) == ["n:1"]


def test_the_tools_wait_for_review(mw, shop):
    fields = {"intent": "wip", "summary": "s", "decision": "Delete rows after 90 days", "why": "The contract"}
    saved = use(mw, "save_coding_memory", files=[], commitSha="HEAD", followUps=["measure"], **fields)
    assert saved["pending"] and "intent says little" in saved["warnings"][0]
    questions = {
        "search_coding_memory": {
            "query": "unheard",
            "files": [f"{shop}/src/audit.py"],
            "repoPath": str(shop),
        },
        "get_commit_memory": {"commitSha": Checkout(str(shop)).commit("HEAD").sha[:8]},
        "get_file_memories": {"filePath": "src/audit.py"},
        "get_recent_memories": {"repoPath": str(shop)},
    }
    assert [use(mw, name, **each)["memories"] for name, each in questions.items()] == [[]] * 4
    assert json.loads(mw("why", "export"))["memories"] == []
    assert [each["id"] for each in mw.json("memory", "pending")] == [1]
    assert "1 pending decision" in mw.call("why", "src/audit.py:1").errors[0]
    mw("memory", "approve", "1")
    for name, each in questions.items():
        (found,) = use(mw, name, **each)["memories"]
        assert (found["id"], found["followUps"], found["isStale"]) == (saved["id"], ["measure"], False)
    assert use(mw, "get_recent_memories", repoId="other", repoPath=str(shop))["memories"] == []
    with pytest.raises(MwError, match="not one commit"):
        use(mw, "save_coding_memory", files=[], commitSha="feedbeef", **fields)


def test_only_what_reads_goes_to_the_daemon():
    from memorywhale.cli.why import reading, why

    forwarded = {name for name in why.commands if forwarded_name(["why", name])}
    assert forwarded == {command.name for command in reading.COMMANDS}
