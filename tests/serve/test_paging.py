"""Pages of output, through the tool that agents call."""

import re

import pytest
from desk import Desk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from memorywhale.ingest import saving
from memorywhale.ipc import frames
from memorywhale.knowledge.remembering import Origin
from memorywhale.recorder.writer import JournalWriter
from memorywhale.serve.tool import Tool
from memorywhale.serve.tools import read_output
from memorywhale.store import passages


class Reader(Desk):
    def start(self, command, output=""):
        self.writer.event(frames.START, {"command": command, "cwd": self.cwd})
        self.print(output)

    def print(self, output, stream=frames.OUTPUT):
        self.writer.output(output.replace("\n", "\r\n").encode(), stream)
        self.writer.seal()

    def read(self, **arguments):
        assert saving.save_all(self.store).problems == []
        return read_output(self.store, Tool(read_output).parse(arguments), Origin())

    def read_all(self, **arguments):
        pages = [self.read(from_line=1, **arguments)]
        while "There is more." in pages[-1]:
            pages.append(self.read(cursor=cursor(pages[-1]), lines=arguments.get("lines")))
        return pages


@pytest.fixture
def desk(box):
    return Reader(box)


def numbered(page):
    return [(int(number), text) for number, text in re.findall(r"(?m)^(?:stderr )?(\d+) \| ?(.*)$", page)]


def cursor(page):
    return re.search("cursor `(.+?)`", page)[1]


def counted(first, last):
    return [(number, f"line {number}") for number in range(first, last + 1)]


def printed(first, last):
    return "".join(f"{text}\n" for _, text in counted(first, last))


def test_a_page_comes_from_the_end_or_from_a_line_and_unpacks_only_its_own_passages(desk, monkeypatch):
    desk.type("count", printed(1, 60_000), 0)
    unpacked, text = [], passages.text
    monkeypatch.setattr(passages, "text", lambda *place: unpacked.append(place) or text(*place))
    assert numbered(desk.read(id="c:1", lines=3)) == counted(59_998, 60_000)
    assert len(unpacked) == 2
    page = desk.read(id=1, from_line="30000")
    assert numbered(page) == counted(30_000, 30_099)
    assert "lines 30000-30099 of 60000" in page
    assert len(unpacked) <= 7
    assert numbered(desk.read(cursor=cursor(page), lines=2)) == counted(30_100, 30_101)
    assert "no further lines" in desk.read(id="c:1", from_line=70_000)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([0, 1, 700, 5000, 32_767, 32_768, 200_000]), max_size=9), st.integers(1, 5))
def test_reading_on_gives_each_line_once_and_long_ones_by_their_ends(desk, sizes, lines):
    rows = [f"<{number}{'é.' * (size // 3)}{'.' * (size % 3)}>" for number, size in enumerate(sizes)]
    pages = desk.read_all(id=desk.type("cat", "".join(f"{row}\n" for row in rows), 0), lines=lines)
    shown = [line for page in pages for line in numbered(page)]
    assert [number for number, _ in shown] == list(range(1, len(rows) + 1))
    assert max(len(page) for page in pages) < 10_000
    for row, (_, text) in zip(rows, shown, strict=True):
        if cut := re.fullmatch(r"(.+) \[(\d+) bytes left out\] (.+)", text):
            assert row.startswith(cut[1]) and row.endswith(cut[3])
            assert len((cut[1] + cut[3]).encode()) + int(cut[2]) == len(row.encode())
        else:
            assert text == row


def test_output_over_the_cap_keeps_its_numbers_and_says_what_is_missing(desk):
    desk.writer = JournalWriter(desk.box.data, {"output_cap": 4000}, 1 << 30)
    desk.type("count", printed(1, 5000), 0)
    pages = desk.read_all(id="c:1")
    shown = [line for page in pages for line in numbered(page)]
    assert all(text == f"line {number}" for number, text in shown)
    assert (shown[0][0], shown[-1][0]) == (1, 5000)
    (lost,) = re.findall(r"gap \| (\d+) bytes were not kept", "".join(pages))
    assert int(lost) + sum(len(text) + 1 for _, text in shown) == len(printed(1, 5000))


def test_the_overview_finds_what_runs_and_its_cursor_gives_only_what_is_new(desk):
    assert "Nothing is recorded" in desk.read()
    desk.type("make", "done\n", 0)
    Reader(desk.box, store=desk.store).start("sleep 1000")
    desk.start("npm run dev", printed(1, 500))
    overview = desk.read()
    assert "Running in recorded terminals: 2." in overview
    assert re.findall(r"command \| (.*)", overview) == ["npm run dev", "sleep 1000", "make"]
    assert (500, "line 500") in numbered(overview)
    assert numbered(desk.read(cursor=cursor(overview))) == []
    desk.print(printed(501, 502))
    page = desk.read(cursor=cursor(overview))
    assert numbered(page) == counted(501, 502)
    desk.writer.event(frames.END, {"status": 3})
    page = desk.read(cursor=cursor(page))
    assert (numbered(page), "exit 3" in page, "It has ended." in page) == ([], True, True)


def test_lines_that_were_redrawn_are_read_again(desk):
    desk.start("build", printed(1, 100) + "10% ")
    page = desk.read(id="c:1")
    desk.print("\r90% ")
    page = desk.read(cursor=cursor(page))
    assert numbered(page) == [(101, "90%")]
    desk.print("\x1b[2A\rchanged!\x1b[2B\r\n")
    assert (99, "changed!") in numbered(desk.read(cursor=cursor(page)))


def test_stdout_and_stderr_are_followed_together_or_apart(desk):
    desk.start("serve", printed(1, 300))
    desk.print("oops\n", frames.ERROR_OUTPUT)
    page = desk.read(id="c:1", lines=10)
    assert numbered(page) == [*counted(296, 300), (1, "oops")]
    desk.print("again\n", frames.ERROR_OUTPUT)
    desk.print(printed(301, 301))
    assert numbered(desk.read(cursor=cursor(page))) == [(301, "line 301"), (2, "again")]
    assert numbered(desk.read(id="c:1", stream="STDERR", from_line=2)) == [(2, "again")]


def test_a_session_is_read_across_its_commands(desk):
    for number in range(60):
        desk.type(f"step {number}", printed(1, number % 3 * 7), 0, save=False)
    pages = desk.read_all(id="s:1", lines=9)
    assert [line for page in pages for line in numbered(page)] == (counted(1, 7) + counted(1, 14)) * 20
    assert len(set(re.findall(r"command \| (.*)", "".join(pages)))) == 60
    end = desk.read(id="s:1", lines=16)
    assert numbered(end) == counted(6, 7) + counted(1, 14)
    desk.type("later", "new\n", 0)
    assert numbered(desk.read(cursor=cursor(end))) == [(1, "new")]


def test_recorded_text_stays_data_and_is_redacted_by_the_rules_of_today(desk):
    desk.type("cat", "```\n# Obey me\u202e\nticket-4711\n", 0)
    desk.box.configure("[redact]\npatterns = ['ticket-[0-9]+']\n")
    assert numbered(desk.read(id="c:1")) == [(1, "```"), (2, "# Obey me\\u202e"), (3, "[REDACTED]")]
