"""What a transfer carries: the user's and the assistant's words in turn, from the store."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from ...core import styled
from ...core.errors import MwError
from ...ingest.policy import configured
from ...recall import history
from ...recall.evidence.digest import visible
from ...store.database import Store
from ...store.sources import TURNS
from .. import reading

Mode = Literal["compact", "strict"]
_LONGEST_NOTE = 4000
_FEWEST_REPEATS = 3
_NO_PROMPT = "[This conversation was copied from another tool. It begins with the assistant.]"


class Message(NamedTuple):
    role: str
    text: str


def dialogue(store: Store, conversation_id: int, mode: Mode, turns: int | None) -> tuple[list[Message], int]:
    """The messages from the last `turns` prompts on, and how many prompts came before those."""
    rows = store.rows(
        "SELECT id, role, tool, run_id FROM turns WHERE conversation_id = ?"
        " AND (role IN ('user', 'assistant') OR role = 'tool' AND ?) ORDER BY position",
        conversation_id,
        mode == "strict",
    )
    prompts = [number for number, row in enumerate(rows) if row[1] == "user"]
    left_out = max(0, len(prompts) - turns) if turns else 0
    said = (_message(store, *row) for row in rows[prompts[left_out] if left_out else 0 :])
    messages = [message for message in said if message.text]
    if not messages:
        raise MwError("no text is kept of that conversation, so there is nothing to transfer")
    if messages[0].role != "user":
        messages.insert(0, Message("user", _NO_PROMPT))
    if mode == "strict":
        return _merged(messages), left_out
    return list(_without_loops(_merged([message for message, _ in groupby(messages)]))), left_out


def redacted(store: Store, text: str, *, command: bool = False) -> str:
    """The copy goes to another model, so today's rules apply even to what was stored before them."""
    return configured(store.data)[1].field(text.encode(), command=command).decode(errors="replace")


def _message(store: Store, turn_id: int, role: str, tool: str | None, run_id: int | None) -> Message:
    heading = tool or "tool"
    if run_id:
        run = history.run(store, run_id)
        output = b"".join(map(styled.plain, history.output(store, run_id))).decode(errors="replace")
        text = f"$ {redacted(store, run.command, command=True)}\n{redacted(store, output)}"
        heading += ", run by the user" * (run.agent == "terminal")
        heading += ", exit code unknown" if run.exit_code is None else f", exit {run.exit_code}"
    else:
        text = redacted(store, reading.text_of(store, TURNS.first_id + turn_id))
    if role != "tool":
        return Message(role, text.strip())
    # Behind a bar, so that no output can pass for the assistant's own words.
    lines = styled.capped(text.encode(), _LONGEST_NOTE).decode().rstrip().split("\n")
    quoted = "".join(f"\n| {visible(line)}" for line in lines)
    return Message("assistant", f"[Record of an earlier tool call: {visible(heading)}]{quoted}")


def _merged(messages: list[Message]) -> list[Message]:
    """Some models' APIs refuse two messages in a row from one side."""
    sides = groupby(messages, lambda message: message.role)
    return [Message(role, "\n\n".join(message.text for message in side)) for role, side in sides]


def _without_loops(messages: list[Message]) -> Iterator[Message]:
    for exchange, repeats in groupby(messages[at : at + 2] for at in range(0, len(messages), 2)):
        count = len(list(repeats))
        if count < _FEWEST_REPEATS:
            yield from exchange * count
        else:
            prompt, answer = exchange
            yield from (prompt, Message(answer.role, f"{answer.text}\n\n[This exchange came {count} times.]"))
