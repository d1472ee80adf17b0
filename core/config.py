"""config.toml."""

import os
import re
import shlex
import tomllib
import unicodedata
from typing import Any, Literal

import msgspec

from .amounts import parse_age, parse_size
from .errors import MwError


class Redaction(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is refused, since ignoring it would store what the user meant to mask."""

    patterns: tuple[str, ...] = ()


Mode = Literal["full", "commands-only", "off"]
_MODES: dict[str, Mode] = {"full": "full", "commands-only": "commands-only", "off": "off", "none": "off"}


def parse_mode(text: str) -> Mode:
    try:
        return _MODES[text.strip().lower().replace("_", "-")]
    except KeyError:
        raise ValueError(f"{text[:20]!r} is not full, commands-only or off") from None


class Capture(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # Directories, and the mode for each.
    paths: dict[str, str] = {}
    # Host names, which may have wildcards, and the mode for work on each.
    hosts: dict[str, str] = {}
    no_output: tuple[str, ...] = ()
    password_managers: bool = True

    def __post_init__(self) -> None:
        for mode in (*self.paths.values(), *self.hosts.values()):
            parse_mode(mode)
        for path in self.paths:
            if not path.startswith(("/", "~")):
                raise ValueError(f"the path {path!r} must start with / or ~")


# An empty store takes nearly 1 MB, and a forgotten unit must not empty it.
_SMALLEST_LIMIT = 2_000_000


class Retention(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Empty means no limit."""

    max_age: str = ""
    max_size: str = ""

    def __post_init__(self) -> None:
        if self.max_age:
            parse_age(self.max_age)
        if self.max_size and parse_size(self.max_size) < _SMALLEST_LIMIT:
            raise ValueError(f"a max_size of {self.max_size!r} is below the least, 2MB")


class Fixes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    hints: bool = True
    snapshots: bool = True


class Index(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    reasoning: bool = False
    # Patterns for the paths of agents' files that are never read.
    exclude: tuple[str, ...] = ()
    # How much is kept of what a tool other than the shell was given, and again of its answer.
    tool_text: str = "8KB"

    def __post_init__(self) -> None:
        if parse_size(self.tool_text) < 200:
            raise ValueError(f"a tool_text of {self.tool_text!r} is below the least, 200 bytes")


class Resume(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each engine's command. Empty means that it has none."""

    antigravity: str = "agy --conversation {id}"
    bob: str = "bob --resume {id}"
    claude: str = "claude --resume {id}"
    codex: str = "codex resume {id}"
    copilot: str = "copilot --resume {id}"
    cursor: str = "cursor-agent --resume {id}"
    gemini: str = "gemini --resume {id}"
    grok: str = "grok --resume {id}"
    hermes: str = ""
    jcode: str = "jcode --resume {id}"
    muse: str = "muse resume {id}"
    omp: str = "omp --resume {path}"
    openclaw: str = ""
    opencode: str = "opencode --session {id}"
    pi: str = "pi --session {path}"
    zcode: str = ""

    def __post_init__(self) -> None:
        for engine, command in msgspec.structs.asdict(self).items():
            try:
                command_words(command)
            except ValueError as error:
                raise ValueError(f"the command for {engine}: {error}") from None


def command_words(command: str) -> list[tuple[str, str]]:
    """Each argument's own text, and the name of the value that follows it, if one does."""
    words = []
    for word in shlex.split(command):
        if words and (found := re.fullmatch(r"([\w.-]+=)?\{(id|path|cwd)\}", word)):
            words.append((found[1] or "", found[2]))
        elif re.search(r"(?<!\$)\{\w+\}", word):
            # Inside a longer argument, as for `sh -c`, a value from a transcript could become code.
            raise ValueError(f"in {word[:40]!r}, use {{id}}, {{path}} or {{cwd}}, alone or after name=")
        else:
            words.append((word, ""))
    return words


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    provider: str = ""
    sync_root: str = ""
    model: str = "claude-sonnet-5-6"
    keep_days: int = 30

    def __post_init__(self) -> None:
        if self.sync_root and not self.sync_root.startswith(("/", "~")):
            raise ValueError(f"the sync_root {self.sync_root!r} must start with / or ~")
        if self.keep_days < 0:
            raise ValueError("keep_days cannot be below 0")


class Ssh(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # Seconds in which another machine must answer a search.
    timeout: int = 8
    # Machines, and the path of mw on each.
    programs: dict[str, str] = {}
    # The machines that MCP clients may search and read, or "all".
    for_agents: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 1 <= self.timeout <= 3600:
            raise ValueError("the timeout must be from 1 to 3600 seconds")


class Serve(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # Whether the daemon hosts mw-serve.
    enabled: bool = False
    host: str = "127.0.0.1"
    port: int = 7071
    api: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise ValueError("the port must be from 0 to 65535")


class Config(msgspec.Struct, frozen=True):
    machine: str = ""
    review_agent_memories: bool = True
    redact: Redaction = Redaction()
    capture: Capture = msgspec.field(default_factory=Capture)
    retention: Retention = Retention()
    fixes: Fixes = Fixes()
    index: Index = msgspec.field(default_factory=Index)
    profile: Profile = Profile()
    resume: Resume = Resume()
    serve: Serve = Serve()
    # Spelt as the Rust MemoryWhale spells them.
    mempalace_command: str = "mempalace-mcp"
    mempalace_add_tool: str = "mempalace_add_drawer"
    mempalace_delete_tool: str = "mempalace_delete_drawer"
    # Names, and the ssh host that each stands for.
    machines: dict[str, str] = {}
    ssh: Ssh = msgspec.field(default_factory=Ssh)

    @property
    def machine_name(self) -> str:
        return self.machine or os.uname().nodename.partition(".")[0] or "unknown"


# The file may be shared with the Rust MemoryWhale, which has these keys as well.
_FOREIGN_PREFIXES = ("engine", "mempalace_")


# tomllib's time and memory grow with the square of a key's parts.
_ENDLESS_KEY = r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}"""


def load_config(path: str) -> Config:
    try:
        return parse_config(read_config(path))
    except ValueError as error:
        raise MwError(f"{path}: {error}") from error


def read_config(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise MwError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise MwError(f"{path} is not saved as UTF-8") from error


def parse_config(text: str) -> Config:
    """Raises ValueError, with a sentence for the user."""
    if text.count(".") >= 100 and re.search(_ENDLESS_KEY, text):
        raise ValueError("it is nested too deeply")
    try:
        table = _lower_keys(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{error}{_hard_to_see(text, str(error))}") from error
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    for key in table:
        if key not in Config.__struct_fields__ and not key.startswith(_FOREIGN_PREFIXES):
            raise ValueError(f"unknown setting {key!r}")
    try:
        return msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("`$.", "`")) from error


def _hard_to_see(text: str, problem: str) -> str:
    """Names the character that tomllib points at, if it looks like another or like nothing."""
    place = re.search(r"at line (\d+), column (\d+)", problem)
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if found == "\r" and "\n" not in text:
        return ": its lines end with a bare CR; save it with LF or CRLF"
    return "" if found.isascii() else f": that is a {unicodedata.name(found, 'control').lower()}"


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {
        # The keys of [capture.paths] are paths, whose case matters.
        key.lower(): _lower_keys(value) if isinstance(value, dict) and key.lower() != "paths" else value
        for key, value in table.items()
    }
    if len(lowered) < len(table):
        raise ValueError("a setting is given twice, in different letter case")
    return lowered
