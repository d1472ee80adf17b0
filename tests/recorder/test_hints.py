import re
import time

import pytest
from desk import NO_YAML, Desk, repository
from sandbox import eventually

HINT = b"\x1b[0;2mmw: this was fixed once by: pip install pyyaml\x1b[0m\r\n"


@pytest.fixture
def taught(box):
    desk = Desk(box)
    for command, output in (("python app.py", NO_YAML), ("pip install pyyaml", ""), ("python app.py", "")):
        desk.type(command, output)
    box.write("app", f'#!/bin/sh\nprintf %s "{NO_YAML.strip()}"; exit 1\n').chmod(0o755)
    return box.daemon()


def until_hinted(terminal, line):
    """A daemon on a busy machine may miss the deadline, and then says it the next time."""
    return eventually(lambda: b"mw: " in (shown := terminal.run(line)) and shown)


def test_the_hint_comes_before_the_prompt_once_for_each_terminal(box, taught, shell):
    terminal = box.shell(shell)
    before, _, after = until_hinted(terminal, "./app").partition(HINT)
    assert b"'yaml'" in before
    assert before.endswith((b"\x1bE", b"\r"))
    assert b"mw: " not in after + terminal.run("./app")
    assert b"mw: " not in box.output(box.runs(5)[3]).encode()
    assert eventually(lambda: box.sql("SELECT evidence_id FROM hints")) == [(1,)]
    assert HINT in until_hinted(box.shell(shell), "./app | tail")
    assert HINT in until_hinted(box.shell(shell), "./app; true")


def test_muting_one_error_or_all(box, taught):
    terminal = box.shell()
    assert "muted: ModuleNotFoundError" in box.text("mw", "fix", "--mute")
    assert b"mw: " not in terminal.run("./app")
    box.text("mw", "fix", "--unmute")
    box.text("mw", "config", "set", "fixes.hints", "false")
    assert b"mw: " not in terminal.run("./app")
    box.text("mw", "config", "unset", "fixes.hints")
    assert HINT in until_hinted(terminal, "./app")


def test_a_frozen_daemon_does_not_hold_the_prompt(box, taught):
    terminal = box.shell()
    taught.suspend()
    assert b"mw: " not in terminal.run("./app")


def test_a_real_compile_error_is_fixed_by_an_edit(box, need):
    need("cc", "git")
    broken = "int main() { size_t n = 0; return n; }\n"
    repository(box, {"main.c": broken})
    box.daemon()
    box.runs()
    terminal = box.shell()
    terminal.run("cd shop; cc main.c")
    eventually(lambda: box.sql("SELECT 1 FROM snapshots"))
    box.write("shop/main.c", f"#include <stddef.h>\n{broken}")
    time.sleep(0.02)
    terminal.run("cc main.c")
    eventually(lambda: box.sql("SELECT 1 FROM edits"))
    box.write("shop/second.c", f"\n\n{broken}")
    assert b"fixed once by editing main.c" in until_hinted(terminal, "cc -c second.c")
    assert b"+#include <stddef.h>" in terminal.run("mw fix")


def test_a_script_that_never_pauses_teaches_its_edit(box, need):
    need("git")
    root = repository(box, {"a.py": "print(1)\n"})
    box.daemon()
    box.runs()
    for text in ("print(nothing)", "nothing = 0; print(nothing)", "print(nothing)"):
        box.write("shop/a.py", f"{text}\n")
        box.call("mw-run", "python3", "a.py", cwd=root)
    assert "+nothing = 0" in box.text("mw", "fix")


def test_the_hint_in_tmux(box, tmux, taught, shell):
    def screen():
        return tmux("capture-pane", "-p", "-J")

    tmux("new", "-d", "-x", "100", "-y", "200", shell, "-i")
    for number in range(1, 30):
        eventually(lambda: f"ready{number}>" in screen())  # noqa: B023
        if "mw: " in screen():
            break
        tmux("send-keys", "./app", "Enter")
    assert re.search(
        rf"'yaml'\S*\s+mw: this was fixed once by: pip install pyyaml\nready{number}>$", screen()
    )
