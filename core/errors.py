"""Failures that users are expected to meet. Tracebacks are left for our own bugs."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# Ends the description of a problem that lasts until its cause is mended.
WAITING = "; new captures wait in the journal"


class MwError(Exception):
    """One sentence that names the cause."""

    exit_code = 1


class UsageError(MwError):
    exit_code = 2


class NotFoundError(MwError):
    """The store has nothing by that name or id."""


def describe(error: BaseException) -> str:
    """The error as one line, without Python's decoration."""
    if isinstance(error, OSError) and error.strerror:
        text = f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
    else:
        text = str(error) or type(error).__name__
    return "".join(character if character.isprintable() else " " for character in text)


def did_you_mean(word: str, choices: "Iterable[str]") -> str:
    """An ending for a message about `word`. Empty if no choice is near."""
    from difflib import get_close_matches

    bare, typed = {choice.lstrip("-").lower(): choice for choice in choices}, word[:100].lstrip("-").lower()
    begun = [choice for choice in bare if len(typed) > 1 and choice.startswith(typed)]
    swapped = [choice for choice in bare if sorted(choice) == sorted(typed)]
    near = begun if len(begun) == 1 else swapped or get_close_matches(typed, bare, 1, 0.7)
    return f"; did you mean {bare[near[0]]!r}?" if near else ""


def warn(program: str, message: str) -> None:
    """Tell the user in one line. A closed stderr is no reason to fail."""
    try:
        os.write(2, f"{program}: {message}\n".encode(errors="replace"))
    except OSError:
        pass


def safe_description(error: Exception) -> str:
    """An unexpected error's message may quote a capture, so only its type and place are given."""
    if isinstance(error, MwError | OSError):
        return describe(error)
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"a bug in mw ({type(error).__name__} at {os.path.basename(place.filename)}:{place.lineno})"
