"""LongMemory's skills and assets. It keeps each version of a skill twice: as itself, and as an asset."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from ...core.uids import uid_of
from ..reader import LATEST_MS
from . import records
from .longmemory import Node, NodeRow
from .records import Record
from .tables import Tables

_FIELDS = ("type", "name", "description", "owner_id", "source_type", "source_ref", "content_ref", "version")
_FIELDS += (
    "status",
    "visibility",
    "team_ids",
    "acl",
    "bindings",
    "confidence",
    "labels",
    "payload",
    "metadata",
)
_PROCEDURE = ("triggers", "instructions", "validation", "resources")


class _Version(NamedTuple):
    number: float
    recorded_at: float
    key: tuple[str, str, str]


class Catalogue:
    """Notes where the versions are, and reads them again in order."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._versions: dict[tuple[str, str], dict[str, list[_Version]]] = defaultdict(dict)

    def notice(self, node: Node) -> None:
        row, number = node.row, node.inside.metadata.get(f"{node.kind}_version")
        asset_id = node.word("asset_id") if node.kind == "asset" else f"asset:skill:{node.word('skill_id')}"
        key = row.tenant_id, row.user_id, row.node_id
        version = _Version(number if isinstance(number, int) else 1, row.recorded_at, key)
        self._versions[node.word("project_id"), asset_id].setdefault(node.kind, []).append(version)

    def records(self) -> Iterator[Record]:
        names = set()
        for (project, asset_id), by_kind in self._versions.items():
            # The asset has all that the skill has, and who may use it.
            nodes = self._nodes(sorted(by_kind.get("asset") or by_kind["skill"]))
            given = [_asset_fields(node) if node.kind == "asset" else _skill_fields(node) for node in nodes]
            if not given:
                continue
            # With no id it gets the one by which its first name finds it, which can serve only one asset.
            first_name = str(given[0].get("name"))
            name = project, str(given[0].get("type")), " ".join(first_name.casefold().split())
            own_id = uid_of(project, asset_id)[:12] if name in names else ""
            names.add(name)
            for node, fields in zip(nodes, given, strict=True):
                status = "active" if node is nodes[-1] else "superseded"
                asset = fields | {"asset_id": own_id}
                yield node.note(text=first_name, asset=asset, status=status, expires_at=_expiry(node))
            yield from (records.Succession(old.name, new.name) for old, new in pairwise(nodes))

    def _nodes(self, versions: list[_Version]) -> list[Node]:
        clause = "tenant_id = ? AND user_id = ? AND node_id = ?"
        found = (self._tables.where("hydro_nodes", NodeRow, clause, *each.key) for each in versions)
        return [Node(row) for rows in found for row in rows]


def _expiry(node: Node) -> int | None:
    given = node.inside.metadata.get("asset_expires_at")
    return round(given) if isinstance(given, int | float) and 0 < given < LATEST_MS else None


def _asset_fields(node: Node) -> dict[str, Any]:
    given = {name: node.inside.metadata.get(f"asset_{name}") for name in _FIELDS}
    fields = {name: value for name, value in given.items() if value not in (None, {})}
    payload = fields.get("payload")
    if fields.get("type") == "skill" and isinstance(payload, dict) and payload.get("triggers"):
        fields["skill"] = {name: payload[name] for name in _PROCEDURE if name in payload}
        del fields["payload"]
    return fields


def _skill_fields(node: Node) -> dict[str, Any]:
    def picked(*names: str) -> dict[str, Any]:
        found = {name: node.inside.metadata.get(f"skill_{name}") for name in names}
        return {name: value for name, value in found.items() if value is not None}

    agents, binding = (
        node.inside.metadata.get("skill_agent_ids"),
        {"injection_mode": "direct", "priority": 0.9},
    )
    return {
        "type": "skill",
        "owner_id": node.word("owner") or "project",
        "source_type": "skill",
        "content_ref": "mw:skill",
        "status": "archived" if node.word("skill_status") == "archived" else "approved",
        "visibility": "project",
        "confidence": 1.0,
        "skill": picked(*_PROCEDURE),
        "bindings": [binding | {"target_id": each} for each in agents] if isinstance(agents, list) else [],
        **picked("name", "description", "version", "visibility"),
    }
