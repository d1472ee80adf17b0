"""Turns a scope into the part of each source that is searched."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from ...core.projects import project_name
from ...store import facets
from ...store.database import Store
from ...store.facets import facet
from ...store.sources import DOCUMENTS, NOTES, RUNS, SESSIONS, SOURCES, TURNS, Source
from .records import Content, Scope
from .terms import TOKEN, phrase

# Only a wrong clock gives a later time, and a range that long would take too many facets.
_LATEST_MS = int(datetime(2100, 1, 1, tzinfo=UTC).timestamp() * 1000)


class Part(NamedTuple):
    source: Source
    # SQL on the source's row, and its values.
    condition: str
    values: tuple[object, ...]
    # Index expressions that everything in the part meets.
    facets: tuple[str, ...]
    # Whether every run is in it, and whether every failure is.
    is_whole: bool
    has_every_failure: bool
    # Its runs stand for their sessions.
    as_sessions: bool = False

    def narrowed(self, *expressions: str) -> str:
        return " AND ".join((*filter(None, expressions), *self.facets))


def sources_of(content: Content | None) -> tuple[str, ...]:
    named = {"conversations": (TURNS.name,), "memories": (DOCUMENTS.name,), "all": tuple(SOURCES)}
    return named[content] if content else ()


def parts_of(store: Store, scope: Scope) -> list[Part]:
    names = set(scope.sources or SOURCES.keys() - ({DOCUMENTS.name} - set(scope.tags)))
    for tag in set(scope.tags) & SOURCES.keys():
        names &= {tag}
    if scope.kinds or scope.mode in ("lessons", "recipes"):
        names &= {NOTES.name}
    elif scope.mode == "evidence":
        names -= {NOTES.name}
    parts = [part_of(store, source, scope) for name, source in SOURCES.items() if name in names]
    if SESSIONS.name in names and RUNS.name not in names:
        # A session's transcript is its runs.
        runs = part_of(store, RUNS, scope)
        parts.append(runs._replace(condition=f"{runs.condition} AND runs.session_id", as_sessions=True))
    return parts


def any_of(some: Iterable[bytes]) -> str:
    return f"({' OR '.join(map(facets.as_words, some))})"


def part_of(store: Store, source: Source, scope: Scope) -> Part:
    conditions, values, expressions = [source.visible], [], []

    def require(condition: str, expression: str = "", *its_values: object) -> None:
        conditions.append(f"({condition})")
        values.extend(its_values)
        expressions.extend(filter(None, [expression]))

    table, project = source.table, scope.project and project_name(scope.project)
    for column, wanted in (("project", project), ("machine", scope.machine)):
        if wanted is not None:
            require(f"{table}.{column} = ? COLLATE NOCASE", any_of([facet(column, wanted)]), wanted)
    if scope.agents:
        agents = any_of(facet("agent", agent) for agent in scope.agents)
        require(
            f"{source.agent} COLLATE NOCASE IN ({', '.join('?' * len(scope.agents))})", agents, *scope.agents
        )
    if cwd := (scope.cwd or "").rstrip("/"):
        require(f"instr({table}.cwd || '/', ?) = 1", any_of([facet("cwd", cwd)]), f"{cwd}/")
    if scope.failed or scope.mode == "failures" or "error" in scope.tags:
        require(source.failed, any_of([facets.FAILED]))
    kinds = scope.kinds or (("lesson", "mark") if scope.mode == "lessons" else ())
    if kinds and source is NOTES:
        require(f"+notes.kind IN ({', '.join('?' * len(kinds))})", "", *kinds)
    if scope.mode == "recipes":
        require("' ' || lower(notes.text) GLOB '*[^a-z0-9_]fix:*'", '"fix"')
    if "ok" in scope.tags:
        require(f"{source.exit_code} = 0 AND {source.main_error} IS NULL")
    for tag in set(scope.tags) - {*SOURCES, "error", "ok"}:
        require(*_tagged(source, tag))
    if scope.after is not None or scope.before is not None:
        first, last = _span(store, source, scope.after, scope.before)
        require(f"{source.created_at} BETWEEN ? AND ?", _days(first, last), first, last)
    if source is SESSIONS:
        expressions.append(any_of([facet("source", source.name)]))
    is_whole = len(conditions) == 1
    has_every_failure = conditions[1:] in ([], [f"({source.failed})"])
    return Part(
        source, " AND ".join(conditions), tuple(values), tuple(expressions), is_whole, has_every_failure
    )


def every_document(store: Store, source: Source) -> str:
    return _days(*_span(store, source, None, None))


def _span(store: Store, source: Source, after: int | None, before: int | None) -> tuple[int, int]:
    """The first and last moment of a range in which the source has anything."""
    bound = f"coalesce((SELECT {{}}({source.created_at}) FROM {source.table}), 0)".format
    oldest, newest = store.row(f"SELECT {bound('min')}, {bound('max')}")
    return oldest if after is None else max(after, oldest), newest if before is None else min(
        before - 1, newest
    )


def _days(first: int, last: int) -> str:
    return any_of(facets.covering(max(first, 0), min(last, _LATEST_MS)) or [facet("day", "none")])


def _tagged(source: Source, tag: str) -> tuple[str, ...]:
    """A tag is the memory's project, or `tag:NAME` or `#NAME` in what its author wrote."""
    name, written = _in_any_case(tag), f"' ' || lower({source.written}) || ' '"
    patterns = (f"*[^a-z0-9_]{mark}{name}[^a-z0-9_-]*" for mark in ("tag:", "#"))
    annotated = any_of([facets.ANNOTATED]) + (f" AND {phrase(tag)}" if TOKEN.search(tag) else "")
    return (
        f"lower({source.table}.project) GLOB ? OR {written} GLOB ? OR {written} GLOB ?",
        f"({any_of([facet('project', tag)])} OR ({annotated}))",
        name,
        *patterns,
    )


def _in_any_case(word: str) -> str:
    """A GLOB pattern, for text that has been through SQLite's `lower`, which knows only ASCII."""
    literal = re.sub(r"[][*?]", r"[\g<0>]", word)
    return re.sub(r"[^\x00-\x7f]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", literal)
