"""A directory whose name is not UTF-8 reaches us with U+FFFD for each stray byte."""

import os

import pytest
from desk import Desk, git


@pytest.fixture
def odd(mw):
    directory = mw.box.home / os.fsdecode(b"caf\xe9")
    directory.mkdir()
    mw.caller.cwd = f"{mw.box.home}/caf\ufffd"
    return directory


def test_commands_that_need_its_path_name_the_cause(mw, odd):
    git(odd, "init")
    for line in ("code index", "code search x", "why install", "why save"):
        assert "has a name that is not UTF-8; rename it" in mw.refusal(*line.split())
    mw.caller.cwd = str(mw.box.home)
    assert "not UTF-8" in mw.refusal("code", "index", "caf\ufffd")
    assert "not a project's directory" in mw.refusal("code", "index", "tea\ufffd")


def test_its_capture_rule_holds(mw, odd):
    (odd / ".mwignore").write_text('capture = "off"')
    desk = Desk(mw.box, mw.caller.cwd, mw.store)
    desk.type("echo walrus")
    desk.type("echo otter", cwd=f"{mw.box.home}/tea\ufffd")
    assert mw.store.rows("SELECT command FROM runs") == [("echo otter",)]
