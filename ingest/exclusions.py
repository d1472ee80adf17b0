"""Where and for which commands less is captured."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ..core.config import Capture, Mode, parse_mode
from ..core.odd_paths import on_disk
from .attempts.roles import directory_of
from .commandlines import hosts_in, simple_commands

# These print bare secrets, which no pattern can recognise.
SECRET_PRINTERS = (
    *("pass", "gopass", "passage", "op", "bw", "bws", "rbw", "lpass", "dcli", "keepassxc-cli", "secret-tool"),
    *("keyring get", "security find-*-password", "gpg* -d", "gpg* --decrypt", "age -d", "age --decrypt"),
    *("sops -d", "sops --decrypt", "sops decrypt", "ansible-vault view", "vault read", "vault kv get"),
    *("vault login", "vault token", "vault print", "doppler secrets", "gh auth token", "git credential*"),
    *("gcloud print-*-token", "gcloud secrets access", "az keyvault secret", "az get-access-token"),
    *("aws get-secret-value", "aws get-login-password", "aws --with-decryption", "kubectl get secret* -o*"),
    *("kubectl create token", "mw-serve --print-token"),
)

_STRICTEST_FIRST = ("off", "commands-only", "full")
_LONGEST_PATH = 4096
_RULE = re.compile(r"""capture\s*[=:]\s*["']?([\w-]+)["']?\s*(?:#.*)?""", re.IGNORECASE)


class Verdict(NamedTuple):
    mode: Mode
    # The rule that decided, in words.
    reason: str
    broken: bool = False


def judge(
    capture: Capture, cwd: str, command: str = "", hosts: Sequence[str] = (), *, far: bool = False
) -> Verdict:
    """The strictest rule that applies. It was typed on `hosts`. With `far`, `cwd` is on one of them."""
    given = dict.fromkeys((cwd, directory_of(command, cwd)))
    directories = (each for path in given for each in on_disk(path[:_LONGEST_PATH]))
    verdicts = [_judge_directory(capture, each, far) for each in directories]
    hosts = [*hosts, *hosts_in(command)] if capture.hosts else []
    for pattern, mode in capture.hosts.items():
        if any(fnmatchcase(host.lower(), pattern.lower()) for host in hosts):
            verdicts.append(Verdict(parse_mode(mode), f"[capture.hosts] has {pattern}"))
    patterns = (*(SECRET_PRINTERS if capture.password_managers else ()), *capture.no_output)
    if pattern := _matching_pattern(patterns, command):
        verdicts.append(Verdict("commands-only", f"the output of `{pattern}` is never kept"))
    return min(verdicts, key=lambda verdict: _STRICTEST_FIRST.index(verdict.mode))


def strictest(*modes: Mode) -> Mode:
    return min(modes, key=_STRICTEST_FIRST.index)


def _judge_directory(capture: Capture, cwd: str, far: bool) -> Verdict:
    if cwd.startswith(("/", "~")):
        directory = _resolved(cwd)
        ancestors = (directory, *directory.parents)
        for ancestor in () if far else ancestors:
            if verdict := _read_rule(ancestor / ".mwignore"):
                return verdict
        rules = {_composed(_resolved(path)): (path, mode) for path, mode in capture.paths.items()}
        for path, mode in (rules[each] for each in map(_composed, ancestors) if each in rules):
            return Verdict(parse_mode(mode), f"[capture.paths] has {path}")
    return Verdict("full", "no rule applies")


def _resolved(path: str) -> Path:
    path = path.replace("\0", "")
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        # The locale cannot spell it, so its name on disk is UTF-8.
        path = os.fsdecode(path.encode(errors="surrogateescape"))
    try:
        return Path(path).expanduser().resolve()
    except (OSError, RuntimeError):
        return Path(path)


def _composed(path: Path) -> str:
    """macOS may name a directory with its accents apart, where a keyboard types them joined."""
    return normalize("NFC", str(path))


def _read_rule(path: Path) -> Verdict | None:
    """A rule that cannot be read stops the recording: its author wanted less of it."""
    try:
        if not path.is_file():
            return None
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
        for line in (line for line in lines if line and not line.startswith("#")):
            if not (rule := _RULE.fullmatch(line)):
                raise ValueError('expected a line like capture = "off"')
            return Verdict(parse_mode(rule[1]), str(path))
    except UnicodeDecodeError:
        return Verdict("off", f"{path} is not saved as UTF-8", broken=True)
    except ValueError as error:
        return Verdict("off", f"{path}: {error}", broken=True)
    except OSError as error:
        return Verdict("off", f"{path}: {error.strerror}", broken=True)
    return None


def _matching_pattern(patterns: Sequence[str], line: str) -> str | None:
    """A pattern is a program and, in order, some of its arguments. Each word may have wildcards."""
    wanted = [words for pattern in patterns if (words := pattern.split())]
    for program, *arguments in simple_commands(line):
        for words in wanted:
            rest = iter(arguments)
            if fnmatchcase(program, words[0]) and all(
                any(fnmatchcase(a, w) for a in rest) for w in words[1:]
            ):
                return " ".join(words)
    return None
