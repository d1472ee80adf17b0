"""Nested scopes, and what a name stands for inside one file."""

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from .outline import Origin, Route, Routes
from .syntax import UNKNOWN

VARIABLE = Route(Origin.VARIABLE)


class Alias(NamedTuple):
    """Another name, to be looked up once the whole file is known."""

    scope: "Scope"
    names: tuple[str, ...]


class Scope:
    def __init__(self, parent: "Scope | None", end: int, kind: str, symbol: int, qualified: str = "") -> None:
        self.parent, self.end, self.kind, self.qualified = parent, end, kind, qualified
        # The innermost definition. It is the caller of whatever is called here.
        self.symbol = symbol
        # Each with the byte from which it holds.
        self.names: dict[str, dict[Route | Alias, int]] = defaultdict(dict)
        # What the definitions in it are members of.
        self.owner: Route | Alias | None = None
        # The paths of a Rust module's `use PATH::*`.
        self.globs: list[tuple[str, ...]] = []

    def bind(self, name: str, target: Route | Alias, start: int = 0) -> None:
        self.names[name].setdefault(target, start)

    def nearest(self, *kinds: str) -> "Scope":
        scope = self
        while scope.parent and scope.kind not in kinds:
            scope = scope.parent
        return scope


class Scopes:
    """They are opened in the order of their starts, outer ones first."""

    def __init__(self, size: int, *, class_bodies_see_members: bool) -> None:
        self.top = Scope(None, size + 1, "file", 0)
        self.all, self._starts = [self.top], [-1]
        self._class_bodies_see_members = class_bodies_see_members

    def open(self, start: int, scope: Scope) -> None:
        self.all.append(scope)
        self._starts.append(start)

    def at(self, byte: int) -> Scope:
        scope = self.all[bisect_right(self._starts, byte) - 1]
        while scope.end <= byte and scope.parent:
            scope = scope.parent
        return scope

    def routes(self, start: Scope, names: tuple[str, ...], byte: int, seen: tuple[Alias, ...] = ()) -> Routes:
        head, rest, scope = names[0], names[1:], start
        if head == UNKNOWN:
            return (Route(Origin.VARIABLE, 0, rest[-1:]),)
        while scope.parent:
            # A method does not see its class's other members by their bare names.
            is_visible = scope.kind not in ("class", "impl", "interface") or head in _RECEIVERS
            if head in scope.names and (is_visible or (scope is start and self._class_bodies_see_members)):
                bound = [
                    each for each, since in scope.names[head].items() if since <= byte and each not in seen
                ]
                if bound:
                    return self.followed(bound, rest, seen)
            # It sees the names around it only through `use super::*`.
            if scope.kind == "module" and not rest and scope.globs and ("super",) not in scope.globs:
                aliases = (Alias(scope, (*path, head)) for path in scope.globs if path)
                return self.followed([each for each in aliases if each not in seen], (), seen)
            scope = scope.parent
        return (Route(Origin.VARIABLE, 0, rest[-1:]) if head == "this" else Route(Origin.FREE, head, rest),)

    def followed(
        self, targets: list[Route | Alias], rest: tuple[str, ...] = (), seen: tuple[Alias, ...] = ()
    ) -> Routes:
        found: list[Route] = []
        for each in targets:
            if isinstance(each, Alias):
                found += self.routes(each.scope, each.names + rest, 0, (*seen, each))
            else:
                found.append(
                    Route(each.origin, each.at, rest[-1:] if each == VARIABLE else each.names + rest)
                )
        return tuple(dict.fromkeys(found))


_RECEIVERS = ("this", "super", "self", "Self")
