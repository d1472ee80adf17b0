"""The commands that only read the memory."""

# The daemon answers these. True where the answer should include what the caller's own terminal
# printed a moment ago, which costs a save.
FORWARDED = {"history": True, "last": True, "list": True, "search": False, "show": True}
READERS = (*FORWARDED, "tail", "play", "export", "retention", "prune")
