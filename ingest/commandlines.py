"""A rough reading of shell lines: enough to tell which programs they run, and where."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BETWEEN_COMMANDS = re.compile(r"[|;&\n(){}`]")
_HERE_DOCUMENT = re.compile(r"(?s)(?<!<)<<(?!<)([^\n]*)\n.*")
_BEFORE_A_COMMAND = re.compile(r"\w+=.*|-.*|!|\d+[smh]?|if|then|else|do|while|until|and|or|not")
_SHELLS = {"ash", "bash", "dash", "fish", "ksh", "sh", "zsh"}
_WRAPPERS = {"command", "doas", "env", "exec", "mw-run", "nohup", "sshpass", "sudo", "time", "timeout"}
_WRAPPERS |= {"watch", "xargs", *_SHELLS}

_SSH_PROGRAMS = {"autossh", "et", "mosh", "ssh", "telnet"}
_SSH_OPTION_WITH_VALUE = re.compile(r"-[46AaCfGgKkNnqsTtVvXxYy]*[BbcDEeFIiJLlmOoPpQRSWw]")
_CONTAINER_PROGRAMS = {"docker", "docker-compose", "incus", "kubectl", "lxc", "nerdctl", "oc", "podman"}
_CONTAINER_OPTION_WITH_VALUE = re.compile(
    r"-[cenpuvw]|--(?:container|env|name|namespace|user|volume|workdir)"
)
_CONSOLE_PROGRAMS = {"cu", "minicom", "picocom", "screen", "tio"}
# These open a shell with `shell` or `ssh`.
_TOOLS = {"adb", "az", "fly", "gcloud", "hatch", "limactl", "minikube", "multipass", "nix", "pipenv"}
_TOOLS |= {"poetry", "tailscale", "tsh", "vagrant"}
_OTHER_SHELL_OPENERS = {"chroot", "distrobox", "nix-shell", "nsenter", "su", "toolbox"}


class Destination(NamedTuple):
    """Where a command leads."""

    # None for this machine, or one that the line does not name.
    host: str | None
    # Whether a person will type at a shell there.
    interactive: bool


def simple_commands(line: str) -> Iterator[list[str]]:
    """Each command with its arguments, and what `ssh` is told to run. Here-documents are data."""
    for words in _parts(line):
        while words := _unwrapped(words):
            yield words
            words = _operands(words[1:], _SSH_OPTION_WITH_VALUE)[1:] if words[0] == "ssh" else []


def destination(line: str) -> Destination | None:
    """Of the first command in the line that has one."""
    return next(filter(None, map(_destination, _parts(line))), None)


def hosts_in(line: str) -> list[str]:
    return [each.host for each in map(_destination, _parts(line)) if each and each.host]


def _destination(words: list[str]) -> Destination | None:
    program, *arguments = _unwrapped(words) or [""]
    if program in _SSH_PROGRAMS and (operands := _operands(arguments, _SSH_OPTION_WITH_VALUE)):
        host = operands[0].removeprefix("ssh://").rpartition("@")[2].partition(":")[0]
        wants_terminal = program != "ssh" or any(re.fullmatch("-[A-Za-z]*t[A-Za-z]*", a) for a in arguments)
        return Destination(host, wants_terminal or len(operands) == 1)
    if program in _CONTAINER_PROGRAMS:
        for at in (at for at, word in enumerate(arguments) if word in ("attach", "exec", "run", "shell")):
            operands = _operands(arguments[at + 1 :], _CONTAINER_OPTION_WITH_VALUE)
            is_shell = len(operands) == 1 or any(each.rpartition("/")[2] in _SHELLS for each in operands[-2:])
            return Destination(operands[0] if operands else None, is_shell)
    if program in _CONSOLE_PROGRAMS:
        return Destination(next((word for word in arguments if word.startswith("/dev/")), None), True)
    # A line of nothing but wrappers is `bash` or `sudo -i`.
    is_bare = not program and any(word.rpartition("/")[2] in {"doas", "sudo", *_SHELLS} for word in words)
    if (
        is_bare
        or program in _OTHER_SHELL_OPENERS
        or (program in _TOOLS and {"shell", "ssh"} & set(arguments[:3]))
    ):
        return Destination(None, True)
    return None


def _parts(line: str) -> Iterator[list[str]]:
    for part in _BETWEEN_COMMANDS.split(_HERE_DOCUMENT.sub(r"\1", line[:8192])):
        yield re.sub(r"""["'\\]""", "", part).split()


def _unwrapped(words: list[str]) -> list[str]:
    """From the program's own name on."""
    for at, word in enumerate(words):
        program = word.rpartition("/")[2]
        # `sudo -u name` and `sshpass -p word`: those are no programs.
        is_value = words[at - 1 : at] in (["-u"], ["-p"])
        if not (_BEFORE_A_COMMAND.fullmatch(word) or program in _WRAPPERS or is_value):
            return [program, *words[at + 1 :]]
    return []


def _operands(arguments: list[str], takes_value: re.Pattern[str]) -> list[str]:
    """The arguments from the first one on that is neither an option nor an option's value."""
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if takes_value.fullmatch(arguments[at]) else 1
    return arguments[at:]
