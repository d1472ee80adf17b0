"""Who calls a symbol, what it calls, and what a change to it can reach."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

import msgspec

from ...core.errors import MwError
from ...store.database import Store
from .files import family_of
from .graph import Answer, Graph, Symbol, in_file
from .outline import FILE_SHIFT

Resolution = Literal["resolved", "ambiguous", "unresolved"]
_SHOWN_CANDIDATES = 5
_CERTAIN = ("scope", "import")
# Any symbol of the name may be meant.
_BY_NAME = ("receiver", "undeclared")
_IDS = "(SELECT value FROM json_each(?1))"
_Row = tuple[int, str, str, int, int]


class CallSite(msgspec.Struct, kw_only=True):
    caller: Symbol
    line: int
    # As the call spells it.
    name: str
    resolution: Resolution
    # scope, import, definitions (there are several), receiver (of unknown type), undeclared, variable or outside.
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
        rows = list(islice(_calls_to(graph, symbols, name, limit + 1), limit + 1))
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
            f" ON r.id = reference_id WHERE {in_file('reference_id', '?1')} AND caller_id = ?2 ORDER BY line, r.id"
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
        # Certain calls have a walk of their own, so that a short doubtful way cannot hide a long sure one.
        for certain in (True, False):
            queue = list(found.values())
            for reached in queue:
                if len(found) > most:
                    break
                if reached.depth >= depth or not (reached.resolution == "resolved" or ambiguous):
                    continue
                for _, _, kind, _, caller_id in _calls_to(graph, [reached.symbol], reached.symbol.name):
                    if len(found) > most or (certain and kind not in _CERTAIN) or kind == "variable":
                        break
                    if caller_id not in found:
                        is_lost = kind == "outside" or reached.resolution == "unresolved"
                        weakest = "resolved" if certain else "unresolved" if is_lost else "ambiguous"
                        found[caller_id] = Affected(
                            graph.symbol(caller_id), reached.depth + 1, reached.symbol, weakest
                        )
                        queue.append(found[caller_id])
    affected = list(found.values())
    return Impact(
        root=graph.root,
        commit=graph.commit,
        symbols=symbols,
        affected=affected[:most],
        truncated=len(affected) > most,
    )


def _calls_to(graph: Graph, symbols: list[Symbol], name: str, limit: int = -1) -> Iterator[_Row]:
    """From the most certain to the least."""
    ids = msgspec.json.encode([each.id for each in symbols]).decode()
    families = msgspec.json.encode(list({family_of(each.path) for each in symbols})).decode()
    start = "SELECT r.id, name, r.kind, line, caller_id FROM code_references AS r"
    calls = "CROSS JOIN code_calls ON reference_id = r.id"
    for kinds in (_CERTAIN, ("definitions", "")):
        linked = f"r.id IN (SELECT reference_id FROM code_links WHERE symbol_id IN {_IDS})"
        yield from graph.store.stream(
            f"{start} {calls} WHERE {linked} AND +kind IN {kinds} LIMIT {limit}", ids
        )
    for kind in (*_BY_NAME, "outside", "variable"):
        yield from graph.store.stream(
            f"{start} CROSS JOIN code_files AS f ON f.id = r.id >> {FILE_SHIFT} {calls}"
            f" WHERE name = ?2 AND r.kind = ?3 AND root_id = ?4 AND (?1 = '[]' OR f.kind IN {_IDS}) LIMIT {limit}",
            *(families, symbols[0].name if symbols else name, kind, graph.id),
        )


def _calls(graph: Graph, symbols: list[Symbol], rows: list[_Row], limit: int) -> Calls:
    sites, namesakes = [], {}
    for reference_id, name, kind, line, caller_id in rows[:limit]:
        caller = graph.symbol(caller_id)
        if kind not in _BY_NAME:
            ids = graph.store.rows("SELECT symbol_id FROM code_links WHERE reference_id = ?", reference_id)
        elif (ids := namesakes.get(key := (name, family_of(caller.path)))) is None:
            ids = namesakes[key] = graph.store.rows(
                f"SELECT s.id FROM code_symbols AS s CROSS JOIN code_files AS f ON f.id = s.id >> {FILE_SHIFT}"
                " WHERE name = ? AND f.kind = ? AND root_id = ?",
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
    return MwError(
        f"{graph.root} has no symbol {words[:80]!r}; try `mw code search`, or `mw code index` if it is new"
    )
