"""The commands that only read the memory."""

# The daemon answers these. True where the answer should include what the caller's own terminal
# printed a moment ago, which costs a save.
FORWARDED = {
    "compare": True,
    "context": True,
    "explain": False,
    "git-fix": True,
    "hint": False,
    "history": True,
    "last": True,
    "links": False,
    "list": True,
    "recall": True,
    "search": False,
    "show": True,
    "timeline": True,
}
# What these print, or are given, is a copy of other memories.
READERS = (
    *FORWARDED,
    *("agent", "ask", "case", "contradictions", "export", "feedback", "fix", "github", "handoff", "mark"),
    *("memory", "play", "prune", "recipe", "remember", "retention", "tail"),
)
