"""From a query's matches to an outline. The captures mean the same in every language:

definition.KIND, name   a definition, and `owner` if it is a member of a type that is defined elsewhere
scope                   any other scope; with `owner`, the definitions in it are that type's members
local, declared         names bound to values, from the end of `after` if that is given
self, this, field       a method's receiver, a scope with a receiver of its own, an assignment to a member
module                  an import, of `imported` as `alias` or `export`; with neither of those, of everything
export, value           another file's name for something
call, base              what is called, and what a class inherits from
"""

from collections.abc import Callable

from tree_sitter import Node

from . import syntax
from .outline import EXPORTED, MODULE_NAME, Origin, Outline, Parsed, Route, Routes
from .scopes import VARIABLE, Alias, Scope, Scopes
from .syntax import UNKNOWN, Match, chain, text

_LONGEST_NAME = 300


def parse(grammar: str, source: bytes) -> Parsed:
    found, has_errors = syntax.matches(grammar, source)
    reader = _Reader(grammar, source)
    # Scopes come before what is bound in them, and that before what is looked up.
    stages: list[list[tuple[Callable[[Match, str], None], Match, str]]] = [[], [], [], []]
    for match in found:
        capture = next(name for name in _CAPTURES if name in match)
        stage, handler = _CAPTURES[capture]
        stages[stage].append((getattr(reader, handler), match, capture))
    stages[0].sort(key=lambda each: (each[1][each[2]][0].start_byte, -each[1][each[2]][0].end_byte))
    for stage in stages:
        for handler, match, capture in stage:
            handler(match, capture)
    return reader.finish(has_errors)


class _Reader:
    def __init__(self, grammar: str, source: bytes) -> None:
        self._grammar, self._outline = grammar, Outline()
        self._scopes = Scopes(len(source), class_bodies_see_members=grammar == "python")
        self._parsed = Parsed(self._outline, [(MODULE_NAME, MODULE_NAME, "file", 1, source.count(b"\n") + 1)])
        # Where a name is bound to something known, so that it is not taken for a variable as well.
        self._named: dict[int, int] = {}
        self._members: list[tuple[Route | Alias, str, Route]] = []
        self._wildcards: list[Route | Alias] = []
        self._references: dict[tuple[str, Routes], int] = {}

    def scope(self, match: Match, capture: str) -> None:
        node = match[capture][0]
        outer = self._scopes.at(node.start_byte)
        scope = Scope(outer, node.end_byte, capture.partition(".")[2], outer.symbol, outer.qualified)
        self._scopes.open(node.start_byte, scope)
        if "owner" in match:
            scope.kind, scope.owner = "impl", Alias(outer, chain(match["owner"][0]))
            scope.qualified = _joined(outer.qualified, scope.owner.names[-1])
            for name in ("self", "Self"):
                scope.bind(name, scope.owner)

    def definition(self, match: Match, capture: str) -> None:
        node, kind, name_node = (
            match[capture][0],
            capture.partition(".")[2],
            syntax.declared(match["name"][0])[0],
        )
        outer, name, number = self._scopes.at(node.start_byte), text(name_node), len(self._parsed.symbols)
        if not name_node.type.endswith("identifier") or not 0 < len(name) <= _LONGEST_NAME:
            return
        route, owner = (
            Route(Origin.SYMBOL, number),
            Alias(outer, chain(match["owner"][0])) if "owner" in match else None,
        )
        if owner:
            self._members.append((owner, name, route))
        elif kind != "method" or outer.kind == "class":
            outer.bind(name, route)
        if self._grammar == "c" and kind == "function":
            outer.bind(EXPORTED + name, route)
        is_method = kind == "function" and outer.kind in ("class", "impl", "interface")
        qualified = _joined(owner.names[-1] if owner else outer.qualified, name)
        lines = node.start_point[0] + 1, node.end_point[0] + bool(node.end_point[1])
        self._parsed.symbols.append((name, qualified, "method" if is_method else kind, *lines))
        self._named[name_node.start_byte] = number
        self._scopes.open(node.start_byte, scope := Scope(outer, node.end_byte, kind, number, qualified))
        scope.owner = route if kind in ("class", "module") else owner
        if kind == "class":
            scope.bind("this", Route(Origin.SELF, number))
            scope.bind("super", Route(Origin.SUPER, number))
        elif kind == "interface":
            for receiver in ("self", "Self"):
                scope.bind(receiver, VARIABLE)
        elif kind == "module":
            scope.bind("self::", route)
            scope.bind("super", Alias(outer, ("self::",)))

    def imported(self, match: Match, _capture: str) -> None:
        module = text(match["module"][0]).strip("\"'`<>")[:_LONGEST_NAME]
        names = ("default",) if "default" in match else tuple(map(text, match.get("imported", ())))
        route = Route(Origin.IMPORT, module, names)
        if "export" in match:
            self._scopes.top.bind(EXPORTED + text(match["export"][0]), route)
        elif "alias" in match:
            alias = match["alias"][0]
            name = syntax.go_package_name(module) if "string" in alias.type else text(alias)
            self._scopes.at(alias.start_byte).bind(name, route)
            self._named[alias.start_byte] = 0
        else:
            self._wildcards.append(route)

    def use(self, match: Match, capture: str) -> None:
        scope = self._scopes.at(match[capture][0].start_byte)
        for name, path in syntax.uses(match[capture][0]):
            if name:
                scope.bind(name, Alias(scope, path))
            else:
                scope.globs.append(path)
                self._wildcards.append(Alias(scope, path))

    def export(self, match: Match, _capture: str) -> None:
        name, value = match["export"][0], match["value"][0]
        defined = self._named.get(name.start_byte)
        target = Route(Origin.SYMBOL, defined) if defined else Alias(self._scopes.top, chain(value))
        self._scopes.top.bind(EXPORTED + ("default" if "default" in match else text(name)), target)

    def receiver(self, match: Match, capture: str) -> None:
        node = match[capture][0]
        scope = self._scopes.at(node.start_byte)
        if capture == "this":
            scope.bind("this", VARIABLE)
            scope.bind("super", VARIABLE)
        elif isinstance(scope.owner, Alias):
            scope.bind(text(node), scope.owner)
            self._named[node.start_byte] = 0
        elif scope.parent and scope.parent.kind == "class" and syntax.is_own_class(node):
            scope.bind(text(node), Route(Origin.SELF, scope.parent.symbol))
            self._named[node.start_byte] = 0

    def local(self, match: Match, capture: str) -> None:
        for node in syntax.bound_names(match[capture][0]):
            if node.start_byte not in self._named:
                scope = self._scopes.at(node.start_byte)
                if capture != "local":
                    scope = scope.nearest(*("function", "method") * (capture == "local.hoisted"))
                scope.bind(text(node), VARIABLE, match["after"][0].end_byte if "after" in match else 0)

    def declared(self, match: Match, capture: str) -> None:
        node, is_function = syntax.declared(match[capture][0])
        if capture == "static":
            self._scopes.top.names.pop(EXPORTED + text(node), None)
        # The declaration is a scope too, for the sake of a prototype's parameters.
        elif (scope := self._scopes.at(node.start_byte).parent) and node.type == "identifier":
            scope.bind(text(node), Route(Origin.DECLARED, text(node)) if is_function else VARIABLE)

    def package(self, match: Match, capture: str) -> None:
        self._outline.package = text(match[capture][0])

    def field(self, match: Match, capture: str) -> None:
        for route in self._routes(match[capture][0]):
            if route.origin == Origin.SELF and not self._named.get(
                match[capture][0].children[-1].start_byte, 0
            ):
                self._members.append((Route(Origin.SYMBOL, route.at), route.names[0], VARIABLE))

    def base(self, match: Match, capture: str) -> None:
        node = match[capture][0]
        scope = self._scopes.at(node.start_byte).nearest("class")
        # TypeScript has its bases one level further down.
        if scope.parent and not node.type.endswith("_clause"):
            names = chain(node.named_child(0) if node.type == "subscript" else node)
            self._outline.bases.append((scope.symbol, self._scopes.routes(scope.parent, names, 0)))

    def call(self, match: Match, capture: str) -> None:
        node = match[capture][0]
        names = (UNKNOWN, text(node)) if capture == "call.loose" else chain(node)
        if names[-1] != "super" and len(names[-1]) <= _LONGEST_NAME:
            scope = self._scopes.at(node.start_byte)
            key = names[-1], self._scopes.routes(scope, names, node.start_byte)
            number = self._references.setdefault(key, len(self._references))
            self._parsed.calls.add((number, node.end_point[0] + 1, scope.symbol))

    def finish(self, has_errors: bool) -> Parsed:
        followed, outline = self._scopes.followed, self._outline
        outline.bindings = [(name, followed([*each])) for name, each in self._scopes.top.names.items()]
        outline.wildcards, outline.references = list(followed(self._wildcards)), list(self._references)
        outline.members = [
            (followed([owner]), name, (to,)) for owner, name, to in dict.fromkeys(self._members)
        ]
        for scope in self._scopes.all:
            if scope.owner and scope.kind != "method":
                members = (
                    each for each in scope.names.items() if each[0] not in ("this", "super", "self", "Self")
                )
                outline.members += [(followed([scope.owner]), name, followed([*to])) for name, to in members]
        self._parsed.has_errors = has_errors
        return self._parsed

    def _routes(self, node: Node) -> Routes:
        return self._scopes.routes(self._scopes.at(node.start_byte), chain(node), node.start_byte)


def _joined(outer: str, name: str) -> str:
    return f"{outer}.{name}"[-_LONGEST_NAME:] if outer else name


_KINDS = ("function", "method", "class", "type", "interface", "module", "macro")
# The stage and the handler. The first capture that a match has decides.
_CAPTURES = {
    **dict.fromkeys(("call", "call.loose"), (3, "call")),
    **dict.fromkeys(("local", "local.hoisted", "local.global"), (2, "local")),
    **dict.fromkeys((f"definition.{kind}" for kind in _KINDS), (0, "definition")),
    **dict.fromkeys(("scope", "scope.function"), (0, "scope")),
    **dict.fromkeys(("self", "this"), (1, "receiver")),
    **dict.fromkeys(("declared", "static"), (1, "declared")),
    "module": (1, "imported"),
    **{name: (1, name) for name in ("use", "export", "package")},
    **{name: (3, name) for name in ("field", "base")},
}
