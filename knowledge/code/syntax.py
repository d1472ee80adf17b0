"""The grammars, and reading names out of their trees. Only indexing imports this."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

from tree_sitter import Language, Node, Parser, Query, QueryCursor

# The package, its function, and the query files.
GRAMMARS = {
    "python": ("python", "language", "python"),
    "javascript": ("javascript", "language", "javascript", "jsx"),
    "typescript": ("typescript", "language_typescript", "javascript", "typescript"),
    "tsx": ("typescript", "language_tsx", "javascript", "typescript", "jsx"),
    "go": ("go", "language", "go"),
    "rust": ("rust", "language", "rust"),
    "c": ("c", "language", "c"),
}
# In place of a receiver that is not a name.
UNKNOWN = "?"
_NAMES = {"identifier", "type_identifier", "this", "self", "super", "crate", "shorthand_property_identifier"}
_NAMES |= {"package_identifier"}
# The fields that hold the receiver and the member.
_ACCESSES = {
    "attribute": ("object", "attribute"),
    "member_expression": ("object", "property"),
    "selector_expression": ("operand", "field"),
    "qualified_type": ("package", "name"),
    "field_expression": ("value", "field"),
    "scoped_identifier": ("path", "name"),
    "scoped_type_identifier": ("path", "name"),
}
_WRAPPERS = {"generic_function", "generic_type", "pointer_type", "non_null_expression", "list_splat"}
_BOUND = {"identifier", "shorthand_property_identifier_pattern", "shorthand_field_identifier"}
_NOT_PATTERNS = {*_ACCESSES, "subscript", "subscript_expression", "decorator"}
_NOT_BINDING_FIELDS = {"type", "value", "right", "key", "condition", "parameters", "size"}

Match = dict[str, list[Node]]


@cache
def _tools(grammar: str) -> tuple[Parser, Query]:
    package, function, *files = GRAMMARS[grammar]
    language = Language(getattr(import_module(f"tree_sitter_{package}"), function)())
    source = "".join((Path(__file__).parent / f"queries/{name}.scm").read_text() for name in files)
    return Parser(language), Query(language, source)


def matches(grammar: str, source: bytes) -> tuple[list[Match], bool]:
    """Also says whether some of the source could not be parsed."""
    parser, query = _tools(grammar)
    root = parser.parse(source).root_node
    return [match for _, match in QueryCursor(query).matches(root)], root.has_error


def text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def chain(node: Node | None) -> tuple[str, ...]:
    """`a.b.c` as its names."""
    names: list[str] = []
    is_path = False
    while node is not None:
        if (kind := node.type) in _NAMES:
            # In Rust, `self::f` is of the module and `self.f` of the value.
            return (text(node) + "::" * (is_path and kind == "self"), *reversed(names))
        if kind in _ACCESSES and (member := node.child_by_field_name(_ACCESSES[kind][1])):
            names.append(text(member))
            node, is_path = node.child_by_field_name(_ACCESSES[kind][0]), kind.startswith("scoped")
        elif kind in _WRAPPERS:
            node = node.named_child(0)
        elif kind == "call" and node.end_byte - node.start_byte == 7 and node.text == b"super()":
            return ("super", *reversed(names))
        else:
            break
    return (UNKNOWN, *reversed(names))


def bound_names(pattern: Node) -> Iterator[Node]:
    """The names in a pattern or parameter list, without its types and default values."""
    waiting = [pattern]
    while waiting:
        node = waiting.pop()
        if (kind := node.type) in _BOUND:
            yield node
        elif kind == "class_pattern":
            waiting += node.named_children[1:]
        elif kind not in _NOT_PATTERNS:
            for number, child in enumerate(node.children):
                field = node.field_name_for_child(number)
                if field not in _NOT_BINDING_FIELDS or (kind, field) == ("pair_pattern", "value"):
                    waiting.append(child)


def is_own_class(parameter: Node) -> bool:
    """Whether a Python method's first parameter has that class's members. A metaclass's `cls` does not."""
    function = parameter.parent and parameter.parent.parent
    outer = function and function.parent
    is_decorated = outer is not None and outer.type == "decorated_definition"
    decorators = (
        [each.text for each in outer.children if each.type == "decorator"] if outer and is_decorated else []
    )
    if b"@staticmethod" in decorators:
        return False
    return parameter.text == b"self" or (parameter.text == b"cls" and bool(decorators))


def declared(declarator: Node) -> tuple[Node, bool]:
    """The name in a C declarator, and whether it is a function's rather than a pointer's."""
    node, is_function = declarator, False
    while node.type.endswith("declarator") and node.named_children:
        if node.type != "parenthesized_declarator":
            is_function = node.type == "function_declarator"
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node, is_function


def uses(tree: Node, prefix: tuple[str, ...] = ()) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each name that a Rust `use` binds, with its path. A glob has no name."""
    path, inner = tree.child_by_field_name("path"), tree.named_children

    def joined(node: Node | None) -> tuple[str, ...]:
        names = (*prefix, *(chain(node) if node else ()))
        first, *rest = names or (UNKNOWN,)
        return ("self::" if first == "self" else first, *(name for name in rest if name != "self"))

    if tree.type == "use_list":
        for each in inner:
            yield from uses(each, prefix) if not each.is_extra else ()
    elif tree.type == "scoped_use_list":
        yield from uses(inner[-1], joined(path))
    elif tree.type == "use_wildcard":
        yield "", joined(inner[0] if inner else None)
    elif tree.type == "use_as_clause":
        yield text(inner[-1]), joined(path)
    else:
        yield joined(tree)[-1], joined(tree)


def go_package_name(path: str) -> str:
    """By convention: the last part, without a major version or a `go-`."""
    return re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2].removeprefix("go-")
