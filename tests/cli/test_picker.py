"""The picker in real shells, judged by what a terminal would show."""

import os
import signal
import termios
import time

import pexpect
import pytest
from memorywhale.cli.picker.keys import read_key
from memorywhale.cli.picker.screen import Screen, width_of
from memorywhale.cli.picker.state import State
from memorywhale.core import styled
from memorywhale.hooks import picker_key, wiring
from memorywhale.ingest.emulator import Emulator
from recorded import mw, record

CTRL_R, ESC = "\x12", "\x1b"
RC = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
VI = {"bash": "set -o vi\n", "zsh": "bindkey -v; KEYTIMEOUT=1\n", "fish": "fish_vi_key_bindings\n"}
OWN_BINDING = {
    "bash": "bind -x '\"\\C-r\": echo my own'\n",
    "zsh": "own() { echo my own }; zle -N own; bindkey '^R' own\n",
    "fish": "bind \\cr 'echo my own'\n",
}
LOOP = "printf '%s\\n' 'one\n\ttwo' 日本"


class Window:
    def __init__(self, box, *argv, rows=16):
        self.terminal, self.emulator = box.terminal(*argv, size=(rows, 80)), Emulator(80, rows)
        self.bytes = b""
        self.until("ready1>")

    @property
    def text(self):
        """With the scrollback."""
        shown = styled.plain(self.emulator.text(self.emulator.first_row)).decode()
        return "\n".join(line.rstrip() for line in shown.split("\n")).rstrip()

    def until(self, wanted, keys=""):
        self.terminal.send(keys)
        deadline = time.monotonic() + 20
        while not (wanted(self.text) if callable(wanted) else wanted in self.text):
            assert time.monotonic() < deadline, f"{wanted!r} is not in:\n{self.text}"
            try:
                data = self.terminal.child.read_nonblocking(1 << 16, 1)
            except pexpect.TIMEOUT:
                continue
            self.bytes += data
            self.emulator.feed(data)
        return self.text

    def until_just(self, text, keys=""):
        self.until(text.__eq__, keys)

    def pickers(self):
        return [each for each in self.terminal.process.children(recursive=True) if "pick" in each.cmdline()]


@pytest.fixture
def home(box, monkeypatch):
    """For wiring shells from this process."""
    for name in ("ZDOTDIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(box.home))
    box.write(".bashrc", "HISTCONTROL=ignoreboth; PS1='ready$n> '; PROMPT_COMMAND='((++n))'\n")
    box.write(
        RC["fish"], "set -g fish_autosuggestion_enabled 0; function fish_mode_prompt; end\n", append=True
    )
    return box


def test_picking_in_a_recorded_shell(home, shell):
    record(home, (LOOP, 0, ""), ("echo \x1b]0;title\x07 odd", 3, ""), ("curl api", 7, "connection refused\n"))
    wiring.switch(home.data, "global", on=True)
    picker_key.turn_on(home.data, "ctrl-r")
    home.daemon()
    window = Window(home, shell)
    window.until("ready2>", "seq 20\r")
    before = window.until("ready2> tf", "tf")
    modes = termios.tcgetattr(window.terminal.child.child_fd)

    # At the bottom row, from what was typed.
    shown = window.until("2 lines", CTRL_R)
    assert "this machine > tf" in shown and "│  two' 日本" in shown and "curl" not in shown
    window.until("  7 ", "\x15refused")
    window.until("curl api  output: connection refused")
    window.until_just(before, ESC)
    window.until("2 lines", CTRL_R)
    window.until_just(before, "\x03")
    window.until("2 lines", CTRL_R)
    window.pickers()[0].send_signal(signal.SIGKILL)
    window.until_just(before)
    assert termios.tcgetattr(window.terminal.child.child_fd) == modes

    # The command just run is the first. Running it again is what bash's history does not show.
    window.until_just(before.removesuffix(" tf"), "\x15")
    window.until("this machine", CTRL_R)
    window.until_just(before.removesuffix("tf") + "seq 20", "\r")
    window.until("ready3>", "\r")
    window.until("this machine", CTRL_R)
    window.until(lambda text: text.endswith("ready3> echo \\x1b]0;title\\x07 odd"), "odd\t")
    assert b"\x1b]0;title" not in window.bytes
    window.until("this machine", "\x15" + CTRL_R)
    window.until(
        lambda text: text.endswith("two' 日本") and "machine" not in text, "\x1b[200~日本\n\x1b[201~\r"
    )
    window.until("ready4>", "\r")
    runs = home.runs(6)[3:]
    assert [run["command"] for run in runs] == ["seq 20", "seq 20", LOOP]
    assert (
        b"machine"
        not in record(home).value("SELECT group_concat(title) FROM passages").encode() + home.stored_text()
    )


def test_vi_keys_a_resize_and_no_daemon(home, shell):
    home.env["MEMORYWHALE_NO_DAEMON"] = "1"
    record(home, *((f"echo {'wide ' * 11}{number}", 0, "") for number in range(12)))
    home.write(RC[shell], VI[shell], append=True)
    picker_key.turn_on(home.data, "ctrl-r")
    window = Window(home, shell, rows=30)
    before = window.until("ready2>", "seq 40\r")
    window.until("wide wide", CTRL_R)
    window.emulator.resize(40, 30)
    window.terminal.child.setwinsize(30, 40)
    window.until(lambda text: "Esc" in text and "scope" not in text)
    window.until_just(before, ESC)


def test_a_binding_of_the_users_stays_and_another_key_is_offered(home, shell):
    home.write(RC[shell], OWN_BINDING[shell], append=True)
    assert picker_key.free_key() == "ctrl-g"
    picker_key.turn_on(home.data, "ctrl-r")
    Window(home, shell).until("my own", CTRL_R)
    assert picker_key.status(home.data).taken == [shell]
    assert "--key ctrl-g" in mw(home, "picker").output
    home.env["MEMORYWHALE_NO_DAEMON"] = "1"
    for options, key in (
        (["--key", "Ctrl-G"], "\x07"),
        (["--key=alt-r"], ESC + "r"),
        (["--replace"], CTRL_R),
    ):
        mw(home, "picker", "on", *options)
        Window(home, shell).until("this machine >", key)
        home.close()
    mw(home, "picker", "off")
    assert not wiring.is_wired(home.data, shell) and not os.listdir(home.data.shell)


def typed(keys, state=None):
    state, (reader, writer) = state or State(""), os.pipe()
    os.write(writer, keys.encode())
    os.close(writer)
    while (key := read_key(reader))[0] != "cancel":
        state.insert(key[1])
        state.press(key[0])
    os.close(reader)
    return state


@pytest.mark.parametrize(
    ("keys", "query"),
    [
        ("git push\x17pull\x01sudo \x05!", "sudo git pull!"),
        ("a/b c\x1bb\x1bb\x0b\x01\x19", "b ca/"),
        ("日本語\x1b[D\x7f\x1b[3~é\x1b[15~", "日é"),
        ("\x1b[200~one\r\x1b[31mtwo\x1b[201~", "one [31mtwo"),
        ("x" * 600, "x" * 512),
    ],
)
def test_editing(keys, query):
    assert typed(keys).query == query


def row(command, **others):
    return (
        dict.fromkeys(("output", "marks", "host"), "")
        | {"command": command}
        | {"age": "2h", "exit": "0", "took": "40ms"}
        | others
    )


def test_paging_asks_for_more_and_keeps_its_place():
    state = State("")
    state.take([row(f"c{number}") for number in range(state.limit)], "full")
    Screen(colour=False).lines(state, 80, 12)
    typed("\x1b[6~\x1b[6~\x1b[B\x1b[B\x10", state)
    assert (state.selected, state.limit, state.answered) == (21, 80, "")
    state.take([row("new"), *state.rows], "full")
    assert state.rows[state.selected]["command"] == "c21" and state.rows[-1]["command"] == "new"
    assert typed("\x12\x12\x13", state).scope == "directory" and state.selected == 0


@pytest.mark.parametrize("columns", [3, 20, 51, 80])
def test_rows_fit_and_a_mask_is_pointed_out(columns):
    state = State("日本語" * 30)
    state.take([row("curl [REDACTED] " + "語" * 200, marks="0 1"), row("a\nb", output="語" * 99)], "full")
    lines, cursor = Screen(colour=True).lines(state, columns, 12)
    plain = [styled.plain(line.encode()).decode() for line in lines]
    assert len(lines) == 12 and max(map(width_of, plain)) < columns and cursor < columns
    assert columns < 80 or ("fill in [REDACTED]" in plain[-1] and "\x1b[0;1;4;33mcu\x1b[0" in lines[1])
