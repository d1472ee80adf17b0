"""The derived totals say what the rows say, whatever is done to the rows."""

from collections import Counter
from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

import pytest
from commandline import Mw
from memorywhale.chats import prices
from memorywhale.chats.usage import usage

START = 1_773_338_400_000  # 2026-03-12 18:00 UTC, half an hour before midnight in India
MODELS = ("claude-sonnet-4-5", "claude-opus-4-6", "grok-4-fast", "deepseek-chat", "unheard-of")
# A change of Opus's price, and of DeepSeek's half an hour later, lie six hours on.
HOURS = (0, 6)


@pytest.fixture
def mw(direct):
    opened = Mw(direct)
    yield opened
    opened.store.close()


def add_requests(store, chance, count):
    own = {"machine": "m", "change": 1}
    for number in range(1, 5):
        about = {"engine": "claude", "native_id": "", "kind": "main", "started_at": 0, "updated_at": 0}
        store.insert("conversations", own | about | {"id": number, "uid": str(number)})
    for number in range(count):
        request = dict.fromkeys(("cache_write_5m", "cache_write_1h", "reasoning"), 0) | {
            "uid": str(number),
            "conversation_id": chance.randint(1, 4),
            "created_at": START + chance.choice(HOURS) * 3_600_000 + chance.randrange(3_600_000),
            "model": chance.choice(MODELS),
            "provider": "",
            "tier": "",
            "input": chance.choice((0, 50, 100_000, 128_000)),
            "cache_read": chance.choice((0, 1, 100_001)),
            "output": chance.choice((0, 700)),
            "cost": chance.choice((None, None, 0, 0.3)),
        }
        store.insert("usage", own | request)


def one_by_one(store, zone, since):
    requests, costs = Counter(), Counter()
    for at, model, fresh, cached, output, cost in store.rows(
        "SELECT created_at, model, input, cache_read, output, cost FROM usage WHERE created_at >= ?", since
    ):
        if fresh + cached + output or cost:
            day = datetime.fromtimestamp(at / 1000, zone).date().isoformat()
            rates = prices.rates(model, "", "", at, fresh + cached)
            requests[day] += 1
            costs[day] += cost or (rates.cost(1, [fresh, output, cached, 0, 0]) if rates else 0)
    return [(day, requests[day], pytest.approx(costs[day])) for day in sorted(requests)]


def test_sums_of_usage_follow_every_change(mw):
    with mw.store.writing():
        add_requests(mw.store, Random(0), 300)
    for change in (
        "SELECT 1",
        "UPDATE usage SET input = input + 90000, cost = NULL WHERE id % 5 = 0",
        "UPDATE usage SET model = 'claude-sonnet-4-5', created_at = created_at + 1800000 WHERE id % 7 = 0",
        "UPDATE usage SET conversation_id = 1 WHERE id % 11 = 0",
        "DELETE FROM usage WHERE id % 3 = 0",
        "DELETE FROM conversations WHERE id = 2",
    ):
        mw.store.execute(change)
        for zone, since in (("UTC", 0), ("Asia/Kolkata", 0), ("UTC", START + 1_234_567)):
            rows = usage(mw.store, zone=ZoneInfo(zone), since=since).rows
            found = [(row.name, row.requests, row.cost) for row in rows]
            assert found == one_by_one(mw.store, ZoneInfo(zone), since), (change, zone, since)
    mw.store.execute("DELETE FROM conversations")
    assert mw.count("usage_sums") == 0


def test_a_forgotten_name_leaves_the_sums(mw):
    with mw.store.writing():
        add_requests(mw.store, Random(1), 30)
    before = usage(mw.store).total.tokens
    assert mw.holds("unheard-of")
    mw.box.text("mw", "forget", "--yes", stdin=b"unheard-of")
    assert (mw.holds("unheard-of"), usage(mw.store).total.tokens) == (False, before)


def test_sessions_count_their_commands(mw):
    def counts():
        return [session["run_count"] for session in mw.json("list")]

    mw.session(*[("true", "", 0)] * 3)
    mw.session(("true", "", 0))
    assert counts() == [1, 3]
    mw("rm", "c:1")
    assert counts() == [1, 2]
    mw.store.execute(
        "UPDATE runs SET session_id = 2 WHERE id = 2; UPDATE runs SET session_id = NULL WHERE id = 3"
    )
    assert counts() == [2, 0]
    mw("rm", "s:2")
    assert (counts(), mw.count("session_sizes")) == ([0], 1)


@pytest.mark.parametrize("ends", [("c:1", "n:1"), ("n:1", "c:1")])
def test_a_lesson_stays_tied_to_an_error_that_is_found_again(mw, ends):
    def lessons():
        return [lesson["id"] for lesson in mw.json("fix", "c:1")["lessons"]]

    mw.session(("make", "error: libwidget is not configured\n", 2))
    mw("remember", "ask the build team")
    assert lessons() == []
    mw("link", *ends, "rel:fixed-by")
    assert lessons() == [1]
    columns = "run_id, rank, fingerprint, gist, line, specific, started_at, task"
    (failure,) = mw.store.rows(f"DELETE FROM failures RETURNING {columns}")
    mw.store.insert("failures", dict(zip(columns.split(", "), failure, strict=True)))
    assert lessons() == [1]
    mw("unlink", *ends)
    assert lessons() == []
