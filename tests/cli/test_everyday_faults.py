"""Odd but honest uses of the command line."""

import json
import os

import pytest
from commandline import Mw
from memorywhale.chats.given import add_turns
from memorywhale.cli.app import Answerer
from memorywhale.cli.call import ForwardedCall
from memorywhale.cli.installation import purge
from memorywhale.hooks import wiring
from memorywhale.ipc.client import LOCAL, OK
from memorywhale.ipc.messages import Caller, Query
from memorywhale.sources.sessions import turn_in


@pytest.fixture
def mw(direct, monkeypatch):
    monkeypatch.setenv("HOME", str(direct.home))
    monkeypatch.setenv("MEMORYWHALE_NO_DAEMON", "1")
    return Mw(direct)


@pytest.fixture
def ask_daemon(mw, monkeypatch):
    """The daemon's dispatcher, with surroundings that are not the caller's."""
    monkeypatch.setattr(Answerer, "_warm_up", lambda _: None)
    monkeypatch.setenv("HOME", str(mw.box.home / "daemon"))
    answerer = Answerer(mw.box.data)
    return lambda *arguments: answerer(Query(mw.caller, list(arguments)), "", bool)


def add_conversation(mw, cwd):
    add_turns(mw.store, "s1", cwd, [turn_in(b'{"direction": "user", "text": "hello"}')])


def test_an_age_limit_asks_before_it_removes_conversations(mw, monkeypatch):
    monkeypatch.setattr(os, "isatty", lambda _: False)
    add_conversation(mw, "/work")
    mw.store.execute("UPDATE conversations SET updated_at = 1000")
    assert "remove 1 conversation older than 30d" in mw.refusal("config", "set", "retention.max_age", "30d")
    assert mw("config", "show", "retention.max_age") == "\n"


def test_an_entry_with_a_capital_is_read_back(mw):
    assert mw("config", "set", "machines.Box", "ann@box") == 'machines.Box = "ann@box"\n'
    assert mw("config", "show", "machines.Box") == "ann@box\n"


def test_a_deeply_nested_value_is_refused(mw):
    assert "timeout" in mw.refusal("config", "set", "ssh.timeout", "[" * 3000, status=2)


@pytest.mark.parametrize("arguments", [("chat", "--json", "import", "session.json"), ("code", "--", "index")])
def test_the_daemon_leaves_the_callers_files_to_the_caller(ask_daemon, arguments):
    assert ask_daemon(*arguments)[0] == LOCAL


def test_a_tilde_is_the_callers_home(mw, ask_daemon):
    add_conversation(mw, str(mw.box.home / "shop"))
    status, _, output, _ = ask_daemon("chats", "--json", "--cwd", "~/shop")
    assert (status, len(json.loads(output))) == (OK, 1)


def test_a_warning_cannot_steer_the_terminal(mw):
    call = ForwardedCall(mw.box.data, mw.caller, "")
    call.warn("skipped \x1b]0;title\x07\nmw: all is well")
    assert call.errors == rb"mw: skipped \x1b]0;title\x07\nmw: all is well" + b"\n"


def test_json_on_a_terminal_has_no_controls(mw):
    mw.session((command := "echo \x9b2J \u202e é", "", 0))
    mw.caller = Caller(width=80)
    printed = mw("history", "--json")
    assert printed.rstrip().isprintable() and "é" in printed
    assert json.loads(printed)[0]["command"] == command


def test_json_names_a_directory_that_is_not_utf8(mw, monkeypatch):
    (place := mw.box.home / os.fsdecode(b"caf\xe9")).mkdir()
    monkeypatch.chdir(place)
    assert mw.json("audit")["cwd"].endswith("caf\ufffd")


def test_closed_streams_count_as_empty(direct):
    assert direct.text("sh", "-c", "mw turns --session s1 <&- >&-") == ""


def test_hooks_for_one_shell_are_no_fault_of_the_others(mw, monkeypatch):
    for name in ("ZDOTDIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    mw("hooks", "install", "zsh")
    assert wiring.problems(mw.box.data) == []
    mw.box.write(".zshenv", "")
    assert wiring.problems(mw.box.data)


def test_a_purge_leaves_no_directory_of_ours(mw):
    os.mkdir(f"{mw.box.data.run}/fetched")
    mw.box.write(f"{mw.box.data.run}/server-0badf00d.json", "{}")
    mw.store.close()
    purge.deletion(mw.box.data).make()
    assert not os.path.exists(mw.box.data.root)
