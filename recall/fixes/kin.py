"""Errors that are the same but for their circumstances. They are asked when an error has no fix of its own.

A gist must do without the command, since a line may be given alone. Here both commands are known, and with
them which words of a message only repeat what was typed.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...ingest.attempts.attempt import Attempt, attempt
from ...ingest.attempts.roles import Role, role_of, subcommand
from ...ingest.attempts.steps import steps_of
from ...ingest.errors import SEPARATOR, fingerprint_of, fits_any_bug
from ...store.database import Store
from .credit import Credit
from .subjects import subjects_in

_MOST_GISTS, _MOST_KIN, _MOST_OCCURRENCES, _MOST_NAMES = 50, 6, 3, 20
_FEWEST_FIXED_WORDS = 3
_SHORTEST_PHRASE, _MOST_TRIGRAMS = 8, 6
_WORD = re.compile(r"[\w@.+/-]*[\w+/]")
# Headers and libraries are left out: their names are causes.
_FILE = re.compile(
    r".+\.(c|cc|[ch]pp|cxx|rs|go|py|[cm]?[jt]sx?|java|kt|rb|php|pl|sh|sql|txt|csv|log|json|ya?ml|toml|xml)"
)
# Of something that is absent or refused by name, the name is the whole point.
_ABOUT_THE_NAME = re.compile(
    r"\bno (?!space)|\bnot (?:found|exist|installed|defined|available|known|set|in|an?|valid|match)\b"
    r"|(?:not|nt) (?:contain|have|provide|declare|define|export|include|know|recogni[sz]e)"
    r"|(?:not|nt|to) (?:be )?(?:find|found|locate|resolve|load|exist|connect)|unknown|unrecogni[sz]ed|invalid"
    r"|\bmissing|undefined|undeclared|unsupported|unexpected|unresolved|refused"
)
_PLACE = re.compile(r"\b(?:in|at|from) (?:(?:crate|package|project|file|directory) )?\S+")


class Kin(NamedTuple):
    run_id: int
    retry_id: int
    line: str
    outcome: str
    place: int
    started_at: int
    # Its words in place of which the error at hand has others.
    names: tuple[str, ...]
    # It names no cause, and is from another project.
    is_foreign: bool
    tool: str

    def passes_on(self, credit: Credit, retry: str) -> bool:
        """What was done to the other name, or to another project's code, is no remedy here."""
        steps = [step for command in credit.key for step in steps_of(command)]
        written = [edit.path for edit in credit.edits]
        written += (step.text for step in steps if role_of(step) == Role.WRITES)
        by_git = self.tool != "git" and any(step.program == "git" for step in steps)
        if self.is_foreign and (written or by_git):
            return False
        removed = [step.text for step in steps if step.program in ("rm", "unlink")]
        done = " ".join([*written, *removed, *(edit.diff for edit in credit.edits)])
        # The retry holds the name because the failing command did.
        beside = " ".join(each for each in credit.key if each != retry)
        return self.outcome == "passed" and not any(
            name in done.lower() or ("." not in name and name in beside.lower()) for name in self.names
        )


def kin_of(store: Store, gist: str, line: str, run: Attempt) -> Iterator[Kin]:
    """The latest times that such an error of the same program went away."""
    if not run.step or fits_any_bug(gist):
        return
    own = _own_names(run)
    for fingerprint, other, pairs in _same_but_for_words(store, gist, line, own):
        for *row, specific in store.rows(
            "SELECT run_id, retry_id, line, outcome, place, started_at, specific FROM failures"
            " WHERE fingerprint = ? AND outcome != 'same' ORDER BY started_at DESC LIMIT ?",
            *(fingerprint, _MOST_OCCURRENCES),
        ):
            earlier = attempt(store, row[0])
            if _tool(earlier) != _tool(run) or not _is_about_none(other, row[2], [old for _, old in pairs]):
                continue
            theirs = _own_names(earlier)
            if all(_masked(new, own) == _masked(old, theirs) for new, old in pairs):
                is_foreign = not specific and earlier.place != run.place
                yield Kin._make((*row, tuple(old for _, old in pairs), is_foreign, _tool(run)))


def _same_but_for_words(
    store: Store, gist: str, line: str, own: list[str]
) -> list[tuple[int, str, list[tuple[str, str]]]]:
    """Errors that have gone away, each with the words in which it differs: this one's, and its own."""
    words = _WORD.findall(gist)
    loose = {word for word in words if _masked(word, own) != word and _is_about_none(gist, line, [word])}
    if sum(word not in loose for word in words) < _FEWEST_FIXED_WORDS:
        return []
    fixed = _WORD.sub(lambda word: "\0" if word[0] in loose else word[0], gist).split("\0")
    phrase = max(fixed, key=len)
    if loose and len(phrase) >= _SHORTEST_PHRASE:
        # Each costs a read of its whole list, so a few from all over the phrase stand for it.
        starts = {(len(phrase) - 3) * number // (_MOST_TRIGRAMS - 1) for number in range(_MOST_TRIGRAMS)}
        trigrams = " ".join('"' + phrase[at : at + 3].replace('"', '""') + '"' for at in sorted(starts))
        rows = store.rows(
            "SELECT fingerprint, gist FROM error_gists WHERE id IN (SELECT rowid FROM error_index(?)"
            " ORDER BY rowid DESC LIMIT ?) AND EXISTS (SELECT 1 FROM failures"
            " WHERE fingerprint = error_gists.fingerprint AND outcome != 'same') ORDER BY id DESC",
            *(trigrams, _MOST_GISTS),
        )
    else:
        rows = [(fingerprint_of(gist), gist)]
    found, frame = [], _WORD.sub("\0", gist)
    for fingerprint, other in rows:
        if _WORD.sub("\0", other) == frame:
            pairs = [(new, old) for new, old in zip(words, _WORD.findall(other), strict=False) if new != old]
            found += [(fingerprint, other, pairs)] * all(new in loose for new, _ in pairs)
    return found[:_MOST_KIN]


def _is_about_none(gist: str, line: str, words: list[str]) -> bool:
    if not words:
        return True
    message = gist.partition(SEPARATOR)[0]
    if _ABOUT_THE_NAME.search(message) and {*words} & {*_WORD.findall(_PLACE.sub("", message))}:
        return False
    return not any(word in subject or subject in word for subject in subjects_in(line) for word in words)


def _own_names(run: Attempt) -> list[str]:
    """What was typed besides the program, its verb and its flags, and where. Longest first."""
    step = run.step
    typed = [word for word in step.operands if word != subcommand(step)] if step else []
    script = [step.program] if step and _FILE.fullmatch(step.program) else []
    paths = [word.lower().rstrip("/") for word in (*script, run.root, run.directory, *typed[:_MOST_NAMES])]
    names = {each for path in paths for each in (path, path.rpartition("/")[2])}
    names |= {name.rpartition(".")[0] for name in names if _FILE.fullmatch(name)}
    # A number may be a port or a version.
    return sorted((name for name in names if re.search(r"[^\W\d_]{2}", name)), key=len, reverse=True)


def _masked(word: str, names: list[str]) -> str:
    """`a.log.gz` is made from the argument `a.log`."""
    if file := _FILE.fullmatch(word):
        return f"\0.{file[1]}"
    name = next((name for name in names if f"{word}.".startswith((f"{name}.", f"{name}/"))), None)
    return "\0" + word[len(name) :] if name else word


def _tool(run: Attempt) -> str:
    """Scripts in one language count as one program."""
    return _FILE.sub(r".\1", run.step.family) if run.step else ""
