import itertools
import json
from collections import Counter
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st
from memorywhale.chats import indexing, prices
from memorywhale.chats.usage import usage
from memorywhale.store.database import Store

COUNTS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")
NOON = "2026-11-02T12:00Z"
numbers = itertools.count()


def ms(moment):
    return int(datetime.fromisoformat(moment).timestamp() * 1000)


@pytest.fixture
def store(direct):
    opened = Store(direct.data)
    yield opened
    opened.close()


def spend(store, model="claude-opus-4-6", at=NOON, engine="claude", project=None, **request):
    own = {"uid": str(next(numbers)), "machine": "m", "change": 1}
    about = {"engine": engine, "native_id": own["uid"], "kind": "main", "project": project}
    row = store.insert("conversations", own | about | {"started_at": 0, "updated_at": 0})
    usual = dict.fromkeys((*COUNTS, "reasoning"), 0) | {"provider": "", "tier": "", "model": model}
    store.insert("usage", own | usual | {"conversation_id": row, "created_at": ms(at)} | request)


def per_million(model, provider="", tier=""):
    found = prices.rates(model, provider, tier, ms(NOON), 0)
    return found and found.cost(1, [1_000_000, 0, 0, 0, 0])


def test_each_kind_of_token_has_its_own_price(store):
    spend(store, input=1, output=10, cache_read=100, cache_write_5m=1000, cache_write_1h=10_000, reasoning=4)
    total = usage(store).total
    assert (total.tokens, total.reasoning) == (11_111, 4)
    assert total.cost == pytest.approx((5 + 10 * 25 + 100 * 0.5 + 1000 * 6.25 + 10_000 * 10) / 1e6)


def test_the_size_of_one_prompt_sets_its_price_and_the_sum_does_not(store):
    for _ in range(3):
        spend(store, "claude-sonnet-4-5", input=200_000)
    assert usage(store).total.cost == pytest.approx(1.8)
    spend(store, "claude-sonnet-4-5", input=200_000, cache_read=1)
    assert usage(store).total.cost == pytest.approx(1.8 + 1.2 + 0.6 / 1e6)


def test_a_sessions_total_is_not_one_long_prompt(store):
    spend(store, "claude-sonnet-4-5", engine="hermes", input=1_000_000)
    assert usage(store).total.cost == 3


def test_a_price_changes_at_its_own_midnight_within_the_callers_day(store):
    spend(store, at="2026-03-12T23:59:59Z", input=1_000_000)
    spend(store, at="2026-03-13T00:00:00Z", input=1_000_000)
    (row,) = usage(store, zone=ZoneInfo("America/New_York")).rows
    assert (row.name, row.cost) == ("2026-03-12", 10 + 5)


def test_days_are_the_callers(store):
    spend(store, at="2026-11-02T18:14:59Z", input=1)
    spend(store, at="2026-11-02T18:15:00Z", input=2)
    rows = usage(store, zone=ZoneInfo("Asia/Kathmandu")).rows
    assert [(row.name, row.tokens) for row in rows] == [("2026-11-02", 1), ("2026-11-03", 2)]


MODELS = [("anthropic", "claude-opus-4-6"), ("openai", "gpt-5.4"), ("google", "gemini-2.5-pro")]
MODELS += [("deepseek", "deepseek-chat"), ("perplexity", "sonar"), ("x-ai", "grok-4.3")]


@given(st.sampled_from(MODELS), st.integers(1750, 1800), st.tuples(*[st.integers(0, 150_000)] * 5))
def test_costs_are_the_librarys(named, megaseconds, counts):
    (provider, model), (_, output, read, brief, hourly) = named, counts
    prompt, at = sum(counts) - output, megaseconds * 1_000_000
    tokens = {"input_tokens": prompt, "output_tokens": output, "cache_read_tokens": read}
    tokens |= {"cache_write_tokens": brief + hourly, "cache_write_1h_tokens": hourly}
    moment = datetime.fromtimestamp(at, UTC)
    theirs = genai_prices.calc_price(
        genai_prices.Usage(**tokens), model, provider_id=provider, genai_request_timestamp=moment
    )
    assert prices.rates(model, provider, "", at * 1000, prompt).cost(1, counts) == pytest.approx(
        float(theirs.total_price)
    )


def test_sums_keep_off_peak_hours_and_the_days_around_a_change_of_clocks(store):
    zone, costs = ZoneInfo("America/Santiago"), Counter()
    with store.writing():
        for at in range(ms("2026-09-05T00:00Z"), ms("2026-09-08T00:00Z"), 20 * 60_000):
            moment = datetime.fromtimestamp(at / 1000, zone)
            spend(store, "deepseek-chat", moment.isoformat(), input=1_000_000)
            rates = prices.rates("deepseek-chat", "", "", at, 0)
            costs[str(moment.date())] += rates.cost(1, [1_000_000])
    assert len(prices.changing_times([("deepseek-chat", "")])) > 1
    assert {row.name: row.cost for row in usage(store, zone=zone).rows} == pytest.approx(costs)


@pytest.mark.parametrize(
    ("named", "price"),
    [
        (("Claude-Opus-4-6[1m]",), 5),
        (("claude-sonnet-4-20250514",), 3),
        (("claude-sonnet-4-5@20250929", "google-vertex"), 3),
        (("us.anthropic.claude-sonnet-4-5-20250929-v1:0",), 3.3),
        (("anthropic/claude-sonnet-4.5", "our-gateway"), 3),
        (("gpt-5.2-codex", "openai-codex"), 1.75),
        (("gemini-2.5-pro-preview-05-06",), 1.25),
        (("claude-opus-5-6", "", "fast"), 8),
        (("gpt-5.4", "openai", "priority"), 5),
        (("gpt-5.4", "openai", "default"), 2.5),
        (("claude-opus-4-10",), None),
        (("claude-sonnet-4-5-mini",), None),
        (("gemini-3.6-flash-lite",), None),
        (("my-gemini-1.5-pro-tune",), None),
        (("gpt-5.4", "ollama"), None),
        (("claude-haiku-4-5", "", "fast"), None),
        (("mock-model",), None),
        (("",), None),
    ],
)
def test_a_model_is_priced_by_any_spelling_and_never_as_a_look_alike(named, price):
    assert per_million(*named) == price


def test_a_recorded_cost_wins_but_a_recorded_zero_does_not(store):
    spend(store, input=1_000_000, cost=1.25)
    spend(store, input=1_000_000, cost=0)
    spend(store, "homemade", input=7, cost=0)
    spend(store, "resold", input=3, cost=0.5)
    report = usage(store, "model")
    assert [(row.name, row.cost, row.recorded_cost) for row in report.rows] == [
        ("claude-opus-4-6", 6.25, 1.25),
        ("resold", 0.5, 0.5),
        ("homemade", None, 0),
    ]
    total = report.total
    assert (total.cost, total.unpriced_requests, total.unpriced_tokens) == (6.75, 1, 7)


def test_requests_of_many_conversations_add_up(store):
    for power in range(4):
        spend(store, input=10**power)
    assert usage(store).total.tokens == 1111


def append_and_index(box, store, engine, *lines):
    path = box.write(f"{engine}.jsonl", "".join(json.dumps(line) + "\n" for line in lines), append=True)
    indexing.index(store, [(engine, str(path))], gently=True)


def test_claudes_reused_message_ids_and_its_advisor_count(direct, store):
    advice = {"type": "advisor_message", "model": "adviser", "input_tokens": 500}
    counts = {"input_tokens": 10, "iterations": [{"type": "message", "input_tokens": 10}, advice]}
    line = {"type": "assistant", "message": {"id": "msg_1", "model": "main", "usage": counts}}
    append_and_index(direct, store, "claude", *(line | {"requestRef": name} for name in "aab"))
    assert {row.name: row.tokens for row in usage(store, "model").rows} == {"main": 20, "adviser": 1000}


def test_codexs_service_tier_holds_until_it_changes(direct, store):
    def event(kind, **fields):
        return {"type": "event_msg", "timestamp": NOON, "payload": {"type": kind, **fields}}

    context = {"type": "turn_context", "payload": {"model": "gpt-5.4"}}
    fast, usual = (
        event("thread_settings_applied", thread_settings={"service_tier": tier})
        for tier in ("priority", None)
    )
    first, second = (
        event("token_count", info={"total_token_usage": {"input_tokens": total}}) for total in (1000, 101_000)
    )
    append_and_index(direct, store, "codex", context, fast)
    append_and_index(direct, store, "codex", first, usual, second)
    assert usage(store).total.cost == pytest.approx((1000 * 5 + 100_000 * 2.5) / 1e6)


def test_the_table_says_what_it_leaves_out(direct, store):
    spend(store, input=1_000_000, project="shop")
    spend(store, "home\x1bmade", engine="pi", output=1234, project="shop")
    spend(store, "home\x1bmade", engine="pi", output=1)
    assert [
        " ".join(line.split()) for line in direct.text("mw", "usage", "--by", "Project").splitlines()
    ] == [
        "project requests input output cache read cache write tokens cost",
        "shop 2 1,000,000 1,234 0 0 1,001,234 $5.00 + unpriced",
        "(none) 1 0 1 0 0 1 unpriced",
        "total 3 1,000,000 1,235 0 0 1,001,235 $5.00 + unpriced",
        "",
        "The costs leave out 2 requests (1,235 tokens) with no known price: home\\x1bmade",
    ]


def test_filters_take_whole_days_in_the_callers_zone(direct, store):
    times = "2026-11-01T14:59Z", "2026-11-01T15:00Z", "2026-11-02T14:59Z", "2026-11-02T15:00Z"
    for power, at in enumerate(times):
        spend(store, at=at, input=10**power, project="shop")
    spend(store, engine="codex", input=1, project="shop")
    spend(store, input=1, project="other")
    filters = "--since", "2026/11/2", "--until", "20261102", "--source", "Claude-Code", "--project", "SHOP"
    (row,) = direct.json("usage", *filters, env={"TZ": "Asia/Tokyo"})["rows"]
    assert (row["name"], row["tokens"]) == ("2026-11-02", 110)
    assert "--since takes a date" in direct.refusal("mw", "usage", "--since", "2026-02-30", status=2)
    assert "before --until" in direct.refusal("mw", "usage", "--since", "1d", "--until", "2d", status=2)
