"""Adding a fact."""

from typing import Literal
from unicodedata import normalize

import msgspec

from ...core.errors import MwError, UsageError
from ...core.ids import Ref
from ...store.database import Store
from ...store.visibility import VISIBLE_NOTE
from .. import inputs, links, notes, versions
from ..remembering import Origin, insert_note, writing_notes
from ..writing import Writer
from . import conflicts, entities, grounding, worlds
from .claims import Claim, claim_in
from .explaining import Explanation, explain
from .names import MOST_NAMES, folded, key_of, names_in
from .records import Details, Mention, fact_note

ON_CONFLICT = ("auto", "supersede", "contradict", "none")
_USUAL_RELIABILITY = 0.7


class Statement(msgspec.Struct, frozen=True, kw_only=True):
    """Times are milliseconds since 1970."""

    text: str
    user: str | None = None
    world: str = worlds.DEFAULT
    # Backdates both when it was true and when we learned it.
    at: int | None = None
    valid_from: int | None = None
    valid_to: int | None = None
    ttl_ms: int | None = None
    external: bool = False
    # Where the evidence is from, which makes it external.
    source: str | None = None
    confidence: float | None = None
    on_conflict: str = "auto"
    # Of the facts that are given one topic, one holds at a time.
    topic: str | None = None
    supersedes: int | None = None
    grounds: tuple[Ref, ...] = ()
    # `NAME` or `NAME:TYPE`, and `ALIAS=NAME`.
    entities: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()


class Added(Explanation, kw_only=True):
    # `known` if the same text holds already. It still gains any new evidence.
    outcome: Literal["added", "known"]


def add_fact(store: Store, statement: Statement, origin: Origin) -> Added:
    with writing_notes(store, origin) as writer:
        text = writer.text(statement.text, "the text", required=True)
        times, details = _times(statement, writer.now), details_for(store, writer, statement, text)
        for ref in statement.grounds:
            grounding.require_evidence(store, ref)
        twin = _twin(store, statement, text, details, times)
        fields = msgspec.to_builtins(details)
        note_id = twin or insert_note(store, writer, text, origin, "fact", fields, None, **times)
        is_approved = notes.note(store, note_id).review == "approved"
        if statement.supersedes is not None:
            _require_replaceable(store, statement.supersedes, is_approved)
            versions.replace(store, statement.supersedes, note_id, learned_at=times["created_at"])
        if is_approved and not twin:
            conflicts.reconcile(store, writer, note_id)
        shown_by = None if statement.grounds or details.external else grounding.run_showing(store, text)
        for ref in filter(None, (*statement.grounds, shown_by)):
            links.add_link(store, writer, ref, Ref("note", note_id), links.GROUNDS)
        return Added(outcome="known" if twin else "added", **msgspec.structs.asdict(explain(store, note_id)))


def _times(statement: Statement, now: int) -> dict[str, int]:
    at = now if statement.at is None else statement.at
    start = at if statement.valid_from is None else statement.valid_from
    if at > now:
        raise UsageError("--at is in the future; use --valid-from for what will be true later")
    end = statement.valid_to
    if statement.ttl_ms is not None:
        if end is not None:
            raise UsageError("ttl: and --valid-to both say when it ends; give one")
        end = inputs.instant(now + statement.ttl_ms, "ttl:", None)
    if end is not None and end <= start:
        raise UsageError("--valid-to is not after the fact's start; give an earlier --valid-from")
    return {"created_at": at, "valid_from": start} | ({} if end is None else {"valid_to": end})


def details_for(store: Store, writer: Writer, statement: Statement, text: str) -> Details:
    def clean(value: str | None, field: str) -> str | None:
        return None if value is None else inputs.name(writer.text(value, field), field)

    world, user = worlds.path_of(writer.text(statement.world, "--world")), clean(statement.user, "--user")
    external = statement.external or statement.source is not None
    claim, topic = claim_in(text) or (None, text.casefold())
    if given := clean(statement.topic, "--topic"):
        # The value is a hash, so that a long text is not stored twice.
        claim = Claim(subject=given, predicate="topic", object=f"{key_of(_composed(text)):x}", is_news=True)
        topic = f"topic {given.casefold()}"
    is_news = external or statement.valid_from is not None or bool(claim and claim.is_news)
    on_conflict = inputs.choice(statement.on_conflict, "--on-conflict", ON_CONFLICT)
    usual = _USUAL_RELIABILITY if external else 1.0
    return Details(
        world=world,
        user=user,
        external=external,
        source=clean(statement.source, "--source"),
        confidence=inputs.share(
            usual if statement.confidence is None else statement.confidence, "--confidence"
        ),
        entities=_mentions(store, writer, statement, text),
        saved_at=writer.now,
        replaces={"auto": is_news, "supersede": True, "contradict": False}.get(on_conflict),
        topic=_topic_key(store, world, user, topic),
        claim=claim,
    )


def _topic_key(store: Store, world: str, user: str | None, topic: str) -> int:
    """The same whether accents are composed or not. A stored topic is a hash, so it keeps its spelling."""
    spellings = dict.fromkeys((normalize("NFC", topic), topic, normalize("NFD", topic)))
    usual, *others = (conflicts.topic_key(world, user, each) for each in spellings)
    sql = "SELECT 1 FROM notes INDEXED BY facts_by_topic WHERE kind = 'fact' AND details ->> 'topic' = ?"
    return next((key for key in (usual, *others) if others and store.row(f"{sql} LIMIT 1", key)), usual)


def _composed(text: str) -> str:
    return normalize("NFC", text.casefold())


def _mentions(store: Store, writer: Writer, statement: Statement, text: str) -> list[Mention]:
    found = {key_of(folded(name)): Mention(name=name, key=key_of(folded(name))) for name in names_in(text)}

    def mention(given: str, field: str) -> Mention:
        name, type_number = entities.split_type(inputs.name(writer.text(given, field), field))
        if not folded(name) or "[REDACTED]" in name:
            raise UsageError(f"{field} needs a name that has a letter or a digit, and holds no secret")
        made = found.setdefault(key := key_of(folded(name)), Mention(name=name, key=key))
        made.type = type_number or made.type
        return made

    if len(statement.entities) + len(statement.aliases) > MOST_NAMES:
        raise UsageError(f"--entity and --alias take at most {MOST_NAMES} names")
    for given in statement.entities:
        mention(given, "--entity")
    for given in statement.aliases:
        if "=" not in given:
            raise UsageError("--alias takes ALIAS=NAME, like 'Ali=Alice Chen'")
        alias, entity = (mention(each, "--alias") for each in given.split("=", 1))
        if entities.canonical(store, entity.key) == alias.key:
            raise UsageError(f"--alias: {entity.name} is a name of {alias.name} already")
        types = {
            number for each in (alias, entity) for number in (each.type, *entities.types_of(store, each.key))
        }
        if len(types - {0}) > 1:
            raise MwError(f"--alias: {alias.name} and {entity.name} have different types, so they stay apart")
        alias.alias_of = entity.key
    return list(found.values())


def _twin(
    store: Store, statement: Statement, text: str, details: Details, times: dict[str, int]
) -> int | None:
    """A current fact that this one would only repeat."""
    has_more = statement.entities or statement.aliases or statement.on_conflict != "auto"
    if has_more or statement.supersedes is not None or "valid_to" in times:
        return None
    same = store.rows(
        "SELECT id, text FROM notes INDEXED BY facts_by_topic WHERE kind = 'fact' AND details ->> 'topic' = ?"
        f" AND {VISIBLE_NOTE} AND valid_from <= ? AND valid_to IS NULL AND details ->> 'confidence' = ?"
        " AND NOT (details ->> 'external' OR ?)",
        # Outside evidence counts for how fresh it is, so each observation is kept.
        *(details.topic, times["valid_from"], details.confidence, details.external),
    )
    return next((note_id for note_id, other in same if _composed(other) == _composed(text)), None)


def _require_replaceable(store: Store, note_id: int, is_approved: bool) -> None:
    if (old := fact_note(store, note_id)).state == "superseded":
        raise MwError(f"--supersedes: {Ref('note', old.id)} has been superseded already")
    if not is_approved:
        raise MwError("a fact that waits for review cannot supersede another by id; give both one topic")
