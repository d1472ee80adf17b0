"""Finding the errors in a command's output, and telling when two are the same."""

from .formats import ANY_EXCEPTION, LAST_WORDS, Rank
from .gist import SEPARATOR, gist_of
from .judge import FoundError, Sighting, format_of, judge
from .lines import Line
from .scan import candidates, end_of_traceback
from .tables import compiled

__all__ = ["MOST_ERRORS", "SEPARATOR", "FoundError", "find_errors", "gist_of", "sure_errors"]

MOST_ERRORS = 8
_SHORT_OUTPUT_BYTES, _SHORT_OUTPUT_LINES = 2000, 12
_CHAINED = (b"The above exception was the direct cause", b"During handling of the above exception")


def find_errors(text: bytes, *, failed: bool) -> list[FoundError]:
    """The distinct errors in plain text, the main one first.

    Unless the command `failed`, only a tool's unmistakable error formats count.
    """
    seen = _sightings(text, failed)
    if not failed and any(each.sure and each.rank == Rank.WRAPPER for each in seen):
        # make or the like says that it failed, though a pipe hid its status.
        seen = _sightings(text, failed := True)
    seen = _without_chains([each for each in seen if failed or each.sure])
    if not seen:
        return _last_words(text) if failed else []
    best = min(each.rank for each in seen)
    seen = [each for each in seen if each.rank == best]
    if best >= Rank.GUESS:
        return [_most_telling(seen).error]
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


def _without_chains(seen: list[Sighting]) -> list[Sighting]:
    """Of exceptions that led to one another, the one that says most.

    The others are shared with different errors: many causes end in `RuntimeError: cannot start`, and every
    unreachable host begins with `Connection refused`.
    """
    chains: list[list[Sighting]] = []
    for each in seen:
        if chains and (_leads_on(chains[-1][-1].line) or each.line.text.startswith("Caused by: ")):
            chains[-1].append(each)
        else:
            chains.append([each])
    kept = []
    for chain in chains:
        if _leads_on(chain[-1].line) and b"KeyboardInterrupt" in chain[-1].line.output[-200:]:
            continue
        telling = next((each for each in reversed(chain) if each.error.subjects), chain[-1])
        kept.append(telling)
        if telling is not chain[-1]:
            last = chain[-1].error
            gist = SEPARATOR.join(each.gist.partition(SEPARATOR)[0] for each in (last, telling.error))
            kept.append(chain[-1]._replace(error=last._replace(gist=gist, specific=False)))
    return kept


def _leads_on(line: Line) -> bool:
    after = line.output[line.end : line.end + 200]
    return (
        any(words in after for words in _CHAINED) and b"Traceback (" not in after.partition(b" above exc")[0]
    )


def _most_telling(seen: list[Sighting]) -> Sighting:
    """A tool's own lines start with the cause. Among others, the cause is named, and said last."""
    own = [each for each in seen if each.sure]
    return max(own or reversed(seen), key=lambda each: (bool(each.error.subjects), each.error.specific))


def _last_words(text: bytes) -> list[FoundError]:
    """What a failed program said last, if it said little."""
    if len(text) > _SHORT_OUTPUT_BYTES or b"^C" in text or b"KeyboardInterrupt" in text:
        return []
    text = text.rstrip()
    if text.count(b"\n") >= _SHORT_OUTPUT_LINES or compiled(
        r"(?m)^(?:@@ |[<>] .*\n---$|\d+[acd]\d+$)"
    ).search(text.decode(errors="replace")):
        return []
    end = Line(text, text.rfind(b"\n") + 1)
    for line in (end, *end.above(_SHORT_OUTPUT_LINES)):
        if not format_of(line.text) and compiled(r"[^\W\d]{2}.*[ :].*\w|[^\W\x00-\xff]{3}").search(line.text):
            return [judge(line, LAST_WORDS, {"message": line.text}).error]
    return []
