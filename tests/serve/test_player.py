"""Styled text as HTML, the command and session pages, the player and shared files."""

import html
import json
import os
import re
import stat

import pytest
from browser import IN_BROWSER, Tab
from commandline import Mw
from memorywhale.core import styled
from memorywhale.core.ids import Ref
from memorywhale.knowledge import sharing
from memorywhale.recall import history
from memorywhale.recall.paging import finding, reel
from memorywhale.recall.paging.reel import Reel, Spot
from memorywhale.serve.web.styled_html import colour_rules, marked, to_html
from recorded import record

pytestmark = IN_BROWSER

MARKUP = "</script></style></title></pre><script>alert(1)</script><img src=x onerror=alert(2)>{{7*7}}"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
CONTRASTS = """() => {
  const paint = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (...layers) => {
    for (const colour of layers) { paint.fillStyle = colour; paint.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((each) => each / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const card = getComputedStyle(document.querySelector(".card")).backgroundColor;
  return [...document.querySelectorAll("pre span span")].map((span) => {
    const style = getComputedStyle(span);
    const ratio = luminance(card, style.backgroundColor) / luminance(style.color);
    return [Math.max(ratio, 1 / ratio), style.color];
  });
}"""


def numbered(count, word="line"):
    return "".join(f"{word} {number} of the output\n" for number in range(1, count + 1))


def words_of(response):
    return html.unescape(re.sub(r"<[^>]*>", "", response.raise_for_status().text))


def shared(mw, *words):
    return mw("share", *words, "-o", "-")


@pytest.mark.parametrize(
    ("parameters", "classes"),
    [
        ("1;31", "bold c1"),
        ("94", "c12"),
        ("38;5;9", "c9"),
        ("38;5;208;4", "under exact r255 g135 b0"),
        ("38;5;232", "exact r8 g8 b8"),
        ("38:2::1:2:3", "exact r1 g2 b3"),
        ("38:2:1:2:999;3", "italic exact r1 g2 b255"),
        ("58;5;1;9", "struck"),
        ("1;2;4:3;22", "under"),
        ("7", "inverse"),
        ("7;31", "filled r255 g255 b255 R205 G49 B49"),
        ("97;107", "filled r0 g0 b0 R255 G255 B255"),
        *((nothing, "") for nothing in ("", "8", "4;4:0", "31;39;41;49", "38;5", "38", "9" * 5000)),
    ],
    ids=lambda value: value[:20],
)
def test_a_sequence_becomes_classes(parameters, classes):
    expected = f'<span class="{classes}">a</span>b' if classes else "ab"
    assert to_html(f"\x1b[{parameters}ma\x1b[0mb".encode()) == expected


def test_marks_cross_colours_and_the_rest_stays_text():
    terms = finding.terms_of("error <b>")
    assert to_html("\x1b[31mEr\x1b[0mror terror <b>\x1b]0;x\x07\u202e", terms) == (
        '<span class="c1"><mark>Er</mark></span><mark>ror</mark> terror <mark>&lt;b&gt;</mark>'
        r"\x1b]0;x\x07\u202e"
    )
    assert marked("\x1b[1m error", terms) == r"\x1b[1m <mark>error</mark>"
    assert colour_rules(to_html("\x1b[38;2;1;2;3mx")) == ".b3{--b:3}.g2{--g:2}.r1{--r:1}"


def test_parts_hold_every_line_once_and_search_goes_on_where_it_stopped(box, monkeypatch):
    monkeypatch.setattr(reel, "_PART_WEIGHT", 30_000)
    monkeypatch.setattr(finding, "_MOST_MATCHES", 2)
    long = numbered(4000).replace("000 of", "000 \x1b[31mNeedle\x1b[0m of")
    store = record(box, ("echo needle", 0, ""), ("make", 1, long), ("tail", 0, "x" * 70_000 + " needle"))
    for _ in ("read directly", "named by the index"):
        film, found, start = Reel(store, Ref("session", 1)), [], (0, 0)
        while start:
            matches, start, _ = finding.find(film, finding.terms_of("needle"), start)
            found += matches
        assert " ".join(str(match.spot) for match in found) == "1 2.1000 2.2000 2.3000 2.4000 3.1"
        box.indexed()
    parts = [film.scenes(film.part(number + 1)) for number in range(film.part_count)]
    texts = [b"".join(burst.text for scene in part for burst in scene.bursts) for part in parts]
    assert len(parts) > 3
    assert b"".join(texts) == b"".join(b"".join(history.output(store, run_id)) for run_id in (1, 2, 3))
    assert all(b"needle" in styled.plain(texts[match.part - 1]).lower() for match in found[1:])
    assert [film.part_holding(film.index_of(match.spot)) for match in found[:5]] == [
        m.part for m in found[:5]
    ]
    assert film.index_of(Spot(9)) is None
    assert finding.find(film, finding.terms_of("make needle"), (0, 0)).only == "needle"


def test_a_commands_page_has_its_fix_notes_and_gaps(direct, site):
    error = "ModuleNotFoundError: No module named 'yaml'\n"
    runs = ("python app.py", 1, error), ("pip install pyyaml", 0, ""), ("python app.py", 0, numbered(500))
    record(direct, *runs, output_cap=2000)
    mw = Mw(direct)
    mw("remember", "the parser is optional")
    mw("link", "c:1", "n:1")
    page = words_of(site.get("/command/1"))
    assert all(each in page for each in ("exit 1", error, "pip install pyyaml", "the parser is optional"))
    assert "of output not kept" in words_of(site.get("/command/3"))
    assert "c:77 is not in this session" in words_of(site.get("/session/1?at=77&part=999&after=x"))
    assert "No line has this word" in words_of(site.get("/session/1?q=absent"))
    assert 'class="here">line <mark>499</mark> of the output\n</span>' in site.get("/session/1?q=499").text
    paths = ("/command/9", "/session/9", "/command/s:1", "/command/x", "/session/1?at=<b>")
    assert [site.get(path).status_code for path in paths] == [404, 404, 404, 400, 400]


def test_the_player_plays_seeks_jumps_and_goes_on_into_the_next_part(direct, site, tab, monkeypatch):
    monkeypatch.setattr(reel, "_PART_WEIGHT", 3 * reel._LEAST_WEIGHT)
    names = ("one", "two", "three", "four")
    store = record(direct, *((f"echo {name}", 0, f"{name} said {MARKUP}\n") for name in names), notes=MARKUP)
    store.execute("UPDATE runs SET started_at = 1700000000000 + id * 600000, duration_ms = 0")
    tab.goto(site.link("/session/1?at=2.1&tz=Asia/Tokyo"))
    tab.wait_for_selector(".controls")

    def screen():
        return re.findall(r"(\w+) said", tab.inner_text(".screen"))

    assert tab.inner_text(".screen .here").strip() == f"two said {MARKUP}"
    assert (screen(), tab.inner_text(".clock")) == (["one", "two", "three"], "0:02 / 0:04")
    tab.uncheck("[name=idle]")
    assert tab.inner_text(".clock") == "10:00 / 20:00"
    tab.fill("[name=seek]", "300000")
    assert screen() == ["one"]
    tab.click("[data-to=at-3]")
    assert (screen(), tab.url.rpartition("/")[2]) == (["one", "two"], "1?at=3&tz=Asia%2FTokyo&part=1#at-3")
    tab.click("[name=play]")
    tab.wait_for_url("**part=2*#at-4.1")
    assert screen() == ["four"]
    tab.click("[data-to=at-1]")
    tab.wait_for_selector("#at-1.here")
    tab.fill("[name=q]", "THREE said")
    tab.press("[name=q]", "Enter")
    tab.wait_for_selector(".screen .here mark")
    assert tab.inner_text(".screen .here").startswith("three said")


def test_a_shared_file_is_inert_and_every_colour_can_be_read(box, tab, chromium):
    colours = [f"{place};5;{number}" for place in (38, 48) for number in range(256)]
    colours += ["38;2;255;255;255", "38;2;0;0;255", "38;2;0;255;0", "7", "2", "7;34", "30;40"]
    output = "".join(f"\x1b[{each}mx\x1b[0m\n" for each in colours)
    command = f"echo {MARKUP}\x1b]0;t\x07"
    record(box, (command, 0, f"{MARKUP}\x1b]8;;http://127.0.0.1:9/\x07\n{output}"), notes=MARKUP)
    mw = Mw(box)
    mw("remember", MARKUP)
    turns = [{"role": "user", "content": MARKUP}, {"role": "assistant", "content": "\x1b[2Jdone"}]
    mw("chat", "import", box.write("chat.json", json.dumps({"session_id": "talk", "messages": turns})))
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    for number, words in enumerate((["c:1"], ["note", "1"], ["chat", "talk"], ["1"])):
        tab.goto(address := f"file://{box.write(f'{number}.html', shared(mw, *words))}")
        assert MARKUP in tab.inner_text("main")
        assert not re.search("[\x00-\x08\x1b]", tab.content())
        assert tab.locator("img, a:not([href^='#']), script").count() == (words == ["1"])
    assert len(requests) == 4
    assert tab.is_visible(".controls")
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        contrasts = tab.evaluate(CONTRASTS)
        assert len(contrasts) == len(colours) and min(contrasts)[0] >= 4.5
        assert len({colour for _, colour in contrasts}) > 150
    plain = Tab(chromium, java_script_enabled=False)
    plain.page.goto(address)
    assert MARKUP in plain.page.inner_text(".screen") and not plain.page.is_visible(".controls")
    plain.context.close()


def test_sharing_redacts_again_and_holds_nothing_else(box, monkeypatch):
    monkeypatch.setenv("HOME", str(box.home))
    key = "-----BEGIN PRIVATE KEY-----\n" + f"{'MIIEvQIBADANBgkq' * 4}\n" * 600
    output = f"{SECRET[:9]}\x1b[1m{SECRET[9:]}\x1b[0m on bluebird\n{key}-----END PRIVATE KEY-----\n"
    runs = (f"deploy {SECRET}", 0, output), ("ls", 0, "neighbour\n"), ("mw show n:1", 0, "a linked note\n")
    record(box, *runs, notes=SECRET, redact=0, machine="workbench")
    mw = Mw(box)
    mw("remember", "a linked note")
    mw("link", "c:1", "n:1")
    box.configure('[redact]\npatterns = ["bluebird"]')
    assert mw.holds(SECRET)
    for page in (shared(mw, "1"), command := shared(mw, "command", "1")):
        assert "deploy [REDACTED]" in page
        assert not re.search(f"{SECRET[9:]}|MIIEvQ|bluebird|linked note|workbench|{box.home}", page)
    assert "neighbour" not in command


def test_a_large_share_keeps_both_ends_and_marks_the_cut(box, monkeypatch):
    monkeypatch.setattr(sharing, "LIMIT_BYTES", 70_000)
    record(box, ("make", 0, numbered(8000)))
    for name in ("s:1", "c:1"):
        page = shared(Mw(box), name)
        assert page.index("line 1 of") < page.index("Cut here") < page.index("line 8000 of")
        assert "line 4000 of" not in page


def test_sharing_overwrites_nothing_unasked(box, monkeypatch):
    record(box, ("ls", 0, "a\n"))
    mw, path = Mw(box), box.home / "memory-s1.html"
    monkeypatch.chdir(box.home)
    assert mw.json("share", "session", "1") == {"path": str(path), "bytes": path.stat().st_size, "cut": False}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "memory-c1.html" in mw("share", "c:1")
    path.write_text("mine")
    os.symlink("absent", "link.html")
    assert "--force" in mw.refusal("share", "1")
    assert "exists" in mw.refusal("share", "1", "-o", "link.html", "--force")
    assert "no session 2" in mw.refusal("share", "2")
    assert "one id" in mw.refusal("share", "1", "c:1", status=2)
    assert path.read_text() == "mine"
    mw("share", "1", "--force")
    assert path.read_text().startswith("<!doctype html>")
