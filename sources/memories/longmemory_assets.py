"""LongMemory's skills and assets. It keeps each version of a skill twice: as itself, and as an asset."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core.uids import uid_of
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
            versions = sorted(by_kind.get("asset") or by_kind["skill"])
            previous, own_id, first_name = None, None, ""
            for version in versions:
                clause = "tenant_id = ? AND user_id = ? AND node_id = ?"
                for node in map(Node, self._tables.where("hydro_nodes", NodeRow, clause, *version.key)):
                    fields = _asset_fields(node) if node.kind == "asset" else _skill_fields(node)
                    if own_id is None:
                        # With no id it gets the one by which its name finds it. That can serve only one.
                        name = (
                            project,
                            str(fields.get("type")),
                            " ".join(str(fields.get("name")).casefold().split()),
                        )
                        own_id = uid_of(project, asset_id)[:12] if name in names else ""
                        first_name = str(fields.get("name"))
                        names.add(name)
                    expiry = node.inside.metadata.get("asset_expires_at")
                    yield node.note(
                        text=first_name,
                        asset=fields | {"asset_id": own_id},
                        status="active" if version is versions[-1] else "superseded",
                        expires_at=round(expiry)
                        if isinstance(expiry, int | float) and 0 < expiry < 1e14
                        else None,
                    )
                    if previous:
                        yield records.Succession(previous, node.name)
                    previous = node.name


def _asset_fields(node: Node) -> dict[str, Any]:
    given = {name: node.inside.metadata.get(f"asset_{name}") for name in _FIELDS}
    fields = {name: value for name, value in given.items() if value not in (None, {})}
    payload = fields.get("payload")
    if fields.get("type") == "skill" and isinstance(payload, dict) and payload.get("triggers"):
        fields["skill"] = {name: payload[name] for name in _PROCEDURE if name in payload}
        del fields["payload"]
    return fields


def _skill_fields(node: Node) -> dict[str, Any]:
    given = {
        key.removeprefix("skill_"): value
        for key, value in node.inside.metadata.items()
        if key.startswith("skill_")
    }
    agents = given.get("agent_ids")
    return (
        {"visibility": "project"}
        | {name: given[name] for name in ("name", "description", "version", "visibility") if name in given}
        | {
            "type": "skill",
            "owner_id": node.word("owner") or "project",
            "source_type": "skill",
            "content_ref": "mw:skill",
            "status": "archived" if given.get("status") == "archived" else "approved",
            "confidence": 1.0,
            "skill": {name: given[name] for name in _PROCEDURE if name in given},
            "bindings": [
                {"target_id": agent, "injection_mode": "direct", "priority": 0.9}
                for agent in (agents if isinstance(agents, list) else ())
            ],
        }
    )
