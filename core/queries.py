"""The commands that only read the memory."""

# The daemon answers these. True where the answer should include what the caller's own terminal
# printed a moment ago, which costs a save. A name of two words is one subcommand.
FORWARDED = {
    "agent": True,
    **dict.fromkeys(("asset list", "asset loadout", "asset manifest", "skill list", "skill match"), False),
    **dict.fromkeys(("case export", "case list", "case show", "recipe list", "recipe show"), False),
    "chat": False,
    "chats": False,
    "code": False,
    "compare": True,
    "context": True,
    "contradictions": False,
    "explain": False,
    **{f"fact {each}": False for each in ("entities", "explain", "recall", "timeline", "worlds")},
    **dict.fromkeys(("feedback list", "feedback show", "memory list", "memory pending"), False),
    "fix": True,
    "git-fix": True,
    "hint": False,
    "history": True,
    "last": True,
    "links": False,
    "list": True,
    "pet": True,
    "picker list": True,
    "recall": True,
    "search": False,
    "show": True,
    "stats": True,
    "timeline": True,
    "usage": False,
    "why": False,
}
# With no subcommand, these list.
_LISTING = ("case", "feedback", "memory", "recipe")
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
    *("ask", "asset", "case", "demo", "export", "fact", "feedback", "github", "handoff", "hub", "mark"),
    *(
        "memory",
        "play",
        "profile",
        "prune",
        "recipe",
        "remember",
        "retention",
        "share",
        "skill",
        "tail",
        "transfer",
        "tui",
    ),
)


def forwarded_name(arguments: list[str]) -> str | None:
    """The entry of FORWARDED that covers this command line, if any does."""
    if arguments and arguments[0] in _LISTING and arguments[1:] in ([], ["--json"]):
        return f"{arguments[0]} list"
    for name in (" ".join(arguments[:2]), *arguments[:1]):
        if name in FORWARDED or name in _LOCAL:
            return name if name in FORWARDED else None
    return None
