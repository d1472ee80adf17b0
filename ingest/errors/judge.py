"""Decides what one line is: its rank, its gist, and whether it names its own cause."""

from typing import NamedTuple

from ...core.uids import hash_of
from . import context
from .causes import cause_in, is_vague, names_something, says_much
from .formats import FORMATS, Format, Rank
from .gist import SEPARATOR, gist_of
from .lines import Line, without_prefixes
from .tables import compiled

_LONGEST_SHOWN = 300
_LONGEST_CONTEXT = 100
# What an interface or a package manager puts in front of another tool's line.
_LABEL = r"^(?:Error: +|ERROR: +|npm (?:error|ERR!) |\[ERROR\] )(?=\S)"


class FoundError(NamedTuple):
    # The message without what varies between occurrences: paths, positions, times, addresses.
    # Where the message says too little, ` @ ` and its context follow.
    gist: str
    # As it was printed, cut to 300 characters.
    line: str
    # Whether it names its own cause, and so means the same in any project. `AssertionError` does not.
    specific: bool
    # What it is about, in lower case: the missing module, header, program, file or variable.
    subjects: tuple[str, ...] = ()
    # The source files that it points at, as printed.
    files: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> int:
        return fingerprint_of(self.gist)


def fingerprint_of(gist: str) -> int:
    return hash_of(gist)


class Sighting(NamedTuple):
    error: FoundError
    line: Line
    rank: Rank
    sure: bool
    # The line of the source file that it points at.
    row: int


def format_of(text: str) -> tuple[Format, dict[str, str]] | None:
    """The format of a line, and the parts that it names."""
    found = _first_format(text)
    label = compiled(_LABEL).match(text)
    if label is None or (found and found[0].rank >= Rank.WRAPPER):
        return found
    if inner := format_of(without_prefixes(text[label.end() :]).lstrip()):
        # npm's own lines say more than a wrapper that it passes on.
        worst = Rank.GUESS if label[0].startswith("npm") else Rank.WRAPPER
        if inner[0].rank <= (worst if inner[0].sure else Rank.LIKELY):
            return inner
    return found


def _first_format(text: str) -> tuple[Format, dict[str, str]] | None:
    for form, match in FORMATS.matches(text):
        return form, {"message": text} | {name: part for name, part in match.groupdict().items() if part}
    return None


def judge(line: Line, form: Format, parts: dict[str, str]) -> Sighting:
    around = form.reader(line, parts)
    shown, message = around.message or (line, parts["message"])
    gist, subjects, names_cause = cause_in(gist_of(message), message)
    gist, rank, sure = gist[:_LONGEST_SHOWN], form.rank, form.sure
    if line.indent and form.reader in (context.stack, context.labelled) and not around.confirmed:
        # Documentation, source code and commit messages quote errors, and are indented.
        rank, sure = max(rank, Rank.LIKELY), False
    local = form.local or rank == Rank.WRAPPER
    specific = names_cause or not (local or is_vague(gist))
    files = (parts["file"],) if "file" in parts else around.files
    is_distinct = specific or (
        ("row" in parts or around.confirmed) and names_something(message) and not is_vague(gist)
    )
    is_distinct = is_distinct or says_much(gist)
    words = around.words if around.essential or not is_distinct else ""
    if not words and not is_distinct and files and not files[0].startswith("<") and is_vague(gist):
        words = context.base_name(files[0])
    if words := gist_of(words)[:_LONGEST_CONTEXT].rstrip():
        gist += SEPARATOR + words
    if around.subject:
        subjects, specific = (around.subject,), True
    error = FoundError(gist, shown.printed.strip()[:_LONGEST_SHOWN], specific, subjects, files)
    return Sighting(error, line, rank, sure, int(parts.get("row", "0")[:9]))
