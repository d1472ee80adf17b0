"""Reads the payload of a client's after-tool hook."""

import msgspec

from ...core.calls import AgentCall


class SkippedError(Exception):
    """Why a payload is not stored. It never quotes the payload."""


def read_call(client: str, payload: bytes) -> AgentCall:
    event = msgspec.json.decode(payload)
    code, _, output = event.get("error", "Exit code 0").partition("\n")
    return AgentCall(
        client,
        event["tool_input"]["command"],
        event["cwd"],
        output or event.get("tool_response", {}).get("stdout", ""),
        exit_code=int(code.split()[-1]),
        duration_ms=event.get("duration_ms"),
        call_id=event["tool_use_id"],
        session=event["session_id"],
        event=event["hook_event_name"],
    )
