import json
from datetime import UTC, datetime

import pytest
from memorywhale.chats.given import import_session
from memorywhale.core.ids import Ref
from memorywhale.recall.removal import remove
from memorywhale.recall.search import Scope, explain, search
from memorywhale.recall.search.questions.dates import dates_in
from memorywhale.store import passages, stretches
from memorywhale.store.database import Store

NOW = datetime(2026, 3, 11, 15, tzinfo=UTC)  # a Wednesday


def add(store, name, lines, day="2026-01-10", speakers=(None, None), **more):
    messages = [
        {
            "role": ("user", "assistant")[n % 2],
            "name": speakers[n % 2],
            "content": line,
            "at": f"{day}T12:00:00Z",
        }
        for n, line in enumerate(lines)
    ]
    session = {"session_id": name, "provider": "claude", "messages": messages} | more
    import_session(store, json.dumps(session).encode(), "/work")


@pytest.fixture
def store(direct):
    store = Store(direct.data)
    add(store, "out", ["Is Redis worth keeping?", "Not at this volume.", "Then we are dropping it."])
    add(
        store,
        "in",
        ["Put Redis before the catalogue, as cache_v2.", "Done, with a rollback."],
        provider="codex",
        cwd="/shop",
    )
    add(store, "may", ["My trip to Lisbon was lovely.", "Lucky you."], "2023-05-08", ("Caroline", "Mel"))
    add(store, "june", ["My trip to Oslo was wet.", "Poor you."], "2023-06-20", ("Caroline", "Mel"))
    add(store, "other", ["My trip to Rome was a trip!", "I bought a kayak."], "2023-05-09", ("Jo", "Sam"))
    return store


def found(store, query, **options):
    return [hit.conversation for hit in search(store, query, zone=UTC, **options)]


def test_a_question_finds_its_conversation(store):
    expected = {
        "when did we decide to drop redis?": "out",
        "what did Caroline say about her trip in May?": "may",
        "What did Caroline\u2019s trip on 20 June, 2023 involve?": "june",
        "where did jo travel to": "other",
        "What did Sam buy?": "other",
        "what did we talk about on June 20th?": "june",
        "why did we add cache_v2?": "in",
        "what about the roll back?": "in",
        "redis dropped": "out",
    }
    assert {query: found(store, query)[0] for query in expected} == expected


def test_what_is_absent_finds_nothing(store):
    absent = ["zanzibar", "what did we say about zanzibar?", "why did we add cache_v3?", "redis key-12"]
    for query in [*absent, "redis zanzibar", 'redis "dropped"', "what is it?", 'what is " OR * NEAR(?']:
        assert found(store, query) == [], query


def test_filters_hold_for_questions(store):
    question = "when did we decide to drop redis?"
    assert found(store, question, scope=Scope(agents=("codex",))) == ["in"]
    assert found(store, question, scope=Scope(cwd="/shop")) == ["in"]
    assert found(store, question, scope=Scope(mode="lessons")) == []
    assert found(store, "where was the trip? after:2023-06-01") == ["june"]


def test_one_conversation_does_not_fill_the_page(store):
    add(store, "long", [f"Redis again, for the {n}th time. {'More words. ' * 20}" for n in range(600)])
    for query in ("redis", "what about redis?"):
        assert sorted(found(store, query, limit=3)) == ["in", "long", "out"]


def test_stretches_follow_their_turns(store):
    lines = [f"Line {n} of filler. {'More words. ' * 20}" for n in range(90)]
    for count in (1, 2, 40, 41, 90):
        add(store, "long", lines[:count], title="Walruses")

    def said():
        ids = store.rows("SELECT id FROM stretches WHERE conversation_id = 6 ORDER BY last_turn")
        return [
            line.decode().strip()
            for each in stretches.read(store, [x for (x,) in ids])
            for line in each.lines
        ]

    assert said() == ["Walruses", *map(str.strip, lines)]
    assert found(store, "which one was about the walrus?") == ["long"]
    (hit,) = search(store, '"Line 50 of"')
    with store.writing():
        passages.erase(store, [hit.id])
    assert said() == ["Walruses", *map(str.strip, lines[:50] + lines[51:])]
    store.execute("INSERT INTO stretch_index (stretch_index) VALUES ('integrity-check')")


def test_forgetting_leaves_no_word_or_stem(direct, store):
    add(
        store,
        "secret",
        ["We were quokkafying it.", "Good pelicans."],
        speakers=("Zebulonia", "Al"),
        title="Xylophoning",
    )
    store.close()
    for word in ("quokkafying", "Zebulonia", "Xylophoning"):
        direct.text("mw", "forget", "--yes", word)
        assert direct.files_holding(word[:7]) == []
    assert [hit["conversation"] for hit in direct.json("search", "what about the pelican?")] == ["secret"]


@pytest.mark.parametrize("padding", [0, 40], ids=["in place", "by rewriting"])
def test_removing_leaves_no_word_or_stem(direct, store, padding):
    add(store, "secret", ["We were quokkafying it.", *["so " * 10_000] * padding])
    assert direct.files_holding("quokkaf")
    remove(store, [], [store.value("SELECT max(id) FROM conversations")])
    assert direct.files_holding("okkaf") == []
    assert found(store, "when did we drop redis?")[0] == "out"


def test_an_answer_is_explained_with_its_score(store):
    hit = search(store, question := "when did we decide to drop redis?")[1]
    assert explain(store, Ref.of(hit.id), question).score == hit.score


@pytest.mark.parametrize(
    ("text", "first", "end"),
    [
        ("on 8 may 2023", "2023-05-08", "2023-05-09"),
        ("on may 8th, 2023", "2023-05-08", "2023-05-09"),
        ("on 2023-05-08", "2023-05-08", "2023-05-09"),
        ("the last week of dec. 2023", "2023-12-01", "2024-01-01"),
        ("on the 8th of feb", "2026-02-08", "2026-02-09"),
        ("in summer 2022", "2022-06-01", "2022-09-01"),
        ("in 2021", "2021-01-01", "2022-01-01"),
        ("yesterday", "2026-03-10", "2026-03-11"),
        ("last week", "2026-03-02", "2026-03-09"),
        ("last month", "2026-02-01", "2026-03-01"),
        ("last friday", "2026-03-06", "2026-03-07"),
        ("three days ago", "2026-03-08", "2026-03-09"),
    ],
)
def test_dates_are_read(text, first, end):
    span = dates_in(f"what broke {text}?", NOW)[0][-1]
    assert [datetime.fromtimestamp(ms / 1000, UTC).date().isoformat() for ms in span] == [first, end]


def test_what_only_looks_like_a_date_is_none():
    for text in (
        "what may break?",
        "why 2048 bits?",
        "on 31 february 2023",
        "on 2023-19-39",
        "the fall back",
    ):
        assert dates_in(text, NOW)[0] == []


def test_the_command_line(direct, store):
    direct.remember("redis-cli", "ping")
    direct.write(".claude/projects/-work/memory/MEMORY.md", "Redis runs on the small box.\n")
    direct.text("mw", "index")

    def sources(*options):
        return sorted({(hit["source"], hit["agent"]) for hit in direct.json("search", "redis", *options)})

    said = [("conversation", "claude"), ("conversation", "codex")]
    assert sources() == [("command", "terminal"), *said]
    assert (
        sources("--content", "conversations") == sources("--source", "codex", "--source=Claude-Code") == said
    )
    assert sources("--content", "memories") == [("document", "claude")]
    assert sources("--content", "all", "--source", "claude") == [said[0], ("document", "claude")]
    assert "'cloud' is not an agent" in direct.refusal("mw", "search", "redis", "--source", "cloud", status=2)
    head, snippet, how = direct.text("mw", "search", "catalogue").splitlines()
    assert "codex user" in head and "ago  /shop" in head and "before the catalogue" in snippet
    assert "before the catalogue" in direct.text(*how.removeprefix("  read on: ").split())
