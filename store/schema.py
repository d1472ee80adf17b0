"""Making a database ours, and bringing it to this version's format."""

import os
from typing import TYPE_CHECKING

from ..core.errors import MwError
from ..core.version import VERSION

if TYPE_CHECKING:
    from .database import Store

# "MWpy". It tells our database from another program's.
APPLICATION_ID = 0x4D577079


def scripts_in(directory: str) -> list[str]:
    return [f"{directory}/{name}" for name in sorted(os.listdir(directory)) if name.endswith(".sql")]


def migrate(store: "Store", scripts: list[str]) -> None:
    with store.reading():
        is_ours = store.value("PRAGMA application_id") == APPLICATION_ID
        if not is_ours and store.value("SELECT count(*) FROM sqlite_schema"):
            raise MwError(f"{store.data.store} is another program's database; it was left as it is")
        if store.value("PRAGMA user_version") == len(scripts):
            return
    if not is_ours:
        store.set_up_file()
    with store.writing():
        for path in scripts[store.value("PRAGMA user_version") :]:
            with open(path, encoding="utf-8") as script:
                store.execute(script.read())
        store.execute(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(scripts)}")
        store.execute("UPDATE migrated_by SET version = ?", VERSION)


def refuse_newer(store: "Store", newest_known: int) -> None:
    found = store.value("PRAGMA user_version")
    if found > newest_known and store.value("PRAGMA application_id") == APPLICATION_ID:
        newer = store.value("SELECT version FROM migrated_by")
        raise MwError(
            f"{store.data.store} has format {found} from mw {newer}, "
            f"but this is mw {VERSION}, which reads up to format {newest_known}; upgrade mw"
        )
