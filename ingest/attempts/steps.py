"""Splits a shell line into its steps, each as it was typed and as a program with arguments."""

import re
from functools import lru_cache
from typing import NamedTuple

_LONGEST_LINE, _MOST_STEPS = 16384, 200
_HERE_DOCUMENT = re.compile(r"""(?sm)(?<!<)<<-?[ \t]*["'\\]?(\w++)["']?([^\n]*+)\n.*?(?:^\t*\1$|\Z)""")
_QUOTED = r""""(?:\\.|[^"\\])*+"|'[^']*+'"""
_TOKEN = re.compile(
    r"(?s)(?P<comment>(?<!\S)\#[^\n]*)|\\\n"
    r"|(?P<redirection>\d?[<>]&[\d-]|(?:\d|&)?>[>|]?|\d?<+(?!\())"
    r"|(?P<operator>&&|\|\||\|&?|[;&\n()])"
    rf"|(?P<word>(?:{_QUOTED}|[$<]\((?:[^()]|\([^()]*+\))*+\)|`[^`]*+`|\\.|[^\s;&|<>()])++)"
)
_QUOTING = re.compile(rf"(?s){_QUOTED}|\\.")
_ONLY_WORDS = re.compile(r"[\w ./=@:,+%~*-]+")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_CONTROL_WORDS = {"!", "{", "}", "and", "begin", "do", "done", "elif", "else", "end", "esac", "fi", "if"}
_CONTROL_WORDS |= {"or", "then", "until", "while"}
_SHELLS = {"bash", "dash", "fish", "ksh", "sh", "zsh"}
# These leave the outcome as it is. The next ones can make the difference between failing and passing.
_NEUTRAL_WRAPPERS = {
    "builtin",
    "command",
    "env",
    "exec",
    "mw-run",
    "nice",
    "nohup",
    "stdbuf",
    "time",
    "timeout",
}
_WRAPPERS = {"bunx", "doas", "npx", "sudo", "uvx", "xargs", "xvfb-run"}
_WRAPPERS |= {"dbus-run-session", "fakeroot", "proxychains", "proxychains4", "ssh-agent", "torsocks", "xcrun"}
_RUNNERS = {"bundle exec", "hatch run", "pdm run", "pipenv run", "pnpm exec", "poetry run", "uv run"}
_RUNNERS |= {"asdf exec", "doppler run", "dotenv run", "npm exec", "op run", "pyenv exec", "rbenv exec"}
_OPTIONS_WITH_VALUE = {"--cwd", "--notes", "--with", "-u"}
_OWN_MODULE = re.compile(r"(?!py\.test$)\w+(?:\.\w+)+")
# Programs that do one job, so that one may be tried in place of another.
_FAMILIES = {
    "c++": "cc",
    "clang": "cc",
    "clang++": "cc",
    "g++": "cc",
    "gcc": "cc",
    "pnpm": "npm",
    "yarn": "npm",
}
_FAMILIES |= {"gmake": "make", "podman": "docker", "apt-get": "apt"}
_VERSIONED = re.compile(r"(python|pip|gcc|g\+\+|clang|clang\+\+|node)(?:js|-?[\d.]+)")
# What a pipeline ends with to shorten or keep its output.
_FILTERS = {"awk", "bat", "cat", "cut", "egrep", "grep", "head", "jq", "less", "more", "rg", "sed", "sort"}
_FILTERS |= {"tail", "tee", "tr", "uniq", "wc"}
_KEEP_THE_END = {"bat", "cat", "tail", "tee"}
_FEEDERS = {"cat", "curl", "echo", "printf", "wget", "yes"}


class Step(NamedTuple):
    # As typed, less the filters after it.
    text: str
    # Its plain name, whatever path, version or wrapper it was started by.
    program: str
    arguments: tuple[str, ...]
    # How it was started: variables, wrappers such as `sudo`, and the program as spelt.
    launch: tuple[str, ...]
    # The files that its output was sent to.
    writes: tuple[str, ...]
    # The line fails when its pipeline does, unlike in `make; ls` and `make || true`.
    sets_status: bool
    is_piped: bool
    # Some of what it prints may not reach the screen, as with `| head` or `2>/dev/null`.
    is_muffled: bool

    @property
    def family(self) -> str:
        return _FAMILIES.get(self.program, self.program)

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]


class _Stage:
    def __init__(self, start: int) -> None:
        self.start = self.end = start
        self.words: list[str] = []
        self.writes: list[str] = []
        self.is_redirected = False
        self.operator = ""


@lru_cache(512)
def steps_of(line: str) -> tuple[Step, ...]:
    """In a loop, a condition or a here-document, each step's text is the whole line."""
    if len(line) <= _LONGEST_LINE and _ONLY_WORDS.fullmatch(line):
        # Most lines are like this, and a look-up may go through hundreds.
        stage = _Stage(0)
        stage.words, stage.end = line.split(), len(line)
        if _CONTROL_WORDS.isdisjoint(stage.words):
            return _steps_in(line, [stage], True)
    bare = _HERE_DOCUMENT.sub(r"\2", line[:_LONGEST_LINE])
    pipelines, is_plain, redirection = [[_Stage(0)]], bare == line, ""
    for token in _TOKEN.finditer(bare):
        stage = pipelines[-1][-1]
        if token.lastgroup == "operator":
            stage.operator = token[0]
            is_plain &= token[0] not in ("||", "(", ")")
            stage.end = token.end() if token[0] == "&" else stage.end
            if token[0] in ("|", "|&"):
                pipelines[-1].append(_Stage(token.end()))
            else:
                pipelines.append([_Stage(token.end())])
        elif token.lastgroup == "redirection":
            redirection = "" if "&" in token[0][1:] else token[0]
        elif token.lastgroup == "word":
            word = _QUOTING.sub(lambda part: part[0][1:] if part[0][0] == "\\" else part[0][1:-1], token[0])
            stage.is_redirected |= ">" in redirection
            if ">" in redirection and not word.startswith("/dev/") and redirection[0] != "2":
                stage.writes.append(word)
            elif not stage.words and word in _CONTROL_WORDS:
                is_plain = False
            elif not redirection:
                stage.words.append(word)
            stage.end, redirection = token.end(), ""
    steps: list[Step] = []
    is_followed = is_masked = False
    for stages in reversed(pipelines[:_MOST_STEPS]):
        operator = stages[-1].operator
        is_masked |= operator == "&" or (
            is_followed and operator in (";", "\n", "||") and bool(stages[0].words)
        )
        is_followed |= bool(stages[0].words)
        steps[:0] = _steps_in(bare, stages, not is_masked)
    return tuple(steps if is_plain else (step._replace(text=line) for step in steps))


def _steps_in(line: str, stages: list[_Stage], sets_status: bool) -> tuple[Step, ...]:
    parts = [(stage, *_unwrapped(stage.words)) for stage in stages if stage.words or stage.writes]
    if not parts:
        return ()
    writes = [path for stage, *_ in parts for path in stage.writes]
    for _, program, arguments, _ in parts:
        writes += (word for word in arguments if program == "tee" and not word.startswith("-"))
    end = parts[-1][0].end
    is_piped, is_muffled = False, any(stage.is_redirected for stage in stages)
    while len(parts) > 1 and parts[-1][1] in _FILTERS:
        is_piped = True
        is_muffled |= parts.pop()[1] not in _KEEP_THE_END
    # `curl … | sh` and `yes | apt install` are about their second half.
    _, program, arguments, launch = parts[-1] if parts[0][1] in _FEEDERS else parts[0]
    if program in _SHELLS and arguments[1:] and re.fullmatch("-[a-z]*c", arguments[0]):
        return tuple(
            step._replace(
                sets_status=step.sets_status and sets_status,
                is_piped=step.is_piped or is_piped,
                is_muffled=step.is_muffled or is_muffled,
            )
            for step in steps_of(arguments[1])
        )
    text = line[parts[0][0].start : end if writes else parts[-1][0].end].strip()
    text = re.sub(r"^(?:\S*/)?mw-run\s+(?:(?:--notes|--cwd)\b.*?\s)?(?:--\s+)?", "", text)
    return (
        Step(
            text, program, tuple(arguments), tuple(launch), tuple(writes), sets_status, is_piped, is_muffled
        ),
    )


def _unwrapped(words: list[str]) -> tuple[str, list[str], list[str]]:
    """The program's plain name, its arguments, and how it was started."""
    at, launch = 0, []
    while at < len(words):
        word, following = words[at], words[at + 1 :]
        name = word.rpartition("/")[2]
        name = versioned[1] if (versioned := _VERSIONED.fullmatch(name)) else name
        if name in _NEUTRAL_WRAPPERS and following[:1] != ["-v"]:
            at += 1
        elif at and (word.startswith("-") or re.fullmatch(r"[\d.]+[smh]?", word)):
            at += 1 + (word in _OPTIONS_WITH_VALUE)
        elif _ASSIGNMENT.match(word) or name in _WRAPPERS:
            launch.append(word)
            at += 1
        elif name == "python" and following[:1] == ["-m"] and _OWN_MODULE.fullmatch("".join(following[1:2])):
            # Another way to start the project's own file.
            return name, [f"{following[1].replace('.', '/')}.py", *following[2:]], [*launch, word, "-m"]
        elif following[1:] and (
            f"{name} {following[0]}" in _RUNNERS or (name, following[0]) == ("python", "-m")
        ):
            launch.append(word)
            at += 2
        elif name in _SHELLS and following and not following[0].startswith("-"):
            launch.append(word)
            at += 1
        else:
            return name, following, [*launch, word]
    # Nothing but assignments is a change to the shell, like `export`.
    return ("export", launch, []) if launch and all(map(_ASSIGNMENT.match, launch)) else ("", [], launch)
