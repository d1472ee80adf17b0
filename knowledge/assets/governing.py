"""Registering an asset, and changing one. Each change is a new note that supersedes the last."""

import re
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Any

import msgspec

from ...core.errors import MwError, UsageError
from ...core.ids import Ref
from ...core.records import epoch_ms
from ...store.database import Store
from .. import inputs, versions
from ..remembering import Origin, insert_note, needs_review, project_of, writing_notes
from ..writing import Writer
from . import access, catalogue, records
from .access import Actor
from .records import MOVES, TYPES, Asset, Fields

_ID = re.compile(r"(?![nN]:)\w[\w.:/-]{0,99}")
_REQUIRED = ("type", "name", "description", "owner_id", "source_type", "content_ref")
_FLAGS = {"owner_id": "--owner"}
# What a change to each field takes. All others take `manage`.
_PERMISSIONS = {"bindings": "assign", "visibility": "share", "team_ids": "share"}


def register(
    store: Store,
    given: Mapping[str, Any],
    origin: Origin,
    *,
    defaults: Mapping[str, Any] | None = None,
    agents: Sequence[str] | None = None,
    binding: Mapping[str, Any] | None = None,
    zone: tzinfo | None = None,
) -> Asset:
    """`given` has the names of `Fields`, and `expires_at`. A known id keeps what is not given."""
    with writing_notes(store, origin) as writer:
        fresh = {**(defaults or {}), **given}
        for field in (each for each in _REQUIRED if fresh.get(each) is None):
            flag = _FLAGS.get(field) or f"--{field.replace('_', '-')}"
            raise UsageError(f"{field} is missing; give {flag}")
        checked, project = _checked(fresh), _project(store, writer, origin)
        name = writer.text(checked.name, "name")
        asset_id = checked.asset_id.strip() or catalogue.default_id(project, checked.type, name)
        require_proper_id(writer, asset_id)
        old = catalogue.with_id(store, asset_id)
        if old and old.project not in (None, project):
            raise MwError(f"the id {asset_id} belongs to project {old.project}; choose another")
        changes = {**(given if old else fresh), "asset_id": old.asset_id if old else asset_id}
        return _write(store, writer, origin, old, _with_bindings(old, changes, agents, binding), zone)


def require_proper_id(writer: Writer, asset_id: str) -> None:
    if not _ID.fullmatch(asset_id) or writer.text(asset_id, "the id") != asset_id:
        raise UsageError("the id takes up to 100 letters, digits and . : / _ -, with no n: and no secret")


def register_candidate(
    store: Store,
    origin: Origin,
    *,
    asset_type: str,
    name: str,
    description: str,
    content_ref: str,
    wishes: Mapping[str, str] | None = None,
) -> Asset:
    """For an imported conversation or a code graph. It waits for review, and a repeat changes nothing.

    `wishes` take the place of the usual fields.
    """
    asset_id = catalogue.default_id(None, asset_type, content_ref)
    given = {"asset_id": asset_id, "type": asset_type, "name": name, "description": description}
    given |= {"content_ref": content_ref, "owner_id": "mw", "source_type": "import"}
    given |= {"status": "candidate", "visibility": "project", **(wishes or {})}
    return catalogue.with_id(store, given["asset_id"]) or register(store, given, origin)


def govern(
    store: Store,
    name: str,
    patch: Mapping[str, Any],
    origin: Origin,
    *,
    actor: Actor | None = None,
    agents: Sequence[str] | None = None,
    binding: Mapping[str, Any] | None = None,
    types: Sequence[str] = TYPES,
    zone: tzinfo | None = None,
) -> Asset:
    """`agents` replaces the list of bound agents. `binding` sets fields of their bindings, or of all."""
    with writing_notes(store, origin) as writer:
        old = catalogue.find(store, name, _project(store, writer, origin), types)
        if not (changes := _with_bindings(old, dict(patch), agents, binding)):
            raise UsageError("nothing to change; give --status, --agents, --patch-json or the like")
        for permission in {_PERMISSIONS.get(field, "manage") for field in changes}:
            if reason := access.refusal(old, actor or Actor(), permission):
                raise MwError(f"{old.asset_id} was not changed: {reason}")
        return _write(store, writer, origin, old, changes, zone)


def _with_bindings(
    old: Asset | None,
    changes: dict[str, Any],
    agents: Sequence[str] | None,
    settings: Mapping[str, Any] | None,
) -> dict[str, Any]:
    if agents is None and not settings:
        return changes
    fields, settings = _checked((_as_given(old) if old else {}) | changes), settings or {}
    held = msgspec.to_builtins(fields.bindings)
    if agents is None:
        if not held:
            raise UsageError("it has no binding to change; give --agents")
        return changes | {"bindings": [{**each, **settings} for each in held]}
    of_agents = {each["target_id"].casefold(): each for each in held if each["target_type"] == "agent"}
    usual = {"injection_mode": "direct", "priority": 0.9} if fields.type == "skill" else {}
    bindings = [each for each in held if each["target_type"] != "agent"] + [
        {**of_agents.get(agent.casefold(), usual), "target_id": agent, "enabled": True, **settings}
        for agent in inputs.names(agents, "--agents")
    ]
    return changes | {"bindings": bindings}


def _write(
    store: Store,
    writer: Writer,
    origin: Origin,
    old: Asset | None,
    changes: dict[str, Any],
    zone: tzinfo | None,
) -> Asset:
    before = _as_given(old) if old else {}
    fields, expires_at = _checked(before | changes), (before | changes).get("expires_at")
    if "expires_at" in changes and expires_at is not None:
        expires_at = inputs.instant(expires_at, "expires_at", zone)
    fields.version = old.version if old else 0
    if old and msgspec.to_builtins(fields) | {"expires_at": expires_at} == before:
        return old
    if old:
        _require_change(store, origin, old, fields)
    elif needs_review(store, origin):
        fields.status = "candidate"
    fields.version += 1
    note_id = insert_note(
        store,
        writer,
        writer.text(records.text_of(fields), "the description and instructions"),
        origin,
        "skill" if fields.type == "skill" else "asset",
        msgspec.to_builtins(fields),
        project=old.project if old else _project(store, writer, origin),
        review="pending" if fields.status == "candidate" else "approved",
        status="stale" if fields.status in catalogue.RETIRED else "active",
        expires_at=expires_at,
    )
    if old:
        versions.replace(store, Ref.parse(old.ref, "note").row, note_id)
    return catalogue.assets_of(store, [note_id])[0]


def _require_change(store: Store, origin: Origin, old: Asset, new: Fields) -> None:
    if needs_review(store, origin):
        raise MwError(f"{old.asset_id} exists, and an agent whose notes need review cannot change it")
    if old.status == "archived":
        raise MwError(f"{old.asset_id} is archived, which is final; use another name or --id")
    for field in ("asset_id", "type"):
        if getattr(old, field) != getattr(new, field):
            raise UsageError(f"{field} cannot change; register another asset")
    if new.status not in (old.status, *(moves := MOVES.get(old.status, MOVES))):
        raise MwError(f"status cannot go from {old.status} to {new.status}; it can go to {', '.join(moves)}")


def _checked(given: Mapping[str, Any]) -> Fields:
    fields = inputs.converted({key: value for key, value in given.items() if key != "expires_at"}, Fields)
    records.tidy(fields)
    return fields


def _as_given(asset: Asset) -> dict[str, Any]:
    given = {field: msgspec.to_builtins(getattr(asset, field)) for field in Fields.__struct_fields__}
    return given | {"expires_at": asset.expires_at and epoch_ms(asset.expires_at)}


def _project(store: Store, writer: Writer, origin: Origin) -> str | None:
    return writer.policy.field(project_of(store, origin) or "") or None
