"""A hint in the form that each client passes on to its model. Any other form is dropped without a word."""

import msgspec

from ...core.calls import AgentCall

_KEYS = {"copilot": "additionalContext", "cursor": "additional_context"}
_NAMING_THE_EVENT = ("claude", "codex", "gemini")
# Our own bridges add what we print to the tool's result.
_BRIDGED = ("opencode", "pi")


def takes_answers(call: AgentCall) -> bool:
    return call.agent in (*_KEYS, *_NAMING_THE_EVENT, *_BRIDGED)


def answer(call: AgentCall, hint: str) -> bytes:
    if not hint or not takes_answers(call):
        return b""
    if call.agent in _BRIDGED:
        return f"{hint}\n".encode()
    if call.agent in _KEYS:
        return msgspec.json.encode({_KEYS[call.agent]: hint}) + b"\n"
    specific = {"hookEventName": call.event, "additionalContext": hint}
    return msgspec.json.encode({"hookSpecificOutput": specific}) + b"\n"
