"""An agent's command as a recording of its own."""

from hashlib import sha256

from ..core.calls import AgentCall
from ..core.errors import MwError
from ..core.paths import DataDir
from ..ipc import frames
from ..ipc.messages import Hook
from .writer import JournalWriter

_FRAME_BYTES = 1 << 16


def write_receipt(
    data: DataDir,
    hook: Hook,
    call: AgentCall,
    settings: dict[str, object],
    output_cap: int,
    hint: dict[str, object],
    *,
    keeps_output: bool = True,
) -> JournalWriter:
    """`hint` holds the fields of the hint that was given, if one was. The caller sees to the saving."""
    streams = [text.encode(errors="replace") for text in (call.stdout, call.stderr)]
    # A second delivery has the same output. A second run under a reused id need not.
    run_uid = (
        sha256(b"\0".join([call.key, *streams])).hexdigest()[: len(hook.recording)]
        if call.call_id
        else hook.delivery
    )
    writer = JournalWriter(data, settings, output_cap, hook.recording, is_brief=True)
    try:
        start: dict[str, object] = {
            "command": call.command,
            "cwd": call.cwd,
            "notes": call.notes,
            "uid": run_uid,
        }
        start |= {"agent": call.agent, "agent_session": call.session, "earlier_ms": call.duration_ms}
        start["capture_kind"] = None if keeps_output else "commands-only"
        writer.event(frames.START, start | {"call_key": call.common_key.hex() if call.call_id else None})
        for number, text in enumerate(streams):
            for at in range(0, len(text), _FRAME_BYTES):
                writer.output(text[at : at + _FRAME_BYTES], number)
        end = {"status": call.exit_code, "untimed": 1, "duration_ms": call.duration_ms}
        writer.event(frames.END, end | {"interrupted": int(call.interrupted), "failed": int(call.failed)})
        if hint:
            writer.event(frames.HINT, hint)
        writer.event(frames.CLOSE, {"by_itself": 1})
        # Half of it would displace the whole account of a second delivery, or of the transcript.
        writer.complete()
    finally:
        writer.close()
    if writer.problem:
        writer.journal.remove()
        raise MwError(writer.problem.partition(": ")[2])
    return writer
