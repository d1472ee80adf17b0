"""Worlds: scopes in a tree, named like `work/infra`. One exists for as long as a fact is in or below it."""

from collections import Counter

import msgspec

from ...core.errors import UsageError
from ...store.database import Store
from .. import inputs
from ..asking import Where
from .records import ZONES

DEFAULT = "memory"
_WORLD = "(details ->> 'world') COLLATE NOCASE"
_BELOW = f"{_WORLD} > ? AND {_WORLD} < ?"
_APPROVED = "FROM notes INDEXED BY facts_by_world WHERE kind = 'fact' AND review = 'approved'"


class World(msgspec.Struct, kw_only=True):
    name: str
    parent: str | None
    # Of its facts and those below it: endocortex, exocortex or mixed.
    zone: str
    # Approved facts in any state: its own, and with those below it.
    facts: int
    total: int


def path_of(name: str) -> str:
    parts = filter(None, map(str.strip, inputs.name(name, "--world").split("/")))
    if not (path := "/".join(parts)):
        raise UsageError("--world needs a name, like work or work/infra")
    return path


def within(name: str) -> Where:
    """A condition on a row of `notes`."""
    return Where(f"({_WORLD} = ? OR {_BELOW})", _bounds(name))


def ids_within(name: str) -> Where:
    select = f"SELECT id {_APPROVED} AND"
    return Where(f"{select} {_WORLD} = ? UNION ALL {select} {_BELOW}", _bounds(name))


def tree(store: Store, *, zone: str | None = None, limit: int = 100) -> list[World]:
    """Each after its parent. A zone keeps the worlds that have facts of it."""
    zone = zone and inputs.choice(zone, "--zone", (*ZONES, "mixed"))
    own: Counter[tuple[str, ...]] = Counter()
    below: dict[tuple[str, ...], list[int]] = {}
    spelled: dict[tuple[str, ...], list[str]] = {}
    sql = f"SELECT {_WORLD}, details ->> 'external', count(*) {_APPROVED} GROUP BY 1, 2"
    for name, external, count in store.rows(sql):
        parts, path = name.split("/"), tuple(name.lower().split("/"))
        own[path] += count
        for depth in range(1, len(path) + 1):
            below.setdefault(path[:depth], [0, 0])[external] += count
            spelled.setdefault(path[:depth], [*spelled.get(path[: depth - 1], ()), parts[depth - 1]])
    found = (
        World(
            name="/".join(spelled[path]),
            parent="/".join(spelled[path][:-1]) or None,
            zone="mixed" if all(counts) else ZONES[bool(counts[1])],
            facts=own[path],
            total=sum(counts),
        )
        for path, counts in sorted(below.items())
    )
    return [world for world in found if not zone or world.zone in (zone, "mixed")][:limit]


def _bounds(name: str) -> tuple[str, str, str]:
    """The path, and the range of those below it: `0` follows `/`."""
    path = path_of(name)
    return path, f"{path}/", f"{path}0"
