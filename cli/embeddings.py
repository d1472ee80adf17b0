"""What mw index and mw search do for meaning search."""

from ..core.wording import counted
from .call import Call
from .printing import confirm
from .progress import progress_bar


def prepare_model(call: Call, given: str, as_json: bool) -> bool:
    """Returns whether meaning search is on."""
    from ..recall.search.meaning import require_extra, vectors

    if given.lower() == "off":
        vectors.turn_off(call.store())
        message = "meaning search is off; its model and vectors are deleted"
        confirm(call, {"embeddings": False}, message, as_json)
        return False
    require_extra()
    from ..recall.search.meaning import model

    model.turn_on(call.store(), call.path(given) if given else None)
    return True


def embed(call: Call, *, is_quiet: bool) -> None:
    from ..recall.search.meaning import has_extra, model_digest, vectors

    store, made = call.store(), 0
    if model_digest(store) and has_extra() and vectors.waiting(store):
        with progress_bar("embedding") as progress:
            made = vectors.embed_waiting(store, progress)
    if not is_quiet:
        call.print(f"meaning search is on: made vectors for {counted(made, 'text')}")


def top_up(call: Call, method: str) -> None:
    """Before a search, a second's worth of the newest text that has no vectors."""
    from ..recall.search.meaning import model_digest, require_extra, vectors

    require_extra()
    if model_digest(store := call.store()):
        vectors.embed_waiting(store, lambda *_: None, one_step=True)
        if method == "semantic" and (left := vectors.waiting(store)):
            call.warn(
                f"no vectors yet for {counted(left, 'text')}; --match hybrid finds those by their words"
            )
