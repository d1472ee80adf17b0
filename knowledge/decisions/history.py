"""What git knows of one file: who last changed each line, and what it was called before."""

import re
from collections import Counter
from typing import NamedTuple

from .checkout import Checkout, unquoted

_GROUP = re.compile(rb"(?m)^([0-9a-f]{40,64}) \d+ \d+ (\d+)$|^filename (.*)$")


class Blame(NamedTuple):
    # By commit, how many of the lines, and the file's name in it.
    lines: Counter[str]
    names: dict[str, str]
    uncommitted: int


class Revision(NamedTuple):
    sha: str
    committed_at: int
    path: str
    # If the commit renamed it.
    earlier_path: str | None


def blame(checkout: Checkout, path: str, span: tuple[int, int] | None) -> Blame:
    """Of the working file, whose line numbers are the ones that an editor shows. Filters must be off."""
    only = [f"-L{span[0]},{span[1]}"] if span else []
    output = checkout.git("--literal-pathspecs", "blame", "--incremental", "--no-textconv", *only, "--", path)
    lines, names, sha = Counter[str](), {}, ""
    for found in _GROUP.finditer(output):
        if found[1]:
            lines[sha := found[1].decode()] += int(found[2])
        else:
            names.setdefault(sha, unquoted(found[3]))
    uncommitted = sum(lines.pop(each) for each in list(lines) if not each.strip("0"))
    return Blame(lines, names, uncommitted)


def revisions(checkout: Checkout, path: str) -> list[Revision]:
    """The commits that changed it, newest first, back to the one that made it."""
    options = ("--follow", "-M", "--root", "--name-status", "-z", "--no-textconv", "--format=%x00%H %ct")
    output = checkout.git(
        "--literal-pathspecs", "log", "--no-color", "--ignore-missing", *options, "HEAD", "--", path
    )
    found = []
    pattern = rb"\0([0-9a-f]{40,64}) (\d+)\0\n([A-Z])\d*\0([^\0]+)\0(?:([^\0]+)\0)?"
    for sha, time, status, first, second in re.findall(pattern, output):
        names = [name.decode(errors="replace") for name in (first, second or first)]
        found.append(Revision(sha.decode(), int(time), names[1], names[0] if status == b"R" else None))
        # What it was copied from is another file.
        if status == b"C":
            break
    return found


def names_of(checkout: Checkout, path: str) -> dict[str, int | None]:
    """Each with the second until which it was this file's."""
    oldest_first = reversed(revisions(checkout, path))
    return {each.earlier_path: each.committed_at for each in oldest_first if each.earlier_path} | {path: None}
