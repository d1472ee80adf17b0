"""A conversation that is handed to us, and its entry in the catalogue."""

import msgspec

from ...chats import given
from ...core.errors import MwError
from ...sources.damage import decoded
from ...sources.records import Tally
from ...store.database import Store
from .. import inputs
from ..remembering import Origin
from ..writing import Writer
from . import catalogue, governing
from .records import MOVES, VISIBILITIES


class _Wishes(msgspec.Struct, rename={name: f"asset_{name}" for name in ("name", "status", "visibility")}):
    """What a session's file may say of its asset."""

    asset_id: str | None = None
    name: str | None = None
    status: str | None = None
    visibility: str | None = None
    source_ref: str | None = None


class Imported(given.Imported):
    # Null if the conversation was here already, or was not kept.
    asset_id: str | None = None


def import_conversation(store: Store, content: bytes, cwd: str) -> Imported:
    """The asset is registered only with a new conversation, so one that was rejected does not come back."""
    wishes = _wishes(store, content)
    sql = "SELECT cwd, 'chat:' || engine || '/' || native_id FROM conversations WHERE id > ? AND engine = ?"
    last_id = store.value("SELECT coalesce(max(id), 0) FROM conversations")
    done = Imported(*msgspec.structs.astuple(given.import_session(store, content, cwd)))
    if new := store.row(f"{sql} AND native_id = ?", last_id, done.source, done.id):
        done.asset_id = governing.register_candidate(
            store,
            Origin(cwd=new[0] or cwd),
            asset_type="chat_memory",
            name=f"Conversation {done.id[:100]}",
            description=f"Imported from {done.source}, for `mw chat`.",
            content_ref=new[1],
            wishes=wishes,
        ).asset_id
    return done


def _wishes(store: Store, content: bytes) -> dict[str, str]:
    try:
        found = msgspec.structs.asdict(decoded(content, _Wishes, Tally()))
    except msgspec.ValidationError as error:
        raise MwError(str(error).replace("`$.", "`")) from error
    except (ValueError, RecursionError):
        return {}  # importing it says what is wrong
    wishes = {field: value for field, value in found.items() if value and value.strip()}
    for field, choices in (("status", MOVES), ("visibility", VISIBILITIES)):
        if field in wishes:
            inputs.choice(wishes[field], f"asset_{field}", choices)
    if "name" in wishes:
        inputs.name(wishes["name"], "asset_name")
    if "asset_id" in wishes:
        governing.require_proper_id(Writer(store), wishes["asset_id"])
        if (old := catalogue.with_id(store, wishes["asset_id"])) and old.type != "chat_memory":
            raise MwError(f"asset_id {old.asset_id} names another asset; choose another")
    return wishes
