"""The one rule for which notes retrieval may return."""

_UNEXPIRED = "(notes.expires_at IS NULL OR notes.expires_at > unixepoch('subsec') * 1000)"

# A condition on a row of `notes`.
VISIBLE_NOTE = f"notes.review = 'approved' AND notes.status = 'active' AND {_UNEXPIRED}"
# One that would be visible if it were approved.
PENDING_NOTE = f"notes.review = 'pending' AND notes.status = 'active' AND {_UNEXPIRED}"

# 'active' for a visible note. For any other, the reason why it is not.
NOTE_STATE = (
    f"CASE WHEN {VISIBLE_NOTE} THEN 'active' WHEN {PENDING_NOTE} THEN 'pending'"
    " WHEN notes.status = 'active' THEN 'expired' ELSE notes.status END"
)
