"""An asset's fields. Enumerations are plain strings, since `mw forget` may mask any stored one."""

from datetime import datetime
from typing import Any

import msgspec

from ...core.errors import UsageError
from .. import inputs

TYPES = ("chat_memory", "skill", "llm_wiki", "code_graph")
VISIBILITIES = ("private", "project", "team", "restricted", "agent", "task")
MODES = ("direct", "summary", "tool", "reference")
# From each status, where an asset may go.
MOVES = {
    "draft": ("candidate", "approved", "archived", "failed"),
    "candidate": ("draft", "approved", "archived", "failed"),
    "approved": ("deprecated", "archived", "failed"),
    "deprecated": ("approved", "archived"),
    "failed": ("draft", "candidate", "archived"),
    "archived": (),
}
_SUBJECTS = ("user", "team", "role", "agent", "task", "framework")
_PERMISSIONS = ("read", "use", "assign", "share", "manage")


class Rule(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    subject_type: str
    subject_id: str
    permissions: list[str]
    effect: str = "allow"


class Binding(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    target_type: str = "agent"
    target_id: str
    injection_mode: str = "summary"
    priority: float = 0.5
    required: bool = False
    enabled: bool = True
    created_by: str | None = None


class Resource(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    path: str
    description: str | None = None
    checksum: str | None = None


class Procedure(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """What a skill has beyond any asset."""

    triggers: list[str]
    instructions: list[str]
    validation: list[str] = []
    resources: list[Resource] = []


class Fields(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """What is given, and what a note's details hold."""

    asset_id: str = ""
    version: int = 1
    type: str
    name: str
    description: str
    owner_id: str
    source_type: str
    source_ref: str | None = None
    content_ref: str
    status: str = "draft"
    visibility: str = "private"
    team_ids: list[str] = []
    acl: list[Rule] = []
    bindings: list[Binding] = []
    confidence: float = 0.5
    labels: list[str] = []
    # Kept as text, so that redaction sees each value beside its key.
    payload: Any = None
    metadata: Any = None
    skill: Procedure | None = None


class Asset(Fields, kw_only=True):
    # Of this version's note.
    ref: str
    project: str | None
    created_at: datetime
    expires_at: datetime | None
    expired: bool


def tidy(fields: Fields) -> None:
    """Raises for the first field that is wrong, and gives the others their usual spelling."""
    fields.type = inputs.choice(fields.type, "type", TYPES)
    fields.status = inputs.choice(fields.status, "status", MOVES)
    fields.visibility = inputs.choice(fields.visibility, "visibility", VISIBILITIES)
    for field in ("name", "owner_id", "source_type"):
        setattr(fields, field, inputs.name(getattr(fields, field), field))
    for field in ("description", "content_ref"):
        if not getattr(fields, field).strip():
            raise UsageError(f"{field} is empty; give it some text")
    inputs.share(fields.confidence, "confidence")
    fields.team_ids = inputs.names(fields.team_ids, "team_ids")
    fields.labels = inputs.names(fields.labels, "labels")
    fields.payload, fields.metadata = _as_text(fields.payload), _as_text(fields.metadata)
    for at, rule in enumerate(fields.acl):
        rule.subject_type = inputs.choice(rule.subject_type, f"acl[{at}].subject_type", _SUBJECTS)
        rule.subject_id = inputs.name(rule.subject_id, f"acl[{at}].subject_id")
        rule.effect = inputs.choice(rule.effect, f"acl[{at}].effect", ("allow", "deny"))
        field = f"acl[{at}].permissions"
        rule.permissions = [inputs.choice(each, field, _PERMISSIONS) for each in rule.permissions or [""]]
    for at, binding in enumerate(fields.bindings):
        targets = ("agent", "task", "framework")
        binding.target_type = inputs.choice(binding.target_type, f"bindings[{at}].target_type", targets)
        binding.target_id = inputs.name(binding.target_id, f"bindings[{at}].target_id")
        binding.injection_mode = inputs.choice(
            binding.injection_mode, f"bindings[{at}].injection_mode", MODES
        )
        inputs.share(binding.priority, f"bindings[{at}].priority")
    if skill := fields.skill:
        skill.triggers = inputs.names(skill.triggers, "triggers")
        skill.instructions = list(filter(str.strip, skill.instructions))
        skill.validation = list(filter(str.strip, skill.validation))
        for field in ("triggers", "instructions"):
            if not getattr(skill, field):
                raise UsageError(f"{field} is empty; a skill needs at least one")


def text_of(fields: Fields) -> str:
    """The note's text, which is what search finds."""
    lines = [f"{fields.name}: {fields.description.strip()}"]
    lines += [f"Labels: {', '.join(fields.labels)}"] * bool(fields.labels)
    if skill := fields.skill:
        lines.append(f"Triggers: {', '.join(skill.triggers)}")
        lines += (f"{number}. {step.strip()}" for number, step in enumerate(skill.instructions, 1))
        lines += (f"Check: {check.strip()}" for check in skill.validation)
        lines += (f"Resource: {each.path} {each.description or ''}".rstrip() for each in skill.resources)
    return "\n".join(lines)


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
