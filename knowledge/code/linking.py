"""Following each reference across files. A call is certain only if every way leads to one definition."""

from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from functools import cache
from posixpath import dirname
from typing import NamedTuple

from .files import family_of
from .modules import Modules
from .outline import EXPORTED, Origin, Outline, Route, Routes

_DEEPEST = 60


class Definition(NamedTuple):
    path: str
    number: int


class Module(NamedTuple):
    family: str
    # A file, or the directory of a package.
    path: str


class Other(Enum):
    # It may be anything, a definition of ours too.
    UNKNOWN = 0
    # It is built in, or comes from a module that is not in the index.
    OUTSIDE = 1


Things = set[Definition | Module | Other]


class Linker:
    def __init__(self, outlines: dict[str, Outline], root_name: str) -> None:
        self._outlines, self._modules = outlines, Modules(outlines, root_name)
        self._families = {path: family_of(path) for path in outlines}
        self._locate, self._reachable = cache(self._modules.locate), cache(self._reachable_from)
        self._binders: dict[tuple[str, str], dict[str, Routes]] = defaultdict(dict)
        self._go_files: dict[str, set[str]] = defaultdict(set)
        self._members: dict[tuple[Definition, str], list[tuple[str, Routes]]] = defaultdict(list)
        self._bases: dict[Definition, list[Things]] = defaultdict(list)
        self._heirs: dict[Definition, list[Definition]] = defaultdict(list)
        self._open: set[object] = set()
        self._found: dict[tuple[str, str], Things] = {}
        for path, outline in outlines.items():
            for name, routes in outline.bindings:
                self._binders[self._families[path], name][path] = routes
            if path.endswith(".go"):
                self._go_files[dirname(path)].add(path)
        self._attach_members()

    def resolve(self, path: str, routes: Routes) -> tuple[str, list[Definition]]:
        """The kind of reference, as `code_references` has it, and what it may call."""
        things = self._follow(path, routes)
        if self._families[path] == "javascript":
            # What `require` returns can be called.
            things = _union(self._member(x, "default") if isinstance(x, Module) else {x} for x in things)
        found = sorted(each for each in things if isinstance(each, Definition))
        if len(found) > 1 or (found and (Other.UNKNOWN in things or Other.OUTSIDE in things)):
            return "definitions", found
        if found:
            is_near = (
                dirname(path) == dirname(found[0].path) if path.endswith(".go") else path == found[0].path
            )
            return "scope" if is_near else "import", found
        if Other.UNKNOWN in things:
            return "receiver" if any(route.names for route in routes) else "variable", []
        return "undeclared" if self._families[path] == "c" else "outside", []

    def _attach_members(self) -> None:
        for path, outline in self._outlines.items():
            for owners, name, routes in outline.members:
                for owner in self._follow(path, owners):
                    if isinstance(owner, Definition):
                        self._members[owner, name].append((path, routes))
        self._found.clear()
        for path, outline in self._outlines.items():
            for number, routes in outline.bases:
                self._bases[heir := Definition(path, number)].append(bases := self._follow(path, routes))
                for base in bases:
                    if isinstance(base, Definition):
                        self._heirs[base].append(heir)
        self._found.clear()

    def _follow(self, path: str, routes: Iterable[Route]) -> Things:
        found: Things = set()
        for route in routes:
            things, names = self._start(path, route)
            for name in names:
                # In Rust, a module and a function can have the same name.
                modules = self._families[path] == "rust" and {x for x in things if isinstance(x, Module)}
                things = _union(self._member(thing, name) for thing in modules or things)
            found |= things
        return found

    def _start(self, path: str, route: Route) -> tuple[Things, tuple[str, ...]]:
        """Where a route begins, and the names that are left to follow."""
        family, at, names = self._families[path], route.at, route.names
        match route.origin, at:
            case Origin.SYMBOL, int():
                return {Definition(path, at)}, names
            case Origin.SELF, int() if names:
                return self._on_instance(Definition(path, at), names[0]), names[1:]
            case Origin.SUPER, int() if names:
                return self._inherited(Definition(path, at), names[0]) or {Other.UNKNOWN}, names[1:]
            case Origin.IMPORT, str():
                located = self._locate(family, path, at)
                return {Other.OUTSIDE if located is None else Module(family, located)}, names
            case Origin.FREE, str():
                return self._in_file(path, at) or self._unbound(path, at), names
            case Origin.DECLARED, str():
                return self._bound_in(self._binders[family, EXPORTED + at], EXPORTED + at) or {
                    Other.OUTSIDE
                }, names
        return {Other.UNKNOWN}, names

    def _unbound(self, path: str, name: str) -> Things:
        crate = self._families[path] == "rust" and self._modules.crate(path, name)
        return {Module("rust", crate) if crate else Other.OUTSIDE}

    def _in_file(self, path: str, name: str) -> Things:
        """What the file binds itself or, failing that, gets from its package or its wildcard imports."""
        if (key := (path, name)) in self._found:
            return self._found[key]
        if key in self._open or len(self._open) > _DEEPEST:
            return set()
        self._open.add(key)
        family = self._families[path]
        binders = self._binders.get((family, name), {})
        if family == "go" and not any(each.origin == Origin.IMPORT for each in binders.get(path, ())):
            package = self._outlines[path].package
            near = [each for each in self._go_files[dirname(path)] if self._outlines[each].package == package]
            things = self._bound_in(near, name, imports=False)
        else:
            things = self._bound_in([path], name)
        is_shared = {"python": not name.startswith("_"), "javascript": name.startswith(EXPORTED)}
        if not things and binders and is_shared.get(family, True):
            things = self._bound_in(self._reachable(path) & binders.keys(), name)
        self._open.remove(key)
        # An answer found inside another search may be incomplete.
        if not self._open:
            self._found[key] = things
        return things

    def _bound_in(self, paths: Iterable[str], name: str, *, imports: bool = True) -> Things:
        found: Things = set()
        for path in paths:
            routes = self._binders.get((self._families[path], name), {}).get(path, ())
            if any(route.origin == Origin.SYMBOL for route in routes):
                routes = [route for route in routes if route.origin != Origin.DECLARED]
            found |= self._follow(path, (each for each in routes if imports or each.origin != Origin.IMPORT))
        return found

    def _reachable_from(self, path: str) -> set[str]:
        reached, waiting = {path}, [path]
        for importer in waiting:
            # Two files can import everything from each other.
            if (key := ("*", importer)) in self._open:
                continue
            self._open.add(key)
            modules = [
                x for x in self._follow(importer, self._outlines[importer].wildcards) if isinstance(x, Module)
            ]
            self._open.remove(key)
            for module in modules:
                files = self._go_files[module.path] if module.family == "go" else {module.path}
                waiting += (new := sorted(each for each in files - reached if each in self._outlines))
                reached.update(new)
        return reached - {path}

    def _member(self, thing: Definition | Module | Other, name: str) -> Things:
        if isinstance(thing, Other):
            return {thing}
        if isinstance(thing, Definition):
            return self._of_type(thing, name) or {Other.UNKNOWN}
        family, path = thing
        if family == "go":
            files = (each for each in self._go_files[path] if not each.endswith("_test.go"))
            return self._bound_in(files, name, imports=False) or {Other.OUTSIDE}
        if family == "rust" and name == "super":
            return self._unbound(path, name)
        things = (
            self._in_file(path, EXPORTED * (family == "javascript") + name)
            if path in self._outlines
            else set()
        )
        if not things and family == "python" and (inner := self._modules.submodule(path, name)) is not None:
            return {Module(family, inner)}
        return things or {Other.UNKNOWN}

    def _of_type(self, owner: Definition, name: str) -> Things:
        if (key := (owner, name)) in self._open or len(self._open) > _DEEPEST:
            return {Other.UNKNOWN}
        self._open.add(key)
        own = _union(self._follow(path, routes) for path, routes in self._members.get(key, ()))
        things = own or self._inherited(owner, name)
        self._open.remove(key)
        return things

    def _inherited(self, heir: Definition, name: str) -> Things:
        """A base that cannot be seen into may have the member too, unless an earlier one has it."""
        found: Things = set()
        for bases in self._bases.get(heir, ()):
            things = _union(
                self._of_type(x, name) if isinstance(x, Definition) else {Other.UNKNOWN} for x in bases
            )
            if things != {Other.UNKNOWN} or not found:
                found |= things
        return found

    def _on_instance(self, owner: Definition, name: str) -> Things:
        """The instance may be of any subclass."""
        family, things = [owner], set(self._of_type(owner, name) or {Other.UNKNOWN})
        seen = {owner}
        for each in family:
            family += (heirs := [heir for heir in self._heirs.get(each, ()) if heir not in seen])
            seen.update(heirs)
            if (each, name) in self._members or len(self._bases.get(each, ())) > 1:
                things |= self._of_type(each, name)
        return things


def _union(groups: Iterable[Things]) -> Things:
    return set().union(*groups)
