import asyncio
import base64
import re
import threading

import pytest
from commandline import VARIABLES, Mw
from desk import NO_YAML, Desk, repository
from memorywhale.core.ids import Ref
from memorywhale.ipc import frames
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.recall.search import browsing
from memorywhale.tui import app as browser
from memorywhale.tui.lanes import ReadingLane
from talk import Talk, index
from textual import events

NASTY = "[bold red]x[/] [/nope] <script> $y \x1b]0;owned\x07 \x1b[2J"


@pytest.fixture
def mw(direct, monkeypatch):
    for name in (*VARIABLES, "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MEMORYWHALE_NO_DAEMON", "1")
    monkeypatch.setenv("HOME", str(direct.home))
    return Mw(direct)


class User:
    def __init__(self, app):
        self.app = app

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.strips)

    def style_of(self, text):
        return [part.style for strip in self.strips for part in strip if part.text == text][-1]

    async def until(self, condition):
        try:
            async with asyncio.timeout(20):
                while not condition():
                    await asyncio.sleep(0.03)
        except TimeoutError:
            pytest.fail(f"still waiting, at:\n{self.screen}")

    async def sees(self, *texts, without="\0"):
        await self.until(
            lambda: all(map((shown := self.screen).__contains__, texts)) and without not in shown
        )

    def press(self, *keys):
        # The pilot's own `press` waits for the processor to be idle, which a loaded one never is.
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    async def acts(self, key, label):
        self.press("enter")
        await self.sees(label)
        self.press(key)


def browse(mw, story, query="", size=(80, 24)):
    async def main():
        async with app.run_test(size=size):
            await story(User(app))

    app = browser.Browser(mw.box.data, mw.caller, query)
    asyncio.run(main())
    app.finish()
    return app


def test_typing_and_filters_narrow_the_list_and_the_preview_opens_at_the_match(mw):
    desk = Desk(mw.box, store=mw.store)
    log = [f"line {number}" for number in range(400)]
    log[300] = "\x1b[32mgreen\x1b[0m walrus"
    desk.type("cat log", "\n".join(log) + "\n", 0)
    desk.type("make walrus", "error: no rule\n", cwd=str(mw.box.home))

    async def story(user):
        await user.sees("✓ cat log", "✗ make walrus", "error: no rule")
        user.press("x", "ctrl+u", *"wax", "backspace", *"lr", "ctrl+f")
        await user.sees("failed", "✗ make walrus", "walr as", without="cat log")
        user.press("ctrl+f", "ctrl+o")
        await user.sees("any result", "this directory", "1/1")
        user.press("ctrl+o", "tab", "tab", "tab")
        await user.sees("notes", "Nothing found")
        user.press("tab", "tab", "tab", "u", "backspace", "u", "down")
        await user.sees("line 299", "line 301")
        assert user.style_of("green").color.number == 2
        assert user.style_of("walrus").reverse
        user.press("pagedown")
        await user.sees("line 312", without="line 299")
        user.press(*" after:2")
        await user.sees("takes a date", "cat log")
        user.press("f1")
        await user.sees("Only what failed")

    browse(mw, story)


def test_captured_text_stays_text_through_review_and_deletion(mw):
    Desk(mw.box, store=mw.store).type(f"echo {NASTY}", f"{NASTY.partition('$')[0]}\n", 0)
    for text in (f"first {NASTY}", "a second opinion"):
        add_note(mw.store, text, Origin(cwd="/shop", agent="[b]codex"))

    async def story(user):
        await user.sees("✓ echo [bold red]x[/] [/nope] <script>", "exit 0", "review 2", without="opinion")
        assert "\x1b" not in user.screen
        await user.acts("d", "Delete…")
        await user.sees("Delete c:1?", "[/nope]")
        user.press("enter")
        await user.sees("review 2", without="Delete c:1?")
        assert mw.count("runs") == 1
        await user.acts("d", "Delete…")
        await user.sees("Delete c:1?")
        user.press("y")
        await user.sees("deleted c:1", "Nothing is recorded yet", "mw setup")
        user.press("f2")
        await user.sees("pending", "by [b]codex", "first [bold red]x[/]")
        assert "\x1b" not in user.screen
        await user.acts("a", "Approve")
        await user.sees("approved n:1", without="first [bold")
        await user.acts("r", "Reject…")
        await user.sees("Reject n:2")
        user.press("y")
        await user.sees("Nothing to review")

    browse(mw, story, size=(140, 24))
    assert (mw.found("first"), mw.count("runs"), mw.holds("second opinion")) == (["n:1"], 0, False)


def test_a_failure_offers_its_fix_a_lesson_and_its_command(mw):
    root = repository(mw.box, {"app.py": "import yaml\n"})
    desk = Desk(mw.box, root, mw.store)
    failed = desk.type("python app.py", NO_YAML)
    desk.type("vim app.py", during=lambda: mw.box.write("shop/app.py", "import json\n"))
    desk.type("python app.py")

    async def story(user):
        await user.sees("✗ python app.py")
        await user.acts("f", "Show the fix")
        await user.sees("-import yaml", "+import json")
        user.press("escape")
        await user.sees("F1 help")
        await user.acts("c", "Copy the command")
        await user.sees("clipboard")
        await user.acts("m", "Remember what fixed it")
        await user.sees("What fixed c:1?")
        user.press(*"use json", "enter")
        await user.sees("remembered n:1")
        await user.acts("r", "Replay it")
        await user.sees("cannot be replayed")

    app = browse(mw, story, "ModuleNotFoundError")
    assert (app.clipboard, app.return_value) == ("python app.py", None)
    assert [lesson.text for lesson in desk.advice(failed).lessons] == ["use json"]


def test_a_conversation_opens_at_its_turn_and_is_resumed_or_deleted_whole(mw):
    program = mw.box.write("bin/claude", "#!/bin/sh\n")
    program.chmod(0o755)
    mw.box.configure(f'[resume]\nclaude = "{program} {{id}}"')
    for answer in ("drop redis", "keep redis"):
        talk = Talk(mw.box, mw.box.home).user("a long question\n" * 30).says(answer).runs("make", "all made")
    index(mw.box, mw.store)

    async def story(user):
        await user.sees("assistant", "$ make", "all made", "1/1")
        await user.acts("d", "Delete…")
        await user.sees("Delete the conversation and its 3 turns?")
        user.press("y")
        await user.sees("deleted the conversation")
        user.press("ctrl+u", *"keep")
        await user.sees("keep redis")
        await user.acts("r", "Resume it")
        await user.until(lambda: user.app.return_value)

    arguments = browse(mw, story, "drop").return_value
    assert mw.json(*arguments, "--dry-run")["arguments"] == [str(program), talk.id]
    assert not mw.holds("drop redis")


def test_a_running_command_is_followed(mw, monkeypatch):
    monkeypatch.setattr(browser, "WATCH_SECONDS", 0.05)
    writer = Desk(mw.box, store=mw.store).writer

    async def story(user):
        await user.sees("Nothing is recorded yet")
        writer.event(frames.START, {"command": "serve", "cwd": "/shop"})
        for last in (30, 60):
            writer.output(b"".join(b"request %d\r\n" % number for number in range(last - 29, last + 1)))
            writer.seal()
            await user.sees("● serve", f"request {last}")
        writer.event(frames.END, {"status": 3})
        writer.seal()
        await user.sees("✗ serve", "exit 3")

    browse(mw, story)


def test_a_slow_query_blocks_no_key_and_enter_waits_for_the_last(mw, monkeypatch):
    mw.session(("echo apple", "", 0), ("echo applesauce", "", 0))
    has_begun, may_go_on, real = threading.Event(), threading.Event(), browsing.browse

    def slow(store, text, *rest):
        if text == "apple":
            has_begun.set()
            may_go_on.wait(20)
        return real(store, text, *rest)

    async def story(user):
        await user.until(has_begun.is_set)
        user.press(*"sauce", "enter")
        await user.sees(" applesauce")
        may_go_on.set()
        await user.sees("Command c:2")

    monkeypatch.setattr(browsing, "browse", slow)
    assert [entry.ref for entry in browse(mw, story, "apple").entries.entries] == [Ref("command", 2)]


def test_an_unwanted_query_is_stopped_inside_sqlite(mw):
    lane, has_begun = ReadingLane(mw.box.data), threading.Event()

    def endless(store):
        has_begun.set()
        store.value("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n")

    async def main():
        stale = asyncio.create_task(lane.read(endless))
        await asyncio.to_thread(has_begun.wait)
        stale.cancel()
        return await lane.read(lambda store: store.value("SELECT 7"))

    assert asyncio.run(main()) == 7


def test_without_a_terminal_it_says_so(direct):
    assert "needs a terminal" in direct.refusal("mw", "tui")


def test_in_a_recorded_terminal_it_copies_and_replays_and_is_not_remembered(direct):
    mw = Mw(direct)
    terminal = direct.shell(env={"NO_COLOR": "1"})
    terminal.run("echo wal''rus")
    terminal.send("mw tui\r")
    shown = terminal.until("exit 0")
    terminal.send("\r")
    shown += terminal.until("Copy the command")
    terminal.send("c")
    shown += terminal.until(b"\x1b]52;c;" + base64.b64encode(b"echo wal''rus"))
    terminal.until("clipboard")
    terminal.send("\r")
    terminal.until("Replay it")
    terminal.send("r")
    assert b"\x1b[?1049l" in terminal.until("Run it? [y/N]")
    assert b"walrus" in terminal.run("y")
    terminal.exit()
    assert not re.search(rb"\x1b\[([0-9]+;)*[34][0-8][0-9;]*m", shown)
    assert mw.found("clipboard") == mw.found("tui") == []
    assert sorted(mw.found("walrus")) == ["c:1", "c:3"]
