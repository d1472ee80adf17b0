"""A data directory of format 17, made by real use. Its last terminal was killed in mid-command."""

import io
import json
import tarfile
from pathlib import Path

import pytest
import zstandard
from commandline import Mw
from memorywhale.ingest import saving
from memorywhale.store import passages

SHOP = "/home/ann/shop"
COLOURED = r"printf '\033[1;31mcrimson\033[0m plain \033[38;2;1;2;3m找不到文件\033[0m\n'"
RUNS = {
    1: ("cd shop", 0, ""),
    3: ("sed -i s/summ/sum/ cart.py", 0, ""),
    4: ("python cart.py", 0, "3\n"),
    5: ("sh build.sh", 2, "error: libwidget is not configured\n"),
    6: ("touch ../configured", 0, ""),
    7: ("sh build.sh", 0, "built\n"),
    8: (COLOURED, 0, "crimson plain 找不到文件\n"),
    9: (
        "seq -f 'line %g NullPointerCheck' 4000",
        0,
        "".join(f"line {n} NullPointerCheck\n" for n in range(1, 4001)),
    ),
    10: ("echo twin | rev", 0, "niwt\n"),
    11: ("echo twin | rev", 0, "niwt\n"),
    12: ("echo door code [REDACTED]", 0, "door code [REDACTED]\n"),
    14: (r"printf '10%%\r100%% fetched\n'; sleep 1.5; echo afterwards", 0, "100% fetched\nafterwards\n"),
    17: ("sh -c 'echo wrapped narwhal'", 0, "wrapped narwhal\n"),
    18: ("deploy staging", 1, "spoken\ncomplaint"),
    19: ("kubectl get pelicans", None, ""),
    20: ("du -sh baskets", 0, "12K ocelot"),
    21: (
        r"seq -f 'step %g' 60; printf 'halfway marmot\n'; sleep 600",
        None,
        "".join(f"step {n}\n" for n in range(1, 61)) + "halfway marmot\n",
    ),
}
ANSWER = "2000000004"
HITS = {
    "crimson": {"c:8"},
    "不到": {"c:8"},
    "Pointer": {"c:9"},
    "line 3999": {"c:9"},
    "niwt": {"c:11"},
    "narwhal": {"c:17"},
    "complaint": {"c:18"},
    "pelicans": {"c:19"},
    "ocelot": {"c:20"},
    "marmot": {"c:21"},
    "tuning": {"s:1"},
    "libwidg": {"n:1", "c:5"},
    "risky": {"n:2"},
    "Paris": {"n:4"},
    "arithmetic": {"n:5"},
    "Validate": {"n:7"},
    "gecko": {"n:9", "n:10"},
    "redis": {ANSWER},
    "why did we drop redis?": {ANSWER},
    # Superseded, waiting for review, removed or forgotten.
    **{word: set() for word in ("Berlin", "Blueprints", "walrus", "lemurs", "yaks", "quokka")},
}


@pytest.fixture
def mw(direct):
    packed = Path(__file__).with_name("format17.tar.zst").read_bytes()
    direct.data.create()
    with tarfile.open(fileobj=io.BytesIO(zstandard.decompress(packed))) as archive:
        for member in archive:
            if member.isfile():
                direct.write(Path(direct.data.root, member.name), archive.extractfile(member).read())
            else:
                Path(direct.data.root, member.name).mkdir(exist_ok=True)
    assert direct.sql("PRAGMA user_version") == [(17,)]
    opened = Mw(direct)
    saving.catch_up(opened.store)
    yield opened
    assert direct.sql("PRAGMA integrity_check") == [("ok",)]
    assert direct.sql("PRAGMA foreign_key_check") == []


def fields(records, *names):
    return [tuple(record[name] for name in names) for record in records]


def test_runs_and_sessions_are_whole(mw):
    assert {run["id"] for run in mw.json("history", "--limit", 50)} == {*RUNS, 2, 15, 16}
    for number, expected in RUNS.items():
        assert fields([mw.json("show", f"c:{number}")], "command", "exit_code", "output") == [expected]
    assert fields([mw.json("show", "c:18")], "stdout", "stderr") == [("spoken", "complaint")]
    assert fields(mw.json("list"), "id", "status", "project", "run_count", "machine") == [
        (2, "interrupted", None, 1, "laptop"),
        (1, "finished", "shop", 15, "laptop"),
    ]


def test_colours_and_times_are_kept(mw):
    events = [json.loads(line) for line in mw("export", "--cast", 1).splitlines()[1:]]

    def showing(text):
        return next((at, shown) for at, kind, shown in events if kind == "o" and text in shown)

    coloured = showing("\x1b[38;2;1;2;3m找不到文件")[1]
    assert "mcrimson\x1b[" in coloured
    assert 1.4 < showing("afterwards\r\n")[0] - showing("100% fetched")[0] < 1.7


def test_fixes_keep_their_evidence(mw):
    (edit,) = mw.json("fix", "c:2")["fixes"]
    assert fields([edit], "step_run_ids", "retry_run_id") == [([3], 4)]
    assert "-    return summ(prices)\n+    return sum(prices)\n" in edit["edits"][0]["diff"]
    assert mw.json("fix", "c:5")["fixes"][0]["summary"] == "touch ../configured"
    assert "configure libwidget before the first build" in mw("fix", "c:5")


def test_conversations_keep_their_turns_and_usage(mw):
    assert fields(mw.json("chats"), "source", "turn_count") == [("claude", 3)]
    assert fields(mw.json("chat", "0dc1c6ad")["turns"], "role", "text", "run") == [
        ("user", "Should we keep redis for the baskets?", None),
        ("tool", "$ du -sh baskets\n12K ocelot", "c:20"),
        ("assistant", "We dropped redis because the baskets fit in SQLite.", None),
    ]
    assert fields([mw.json("usage")["total"]], "requests", "input", "output", "cache_read") == [
        (2, 200, 40, 14)
    ]
    (document,) = mw.found("heron", "source:document")
    assert "Invoices are numbered by the heron service." in mw("show", document)


def test_notes_of_every_kind_and_what_ties_them(mw):
    assert fields(mw.json("memory", "list"), "id", "kind", "text") == [
        (10, "lesson", "never cache gecko images on staging hosts"),
        (9, "lesson", "always cache the gecko thumbnails"),
        (2, "mark", "before the risky flash"),
        (1, "lesson", "configure libwidget before the first build"),
    ]
    assert "Paris" in mw("fact", "recall", "Alice")
    assert "Berlin" in mw("fact", "recall", "Alice", "--mode", "historical", "--valid-time", "2026-02-01")
    assert fields(mw.json("why", "search", "arithmetic"), "why", "files") == [
        ("It needs no dependency.", ["cart.py"])
    ]
    assets = " ".join(mw("asset", "list", "--all").split())
    assert "n:7 v2 skill approved shop reviewer Release check" in assets
    assert "n:8 v1 llm_wiki candidate shop Wiki: Blueprints" in assets
    assert fields(mw.json("links", "c:8"), "ref", "relation") == [("n:2", "shown-by")]
    assert fields(mw.json("feedback", "list"), "ref", "kind", "actor") == [("n:1", "helpful", "sam")]
    assert fields(mw.json("contradictions", "list"), "left_id", "status") == [(3000000009, "pending")]
    assert fields(mw.json("recipe", "list"), "command", "run_ids") == [("sh build.sh", [7])]
    assert all(part in mw("case", "show", 1) for part in ("Broken build", "unconfigured", "c:5", "c:7"))
    (call,) = mw.json("code", "callers", "total", "--root", SHOP)["calls"]
    assert (call["caller"]["name"], call["resolution"]) == ("checkout", "resolved")


def test_search_finds_the_same_before_and_after_indexing(mw):
    assert {query: set(mw.found(query)) for query in HITS} == HITS
    while passages.index_waiting(mw.store, 1 << 20):
        pass
    assert {query: set(mw.found(query)) for query in HITS} == HITS
    assert mw.found("libwidget", "--failed", "--project", "shop") == ["c:5"]


def test_what_was_removed_or_forgotten_stays_so(mw):
    assert mw.count("tombstones") == 3
    mw.session(("cat codes", "quokka-7731-zebra opens it\nniwt\n", 0))
    assert mw.json("show", "c:22")["output"] == "[REDACTED] opens it\nniwt\n"
    assert set(mw.found("niwt")) == {"c:11", "c:22"}
    assert [word for word in ("walrus", "lemurs", "yaks", "quokka") if mw.holds(word)] == []


@pytest.mark.parametrize(
    ("target", "word"),
    [
        ("c:8", "crimson"),
        ("c:9", "PointerCheck"),
        ("c:19", "pelicans"),
        ("2", "marmot"),
        ("n:2", "risky"),
        ("chat 0dc1c6ad", "redis"),
    ],
)
def test_removal_leaves_no_trace_and_spares_the_rest(mw, target, word):
    assert mw.holds(word)
    mw("rm", *target.split())
    assert not mw.holds(word)
    assert (mw.found(word), mw.found("narwhal"), mw.found("Paris")) == ([], ["c:17"], ["n:4"])


def test_a_shared_text_outlives_one_of_its_runs_and_can_be_forgotten(mw):
    mw("rm", "c:11")
    assert (mw.found("niwt"), mw.json("show", "c:10")["output"]) == (["c:10"], "niwt\n")
    mw("forget", "--yes", "niwt")
    assert (mw.found("niwt"), mw.json("show", "c:10")["output"]) == ([], "[REDACTED]\n")
    assert not mw.holds("niwt")
