"""Finding the errors in a command's output, and telling when two are the same."""

from .causes import fits_any_bug
from .chains import fold_chains
from .formats import ANY_EXCEPTION, LAST_WORDS, Rank
from .gist import SEPARATOR, gist_of
from .judge import FoundError, Sighting, fingerprint_of, format_of, judge
from .lines import Line
from .scan import candidates, end_of_traceback
from .tables import compiled

__all__ = [
    "MOST_ERRORS",
    "SEPARATOR",
    "FoundError",
    "find_errors",
    "fingerprint_of",
    "fits_any_bug",
    "gist_of",
    "sure_errors",
]

MOST_ERRORS = 8
_SHORT_OUTPUT_BYTES, _SHORT_OUTPUT_LINES = 2000, 12
# diff's status 1 is an answer.
_DIFF = r"(?m)^(?:@@ |[\d,]+[acd][\d,]+$|(?:Binary f|F)iles .* differ$|Only in )"
_WORDS = r"[^\W\d]{2}[^ :]*[ :].*\w|[^\W\x00-\xff]{3}"


def find_errors(text: bytes, *, failed: bool) -> list[FoundError]:
    """The distinct errors in plain text, the main one first.

    Unless the command `failed`, only a tool's unmistakable error formats count.
    """
    seen = _sightings(text, failed)
    if not failed and any(each.sure and each.rank == Rank.WRAPPER for each in seen):
        # make or the like says that it failed, though a pipe hid its status.
        seen = _sightings(text, failed := True)
    seen = fold_chains([each for each in seen if failed or each.sure])
    if not seen:
        return _last_words(text) if failed else []
    best = min(each.rank for each in seen)
    seen = [each for each in seen if each.rank == best]
    if best >= Rank.GUESS:
        return [_most_telling(seen)]
    distinct = list({each.error.gist: each for each in reversed(seen)}.values())
    # Chosen by what they say and point at, so that the order of the lines does not matter.
    distinct.sort(key=lambda each: (not each.error.specific, each.row, each.error.gist))
    chosen = sorted(distinct[:MOST_ERRORS], key=lambda each: (not each.error.specific, each.line.start))
    return [each.error for each in chosen]


def sure_errors(text: bytes) -> list[Sighting]:
    """Each line that is unmistakably an error, in order."""
    return [each for each in _sightings(text, False, sure_only=True) if each.sure]


def _sightings(text: bytes, failed: bool, *, sure_only: bool = False) -> list[Sighting]:
    seen: dict[int, Sighting] = {}
    for at in candidates(text, sure_only=sure_only):
        ends_traceback = text.startswith(b"Traceback (most", at)
        if ends_traceback and (at := end_of_traceback(text, at)) is None:
            continue
        line = Line(text, at)
        if line.start in seen:
            continue
        found = format_of(line.text)
        if ends_traceback and not (found and (found[0].sure or found[0].rank == Rank.NOISE)):
            found = ANY_EXCEPTION, {"message": line.text}
        if found and found[0].rank != Rank.NOISE and (failed or found[0].sure):
            seen[line.start] = judge(line, *found)
    return [seen[start] for start in sorted(seen) if seen[start].error.gist]


def _most_telling(seen: list[Sighting]) -> FoundError:
    """A tool's own lines start with the cause. Of other lines, those near the end count, in any order."""
    if own := [each for each in seen if each.sure]:
        return max(own, key=lambda each: bool(each.error.subjects)).error
    late = [each.error for each in seen if seen[-1].line.start - each.line.start < _SHORT_OUTPUT_BYTES]
    return max(late, key=lambda error: (bool(error.subjects), error.specific, len(error.gist), error.gist))


def _last_words(text: bytes) -> list[FoundError]:
    """What a failed program said last, if it said little."""
    if len(text) > _SHORT_OUTPUT_BYTES or b"^C" in text or b"KeyboardInterrupt" in text:
        return []
    text = text.rstrip()
    if text.count(b"\n") >= _SHORT_OUTPUT_LINES or compiled(_DIFF).search(text.decode(errors="replace")):
        return []
    end = Line(text, text.rfind(b"\n") + 1)
    for line in (end, *end.above(_SHORT_OUTPUT_LINES)):
        if not format_of(line.text) and compiled(_WORDS).search(line.text):
            return [judge(line, LAST_WORDS, {"message": line.text}).error]
    return []
