"""The commands that only read the memory."""

# The daemon answers these. True where the answer should include what the caller's own terminal
# printed a moment ago, which costs a save. A name of two words is one subcommand.
FORWARDED = {
    **dict.fromkeys(("asset list", "asset loadout", "asset manifest", "skill list", "skill match"), False),
    "chat": False,
    "chats": False,
    "code": False,
    "compare": True,
    "context": True,
    "explain": False,
    **{f"fact {each}": False for each in ("entities", "explain", "recall", "timeline", "worlds")},
    "git-fix": True,
    "hint": False,
    "history": True,
    "last": True,
    "links": False,
    "list": True,
    "picker list": True,
    "recall": True,
    "search": False,
    "show": True,
    "timeline": True,
    "why": False,
}
# Subcommands of the above that write, or read the caller's own files or input.
_LOCAL = (
    "chat import",
    "code index",
    "why delete",
    "why edit",
    "why export",
    "why import",
    "why install",
    "why rm",
    "why save",
)
# What these print, or are given, is a copy of other memories.
READERS = (
    *FORWARDED,
    "tui",
    *("asset", "fact", "hub", "skill"),
    *(
        "agent",
        "ask",
        "case",
        "contradictions",
        "demo",
        "share",
        "stats",
        "export",
        "feedback",
        "fix",
        "github",
        "handoff",
        "mark",
    ),
    *("memory", "play", "profile", "prune", "recipe", "remember", "retention", "tail", "transfer"),
)


def forwarded_name(arguments: list[str]) -> str | None:
    """The entry of FORWARDED that covers this command line, if any does."""
    for name in (" ".join(arguments[:2]), *arguments[:1]):
        if name in FORWARDED or name in _LOCAL:
            return name if name in FORWARDED else None
    return None
