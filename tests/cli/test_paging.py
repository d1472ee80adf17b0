"""The pager, and when there is colour."""

import os

import pytest
from commandline import Mw
from memorywhale.cli import launch, paging
from memorywhale.core.colour import wants_colour

LONG = "".join(f"\x1b[31mline {n}\x1b[0m\n" for n in range(6000))


@pytest.fixture
def terminal(monkeypatch):
    """This process as the foreground job of a terminal."""
    monkeypatch.setattr(os, "environ", {"TERM": "xterm", "PATH": os.environ["PATH"]})
    monkeypatch.setattr(os, "isatty", lambda _: True)
    monkeypatch.setattr(os, "tcgetpgrp", lambda _: os.getpid())
    monkeypatch.setattr(os, "get_terminal_size", lambda _: (80, 24))


@pytest.mark.parametrize("no_daemon", ["1", ""])
def test_less_shows_colours_and_quitting_is_quiet(box, need, no_daemon):
    need("less")
    Mw(box).session(("make", LONG, 0))
    if not no_daemon:
        box.daemon()
    terminal = box.terminal("mw", "show", "c:1", env={"MEMORYWHALE_NO_DAEMON": no_daemon})
    assert b"\x1b[38;5;1mline 3" in terminal.until("line 9")
    terminal.send("q")
    assert terminal.wait() == 0
    assert b"line 99" not in terminal.child.before and b"mw:" not in terminal.child.before


def test_a_script_on_a_terminal_is_not_held_up(direct):
    terminal = direct.terminal("sh", "-c", "mw help search; echo $?", env={"PAGER": "false"}, size=(10, 80))
    assert terminal.wait() == 0 and terminal.child.before.endswith(b"redis?'\r\n0\r\n")


def test_only_answers_that_a_person_reads_are_paged(terminal, monkeypatch):
    paged = ["history", "search x", "memory list", "help --all", "setup --help"]
    plain = [
        "history --json",
        "tail",
        "play 1",
        "setup",
        "prune",
        "why edit n:1",
        "chat import x",
        "replay 1",
    ]
    assert [line for line in paged + plain if paging.pager_for(line.split())] == paged
    for name, value in [
        ("MW_PAGER", ""),
        ("PAGER", "cat"),
        ("TERM", "dumb"),
        ("CLAUDECODE", "1"),
        ("CI", "1"),
    ]:
        with monkeypatch.context() as patch:
            patch.setitem(os.environ, name, value)
            assert paging.pager_for(["history"]) is None


@pytest.mark.parametrize(
    ("text", "is_paged"),
    [
        ("x\n" * 23, False),
        ("x\n" * 24, True),
        (f"\x1b[1;31m{'x' * 80}\x1b[0m\n" * 23, False),
        ("x" * (80 * 23 + 1), True),
        (f"{'鯨' * 41}\n" * 12, True),
        (("\t" * 11 + "\n") * 12, True),
    ],
    ids=range(6),
)
def test_only_what_does_not_fit_is_paged(terminal, monkeypatch, capfd, text, is_paged):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    os.environ |= {"MW_PAGER": "printf paged; cat", "PAGER": "false"}
    launch._print_answer(["history"], text.encode())
    assert capfd.readouterr() == ("paged" * is_paged + text, "")


def test_a_missing_pager_loses_nothing(terminal, capfd):
    os.environ["PAGER"] = "no-such-pager -R"
    launch._print_answer(["history"], LONG.encode())
    output, errors = capfd.readouterr()
    assert output == LONG and "'no-such-pager' was not found" in errors


@pytest.mark.parametrize(
    ("environment", "on_terminal", "in_pipe"),
    [
        ({"NO_COLOR": ""}, True, False),
        ({"NO_COLOR": "1", "FORCE_COLOR": "1"}, False, False),
        ({"TERM": "dumb"}, False, False),
        ({"FORCE_COLOR": "1", "TERM": "dumb"}, True, True),
        ({"CLICOLOR_FORCE": "1"}, True, True),
        ({"CLICOLOR_FORCE": "0", "FORCE_COLOR": "0"}, True, False),
    ],
)
def test_the_variables_that_rule_colour(monkeypatch, environment, on_terminal, in_pipe):
    monkeypatch.setattr(os, "environ", environment)
    assert (wants_colour(on_terminal=True), wants_colour(on_terminal=False)) == (on_terminal, in_pipe)


def test_forced_colour_stays_out_of_json(direct):
    mw = Mw(direct)
    mw.session(("make", "\x1b[31mlinker error\x1b[0m\n", 1))
    mw.caller.colour = True
    for line in ("search linker", "show c:1", "show 1", "last --failed", "play 1", "compare 1 1", "timeline"):
        assert "\\u001b" not in mw.call(*line.split(), "--json").output, line


def test_a_query_behind_a_variable_is_still_our_own(direct):
    mw = Mw(direct)
    mw.session(("MW_PAGER=cat mw show 1", "linker error\n", 0))
    assert not mw.holds("linker error")
