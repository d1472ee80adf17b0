"""The one rule for which notes retrieval may return."""

_NOW = "round(unixepoch('subsec') * 1000)"
_UNEXPIRED = f"(notes.expires_at IS NULL OR notes.expires_at > {_NOW})"
# Only a fact's times are stated. Another machine's clock must not hide a lesson.
_UPCOMING = f"(notes.kind = 'fact' AND notes.valid_from > {_NOW})"
_ENDED = f"(notes.kind = 'fact' AND coalesce(notes.valid_to <= {_NOW}, 0))"

# A condition on a row of `notes`.
VISIBLE_NOTE = (
    f"notes.review = 'approved' AND notes.status = 'active' AND {_UNEXPIRED}"
    f" AND NOT {_UPCOMING} AND NOT {_ENDED}"
)
# One that may be offered as a lesson.
VISIBLE_LESSON = f"notes.kind = 'lesson' AND {VISIBLE_NOTE}"
# One that would be visible if it were approved.
PENDING_NOTE = f"notes.review = 'pending' AND notes.status = 'active' AND {_UNEXPIRED}"

# 'active' for a visible note. For any other, the reason why it is not.
NOTE_STATE = (
    f"CASE WHEN {VISIBLE_NOTE} THEN 'active' WHEN {PENDING_NOTE} THEN 'pending'"
    f" WHEN notes.status != 'active' THEN notes.status WHEN NOT {_UNEXPIRED} THEN 'expired'"
    f" WHEN {_UPCOMING} THEN 'upcoming' ELSE 'ended' END"
)
