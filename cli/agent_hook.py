"""`mw-remember --from-hook`: store an agent's command, and answer with what is known of its error."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from ..core.calls import AgentCall, without_hints
from ..core.errors import MwError, describe, safe_description
from ..core.paths import DataDir
from ..core.settings import daemon_allowed
from ..core.uids import is_uid
from ..hooks.agents import answers, skips
from ..hooks.agents.payloads import SkippedError, read_call
from ..hooks.pausing import is_paused
from ..ingest.attempts.attempt import Attempt
from ..ingest.events import Settings
from ..ingest.policy import Policy
from ..ingest.screen import rendered
from ..ipc import fields, messages
from ..ipc.client import OK, PROTOCOL
from ..ipc.hooking import LARGEST_PAYLOAD
from ..ipc.messages import Hook
from ..ipc.starter import start_daemon
from ..recall.fixes.hints import Hint, hint_for
from ..recorder.receipts import write_receipt
from .hints import agent_text, evidence_of

if TYPE_CHECKING:
    from ..store.database import Store

# Of the start of the output, and again of its end.
_EXAMINED_CHARACTERS = 32 << 10
# Clients kill a hook after 5 s, and its command is not written until the hint is known.
_LONGEST_CATCH_UP = 0.5


def handle(
    data: DataDir, hook: Hook, store: "Callable[[], Store]", catch_up: Callable[[], object]
) -> list[bytes]:
    """The reply: the answer for the client, and why nothing was stored. `catch_up` saves earlier commands."""
    try:
        if is_paused(data, hook.session if is_uid(hook.session) else None):
            raise SkippedError("recording is paused")
        if len(hook.payload) > LARGEST_PAYLOAD:
            raise SkippedError(f"the input is larger than {LARGEST_PAYLOAD >> 20} MiB")
        call = read_call(hook.client, hook.payload)
        call = call._replace(cwd=call.cwd or hook.cwd)
        call = call._replace(stdout=without_hints(call.stdout), stderr=without_hints(call.stderr))
        if not (keeps_output := _may_relay(data, call)):
            call = call._replace(stdout="", stderr="")
        settings, hint = msgspec.convert(hook.settings, Settings, strict=False), None
        settings.terminal = False
        if hook.hints and answers.takes_answers(call):
            # The command matters more than the hint, which a broken config or store rules out.
            with suppress(Exception):
                hint = _hint(call, Policy(data, settings), store, catch_up)
        opening: dict[str, object] = {
            name: int(value) if isinstance(value, bool) else value
            for name, value in msgspec.structs.asdict(settings).items()
        }
        evidence = evidence_of(hint) if hint else {}
        write_receipt(data, hook, call, opening, settings.output_cap, evidence, keeps_output=keeps_output)
    except Exception as error:
        reason = str(error) if isinstance(error, SkippedError) else safe_description(error)
        with suppress(MwError):
            data.create()
        skips.note_skip(data, hook.client, reason)
        return [OK, b"", reason.encode()]
    return [OK, answers.answer(call, agent_text(hint)) if hint else b"", b""]


def handle_here(data: DataDir, values: dict[str, object], payload: bytes) -> list[bytes]:
    """With no daemon to do it."""
    from functools import cache

    from ..ingest import saving
    from ..store.database import Store

    hook = messages.decode([PROTOCOL, b"hook", fields.pack(values), payload])
    store = cache(lambda: Store(data))
    assert isinstance(hook, Hook)
    reply = handle(data, hook, store, lambda: saving.save_all(store(), cpu_seconds=_LONGEST_CATCH_UP))
    if not reply[2] and not (daemon_allowed() and start_daemon(data)):
        try:
            saving.catch_up(store())
        except (MwError, OSError) as error:
            reply[2] = os.fsencode(describe(error))
    return reply


def _may_relay(data: DataDir, call: AgentCall) -> bool:
    if not call.relays:
        return True
    from ..chats.rules import Rules

    try:
        return Rules(data).may_relay(call.relays)
    except MwError:
        # The config is broken, so the rules are not known.
        return False


def _hint(
    call: AgentCall, policy: Policy, store: "Callable[[], Store]", catch_up: Callable[[], object]
) -> Hint | None:
    run = Attempt(command=call.command, cwd=call.cwd, exit_code=call.exit_code, reported_failure=call.failed)
    run = run._replace(status="interrupted" if call.interrupted else "finished")
    text = "\n".join(filter(None, (call.stdout, call.stderr)))
    if len(text) > 2 * _EXAMINED_CHARACTERS:
        head, tail = text[:_EXAMINED_CHARACTERS], text[-_EXAMINED_CHARACTERS:]
        text = head[: head.rfind("\n") + 1] + tail[tail.find("\n") + 1 :]
    if not text or not run.can_have_errors:
        return None
    shown = rendered(text.encode(errors="replace"), policy.redactor, piped=True)
    return hint_for(store(), run, shown, policy, before_looking=catch_up)
