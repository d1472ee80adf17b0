"""The one rule for which notes retrieval may return."""

# A condition on a row of `notes`.
VISIBLE_NOTE = (
    "notes.review = 'approved' AND notes.status = 'active'"
    " AND (notes.expires_at IS NULL OR notes.expires_at > unixepoch('subsec') * 1000)"
)
