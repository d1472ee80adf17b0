"""Search by meaning, an optional extra. Only `model.py` and `nearest.py` need its packages."""

from importlib.util import find_spec

from ....core.errors import MwError
from ....store.database import Store
from ....store.sources import TURNS
from ..memories import Row

_PACKAGES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")


def has_extra() -> bool:
    return all(map(find_spec, _PACKAGES))


def require_extra() -> None:
    if not has_extra():
        raise MwError(
            "meaning search needs an extra: run `pip install '.[embeddings]'` in a clone of mw,"
            f" or install {', '.join(_PACKAGES)} beside it"
        )


def has_vectors(store: Store, row: Row) -> bool:
    if not row.conversation_id:
        sql = "SELECT 1 FROM passages JOIN vectors ON passage_id = id WHERE memory_id = ?"
        return bool(store.row(sql, row.memory_id))
    sql = (
        "SELECT 1 FROM stretches JOIN vectors ON stretch_id = id"
        " WHERE conversation_id = ? AND ? BETWEEN first_turn AND last_turn"
    )
    return bool(store.row(sql, row.conversation_id, row.memory_id - TURNS.first_id))


def model_digest(store: Store) -> bytes | None:
    """None while meaning search is off."""
    return store.value("SELECT digest FROM embedding_model")
