"""LongMemory's current databases, in which everything is a node."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from ...core.uids import uid_of
from .. import records as dialogue
from ..damage import decoded
from ..reader import LATEST_MS
from . import records
from .records import Name, Record
from .tables import Tables

ENGINE = "longmemory"
TABLES = ("hydro_nodes", "hydro_edges", "contradictions", "worlds", "entities")
# They repeat the nodes, or are the engine's own state.
DERIVED = ("migrations", "world_", "memory_contracts", "grounded_facts", "sketch_states", "entity_aliases")
CATALOGUED = ("skill", "asset")
_LESSONS = ("failure", "bug", "convention")
_RELATIONS = {"duplicate": "same-as", "equivalent": "same-as"}
# Within the years that a datetime holds.
_Time = Annotated[float, msgspec.Meta(gt=-LATEST_MS, lt=7 * LATEST_MS)]


class _Scoped(msgspec.Struct, kw_only=True):
    tenant_id: str = ""
    user_id: str = ""

    def named(self, node_id: str) -> Name:
        return Name("note", uid_of(ENGINE, self.tenant_id, self.user_id, node_id))


class _Content(msgspec.Struct):
    raw: str = ""


class _Inside(msgspec.Struct):
    metadata: dict[str, Any] = {}
    contract: dict[str, Any] = {}
    grounding: dict[str, Any] = {}


class NodeRow(_Scoped, kw_only=True):
    node_id: str
    content_json: str
    node_json: str = "{}"
    world_id: str = ""
    zone: str = ""
    status: str = "active"
    confidence: float = 1.0
    valid_from: _Time
    valid_to: _Time | None = None
    recorded_at: _Time
    superseded_at: _Time | None = None


class _Edge(_Scoped, kw_only=True):
    from_id: str
    to_id: str
    edge_type: str
    recorded_at: _Time = 0


class _Contradiction(_Scoped, kw_only=True):
    node_a: str
    node_b: str
    resolved: int = 0
    created_at: _Time = 0


class _World(_Scoped, kw_only=True):
    world_id: str
    parent_world_id: str | None = None
    name: str
    world_json: str = "{}"


class _Entity(msgspec.Struct):
    entity_id: str
    entity_type: str


class Node:
    def __init__(self, row: NodeRow) -> None:
        """Raises ValueError if it is damaged."""
        self.row, self.name = row, row.named(row.node_id)
        self.text = decoded(row.content_json, _Content, dialogue.Tally()).raw
        self.inside = decoded(row.node_json, _Inside, dialogue.Tally())
        self.kind = self.word("project_event_kind")

    def word(self, key: str) -> str:
        return value.strip() if isinstance(value := self.inside.metadata.get(key), str) else ""

    def note(self, **fields: Any) -> records.Note:
        row = self.row
        is_over = row.status == "superseded" or row.superseded_at is not None
        is_stale = row.status == "expired" or self.word("status") == "stale"
        usual = {
            "project": self.word("project_id") or None,
            "review": "pending" if row.status == "draft" else "approved",
            "status": "superseded" if is_over else "stale" if is_stale else "active",
            "is_private": self.inside.contract.get("privacy_level") == "secret",
        }
        times = {"created_at": row.recorded_at, "superseded_at": row.superseded_at}
        times |= {"valid_from": row.valid_from, "valid_to": row.valid_to}
        usual |= {name: round(time) for name, time in times.items() if time is not None}
        return records.Note(uid=self.name.uid, **usual | fields)


def nodes_in(tables: Tables) -> Iterator[Node]:
    for row in tables.each("hydro_nodes", NodeRow):
        try:
            yield Node(row)
        except (ValueError, RecursionError):
            tables.skipped[records.DAMAGED] += 1


class Facts:
    """Turns a node into a fact, or into a lesson if it tells of a failure or a convention."""

    def __init__(self, tables: Tables) -> None:
        self._worlds = {(w.tenant_id, w.user_id, w.world_id): w for w in tables.each("worlds", _World)}
        entities = tables.each("entities", _Entity)
        self._types = {each.entity_id: each.entity_type for each in entities if each.entity_type != "unknown"}

    def note_of(self, node: Node) -> records.Note:
        text = "\n".join(
            filter(None, (node.text, node.word("rationale") and f"Why: {node.word('rationale')}"))
        )
        if node.kind in _LESSONS:
            return node.note(text=text)
        is_external, sources = node.row.zone == "exocortex", node.inside.grounding.get("source_ids")
        fact = records.Fact(
            world=self._path(node.row),
            user=node.word("user_id") or None,
            external=is_external,
            source=str(sources[0]) if is_external and sources and isinstance(sources, list) else None,
            confidence=min(1.0, max(0.0, node.row.confidence)),
        )
        with suppress(msgspec.ValidationError, KeyError):
            found = msgspec.convert(node.inside.metadata["resolved_entities"], list[dict[str, str]])
            typed = (each for each in found if each["id"] in self._types)
            fact.entities = tuple(f"{each['name']}:{self._types[each['id']]}" for each in typed)
            others = (each for each in found if each["mention"].casefold() != each["name"].casefold())
            fact.aliases = tuple(f"{each['mention']}={each['name']}" for each in others)
        return node.note(text=text, fact=fact)

    def _path(self, row: NodeRow) -> str:
        """Without the root, and without the tenant and the organisation that stand above a project."""
        names, world_id, seen = [], row.world_id, set()
        while world_id not in seen and (world := self._worlds.get((row.tenant_id, row.user_id, world_id))):
            seen.add(world_id)
            if world.parent_world_id or world.name.lower() != "memory":
                names.append(world.name)
            is_project = '"hierarchy":"project"' in world.world_json.replace(" ", "")
            world_id = "" if is_project else world.parent_world_id or ""
        return "/".join(reversed(names))


def turn_of(node: Node) -> tuple[dialogue.Header, dialogue.Turn]:
    roles: dict[str, dialogue.Role] = {"user": "user", "assistant": "assistant", "tool": "tool"}
    role, sequence = (
        roles.get(node.word("session_role"), "system"),
        node.inside.metadata.get("session_sequence"),
    )
    tool = node.word("message_name") if role == "tool" else ""
    turn = dialogue.Turn(
        f"{node.word('project_id')} {sequence}", role, node.text, round(node.row.valid_from), tool
    )
    return dialogue.Header(node.word("session_id")), turn


def relations_in(tables: Tables) -> Iterator[Record]:
    # First, since an edge does not tell whether its contradiction has been settled.
    for row in tables.each("contradictions", _Contradiction):
        status = "rejected" if row.resolved else "pending"
        yield records.Flag(row.named(row.node_a), row.named(row.node_b), round(row.created_at), status=status)
    has_flags = tables.count("contradictions")
    for edge in tables.each("hydro_edges", _Edge):
        is_catalogued = any(f":{kind}:" in edge.from_id for kind in CATALOGUED)
        if not (is_catalogued and edge.edge_type == "supersedes") and not (
            has_flags and edge.edge_type == "contradicts"
        ):
            yield relation(
                edge.named(edge.from_id), edge.named(edge.to_id), edge.edge_type, round(edge.recorded_at)
            )


def relation(start: Name | None, end: Name | None, kind: str, at: int) -> Record:
    match kind:
        case "supersedes" | "supersede":
            return records.Succession(end, start)
        case "replaced_by":
            return records.Succession(start, end)
        case "contradicts" | "contradict" | "contradiction":
            return records.Flag(start, end, at)
        case "grounds":
            # There a belief points at its evidence, and here the evidence at the belief.
            return records.Link(end, start, kind, at)
    # Anything but plain words stays as it is, or a secret would no longer look like one.
    name = kind.replace("_", "-") if kind.islower() and kind.replace("_", "").isalpha() else kind
    return records.Link(start, end, _RELATIONS.get(kind, name), at)
