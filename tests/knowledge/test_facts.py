import random
import time

import pytest
from memorywhale.knowledge import asking
from memorywhale.knowledge.facts import claims
from memorywhale.knowledge.facts.adding import Statement, add_fact
from memorywhale.knowledge.facts.names import names_in
from memorywhale.knowledge.remembering import Origin

JANUARY, MARCH, MAY = "2026-01-01T00:00:00Z", "2026-03-01T00:00:00Z", "2026-05-01T00:00:00Z"


def add(mw, text, *options):
    return mw.json("fact", "add", text, *options)["fact"]


def recalled(mw, query, *options):
    return [each["text"] for each in mw.json("fact", "recall", query, *options)["items"]]


def texts(facts):
    return [each["text"] for each in facts]


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ("I like tea", "I like hiking", None),
        ("I prefer tea", "I prefer dark mode", None),
        ("I like tea", "I love tea", None),
        ("I like tea", "i HATE Tea.", "replaces"),
        ("I like tea", "I don\u2019t like tea anymore", "replaces"),
        ("I prefer vim as my editor", "I prefer emacs as my editor", "replaces"),
        ("I prefer vim as my editor", "I prefer zsh as my shell", None),
        ("My favourite colour is red", "My favourite colour is blue", "replaces"),
        ("I like C", "I hate C++", None),
        ("Alice lives in Berlin", "Alice moved to Paris", "replaces"),
        ("Alice is in Berlin", "Alice is in Paris", "disputes"),
        ("Alice is in Berlin", "Alice is in marketing", None),
        ("Alice is in Berlin", "Bob is in Paris", None),
        ("Alice is tall", "Alice is a doctor", None),
        ("Alice is tall", "Alice is not tall", "disputes"),
        ("The port is 80", "the port is 443", "disputes"),
        ("The port is 80", "The port is now 443", "replaces"),
        ("The port is 80", "The port is not 443", None),
        ("The port is 80", "The port is open", None),
        ("The offset is 5", "The offset is -5", "disputes"),
        ("The database is Postgres", "The database is flaky", None),
        ("The database is Postgres", "The database is mysql", "disputes"),
        ("staging is up", "staging is down", "disputes"),
        ("staging is not up", "staging is down", None),
        ("I live in Oslo", "I am in Rome now", None),
        ("I live in Oslo", "I am not in Oslo", None),
        ("Eve is 30", "Eve is 180 cm tall", None),
        ("Eve is 30 years old", "Eve is now 31 years old", "replaces"),
        ("The timeout is 30 seconds", "The timeout is 2 minutes", "disputes"),
        ("The database is Postgres", "The database is encrypted", None),
        ("The cache is Redis", "The cache is now warm", None),
        ("The job is on Monday", "The job is on Linux", None),
        ("The job is on Monday", "The job is now on Tuesday", "replaces"),
        ("It is red", "It is blue", None),
        ("The port was 80", "The port is 443", None),
        ("Alice is in Berlin and Bob is in Rome", "Alice moved to Paris", None),
        ("I like tea. The port is 80.", "I hate tea", None),
    ],
)
def test_what_one_sentence_does_to_another(first, second, outcome):
    old, new = claims.claim_in(first), claims.claim_in(second)
    clash = old and new and old[1] == new[1] and claims.conflict(new[0], old[0])
    assert (("replaces" if new[0].is_news else "disputes") if clash else None) == outcome


def test_names_are_runs_of_capitalised_words():
    text = "The Eiffel Tower is near Alice Chen's flat, Bob. I'm told [REDACTED] uses C++"
    assert names_in(text) == ["Eiffel Tower", "Alice Chen", "Bob", "C++"]


def test_a_superseded_fact_leaves_recall_and_search_and_stays_in_history(mw):
    add(mw, "I prefer tea", "--user", "u1", "--at", JANUARY)
    add(mw, "I like hiking", "--user", "u1", "--at", JANUARY)
    add(mw, "I prefer tea", "--user", "u2")
    assert "supersedes  n:1" in mw(
        "fact", "add", "--user", "U1", "--text", "I prefer coffee to tea", "--at", MARCH
    )
    ask = ("what do I prefer", "--user", "u1")
    assert sorted(recalled(mw, *ask)) == ["I like hiking", "I prefer coffee to tea"]
    assert sorted(mw.found("tea")) == ["n:3", "n:4"]
    then = mw.json("fact", "recall", *ask, "--mode", "historical", "--valid-time", "1767225601000")
    assert (
        texts(then["items"])
        == texts(then["timeline"]["world_truth_at_time"])
        == ["I prefer tea", "I like hiking"]
    )
    assert then["timeline"]["chains"] == [[1, 4]]
    related = mw.json("fact", "recall", "coffee", "--mode", "associative")["items"]
    assert [(each["id"], each["state"]) for each in related] == [(4, "active"), (1, "superseded")]
    old = mw.json("fact", "explain", "--id", "n:1")
    assert (old["fact"]["valid_to"], old["superseded_by"]["id"]) == (MARCH, 4)
    assert mw.json("show", "n:1")["state"] == "superseded"


def test_a_preference_ends_only_that_for_a_rival(mw):
    said = [
        "I prefer vim",
        "I like nano",
        "I prefer tabs",
        "I prefer make",
        "I prefer emacs as my mail reader",
    ]
    for text in said:
        add(mw, text)
    assert len(recalled(mw, "prefer")) == 5
    replaced = [
        mw.json("fact", "add", text)["supersedes"] for text in ("I prefer Emacs", "I prefer ninja over make")
    ]
    assert list(map(texts, replaced)) == [["I prefer vim"], ["I prefer make"]]


def test_the_two_clocks_differ(mw):
    add(mw, "Alice lives in Berlin", "--at", JANUARY)
    add(mw, "Alice moved to Paris", "--valid-from", MARCH, "--at", MAY)
    found = mw.json("fact", "timeline", "alice", "--valid-time", "2026-04-01", "--recorded-time", "2026/4/1")
    assert texts(found["world_truth_at_time"]) == texts(found["current_truth"]) == ["Alice moved to Paris"]
    assert texts(found["agent_belief_at_time"]) == ["Alice lives in Berlin"]
    assert recalled(mw, "alice", "--at", "2026-04-01 09:00") == ["Alice lives in Berlin"]
    assert recalled(mw, "alice", "--at", "2025-04-01") == []


def test_news_in_any_order_gives_the_same_history(mw):
    moves = [(f"202{year}-01-01", f"Alice moved to Town{year}") for year in range(5)]
    for seed in range(4):
        for day, text in random.Random(seed).sample(moves, 5):
            add(mw, text, "--valid-from", day, "--world", seed)
        assert recalled(mw, "alice", "--world", seed) == ["Alice moved to Town4"]
        for day, text in moves:
            assert recalled(mw, "", "--world", seed, "--valid-time", day.replace("-01-", "-06-")) == [text]


def test_only_the_valid_period_is_retrieved(mw):
    add(mw, "The port is 80", "--at", JANUARY)
    assert add(mw, "The port is 70", "--valid-from", MARCH, "--valid-to", MAY)["state"] == "ended"
    assert add(mw, "The port is 90", "--valid-from", "2999-01-01")["state"] == "upcoming"
    assert (recalled(mw, "port"), mw.found("port")) == (["The port is 80"], ["n:1"])
    assert recalled(mw, "port", "--valid-time", "2999-06-01") == ["The port is 90"]
    assert add(mw, "staging is down", "ttl:1h")["valid_to"]
    mw("memory", "stale", "2")
    assert mw.json("show", "n:2")["valid_to"] == MAY


@pytest.mark.parametrize(
    ("settling", "left"),
    [
        (("memory", "supersede", "1", "2"), [2]),
        (("memory", "supersede", "2", "1"), [1]),
        (("contradictions", "reject", "1"), [1, 2]),
        (("rm", "n:2"), [1]),
    ],
)
def test_a_contradiction_is_shown_and_can_be_settled(mw, settling, left):
    add(mw, "The port is 80", "--at", JANUARY)
    assert recalled(mw, "port") == ["The port is 80"]
    assert add(mw, "The port is 443", "--at", MARCH)["state"] == "contradicted"
    shown = mw("fact", "recall", "port")
    assert all(part in shown for part in ("is 80", "is 443", "flag 1", "mw memory supersede"))
    assert recalled(mw, "port") == []
    assert recalled(mw, "port", "--at", "2026-02-01") == ["The port is 80"]
    mw(*settling)
    for times in ((), ("--valid-time", MAY)):
        found = mw.json("fact", "recall", "port", *times)
        assert (sorted(each["id"] for each in found["items"]), found["withheld"]) == (left, [])
    assert all(flag["status"] != "pending" for flag in mw.json("contradictions", "list"))


def test_topics_ids_and_confidence_override_the_patterns(mw):
    add(mw, "Deploys go out on Mondays", "--topic", "deploy day")
    add(mw, "We deploy every Friday", "--topic", "Deploy Day")
    add(mw, "Nobody deploys in August", "--supersedes", "n:2")
    assert recalled(mw, "deploying") == ["Nobody deploys in August"]
    add(mw, "I like tea")
    add(mw, "I hate tea", "--confidence", "0.2")
    add(mw, "I dislike tea", "--on-conflict", "none")
    found = mw.json("fact", "recall", "tea")
    assert (len(found["items"]), [each["fact"]["id"] for each in found["withheld"]]) == (2, [5])
    assert mw.json("fact") == mw.json("fact", "recall")
    assert mw("fact", "add", "i like TEA") == "known already as n:4\n"


def test_an_agents_fact_displaces_nothing_until_it_is_approved(mw):
    add(mw, "Alice lives in Berlin")
    add_fact(mw.store, Statement(text="Alice moved to Oslo"), Origin(agent="codex"))
    assert recalled(mw, "alice", "--mode", "associative") == ["Alice lives in Berlin"]
    assert mw.json("fact", "entities", "Oslo")["decision"] == "new"
    assert [each["id"] for each in mw.json("memory", "pending")] == [2]
    mw("memory", "approve", "2")
    assert recalled(mw, "alice") == ["Alice moved to Oslo"]
    assert mw.json("fact", "entities", "Oslo")["decision"] == "resolved"


def test_worlds_are_a_tree_that_scopes_recall_and_conflicts(mw):
    add(mw, "The port is 1", "--world", "work")
    add(mw, "The port is 2", "--world", "Work / infra/db/", "--external")
    add(mw, "The port is 3", "--world", "work-old")
    assert sorted(recalled(mw, "port", "--world", "WORK")) == ["The port is 1", "The port is 2"]
    assert [tuple(each.values()) for each in mw.json("fact", "worlds")] == [
        ("work", None, "mixed", 1, 2),
        ("work/infra", "work", "exocortex", 0, 1),
        ("work/infra/db", "work/infra", "exocortex", 1, 1),
        ("work-old", None, "endocortex", 1, 1),
    ]
    assert [each["name"] for each in mw.json("fact", "worlds", "--zone", "endocortex")] == [
        "work",
        "work-old",
    ]


def test_runs_ground_a_fact_until_they_are_old_or_removed(mw):
    mw.session(
        ("python --version", "Python 3.11.2\n", 0),
        ("ss -l", "tcp LISTEN *:8443\n", 0),
        ("echo the moon is cheese", "the moon is cheese\n", 0),
        ("check", "the cache is not warm\nsetting up staging\nlib depends on app\n", 0),
    )
    assert [each["ref"] for each in add(mw, "The python version is 3.11.2")["evidence"]] == ["c:1"]
    add(mw, "The staging port is 8443", "--ground", "c:2")
    unshown = (
        "The moon is cheese",
        "The cache is warm",
        "staging is up",
        "app depends on lib",
        "Python is slow",
    )
    assert [add(mw, text)["evidence"] for text in (*unshown, "My python version is 3.11")] == [[]] * 6
    assert len(recalled(mw, "", "--mode", "world-grounded")) == 2
    mw("rm", "c:2")
    assert recalled(mw, "", "--mode", "world_grounded") == ["The python version is 3.11.2"]
    mw.grow_old(37)
    assert recalled(mw, "python", "--mode", "world_grounded") == []


def test_an_external_fact_grounds_a_belief_that_agrees_and_supersedes_one_that_does_not(mw):
    add(mw, "The port is 80")
    add(mw, "The port of Oslo has ships", "--external")
    assert recalled(mw, "port", "--mode", "world_grounded") == []
    add(mw, "the port is 80", "--source", "nmap")
    assert recalled(mw, "port", "--mode", "world_grounded") == ["The port is 80"]
    add(mw, "The port is 81", "--external")
    assert recalled(mw, "port", "--mode", "world_grounded") == []
    assert sorted(mw.found("port")) == ["n:2", "n:4"]


def test_entities_merge_only_by_an_alias_and_part_when_it_goes(mw):
    add(mw, "Alice Chen leads the team")
    add(mw, "Ali wrote the parser")
    alice = mw.json("fact", "entities", "--query", "alice  CHEN")["entity"]
    near = mw.json("fact", "entities", "Alice Chan")
    assert (near["decision"], near["candidates"][0]["id"]) == ("candidate", alice["id"])
    assert mw.json("fact", "entities", "Bob")["decision"] == "new"
    assert alice["id"] in mw.refusal("fact", "timeline", "Alice Chan")
    add(mw, "a nickname", "--alias", "Ali=Alice Chen")
    assert mw.json("fact", "entities", "ali")["entity"]["aliases"] == ["Ali"]
    assert len(mw.json("fact", "timeline", "--entity", alice["id"])["entries"]) == 3
    assert "Alice Chen leads the team" in recalled(mw, "what does Ali do")
    mw("rm", "n:3")
    assert mw.json("fact", "entities", "ali")["entity"]["id"] != alice["id"]
    assert [each["name"] for each in mw.json("fact", "entities")] == ["Ali", "Alice Chen"]


def test_one_name_with_two_types_is_two_entities(mw):
    add(mw, "Mercury ships in May", "--entity", "Mercury:project")
    add(mw, "Mercury sang", "--entity", "mercury:person")
    found = mw.json("fact", "entities", "Mercury")
    assert (found["decision"], [each["type"] for each in found["candidates"]]) == (
        "candidate",
        ["person", "project"],
    )
    assert texts(mw.json("fact", "timeline", found["candidates"][0]["id"])["entries"]) == ["Mercury sang"]
    assert "different types" in mw.refusal("fact", "add", "same", "--alias", "Hg:thing=Mercury")


def test_removing_and_forgetting_take_what_was_derived(mw):
    add(mw, "Zqxville is in Qqland", "--alias", "Zqnick=Zqxville", "--world", "zqworld")
    mw("rm", "n:1")
    assert not any(mw.holds(text) for text in ("Zqxville", "zqxville", "Qqland", "Zqnick", "zqworld"))
    assert (mw.count("mentions"), mw.json("fact", "worlds")) == (0, [])
    add(mw, "Alice is in Zqhideout 77 north", "--alias", "Zqcover=Alice")
    mw("forget", "Zqhideout 77", "--yes")
    mw("forget", "Zqcover", "--yes")
    assert not any(mw.holds(text) for text in ("Zqhideout", "zqhideout", "Zqcover", "zqcover"))
    (left,) = mw.json("fact", "recall", "alice")["items"]
    assert (left["entities"], left["claim"], mw.count("mentions")) == (["Alice"], None, 1)
    token = "ghp_" + "Zq7" * 12
    add(mw, f"The token is {token}", "--source", token)
    assert not mw.holds(token)


def test_facts_are_not_lessons(mw):
    mw.session(("make", "error: linker zqld not found\n", 2))
    add(mw, "error: linker zqld not found")
    assert mw.json("memory", "list", "--all") == []
    assert "n:1" not in mw("context") + mw("hint", "c:1")
    assert mw("remember", "error: linker zqld not found") == "remembered n:2\n"


def test_the_index_finds_an_old_match_among_many(mw, monkeypatch):
    monkeypatch.setattr(asking, "_FEW", 3)
    add(mw, "The backup server runs nightly", "--at", JANUARY, "--world", "ops")
    for number in range(24):
        add_fact(mw.store, Statement(text=f"backup {number} done", world="ops"), Origin())
        add_fact(mw.store, Statement(text=f"server {number} booted"), Origin())
    for options in ((), ("--world", "ops"), ("--valid-time", str(time.time_ns() // 10**6))):
        assert recalled(mw, "when do backups of the servers happen", "--k", "1", *options) == [
            "The backup server runs nightly"
        ]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("add", "x", "--at", "03/04/2026"), "--at"),
        (("add", "x", "--at", "1767225600"), "milliseconds"),
        (("add", "x", "--at", "2999-01-01"), "--valid-from"),
        (("add", "x", "--valid-from", MAY, "--valid-to", MARCH), "--valid-to"),
        (("add", "x", "--confidence", "nan"), "--confidence"),
        (("add", "x", "--on-conflict", "merge"), "supersede"),
        (("add", "x", "--world", "/"), "--world"),
        (("add", "x", "--alias", "Ali"), "ALIAS=NAME"),
        (("add", "x", "--ground", "c:9"), "c:9"),
        (("add", "x", "--supersedes", "n:9"), "n:9"),
        (("add", " "), "empty"),
        (("recall", "x", "--mode", "loose"), "world_grounded"),
        (("recall", "x", "--valid-time", "9" * 16), "--valid-time"),
        (("worlds", "--zone", "cortex"), "exocortex"),
        (("explain", "n:9"), "n:9"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(mw, arguments, named):
    ending = mw.call("fact", *arguments)
    assert (bool(ending.status), named in ending.errors[0], mw.count("notes")) == (True, True, 0)


def test_a_recorded_terminal_and_the_daemon(box):
    terminal = box.shell()
    assert b"added n:1" in terminal.run("mw fact add 'I like zqtea' --at 2026-01-01")
    assert b"I like" in terminal.run("mw fact recall what do I like | cut -c1-36")
    assert box.text("mw", "fact", "recall") == box.text(
        "mw", "fact", "recall", env={"MEMORYWHALE_NO_DAEMON": "1"}
    )
    box.runs(2)
    box.text("mw", "rm", "n:1")
    assert not any("fact add" in run["command"] for run in box.runs())
