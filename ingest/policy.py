"""What may be stored of a capture: the user's config, and the settings that came with the capture."""

import os
import re
import shlex
from collections.abc import Sequence
from functools import lru_cache

from ..core import styled
from ..core.config import Config, load_config
from ..core.errors import MwError
from ..core.paths import DataDir
from ..core.queries import READERS
from .events import Settings
from .exclusions import Verdict, judge
from .redaction import Redactor
from .redaction.forgotten import Forgotten, without_text_to_forget
from .repository import find_repository

_PROJECT = re.compile(r"(?<![\w.-])project:([\w.-]+)")
_ONE_PIPELINE = r"""(?:'[^']*'|"[^"]*"|\\.|&1|[^;&\n])*+"""
_MOVES = r"""(?:cd\s+(?:'[^']*'|"[^"]*"|\\.|[^\s;&|])++\s*(?:&&|;)\s*)*"""
_OWN_QUERY = re.compile(
    rf"{_MOVES}(?:\w+=[\w./-]*\s+)*(?:\S*/)?mw\s+(?:{'|'.join(READERS)})\b{_ONE_PIPELINE}"
)


class Policy:
    def __init__(self, data: DataDir, capture: Settings) -> None:
        """Raises if the config is broken: saving must wait, since the user's patterns are unknown."""
        config, redactor, least_redactor = _rules(data)
        self._capture = config.capture
        self.settings = capture
        self.redactor = redactor if capture.redact else least_redactor
        self.machine = self.field(capture.machine or config.machine_name)

    def judge(self, cwd: str, command: str = "", hosts: Sequence[str] = (), *, far: bool = False) -> Verdict:
        return judge(self._capture, cwd, command, hosts, far=far)

    def repository(self, cwd: str) -> tuple[str, str, str] | None:
        """The identity, name and root of the one that `cwd` is in, redacted."""
        found = find_repository(cwd)
        return found and (self.field(found.id), self.field(found.name), self.field(found.worktree_root))

    def field(self, text: str, *, command: bool = False) -> str:
        """Redacted first and cut second, so that no cut hides a secret from the patterns."""
        if not text:
            return ""
        cleaned = (without_text_to_forget(text) if command else text).encode(errors="replace")
        if self.redactor:
            uncoloured = styled.plain(cleaned)
            redacted = self.redactor.field(uncoloured, command=command)
            cleaned = cleaned if redacted == uncoloured else redacted
        return styled.capped(cleaned, self.settings.field_cap).decode()

    def suspects(self, commands: list[str]) -> set[int]:
        """The places of the commands that `field` may change. Much quicker than asking it about each."""
        longest, texts = self.settings.field_cap, [command.encode() for command in commands]
        odd = {
            at
            for at, text in enumerate(texts)
            if len(text) > longest or 27 in text or text.find(b"forget") >= 0
        }
        return odd | (self.redactor or Redactor()).suspects(texts)

    def argv(self, arguments: list[str]) -> tuple[str, list[str] | None]:
        """The command line, and its arguments if they can still be told apart."""
        line = shlex.join(arguments)
        stored = self.field(line, command=True)
        if stored == line:
            return line, arguments
        try:
            redacted = shlex.split(stored) if len(stored) < 16384 else []
        except ValueError:
            redacted = []
        return stored, redacted if len(redacted) == len(arguments) else None


def configured(data: DataDir) -> tuple[Config, Redactor]:
    """config.toml as it is now, and the redactor that it describes."""
    return _rules(data)[:2]


def _rules(data: DataDir) -> tuple[Config, Redactor, Redactor | None]:
    """The second redactor is for captures with redaction off, which must not bring back forgotten texts."""
    return _read_rules(data.config, data.forgotten, rules_version(data))


def rules_version(data: DataDir) -> object:
    """Differs once the config or the forgotten texts have changed."""
    return _version(data.config), _version(data.forgotten)


@lru_cache(1)
def _read_rules(
    config_path: str, forgotten_path: str, _versions: object
) -> tuple[Config, Redactor, Redactor | None]:
    config, forgotten = load_config(config_path), Forgotten.load(forgotten_path)
    try:
        redactor = Redactor(config.redact.patterns, forgotten=forgotten)
    except MwError as error:
        raise MwError(f"{config_path}: {error}") from error
    return config, redactor, Redactor(forgotten=forgotten, built_in=False) if forgotten.traces else None


def _version(path: str) -> object:
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return None
    return found.st_ctime_ns, found.st_size, found.st_ino


def project_in(notes: str) -> str | None:
    found = _PROJECT.search(notes)
    return found[1] if found else None


def reads_memory(command: str) -> bool:
    """Whether this is one of our own queries. Indexed, it would match every later search for the same."""
    return bool(_OWN_QUERY.fullmatch(command))
