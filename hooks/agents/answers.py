"""A hint in the form that each client passes on to its model."""

import msgspec

from ...core.calls import AgentCall


def takes_answers(call: AgentCall) -> bool:
    return True


def answer(call: AgentCall, hint: str) -> bytes:
    return (
        msgspec.json.encode({"hookSpecificOutput": {"hookEventName": call.event, "additionalContext": hint}})
        + b"\n"
    )
