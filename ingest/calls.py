"""Finding the row that the other of an agent's hook and its transcript has made for the same call."""

from ..store.database import Store

# Some model servers reuse ids. So a call is the same one only in its session, or at its time.
_SAME_CALL = """
    SELECT id FROM runs WHERE call_key = ?1 AND {} AND (agent_session = ?2 OR abs(started_at - ?3) < 60000)
    ORDER BY abs(started_at - ?3) LIMIT 1
"""


def hooked_run(store: Store, call_key: bytes, session: object, started_at: object) -> int | None:
    """One that no transcript has claimed yet."""
    return store.value(_SAME_CALL.format("call_uid IS NULL"), call_key, session, started_at)


def transcribed_run(store: Store, call_key: bytes | None, session: str | None, started_at: int) -> int | None:
    """One that no hook has claimed yet."""
    return (
        store.value(_SAME_CALL.format("call_uid = uid"), call_key, session, started_at) if call_key else None
    )
