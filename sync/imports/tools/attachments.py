"""Storing what hangs on memories: links, feedback, flags, cases and recipes."""

import msgspec

from ....core.errors import UsageError
from ....core.ids import Ref
from ....core.uids import uid_of
from ....knowledge import cases, contradictions, feedback, links
from ....sources.memories.records import LOOSE, Case, Feedback, Flag, Link, Name, Recipe
from .arrivals import Arrivals


def add_link(arrivals: Arrivals, link: Link) -> None:
    if not (ends := _ends(arrivals, link.start, link.end)):
        return
    (start, first), (end, second) = ends
    relation = links.checked_relation(arrivals.writer, link.relation)
    uid = links.uid_for(first, second, relation)
    place = {"from_id": start.memory_id, "to_id": end.memory_id, "relation": relation}
    if arrivals.job.is_new("links", uid, "links"):
        if start.row and end.row:
            arrivals.writer.insert("links", uid=uid, created_at=link.created_at, **place)
        arrivals.report.added["links"] += 1


def add_feedback(arrivals: Arrivals, given: Feedback) -> None:
    store, writer, noun = arrivals.store, arrivals.writer, "ratings"
    if not (ends := _ends(arrivals, given.memory)):
        return
    if given.kind not in feedback.KINDS:
        raise UsageError("its feedback is of an unknown kind")
    ((ref, memory_uid),) = ends
    uid = uid_of("feedback", memory_uid, given.kind, str(given.created_at), given.actor or "")
    if arrivals.job.is_new("feedback", uid, noun):
        row = {"kind": given.kind, "actor": writer.text(given.actor or "", "the actor") or None}
        row |= {"created_at": given.created_at, "undone_at": given.undone_at}
        writer.insert("feedback", uid=uid, memory_id=ref.memory_id, **row)
        arrivals.report.added[noun] += 1
    elif given.undone_at and (
        row := store.value("SELECT id FROM feedback WHERE uid = ? AND undone_at IS NULL", uid)
    ):
        store.update("feedback", row, undone_at=given.undone_at)
        arrivals.report.updated[noun] += 1


def add_flag(arrivals: Arrivals, flag: Flag) -> None:
    store, report = arrivals.store, arrivals.report
    if not (ends := _ends(arrivals, flag.start, flag.end)):
        return
    left, right = sorted((ref for ref, _ in ends), key=lambda ref: ref.memory_id)
    place = {"left_id": left.memory_id, "right_id": right.memory_id}
    status = flag.status if flag.status in ("confirmed", "rejected") else "pending"
    sql = "SELECT id, status FROM contradictions WHERE left_id = ? AND right_id = ?"
    if known := store.row(sql, *place.values()):
        report.known["flags"] += 1
        if known[1] == "pending" != status:
            sql = "UPDATE contradictions SET status = ?, reviewed_at = ? WHERE id = ?"
            store.execute(sql, status, flag.reviewed_at, known[0])
            report.updated["flags"] += 1
        return
    if left.row and right.row:
        shared = contradictions.shared_words(store, left, right) if flag.is_by_wording else 0
        row = {"score": flag.score, "shared_words": shared, "status": status}
        store.insert(
            "contradictions", place | row | {"created_at": flag.created_at, "reviewed_at": flag.reviewed_at}
        )
    report.added["flags"] += 1


def add_case(arrivals: Arrivals, case: Case) -> None:
    texts = {
        name: arrivals.writer.text(getattr(case, name), f"a case's {name}", required=name == "title")
        for name in ("title", "observations", "conclusion", "unresolved")
    }
    _add_with_runs(
        arrivals, "case", case, texts | {"status": case.status if case.status in cases.STATUSES else "open"}
    )


def add_recipe(arrivals: Arrivals, recipe: Recipe) -> None:
    writer = arrivals.writer
    if not recipe.argv:
        raise UsageError("a recipe has no command")
    if not arrivals.may_store(recipe.cwd):
        return
    is_line = len(recipe.argv) == 1
    command, argv = (
        (writer.policy.field(recipe.argv[0], command=True), None)
        if is_line
        else writer.policy.argv(recipe.argv)
    )
    row = {
        "description": writer.text(recipe.description, "a recipe's description", required=True),
        "criteria": writer.text(recipe.criteria, "a recipe's criteria"),
        "command": command,
        "argv": argv and msgspec.json.encode(argv).decode(),
        "cwd": writer.policy.field(recipe.cwd) or None,
    }
    _add_with_runs(arrivals, "recipe", recipe, row)


def _add_with_runs(
    arrivals: Arrivals, noun: str, given: Case | Recipe, row: dict[str, str | None] | dict[str, str]
) -> None:
    """These two have no uid here, so their time and their first text stand for one."""
    store, (name, text) = arrivals.store, next(iter(row.items()))
    if store.row(f"SELECT 1 FROM {noun}s WHERE created_at = ? AND {name} = ?", given.created_at, text):
        arrivals.report.known[f"{noun}s"] += 1
    elif not arrivals.has_gone(given.uid):
        owner = store.insert(f"{noun}s", {**row, "created_at": given.created_at})
        run_ids = dict.fromkeys(ref.row for ref in map(arrivals.ref, given.runs) if ref and ref.row)
        for position, run_id in enumerate(run_ids):
            store.insert(f"{noun}_runs", {f"{noun}_id": owner, "position": position, "run_id": run_id})
        arrivals.note_arrival(given.uid)
        arrivals.report.added[f"{noun}s"] += 1


def _ends(arrivals: Arrivals, *names: Name | None) -> list[tuple[Ref, str]]:
    """Each with its uid. Empty, and counted, unless all are here and they differ."""
    found = [
        (ref, arrivals.uid_here(ref) or name.uid) for name in names if name and (ref := arrivals.ref(name))
    ]
    if len(found) < len(names) or len(set(names)) < len(names):
        arrivals.report.skipped[LOOSE if len(found) < len(names) else "linking a memory to itself"] += 1
        return []
    return found
