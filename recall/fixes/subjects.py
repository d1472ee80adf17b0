"""What an error is about, and whether a command or an edit names it."""

import re
from functools import lru_cache

from ...ingest.errors import find_errors

_AFFIX = re.compile(r"^(?:-l|lib(?=...)|\.+)")


@lru_cache(256)
def subjects_in(error_line: str) -> tuple[str, ...]:
    return next((error.subjects for error in find_errors(error_line.encode(), failed=True)), ())


@lru_cache(256)
def subjects_of(error_line: str) -> frozenset[str]:
    """As a package or a flag might spell them: `zlib.h` is in zlib1g-dev, and `-lssl` in libssl-dev."""
    parts = (part for subject in subjects_in(error_line) for part in subject.split("/")[-2:])
    stems = {_AFFIX.sub("", part).partition(".")[0].replace("_", "-") for part in parts}
    return frozenset(stems - {"", "bin", "include", "lib", "src", "sys", "tmp"})


def names_a_subject(text: str, error_line: str) -> bool:
    plain = text.lower().replace("_", "-")
    return any(
        len(each) > 3 or {each, f"-l{each}", f"lib{each}-dev"}.intersection(re.split(r"[^\w+-]+", plain))
        for each in subjects_of(error_line)
        if each in plain
    )
