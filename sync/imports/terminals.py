"""The formats of terminals' histories: atuin's database and the shells' own files."""

import os
import re
from collections.abc import Callable, Iterator

from ...core.errors import MwError
from ...core.wording import counted
from ...sources.terminals import atuin, shells
from ...sources.terminals.entries import Block
from ...sources.terminals.syntax import are_commands
from .job import DAMAGED, Format, Job
from .probe import Probe

_STAMPED = {
    "zsh": re.compile(rb"(?m)^: *\d{9,11}:-?\d+;"),
    "bash": re.compile(rb"(?m)^#\d{9,11}\r?\n"),
    "fish": re.compile(rb"(?m)^- cmd: .*\n +when: \d"),
}
_NAMED = {
    "zsh": re.compile(r"zsh.*hist|hist.*zsh|zhistory|histfile"),
    "bash": re.compile(r"bash.*hist|hist.*bash|^\.?(?:a|k)?sh_history"),
}
_SOURCE_FILE = re.compile(r"\.(?:py|sh|bash|zsh|fish|md|rst|csv|tsv|json|ya?ml|toml|[jt]s|rs|go|c|h|html)$")


def _shell_of(probe: Probe) -> str | None:
    if probe.is_binary or probe.is_directory or probe.is_listing:
        return None
    head, name = probe.head.lstrip(), os.path.basename(probe.path).lower()
    head = head.replace(b"\r", b"\n") if probe.has_only_cr else head
    # A text about histories may quote a few such lines.
    for shell, stamp in _STAMPED.items():
        if stamp.match(head) or len(stamp.findall(head)) * 5 > head.count(b"\n") > 0:
            return shell
    if _SOURCE_FILE.search(name):
        return None
    for shell, shape in _NAMED.items():
        if shape.search(name):
            return shell
    if not are_commands(text := head.decode(errors="replace")):
        return None
    return "zsh" if b"\x83" in head and "\ufffd" in text[:-1] else "bash"


def _shell_format(shell: str, read: Callable[[str], Iterator[Block]], *usual: str) -> Format:
    def read_into(probe: Probe, job: Job) -> None:
        from .histories import add_history

        add_history(job, _noting_stray_bytes(job, read(probe.path)), probe.size)

    return Format(
        shell, f"{shell} history", lambda probe: _shell_of(probe) == shell, read_into, _places(*usual)
    )


def _noting_stray_bytes(job: Job, blocks: Iterator[Block]) -> Iterator[Block]:
    count = 0
    for block in blocks:
        count += sum("\ufffd" in entry[0] for entry in block.entries)
        yield block
    if count:
        job.report.warnings.append(
            f"{job.report.path}: bytes that are not UTF-8 are read as \ufffd, in {counted(count, 'command')}"
        )


def _places(*paths: str) -> Callable[[str], list[str]]:
    """A path whose variable is not set names no file."""
    return lambda home: [os.path.join(home, os.path.expandvars(path)) for path in paths]


def _is_atuin(probe: Probe) -> bool:
    if "history" not in probe.tables:
        return False
    with probe.database() as database:
        return database.columns("history") >= atuin.COLUMNS


def _read_atuin(probe: Probe, job: Job) -> None:
    from .histories import add_history

    if not _is_atuin(probe):
        raise MwError(f"it is {probe.kind()}, not atuin's database")
    with probe.database() as database:
        deleted, damaged = atuin.count_unread(database)
    job.report.skipped.update({"deleted in atuin": deleted, DAMAGED: damaged})
    add_history(job, atuin.read_atuin(probe.path), probe.size)


_ATUIN_PLACES = _places(
    "$ATUIN_DB_PATH",
    "$XDG_DATA_HOME/atuin/history.db",
    ".local/share/atuin/history.db",
    ".atuin/data/history.db",
)
FORMATS = (
    Format("atuin", "atuin's database", _is_atuin, _read_atuin, _ATUIN_PLACES),
    _shell_format("zsh", shells.read_zsh, ".zsh_history", ".zhistory", ".histfile", "$ZDOTDIR/.zsh_history"),
    _shell_format("bash", shells.read_bash, ".bash_history", "$HISTFILE"),
    _shell_format(
        "fish", shells.read_fish, "$XDG_DATA_HOME/fish/fish_history", ".local/share/fish/fish_history"
    ),
)
