"""What people wrote in a Rust MemoryWhale store, and how its memories refer to each other."""

from collections.abc import Iterator

from ...core.uids import uid_of
from . import records, whale_rows
from .records import Name, Record
from .tables import Tables
from .whale_rows import ENGINE, ms

_SPAN = 1_000_000_000
# In the order of their blocks of memory ids.
_SOURCES = {
    "document": ("documents", whale_rows.Document),
    "command": ("command_runs", whale_rows.Run),
    "conversation": ("agent_turns", whale_rows.Turn),
    "note": ("bookmarks", whale_rows.Bookmark),
    "session": ("sessions", whale_rows.SessionKey),
}
TABLES = (
    *(table for table, _ in _SOURCES.values()),
    *("knowledge_memories", "memory_links", "retrieval_feedback", "contradiction_flags"),
    *("case_files", "command_recipes"),
)
MEMBER_TABLES = ("case_file_commands", "command_recipe_sources")


def records_in(tables: Tables) -> Iterator[Record]:
    """For when its runs, sessions and turns have been stored."""
    for row in tables.each("documents", whale_rows.Document):
        yield records.Document(row.key, row.title, row.content, ms(row.created_at))
    yield from _notes(tables)
    yield from _knowledge(tables)
    yield from _relations(tables)
    for case in tables.each("case_files", whale_rows.Case):
        texts = case.title, case.observations, case.conclusion, case.unresolved_questions
        runs = _members(tables, "case_file_commands", "case_file_id", case.id)
        uid = uid_of(ENGINE, "case", case.created_at, case.title)
        yield records.Case(uid, *texts, case.status, ms(case.created_at), runs)
    for recipe in tables.each("command_recipes", whale_rows.Recipe):
        runs = _members(tables, "command_recipe_sources", "recipe_id", recipe.id)
        uid = uid_of(ENGINE, "recipe", recipe.created_at, recipe.description)
        content = recipe.description, recipe.expected_criteria, whale_rows.words_in(recipe.args_json)
        yield records.Recipe(uid, *content, recipe.cwd, ms(recipe.created_at), runs)


def runs_in(tables: Tables) -> Iterator[tuple[whale_rows.Run, list[str]]]:
    """Each with its words. Where the list of them is malformed, a table has them too."""
    spare: dict[int, dict[int, str]] | None = None
    for row in tables.each("command_runs", whale_rows.Run):
        if not (words := whale_rows.words_in(row.argv_json)):
            spare = _spare_arguments(tables.again()) if spare is None else spare
            words = [word for _, word in sorted(spare.get(row.id, {}).items())]
        yield row, words


def _spare_arguments(tables: Tables) -> dict[int, dict[int, str]]:
    rows = tables.dicts("command_runs", ("id", "argv_json"))
    found = {row.get("id", 0): {} for row in rows if not whale_rows.words_in(str(row.get("argv_json")))}
    for each in tables.each("command_arguments", whale_rows.Argument):
        if each.command_run_id in found:
            found[each.command_run_id][each.position] = each.value
    return found


def _notes(tables: Tables) -> Iterator[Record]:
    successions = []
    for row in tables.each("bookmarks", whale_rows.Bookmark):
        created_at, expires_at = ms(row.created_at), ms(row.expires_at) or None
        status = "active" if row.status == "expired" else row.status
        yield records.Note(
            uid=row.uid,
            text=row.label,
            cwd=row.cwd,
            run=_named(tables, "command", row.command_run_id, created_at),
            session=_named(tables, "session", row.session_id or row.source_session_id, created_at),
            author_kind="human" if row.author_kind == "human" else "agent",
            author_name=row.author_name,
            review="approved" if row.approved else "pending",
            status=status if status in ("active", "superseded") else "stale",
            created_at=created_at,
            expires_at=expires_at or (created_at if row.status == "expired" else None),
        )
        if row.superseded_by_id and status == "superseded":
            successions.append((row.uid, row.superseded_by_id))
    for uid, successor in successions:
        yield records.Succession(Name("note", uid), _named(tables, "note", successor, 0))


def _knowledge(tables: Tables) -> Iterator[Record]:
    for row in tables.each("knowledge_memories", whale_rows.Knowledge):
        if row.status == "rejected":
            tables.skipped["rejected in MemoryWhale"] += 1
            continue
        yield records.Note(
            uid=uid_of(ENGINE, "knowledge", row.uid),
            text=row.canonical_text,
            fact=records.Fact(world=f"knowledge/{row.kind}"),
            project=row.project,
            review="approved" if row.status in ("approved", "archived") else "pending",
            status="stale" if row.status == "archived" else "active",
            is_private=row.sensitivity not in ("public", "internal"),
            created_at=ms(row.created_at),
            valid_to=ms(row.valid_until) or None,
        )


def _relations(tables: Tables) -> Iterator[Record]:
    for link in tables.each("memory_links", whale_rows.Link):
        at = ms(link.created_at)
        yield records.Link(
            _memory(tables, link.from_id, at), _memory(tables, link.to_id, at), link.relation, at
        )
    for row in tables.each("retrieval_feedback", whale_rows.Feedback):
        at = ms(row.created_at)
        yield records.Feedback(
            _memory(tables, row.memory_id, at), row.kind, row.actor, at, ms(row.undone_at) or None
        )
    for flag in tables.each("contradiction_flags", whale_rows.Flag):
        at = ms(flag.created_at)
        ends = _memory(tables, flag.left_memory_id, at), _memory(tables, flag.right_memory_id, at)
        review = flag.status, ms(flag.reviewed_at) or None
        yield records.Flag(*ends, at, flag.score, True, *review)


def _members(tables: Tables, table: str, owner: str, row: int) -> list[Name]:
    members = tables.where(table, whale_rows.Member, f"{owner} = ? ORDER BY position", row)
    return [name for each in members if (name := _named(tables, "command", each.command_run_id, 0))]


def _memory(tables: Tables, memory_id: int, at: int) -> Name | None:
    block, row = divmod(memory_id, _SPAN)
    return _named(tables, list(_SOURCES)[block], row, at) if 0 <= block < len(_SOURCES) else None


def _named(tables: Tables, source: str, row: int | None, at: int) -> Name | None:
    """The memory that had this id at that time. A younger one has only inherited the id."""
    table, kind = _SOURCES[source]
    for found in tables.where(table, kind, "rowid = ?", row) if row else ():
        if not at or ms(found.created_at) <= at:
            return Name(source, found.uid)
    return None
