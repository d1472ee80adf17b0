import pytest
from commandline import Mw
from memorywhale.core.ids import Ref
from memorywhale.ipc.messages import Caller
from memorywhale.recall.display import Display
from memorywhale.recall.search import Scope
from memorywhale.recall.search.browsing import browse
from memorywhale.store import passages
from memorywhale.tui.documents import Page, document_of
from memorywhale.tui.text import coloured, pattern_of
from memorywhale.tui.window import END, START, Window


def window_on(mw, ref, words=(), width=40, height=6):
    document = document_of(mw.store, ref, Display(Caller()))
    document.refresh(mw.store)
    return Window(document, width, height, pattern_of(words))


def shown(view):
    return [row.plain for row in view.rows]


def test_a_match_deep_in_a_session_is_reached_without_reading_the_rest(direct, monkeypatch):
    mw, lines = Mw(direct), [f"{number} {'x' * 30}" for number in range(30_000)]
    lines[25_000] = "the needleInHay is here"
    mw.session(("first", "a\n", 0), ("big", "\n".join(lines) + "\n", 0))
    read, real = set(), passages.text
    monkeypatch.setattr(passages, "text", lambda store, text_id: read.add(text_id) or real(store, text_id))
    window = window_on(mw, Ref("session", 1), ["needle"])
    place = window.find(lines[25_000])
    assert shown(window.around(place)) == lines[24_998:25_004]
    assert len(read) < 8 < 30 < mw.count("passages")
    assert window.match_after(START, backward=False) == window.match_after(END, backward=True) == place


def test_scrolling_passes_every_row_once_in_both_directions(direct):
    mw, lines = Mw(direct), [f"{number:05} {'界' * 300}" for number in range(50)]
    mw.session(("one", "\n".join(lines) + "\n", 0), ("two", "", 1))
    window = window_on(mw, Ref("session", 1), width=400, height=7)
    whole = shown(window_on(mw, Ref("session", 1), width=400, height=200).at(START))
    assert ("".join(whole[1:-5]), whole[-3], mw.count("passages") > 2) == ("".join(lines), "$ two", True)
    view = window.at(START)
    for step, tops in ((3, range(0, len(whole) + 6, 3)), (-3, range(len(whole) - 7, -6, -3))):
        for top in tops:
            assert shown(view) == whole[max(min(top, len(whole) - 7), 0) :][:7]
            view = window.at(view.top, step)


def test_a_session_has_every_command_that_it_counts(direct):
    mw = Mw(direct)
    mw.session(("ls", "", 0), ("mw search x", "", 0))
    assert "$ mw search x" in shown(window_on(mw, Ref("session", 1), height=20).at(START))


def test_dropped_output_says_so(direct):
    mw = Mw(direct)
    mw.session(("one", "gone\n", 0))
    with mw.store.writing():
        passages.expire(mw.store, [Ref("command", 1).memory_id])
    assert "EXPIRED: 5 bytes" in shown(window_on(mw, Ref("command", 1)).at(START))[1]


def test_a_match_far_along_one_line_is_scrolled_to():
    line = f"start {'ab ' * 2000}needle {'cd ' * 2000}"
    window = Window(Page("", line, is_prose=False), 40, 6, pattern_of(["needle"]))
    assert "needle" in "".join(shown(window.around(window.find("start"))))


def test_only_colours_are_obeyed():
    text = coloured("\x1b[31mred\x1b[0m\t\x1b]8;;http://x\x07link\r\x9b2J\u202e[b]")
    assert text.plain == r"red     \x1b]8;;http://x\x07link\r\x9b2J\u202e[b]"
    assert [(span.start, span.end) for span in text.spans if span.style] == [(0, 3)]


@pytest.mark.parametrize(
    ("typed", "count"), [("", 2), ("make", 1), ("make wa", 1), ("make tag:", 1), ("zebra", 0)]
)
def test_a_begun_word_finds_no_less(direct, typed, count):
    mw = Mw(direct)
    mw.session(("make", "walrus\n", 0), ("ls", "", 0))
    assert len(browse(mw.store, typed, Scope(), 20)) == count
