"""People at real terminals, who remember every line that they were shown."""

import os
import re
import select
import shutil
import threading
import time
from types import SimpleNamespace

from terminal import PROMPT, Terminal

from .world import ENDINGS, SECRET

SHELLS = ["bash", "zsh", "fish"]
# These terminals are never killed, so that a leak in a recorder would show.
SPARED = 6
# `RUN=NAME spew LINES PAUSE [NEEDED FILE]` prints numbered lines, and then fails if the file is missing.
SPEW = f"""#!/bin/sh
awk -v name="$RUN" -v lines="$1" -v pause="$2" -v place="${{PLACE:-open}}" 'BEGIN {{
    count = split("{"|".join(ENDINGS)}", endings, "|")
    for (n = 0; n < lines; n++) {{
        printf "%s %d \\033[32m%s\\033[0m %s =%d.\\n", name, n, place, endings[(n * 7 + lines) % count + 1], n
        if (pause && n % 10 == 9) {{ fflush(); system("sleep " pause) }}
    }}
}}'
[ -z "$3" ] || [ -e "$3" ] || {{ echo "cat: $3: No such file or directory"; exit 1; }}
"""
FISH_CONFIG = f"""set fish_greeting; set -g fish_features no-query-term
function fish_prompt; printf '{PROMPT.decode()}'; end
"""
# The number comes twice, since a killed relay may take bytes with it and so join halves of two lines.
LINE = re.compile(rb"(t\d+c\d+) (\d+) \x1b\[32m(open|hidden)\x1b\[0m [^\r\x1b]* =\2\.\r\n")
_LONGEST_SILENCE = 30
_forking = threading.Lock()


def furnish(world):
    files = {
        "bin/spew": SPEW,
        ".config/fish/config.fish": FISH_CONFIG,
        ".zshrc": f"PS1='{PROMPT.decode()}'\n",
    }
    # Its presence keeps fish from reading every man page.
    files[".local/share/fish/generated_completions/none.fish"] = ""
    for name, text in files.items():
        (world.home / name).parent.mkdir(parents=True, exist_ok=True)
        (world.home / name).write_text(text)
    (world.home / "bin/spew").chmod(0o700)
    world.mw.env["PATH"] += f":{world.home}/bin"
    world.mw.call("mw", "global", "on")


class Command:
    def __init__(self, status):
        # `status` is None once a kill may have cut the command short.
        self.status, self.shown, self.is_hidden = status, set(), False


class Typist:
    def __init__(self, world, number):
        self._world, self._number, self._chance = world, number, world.chance(f"typist {number}")
        self._shell = shutil.which(SHELLS[number % 3])
        self._pace = self._chance.choice([1.5, 3, 6, 12])
        self._is_nested = False
        self.terminal, self.commands = None, {}
        # The killer sets this before it kills.
        self.struck_at = 0.0

    def step(self):
        chance = self._chance
        self._world.pause(chance.expovariate(1 / self._pace))
        try:
            if self.terminal is None:
                self._open()
            self._work(chance.random())
        except OSError:
            if not self.struck_at:
                self._world.fault("a terminal ended by itself", f"t{self._number}")
            self._drop()

    def close(self):
        try:
            for _ in range(20 * bool(self.terminal)):
                self._type("exit")
        except OSError:
            self._drop()
        if self.terminal:
            self._world.fault("a terminal does not end", f"t{self._number}")

    def _work(self, luck):
        chance = self._chance
        if self._is_nested and luck < 0.3:
            self._type("exit")
            self._spew(1)
        elif luck < 0.02:
            # All that is typed inside a command that starts with a space is private.
            self._type(f" env PLACE=hidden {self._shell}")
            self._spew(1)
        elif luck < 0.025:
            self._spew(chance.randrange(2000, 15_000))
        elif luck < 0.05:
            for _ in range(chance.randrange(5, 15)):
                self._spew(2)
        elif luck < 0.15:
            self._spew(chance.randrange(30, 200), pause=0.2)
        elif luck < 0.25:
            needed = f"t{self._number}-{chance.randrange(3)}.conf"
            (self._world.home / needed).unlink(missing_ok=True)
            self._spew(3, needed=needed, status=1)
            self._type(f"touch {needed}")
            self._spew(3, needed=needed, status=0)
        else:
            self._spew(chance.randrange(1, 40), before=f"API_TOKEN={SECRET} " * (luck > 0.9))

    def _spew(self, lines, pause=0, needed="", status=0, before=""):
        name = f"t{self._number}c{len(self.commands)}"
        command = self.commands[name] = Command(None)
        began = time.monotonic()
        self._type(f"env {before}RUN={name} spew {lines} {pause} {needed}".rstrip(), b"=%d." % (lines - 1))
        if self.struck_at < began - 5:
            command.status = status
            if len(command.shown) != lines:
                self._world.fault("lines never reached the screen", name)
        self._world.recent.append(name)

    def _open(self):
        argv = ["mw"] if self._number % 2 else [self._shell]
        env = self._world.mw.env | {"SHELL": self._shell}
        with _forking:
            terminal = Terminal(SimpleNamespace(home=self._world.home, argv=argv, env=env))
            os.set_inheritable(terminal.master, False)
        self.terminal, self._unread, self._is_nested, self.struck_at = terminal, b"", False, 0.0
        self._world.count("terminals", "opened")
        self._read_until(b"", PROMPT)

    def _drop(self):
        terminal, self.terminal = self.terminal, None
        os.close(terminal.master)
        os.waitpid(terminal.pid, 0)

    def _type(self, line, last_words=b"\n"):
        os.write(self.terminal.master, f"{line}\r".encode())
        self._read_until(last_words, PROMPT)

    def _read_until(self, *awaited):
        awaited, seen, began = list(awaited), b"", time.monotonic()
        heard = began
        while awaited:
            if not select.select([self.terminal.master], [], [], 1)[0]:
                # A killed relay may take keys or a prompt with it.
                if self.struck_at > began - 5 and time.monotonic() - heard > 10:
                    return
                if time.monotonic() - heard > _LONGEST_SILENCE:
                    self._world.fault("a terminal hung", f"t{self._number} after {seen[-200:]}")
                    return
                continue
            data, heard = os.read(self.terminal.master, 1 << 16), time.monotonic()
            self._note(data)
            seen = seen[-200:] + data
            while awaited and awaited[0] in seen:
                seen = seen[seen.find(awaited.pop(0)) :]

    def _note(self, data):
        whole, end, self._unread = (self._unread + data).rpartition(b"\n")
        for name, number, place in LINE.findall(whole + end):
            if command := self.commands.get(name.decode()):
                command.shown.add(int(number))
                command.is_hidden = self._is_nested = place == b"hidden"
        self._world.count("terminals", "hints", whole.count(b"mw: this"))
