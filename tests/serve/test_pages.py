"""The dashboard's pages, over HTTP and in Chromium."""

import html
import os
import re
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest
from browser import IN_BROWSER
from desk import NO_YAML, Desk, repository
from memorywhale.core.errors import MwError, NotFoundError
from memorywhale.core.ids import Ref
from memorywhale.knowledge import links, notes
from memorywhale.knowledge.decisions.records import Reasoning
from memorywhale.knowledge.decisions.saving import save
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.recall import activity
from memorywhale.recall.evidence.timeline import going_back
from memorywhale.recall.search import search
from memorywhale.serve.web import charts
from memorywhale.store.database import Store
from recorded import record
from sandbox import Sandbox
from talk import Talk, index
from website import Site

pytestmark = IN_BROWSER

MARKUP = "\"'></title></pre><script>alert(1)</script><img src=x onerror=alert(2) class=planted>{{7*7}}"
HOSTILE = f"{MARKUP}\x1b[31m\x1b]0;t\x07\u202e"
PROJECT = 'a"><img class=planted>?#%2f'
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
LISTS = "/projects /timeline /errors /recall /sessions /conversations /decisions /usage /review /graph"


@pytest.fixture(scope="module", autouse=True)
def no_daemon():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMORYWHALE_NO_DAEMON", "1")
        patch.delenv("MEMORYWHALE_REVIEW_AGENT_MEMORIES", raising=False)
        yield


@pytest.fixture
def site(box):
    served = Site(box.data)
    yield served
    served.close()


@pytest.fixture(scope="module")
def world(no_daemon):
    """Something of every kind, with hostile text wherever there is room for it."""
    root = os.path.realpath(tempfile.mkdtemp(prefix="mwt"))
    box = Sandbox(root)
    cwd = repository(box, {"app.py": "import yaml\n"}, PROJECT)
    desk = Desk(box, cwd)
    for _ in range(2):
        desk.type("python app.py", NO_YAML)
        desk.type("pip install pyyaml")
        desk.type("python app.py")
    broken = f"app.py:1: error: {HOSTILE}\n"
    desk.type(f"make {HOSTILE}", broken)
    edited = f"{HOSTILE}\n"
    desk.type("vim app.py", during=lambda: (cwd / "app.py").write_text(edited))
    desk.type(f"make {HOSTILE}")
    record(box, ("true", 0, ""), notes=HOSTILE)
    store, here = desk.store, Origin(cwd=str(cwd))
    lesson = add_note(store, f"lesson {HOSTILE}", here)
    links.link(store, Ref("command", 7), Ref("note", lesson.id))
    add_note(store, f"proposal {HOSTILE}", Origin(cwd=str(cwd), agent=MARKUP), force=True)
    save(store, Reasoning(decision=HOSTILE, why="speed", risks=[HOSTILE], tags=["db"]), here, None)
    talk = Talk(box, cwd).user(f"quokka {HOSTILE}").runs("cat x", HOSTILE).edits("b.py", "a", HOSTILE)
    talk.says(HOSTILE, id="m", model=MARKUP, usage={"input_tokens": 1200, "output_tokens": 34})
    for number in range(60):
        talk.says(f"reply {number}.")
    index(box, store)
    served = Site(box.data)
    yield SimpleNamespace(site=served, store=store, talk=talk)
    served.close()
    box.close()
    shutil.rmtree(root)


def read(site, path, status=200):
    """The words of the page's main part."""
    response = site.get(path, follow_redirects=True)
    assert (path, response.status_code) == (path, status)
    assert not CONTROLS.search(response.text)
    main = re.sub("</?mark>", "", response.text.partition("<main")[2])
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", main)).split())


def add_runs(store, times, **columns):
    shared = {"machine": "here", "change": 1, "capture_kind": "full", "notes": "", "status": "finished"}
    with store.writing():
        for at in times:
            row = {"uid": os.urandom(16).hex(), "command": "ls", "started_at": round(at.timestamp() * 1000)}
            store.insert("runs", shared | row | columns)


def test_captured_text_stays_text_and_fits_a_phone(world, tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto(world.site.link("/projects"))
    tab.get_by_role("link", name=PROJECT).click()
    assert tab.inner_text("h1") == PROJECT
    paths = [tab.url.removeprefix(world.site.url), "/", f"/?q=onerror&project={quote(PROJECT)}"]
    paths += ["/errors?order=recent", "/sessions", "/conversations", f"/conversation/{world.talk.id}"]
    paths += ["/decisions", "/decision/3", "/note/1", "/review", "/graph", "/usage?by=model"]
    paths += [tab.get_by_role("link", name="Repository at").get_attribute("href")]
    look = """() => [document.querySelector("main").textContent, document.documentElement.scrollWidth,
        document.querySelectorAll(".planted, body script, [onerror], [style]").length]"""
    for path in paths:
        tab.goto(world.site.url + path)
        text, width, planted = tab.evaluate(look)
        assert (path, width, planted) == (path, 360, 0)
        assert "<script>alert(1)</script>" in text, path
        assert not CONTROLS.search(text), path


def test_searching_by_keyboard_in_the_viewers_zone(world, tab):
    tab.context.clear_cookies()
    tab.goto(world.site.link("/"), wait_until="commit")
    tab.wait_for_selector("time[datetime$='+09:00']")
    tab.wait_for_load_state()
    tab.keyboard.press("/")
    tab.keyboard.type("quokka\n")
    assert tab.inner_text(".hits mark") == "quokka"
    tab.press(".hits a", "Enter")
    assert tab.inner_text(":target mark") == "quokka"


def test_reviewing(box, site, tab):
    store = Store(box.data)
    for text in "use the staging bucket", "never trust quokkas":
        add_note(store, text, Origin(agent="claude"))
    assert site.get("/review/1/approve").status_code == 405
    tab.goto(site.link("/review"))
    assert tab.inner_text("nav .count") == "2"
    tab.get_by_label("Approve n:1").click()
    tab.get_by_text("was approved").wait_for()
    tab.get_by_label("Reject and delete n:2").click()
    tab.get_by_text("Nothing to review").wait_for()
    assert notes.note(store, 1).state == "active"
    assert not box.files_holding("quokkas")
    # From a tab that was left open.
    assert [site.post(f"/review/{each}/reject").status_code for each in (1, 2)] == [409, 404]
    tab.get_by_role("button", name="Sign out").click()
    tab.get_by_label("Token").wait_for()


def test_search_gives_the_hits_of_the_command_line(world):
    listed = re.findall(r'href="/memory/(\d+)', world.site.get("/?q=app.py").text)
    assert listed == [str(hit.id) for hit in search(world.store, "app.py")] != []
    assert "exit 0" not in read(world.site, "/?q=app.py&failed=1")
    assert "2 results" in read(world.site, "/?q=onerror&source=note&since=7d")
    assert "Nothing found" in read(world.site, "/?q=yaml&project=other")
    assert "loose match: quokak as quokka" in read(world.site, "/?q=quokak")
    assert "pip install pyyaml" in read(world.site, "/runs/pip")
    assert "<mark>pyyaml</mark>" in world.site.get("/?q=py.aml&matching=regex").text
    assert "class=planted>" not in world.site.get("/", params={"q": HOSTILE, "project": HOSTILE}).text


def test_errors_come_with_their_fixes(world):
    recurring = read(world.site, "/errors")
    assert re.search("'yaml' seen 2 times .* worked 2 of 2 times .* pip install pyyaml", recurring)
    assert "seen once" not in recurring
    assert f"-import yaml +{MARKUP}" in read(world.site, "/errors?order=recent")


def test_a_conversation_is_read_in_pages(world):
    first = world.site.get(f"/conversation/{world.talk.id}").text
    second = world.site.get(html.unescape(re.findall('rel="next" href="(.*?)"', first)[0])).text
    assert re.findall(r"reply (\d+)\.", first + second) == [str(number) for number in range(60)]
    assert 'rel="next"' not in second


def test_ids_lead_to_the_page_of_their_kind(world):
    leads = {"c:2": "/command/2", "4000000001": "/session/1", "n:1": "/note/1", "5000000002": "/document/2"}
    assert {name: world.site.get(f"/memory/{name}").headers["location"] for name in leads} == leads
    assert "Why speed" in read(world.site, "/memory/n:3")
    assert "c:7 → related → this" in read(world.site, "/memory/n:1")
    assert "No such decisions" in read(world.site, "/decisions?tag=other")
    assert "No such decisions" not in read(world.site, "/decisions?tag=DB")


@pytest.mark.parametrize("by", ["day", "model", "project", "source"])
def test_usage(world, by):
    assert re.search("Tokens 1.23k .* 1,234 unpriced 1 1,200 34", read(world.site, f"/usage?by={by}"))


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/nowhere", 404, "no page at this address"),
        ("/note/99", 404, "no note n:99"),
        ("/note/c:1", 404, "no note c:1"),
        ("/note/" + "9" * 30, 400, "is not an id"),
        ("/memory/<b>%1b", 400, "<b>"),
        ("/decision/1", 404, "no decision n:1"),
        ("/document/1", 404, "no document"),
        ("/conversation/x", 404, "no conversation"),
        ("/repo/x", 404, "no repository"),
        ("/sessions?page=0", 400, "a number from 1"),
        ("/sessions?page=9", 404, "no page 9"),
        ("/timeline?day=soon", 400, "a date like"),
        ("/timeline?cursor=x", 400, "not a cursor"),
        ("/usage?by=colour", 400, "day, model"),
        ("/?q=after:never", 400, "a date like"),
        ("/?tz=../nowhere", 200, "Recent work"),
    ],
)
def test_a_bad_address_is_explained(world, path, status, cause):
    assert cause in read(world.site, path, status)


def test_an_empty_store_says_what_to_do(site):
    assert "mw setup" in read(site, "/")
    for path in LISTS.split():
        assert 'class="empty"' in site.get(path).text, path


def test_other_machines_and_the_demo_are_marked(box, site):
    store = record(box, ("make", 0, "built\n"))
    add_note(store, "make it so", Origin())
    paths = "/", "/?q=make", "/timeline", "/sessions", "/note/1"
    assert not any("badge far" in site.get(path).text for path in paths)
    with store.writing():
        store.execute("INSERT INTO other_machines VALUES ('ann/desk')")
        for table in "runs", "sessions", "notes":
            store.execute(f"UPDATE {table} SET machine = 'ann/desk'")
    assert all("ann/desk" in read(site, path) for path in paths)
    open(box.data.demo_flag, "w").close()
    assert all("made-up data" in site.get(path).text for path in ("/", "/nowhere"))
    assert "mw demo serve --print-token" in site.visitor().get("/").text


def test_days_follow_the_zone_and_end_at_the_latest_run(box):
    store, berlin = Store(box.data), ZoneInfo("Europe/Berlin")
    # That day has 25 hours.
    midnight = datetime(2020, 10, 24, 22, tzinfo=UTC)
    add_runs(store, [midnight - timedelta(seconds=1), midnight], project="Shop", exit_code=2)
    add_runs(store, [midnight + timedelta(hours=24.5)], project="shop", exit_code=0)
    add_runs(store, [midnight + timedelta(hours=25)], project="zoo", exit_code=1)
    days = activity.daily_runs(store, zone=berlin, project="SHOP")
    assert [(each.day.day, each.runs, each.failed) for each in days[-2:]] == [(24, 1, 1), (25, 2, 1)]
    add_runs(store, [datetime.now(UTC)], project="shop")
    listed = [(each.name.lower(), each.recent_runs) for each in activity.projects(store, limit=9)]
    assert listed == [("shop", 1), ("zoo", 0)]


def test_going_back_loses_nothing_that_happened_at_one_time(box):
    store, start = Store(box.data), datetime(2024, 1, 1, tzinfo=UTC)
    add_runs(store, [start + timedelta(milliseconds=at) for at in (0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3)])
    seen, cursor = [], ""
    while cursor is not None:
        events, cursor = going_back(store, cursor=cursor, limit=3)
        seen += [each.ref for each in events]
    assert seen == [f"c:{number}" for number in range(11, 0, -1)]


def test_text_has_enough_contrast_in_light_and_dark():
    def luminance(colour):
        parts = [part / 255 for part in bytes.fromhex(colour)]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    sheet = (Path(charts.__file__).parent / "static/style.css").read_text()
    inks = "accent", "good", "bad", "warn", "far"
    pairs = [(ink, paper) for ink in (*inks, "text", "muted") for paper in ("page", "surface", "sunken")]
    pairs += [(ink, f"{ink}-soft") for ink in inks]
    pairs += [("text", "mark"), ("on-accent", "accent"), ("muted", "accent-soft")]
    light, dark = re.findall(":root {(.*?)}", sheet, re.DOTALL)
    for scheme in light, dark:
        colours = dict(re.findall(r"--([a-z-]+): #(\w{6})", scheme))
        for pair in pairs:
            darker, lighter = sorted(luminance(colours[name]) for name in pair)
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_axes_have_round_numbers():
    assert [charts.ticks(top) for top in (0, 9, 400)] == [[0, 1], [0, 5, 10], [0, 100, 200, 300, 400]]
    assert [charts.compact(each) for each in (0, 999, 1234, 999_999)] == ["0", "999", "1.23k", "1M"]


def test_a_bug_gets_a_page_that_quotes_nothing_and_only_what_is_missing_is_a_404(site, monkeypatch):
    for error, status, said in (
        (ValueError("captured text"), 500, "A bug in mw (ValueError at"),
        (MwError("there is no room on the disk"), 500, "There is no room"),
        (NotFoundError("it has gone"), 404, "It has gone"),
    ):
        monkeypatch.setattr(activity, "projects", Mock(side_effect=error))
        words = read(site, "/projects", status)
        assert said in words and "captured" not in words
    assert len(site.faults) == 1
