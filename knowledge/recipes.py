"""A recorded command, kept with what it is for and how to tell that it worked. Nothing here runs it."""

from datetime import datetime
from typing import Any

import msgspec

from ..core.errors import MwError, NotFoundError, UsageError
from ..core.records import moment
from ..recall import history, removal
from ..store.database import Store
from .writing import writing


class Recipe(msgspec.Struct, kw_only=True):
    id: int
    description: str
    criteria: str
    command: str
    # A line typed at a shell is one item.
    args: list[str]
    cwd: str | None
    # Those that still exist, in the order given.
    run_ids: list[int]
    created_at: datetime


def save(
    store: Store, run_ids: list[int], *, description: str, criteria: str = "", cwd: str | None = None
) -> Recipe:
    """The runs must have the same command. The first gives the directory, unless `cwd` does."""
    if not run_ids:
        raise UsageError("a recipe needs a command")
    with writing(store) as writer:
        first, *others = runs = [history.run(store, run_id) for run_id in dict.fromkeys(run_ids)]
        for other in others:
            if other.command != first.command:
                raise MwError(f"c:{first.id} and c:{other.id} are different commands; a recipe has one")
        writer.require_capture(cwd or first.cwd or "")
        # Redacted again, since the patterns may have grown since the run.
        command, argv = (
            writer.policy.argv(first.argv)
            if first.argv
            else (writer.policy.field(first.command, command=True), None)
        )
        row = {
            "description": writer.text(description, "the description", required=True),
            "criteria": writer.text(criteria, "the text of the criteria"),
            "command": command,
            "argv": argv and msgspec.json.encode(argv).decode(),
            "cwd": writer.text(cwd or first.cwd or "", "the directory") or None,
        }
        recipe_id = store.insert("recipes", row | {"created_at": writer.now})
        for position, run in enumerate(runs):
            store.insert("recipe_runs", {"recipe_id": recipe_id, "position": position, "run_id": run.id})
        return recipe(store, recipe_id)


def recipe(store: Store, recipe_id: int) -> Recipe:
    for found in _where(store, "WHERE id = ?", recipe_id):
        return found
    raise NotFoundError(f"there is no recipe {recipe_id}; `mw recipe list` lists them")


def newest(store: Store) -> list[Recipe]:
    return _where(store, "ORDER BY id DESC")


def delete(store: Store, recipe_id: int) -> None:
    with store.writing():
        store.execute("DELETE FROM recipes WHERE id = ?", recipe(store, recipe_id).id)
    removal.wipe(store, {})


def _where(store: Store, clause: str, *values: Any) -> list[Recipe]:
    found = store.rows(
        "SELECT id, description, criteria, command, argv, cwd, created_at, (SELECT"
        " json_group_array(run_id ORDER BY position) FROM recipe_runs WHERE recipe_id = recipes.id)"
        f" FROM recipes {clause}",
        *values,
    )
    return [
        Recipe(
            id=row,
            description=description,
            criteria=criteria,
            command=command,
            args=msgspec.json.decode(argv) if argv else [command],
            cwd=cwd,
            run_ids=msgspec.json.decode(run_ids),
            created_at=moment(created_at),
        )
        for row, description, criteria, command, argv, cwd, created_at, run_ids in found
    ]
