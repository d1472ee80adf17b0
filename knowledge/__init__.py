"""Notes, and what people record about other memories."""
