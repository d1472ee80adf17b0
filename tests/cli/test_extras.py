"""mw demo, stats, pet and mw-screenshot."""

import json
import os
import stat
import sys
from pathlib import Path

import msgspec
import pytest
from commandline import Mw
from memorywhale.cli.installation import purge
from memorywhale.core.errors import MwError
from memorywhale.core.locks import locked
from memorywhale.knowledge import notes, screenshots
from memorywhale.knowledge.remembering import Origin
from memorywhale.recall.stats import stats
from memorywhale.recall.totals import totals
from memorywhale.store.database import Store
from memorywhale.sync import demo
from website import Site

NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
CAMERA = r'for file; do :; done; printf "\211PNG\r\n\032\n%s" "$*" > "$file"'


@pytest.fixture
def mw(direct, monkeypatch):
    monkeypatch.setenv("MEMORYWHALE_NO_DAEMON", "1")
    return Mw(direct)


@pytest.fixture
def desktop(mw, monkeypatch):
    """Installs a stand-in for a screenshot tool."""
    (tools := mw.box.home / "tools").mkdir()
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("PATH", str(tools))
    monkeypatch.setenv("DISPLAY", ":unused")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    return lambda name, script: mw.box.write(f"tools/{name}", f"#!/bin/sh\n{script}\n").chmod(0o700)


def test_the_demo_is_whole_and_never_meets_real_rows(box):
    mw = Mw(box)
    assert "mw demo search yaml" in mw("demo")
    made, is_new = demo.ensure(box.data)
    found = stats(store := Store(made))
    assert not is_new and found.sessions > 5 and found.conversations > 3 and notes.count_pending(store) == 1
    assert (found.fixes_learned, found.errors_examined, found.recall.worked) == (5, 5, 2)
    store.close()
    answer = box.call("mw", "demo", "fix", "1")
    assert b"pip install pyyaml" in answer.stdout and b"made-up" in answer.stderr
    assert not os.listdir(made.run) and not os.listdir(box.data.run)

    token = box.call("mw", "demo", "serve", "--print-token").stdout.decode().strip()

    mw.session(("mw demo show c:1", f"{NO_YAML}\n", 0))
    assert (mw("hint", NO_YAML), mw.found("yaml"), mw.json("chats"), mw.count("usage")) == ("", [], [], 0)
    for command in (["export"], ["push", "box"], ["context"], ["replay", "1"], ["why", "export"], ["view"]):
        assert "does not run" in mw.refusal("demo", *command, status=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMORYWHALE_NO_DAEMON", "1")
        site = Site(made)
        agent = site.visitor(Authorization=f"Bearer {token}")
        assert agent.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"}).status_code == 404
        site.close()

    with locked(made.demo_flag, shared=True):
        assert "in use" in mw.refusal("demo", "--remove")
    assert (mw("demo", "--remove"), mw("demo", "--remove")) == ("Removed the demo.\n", "There is no demo.\n")
    assert not os.path.exists(made.root) and mw.count("runs") == 1


def test_a_directory_that_is_not_a_demo_is_left_alone(mw):
    os.mkdir(mw.box.data.demo)
    (mine := Path(mw.box.data.demo, "mine")).touch()
    assert "in the way" in mw.refusal("demo")
    assert mw("demo", "--remove") == "There is no demo.\n" and mine.exists()


def test_stats_count_habits_and_only_real_fixes(mw):
    assert "Nothing is remembered" in mw("stats")
    mw.session(
        *(("python app.py", f"{NO_YAML}\n", 1), ("pip install pyyaml", "", 0), ("python app.py", "", 0)),
        *(("npm run test", "Error: socket hang up\n", 1), ("npm run test", "", 0), ("npm run test", "", 130)),
        *(("\x1b[2Jodd", "", 0), ("exit", "", 1)),
    )
    found = mw.json("stats")
    assert found.items() >= json.loads(msgspec.json.encode(totals(mw.store))).items()
    assert found["most_used"][0] == {"command": "npm run test", "runs": 3, "failed": 1}
    assert [each["command"] for each in found["most_failing"]] == ["npm run test", "python"]
    assert (found["fixes_learned"], found["errors_examined"]) == (1, 2)
    assert sum(day["runs"] for day in found["activity"]) == found["commands"] == 8
    assert "learned for 1 of the latest 2 errors" in mw("stats") and "\x1b" not in mw("stats")


def test_the_pets_mood_follows_the_newest_memory(mw):
    moods = [mw.json("pet")["mood"]]
    mw.session(("ls", "", 0))
    for days in (1, 1, 5, 1):
        mw.grow_old(days)
        moods.append(mw.json("pet")["mood"])
    assert moods == ["hungry", "well-fed", "content", "content", "sleepy"]
    assert "1 memory · 0 links" in mw("pet")
    assert "terminal" in mw.refusal("pet", "--watch", status=2)
    terminal = mw.box.terminal("mw", "pet", "--watch")
    terminal.until("sleepy")
    terminal.send("\x03")
    terminal.until("\x1b[?25h\x1b[?1049l")
    assert terminal.wait() == 0


def test_a_screenshot_is_private_findable_and_goes_with_its_note_or_run(mw, desktop):
    desktop("gnome-screenshot", "exit 1")
    desktop("import", CAMERA)
    mw.session(("make", "", 0))
    origin = Origin(cwd=str(mw.box.home))
    alone = screenshots.take(mw.store, "a squiggle, password=hunter2hunter2", origin)
    attached = screenshots.take(mw.store, "", origin, 1)
    assert b"-window root" in Path(alone.path).read_bytes() and not mw.holds("hunter2")
    assert stat.S_IMODE(os.stat(alone.path).st_mode) == 0o600
    assert mw.found("squiggle") == [alone.ref] and attached.ref in mw("links", "c:1")
    (foreign := Path(mw.box.data.screenshots, "screenshot-20260101-120000.png")).touch()
    mw("rm", "s:1")
    assert (os.path.exists(alone.path), os.path.exists(attached.path), mw.count("notes")) == (True, False, 1)
    mw("rm", alone.ref)
    assert os.listdir(mw.box.data.screenshots) == [foreign.name]

    screenshots.take(mw.store, "", origin)
    os.mkdir(mw.box.data.demo)
    Path(mw.box.data.demo, "made-up").touch()
    purge._purge(mw.box.data)
    assert list(Path(mw.box.data.root).rglob("*")) == [foreign.parent, foreign]


def test_a_screenshot_that_cannot_be_taken_saves_nothing(mw, desktop):
    def refusal(run_id=None):
        with pytest.raises(MwError) as caught:
            screenshots.take(mw.store, "", Origin(cwd=str(mw.box.home)), run_id)
        return str(caught.value)

    assert "will do: gnome-screenshot, spectacle, scrot, import" in refusal()
    desktop("scrot", 'echo "scrot: no X display" >&2; exit 1')
    assert refusal() == "no screenshot was taken; scrot: no X display"
    assert "no command c:9" in refusal(9)
    assert "no display" in mw.box.refusal("mw-screenshot", env={"DISPLAY": "", "WAYLAND_DISPLAY": ""})
    assert mw.count("notes") == 0 and not os.path.exists(mw.box.data.screenshots)
