"""Who calls a symbol, what it calls, and what a change to it can reach."""

from bisect import insort
from collections.abc import Iterator
from itertools import chain, islice
from typing import Literal

import msgspec

from ...core.errors import MwError
from ...store.database import Store, listed
from .files import family_of
from .graph import SYMBOLS, Answer, Graph, Symbol, in_file
from .outline import FILE_SHIFT

Resolution = Literal["resolved", "ambiguous", "unresolved"]
_SHOWN_CANDIDATES = 5
_CERTAIN, _CANDIDATE = ("scope", "import"), ("definitions",)
# Any symbol of the name may be meant.
_BY_NAME = ("receiver", "undeclared")
_CONSTRUCTORS = ("__init__", "constructor")
_ROWS = "SELECT r.id, name, r.kind, line, caller_id FROM code_references AS r"
_CALLS = "CROSS JOIN code_calls ON reference_id = r.id"
_Row = tuple[int, str, str, int, int]


class CallSite(msgspec.Struct, kw_only=True):
    caller: Symbol
    line: int
    # As the call spells it.
    name: str
    resolution: Resolution
    # scope, import, definitions, receiver, undeclared, variable or outside.
    reason: str
    # Only of a resolved call.
    callee: Symbol | None = None
    # Of an ambiguous call, the first few.
    candidates: list[Symbol] = []
    candidate_count: int = 0


class Calls(Answer):
    calls: list[CallSite]


class Affected(msgspec.Struct):
    symbol: Symbol
    depth: int
    # What it calls, one step nearer to the start.
    via: Symbol | None
    # The weakest call on the way.
    resolution: Resolution


class Impact(Answer):
    affected: list[Affected]


def callers(store: Store, directory: str, words: str, limit: int) -> Calls:
    """Resolved calls first. Then those that may be to it, and those that only have its name."""
    with store.reading():
        graph = Graph(store, directory)
        name, symbols = graph.named(words)
        tiers = chain(
            _linked_calls(graph, symbols, _CERTAIN),
            _linked_calls(graph, symbols, _CANDIDATE),
            _named_calls(
                graph, symbols, symbols[0].name if symbols else name, (*_BY_NAME, "outside", "variable")
            ),
        )
        rows = list(islice(tiers, limit + 1))
        if not symbols and not (rows and name == words.strip()):
            raise _unknown(graph, words)
        return _calls(graph, symbols, rows, limit)


def callees(store: Store, directory: str, words: str, limit: int) -> Calls:
    with store.reading():
        graph = Graph(store, directory)
        if not (symbols := graph.named(words)[1]):
            raise _unknown(graph, words)
        query = (
            "SELECT r.id, name, kind, line, caller_id FROM code_calls CROSS JOIN code_references AS r"
            f" ON r.id = reference_id WHERE {in_file('reference_id', '?1')} AND caller_id = ?2"
            " ORDER BY line, r.id"
        )
        rows = (row for each in symbols for row in store.rows(query, each.id >> FILE_SHIFT, each.id))
        return _calls(graph, symbols, list(islice(rows, limit + 1)), limit)


def impact(
    store: Store, directory: str, words: str, *, depth: int, limit: int, ambiguous: bool = False
) -> Impact:
    """Callers, breadth first. Uncertain ones come last, and only with `ambiguous` are theirs followed."""
    with store.reading():
        graph = Graph(store, directory)
        if not (symbols := graph.named(words)[1]):
            raise _unknown(graph, words)
        found = {each.id: Affected(each, 0, None, "resolved") for each in symbols}
        most = len(found) + limit
        # Certain calls have a walk of their own, or a short doubtful way would hide a sure one.
        for each in chain(
            _walk(graph, found, depth, certain=True, goes_on=True),
            _walk(graph, found, depth, certain=False, goes_on=ambiguous),
        ):
            found[each.symbol.id] = each
            if len(found) > most:
                break
    affected = list(found.values())
    return Impact(
        root=graph.root,
        commit=graph.commit,
        symbols=symbols,
        affected=affected[:most],
        truncated=len(affected) > most,
    )


def _walk(
    graph: Graph, found: dict[int, Affected], depth: int, *, certain: bool, goes_on: bool
) -> Iterator[Affected]:
    """The caller adds each result to `found`."""
    queue, asked = sorted(found.values(), key=lambda each: each.depth), set()
    for reached in queue:
        if reached.depth >= depth:
            continue
        symbol = reached.symbol
        rows = _linked_calls(graph, [symbol], _CERTAIN if certain else _CERTAIN + _CANDIDATE)
        if not certain and (key := (symbol.name, family_of(symbol.path))) not in asked:
            asked.add(key)
            rows = chain(rows, _named_calls(graph, [symbol], symbol.name, (*_BY_NAME, "outside")))
        for _, _, kind, _, caller_id in rows:
            if caller_id not in found:
                is_lost = kind == "outside" or reached.resolution == "unresolved"
                weakest = "resolved" if certain else "unresolved" if is_lost else "ambiguous"
                yield (each := Affected(graph.symbol(caller_id), reached.depth + 1, symbol, weakest))
                if goes_on:
                    insort(queue, each, key=lambda queued: queued.depth)


def _linked_calls(graph: Graph, symbols: list[Symbol], kinds: tuple[str, ...]) -> Iterator[_Row]:
    ids = [each.id for each in symbols]
    # To call a class is to call its constructor.
    for each in symbols:
        if each.name in _CONSTRUCTORS:
            owner = f"{in_file('id', '?1')} AND name = ?2 AND ?3 BETWEEN line AND end_line AND kind = 'class'"
            values = each.id >> FILE_SHIFT, f".{each.qualified}".split(".")[-2], each.line
            ids += (row for (row,) in graph.store.rows(f"SELECT id FROM code_symbols WHERE {owner}", *values))
    yield from graph.store.stream(
        f"{_ROWS} {_CALLS} WHERE r.id IN (SELECT reference_id FROM code_links WHERE symbol_id IN {_each(1)})"
        f" AND +kind IN {_each(2)}",
        *(listed(ids), listed(kinds)),
    )


def _named_calls(graph: Graph, symbols: list[Symbol], name: str, kinds: tuple[str, ...]) -> Iterator[_Row]:
    families = listed({family_of(each.path) for each in symbols})
    for kind in kinds:
        yield from graph.store.stream(
            f"{_ROWS} CROSS JOIN code_files AS f ON f.id = r.id >> {FILE_SHIFT} {_CALLS}"
            f" WHERE name = ?2 AND r.kind = ?3 AND root_id = ?4 AND (?1 = '[]' OR f.kind IN {_each(1)})",
            *(families, name, kind, graph.id),
        )


def _each(parameter: int) -> str:
    return f"(SELECT value FROM json_each(?{parameter}))"


def _calls(graph: Graph, symbols: list[Symbol], rows: list[_Row], limit: int) -> Calls:
    sites, namesakes = [], {}
    for reference_id, name, kind, line, caller_id in rows[:limit]:
        caller = graph.symbol(caller_id)
        if kind not in _BY_NAME:
            ids = graph.store.rows("SELECT symbol_id FROM code_links WHERE reference_id = ?", reference_id)
        elif (ids := namesakes.get(key := (name, family_of(caller.path)))) is None:
            ids = namesakes[key] = graph.store.rows(
                f"SELECT s.id FROM {SYMBOLS} WHERE name = ? AND f.kind = ? AND root_id = ?",
                *(*key, graph.id),
            )
        shown = [graph.symbol(symbol_id) for (symbol_id,) in ids[:_SHOWN_CANDIDATES]]
        site = CallSite(caller=caller, line=line, name=name, resolution="unresolved", reason=kind)
        if kind in _CERTAIN:
            site.resolution, site.callee = "resolved", shown[0]
        elif ids:
            site.resolution, site.candidates, site.candidate_count = "ambiguous", shown, len(ids)
        sites.append(site)
    return Calls(
        root=graph.root, commit=graph.commit, symbols=symbols, calls=sites, truncated=len(rows) > limit
    )


def _unknown(graph: Graph, words: str) -> MwError:
    return MwError(f"{graph.root} has no symbol {words[:80]!r}; try `mw code search` or `mw code index`")
