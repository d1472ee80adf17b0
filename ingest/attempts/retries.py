"""Whether a later command is another attempt at what an earlier one failed to do."""

import re
from collections import Counter
from difflib import SequenceMatcher
from enum import Enum
from fnmatch import fnmatchcase
from functools import lru_cache

from .roles import INTERPRETERS, Role, role_of, subcommand
from .steps import Step

# These change how a result is shown or how soon it comes, and not the result.
_COSMETIC = re.compile(
    r"-(?:[qsxv]+|j\d*|g|Wall|Wextra)|--(?:verbose|quiet|silent|(?:no-)?colou?r.*|tb=.*|jobs=.*|pretty)"
    r"|-fdiagnostics-color.*|-fcolor-diagnostics|\w*COLOU?R\w*=.*|RUST_BACKTRACE=.*|VERBOSE=.*|LC_ALL=.*|LANG=.*"
)
# With these a command passes by doing less, or something else.
_NARROWING = re.compile(
    r"-(?:[Chnt]|fsyntax-only|run)|--(?:collect-only|co|deselect|ignore|lf|last-failed|list|no-run|grep"
    r"|filter|skip|only|exclude|check|abort|package|test|bin|simulate|ignore-glob|no-verify)(?:=.*)?"
)
_NARROWING_FOR = {
    "cc": {"-c", "-E", "-S"},
    "pytest": {"-k", "-m"},
    "py.test": {"-k", "-m"},
    "unittest": {"-k"},
}
_LINKED = re.compile(r"-l.+|.+\.(?:[aco]|so|cc|cpp|cxx)")


class Retry(Enum):
    REPEATED = "the same command"
    RESTARTED = "the same arguments, with a change such as `sudo` that may be the fix"
    AMENDED = "other arguments, which may be the fix"


@lru_cache(1024)
def retry_of(failed: Step, later: Step, error_line: str) -> Retry | None:
    if failed.family != later.family or subcommand(failed) != subcommand(later):
        return None
    # Leaving an interpreter's prompt without an error proves nothing about the earlier one.
    if failed.program in INTERPRETERS and not failed.arguments:
        return None
    if role_of(later) == Role.LOOKS and role_of(failed) != Role.LOOKS:
        return None
    before, after = _telling(failed.arguments), _telling(later.arguments)
    removed, added = list(before - after), list(after - before)
    if role_of(failed) == Role.CHECKS and _runs_more_tests(failed, removed, added):
        removed = added = []
    if before == after and _links_in_other_order(failed, later, error_line):
        return Retry.AMENDED
    # Leaving out a flag is no remedy unless the error is about that flag.
    if not added and not any(_is_operand(word) or _is_named(word, error_line) for word in removed):
        is_same = _telling(failed.launch) == _telling(later.launch)
        is_requoted = before == after and _is_protected(later) != _is_protected(failed)
        return Retry.REPEATED if is_same and not is_requoted else Retry.RESTARTED
    narrowing = [word for word in added if _NARROWING.fullmatch(word) and not _is_named(word, error_line)]
    if narrowing or _NARROWING_FOR.get(failed.family, set()).intersection(added):
        return None
    lost, gained = ([word for word in words if _is_operand(word)] for words in (removed, added))
    if len(removed) == len(added) == 1 and (
        _has_other_value(failed, later, removed[0], added[0], error_line)
        or _has_longer_list(failed, later, removed[0], added[0])
        or _has_mended_filter(failed, removed[0], added[0], error_line)
    ):
        return Retry.AMENDED
    if lost:
        return Retry.AMENDED if _is_corrected(failed, lost, gained, error_line) else None
    if gained and (role_of(failed) in (Role.CHECKS, Role.LOOKS) or not failed.operands):
        follows_a_flag = all(_previous(later.arguments, word) in added for word in gained)
        return Retry.AMENDED if follows_a_flag or _asks_for_more(error_line) else None
    return Retry.AMENDED


def _telling(words: tuple[str, ...]) -> Counter[str]:
    return Counter(word.removeprefix("./") for word in words if not _COSMETIC.fullmatch(word))


def _is_protected(step: Step) -> bool:
    """Whether quotes keep the shell from reading an argument, as in `pip install 'a[b]'`."""
    special = [word for word in step.arguments if re.search(r"[*?\[{$]", word)]
    return any(re.search(rf"['\"]{re.escape(word)}", step.text) for word in special)


def _is_operand(word: str) -> bool:
    return not word.startswith("-") and not re.match(r"\w+=(?!=)", word)


def _is_named(flag: str, error_line: str) -> bool:
    """As a word of its own: `std::cout` says nothing of `-std=c++17`."""
    name = re.escape(flag.lstrip("-").removeprefix("l").partition("=")[0].lower())
    return len(flag) > 2 and bool(re.search(rf"(?<![a-z])(?:l|lib)?{name}(?![a-z]|::)", error_line.lower()))


def _links_in_other_order(failed: Step, later: Step, error_line: str) -> bool:
    """A linker takes from a library only what the files before it lack."""
    before, after = (list(filter(_LINKED.fullmatch, step.arguments)) for step in (failed, later))
    return "undefined reference" in error_line and before != after and sorted(before) == sorted(after)


def _has_longer_list(failed: Step, later: Step, old: str, new: str) -> bool:
    """As `-cp out:lib` has after `-cp out`."""
    flag = _previous(failed.arguments, old)
    is_value = flag.startswith("-") and flag == _previous(later.arguments, new)
    return is_value and role_of(failed) == Role.RUNS and {*re.split("[:,]", old)} < {*re.split("[:,]", new)}


def _has_mended_filter(failed: Step, old: str, new: str, error_line: str) -> bool:
    """Another way to the same fields. A filter that asks for others only looks around."""
    before, after = (re.findall(r"\w+", word) for word in (old, new))
    is_filter = failed.program in ("jq", "yq") and failed.operands[:1] == [old]
    return is_filter and before == after and any(word in error_line for word in before)


def _previous(words: tuple[str, ...], word: str) -> str:
    at = [each.removeprefix("./") for each in words].index(word)
    return words[at - 1] if at else ""


def _asks_for_more(error_line: str) -> bool:
    return bool(re.search(r"(?i)usage|required|missing", error_line))


def _runs_more_tests(failed: Step, removed: list[str], added: list[str]) -> bool:
    """`pytest` passing says that `pytest tests/a.py::one` would."""
    if not removed or failed.program in INTERPRETERS:
        return False
    own = _NARROWING_FOR.get(failed.family, set())
    only_selections = all(_is_operand(word) or _NARROWING.fullmatch(word) or word in own for word in removed)
    return only_selections and all(any(old.startswith(new) for old in removed) for new in added)


def _has_other_value(failed: Step, later: Step, old: str, new: str, error_line: str) -> bool:
    """An option has another value, and the error names the option or the old value."""
    flag = _previous(failed.arguments, old)
    if not flag.startswith("-") or flag != _previous(later.arguments, new) or _NARROWING.fullmatch(flag):
        return False
    if role_of(failed) not in (Role.RUNS, Role.CHANGES) or failed.program in INTERPRETERS:
        return False
    # After a switch such as `-c`, the word is what is worked on. So there must be a file besides.
    has_target = any(word != old and re.search(r"[./]", word) for word in failed.operands)
    is_plain = all(re.fullmatch(r"\w[\w+-]*(?:\.\d+)*", word) for word in (old, new))
    is_named = old in re.findall(r"[\w.+-]*\w", error_line) or _is_named(flag, error_line)
    return has_target and is_plain and is_named


def _is_corrected(failed: Step, lost: list[str], gained: list[str], error_line: str) -> bool:
    """One word that the error names was replaced by one like it, as in `pip install yaml` and `pyyaml`."""
    if len(lost) != 1 or len(gained) != 1 or role_of(failed) in (Role.LOOKS, Role.CHECKS):
        return False
    if gained[0] in (".", "...") or fnmatchcase(lost[0], gained[0]):
        return True  # all the files instead of one
    if lost[0].isdecimal() and gained[0].isdecimal():
        return lost[0] in error_line or "in use" in error_line
    operands = [word.removeprefix("./") for word in failed.operands]
    if subcommand(failed) and operands[1:2] == lost and len(operands) >= 4:
        return True  # another verb for the same things, as `set-url` is for `git remote add`
    old, new = (re.findall(r"[^\W_]+", word.rpartition("/")[2])[:1] for word in (lost[0], gained[0]))
    is_alike = SequenceMatcher(None, lost[0], gained[0]).ratio() >= 0.7
    is_alike |= role_of(failed) == Role.INSTALLS and old == new
    return lost != operands[:1] and lost[0].rpartition("/")[2] in error_line and is_alike
