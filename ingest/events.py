"""The journal's frames other than output, checked and typed. docs/protocol.md defines them."""

from typing import Annotated

import msgspec

from ..core import settings
from ..ipc import fields, frames

_Positive = Annotated[int, msgspec.Meta(ge=1)]
_Count = Annotated[int, msgspec.Meta(ge=0)]
_Duration = Annotated[int, msgspec.Meta(ge=0, le=1 << 40)]
_Depth = Annotated[int, msgspec.Meta(ge=0, le=1000)]
_LARGEST_SIZE = (1000, 500)


class Settings(msgspec.Struct):
    """The defaults apply when a journal's first frame is damaged."""

    terminal: bool = True
    field_cap: _Positive = settings.FIELD_BYTES
    output_cap: _Positive = settings.RECORDED_OUTPUT_BYTES
    redact: bool = True
    machine: str = ""


class Resize(msgspec.Struct):
    columns: _Count = 0
    rows: _Count = 0

    @property
    def size(self) -> tuple[int, int]:
        """A serial console may report none."""
        return min(max(self.columns or 80, 2), _LARGEST_SIZE[0]), min(self.rows or 24, _LARGEST_SIZE[1])


class Open(Resize):
    shell: str = ""
    cwd: str = ""
    notes: str = ""
    settings: Settings = msgspec.field(default_factory=Settings)


class Start(msgspec.Struct):
    command: str = ""
    argv: list[str] | None = None
    cwd: str = ""
    notes: str = ""
    capture_kind: str = "full"
    # Present when bash's line may be an earlier command's. See echo.py.
    typing: str | None = None
    prompt: str = ""
    nth: _Count = 0
    # An agent's command comes after it has run, with a uid that a second delivery has too.
    agent: str = "terminal"
    agent_session: str = ""
    uid: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{24}\Z")] | None = None
    call_key: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")] | None = None
    earlier_ms: _Duration = 0
    # How many shells with our hooks are around the one that it was typed in.
    depth: _Depth | None = None


class End(msgspec.Struct):
    status: Annotated[int, msgspec.Meta(ge=-(1 << 63), le=(1 << 63) - 1)] | None = None
    stages: str = ""
    untimed: bool = False
    # As an agent's client reports them.
    duration_ms: _Duration | None = None
    interrupted: bool = False
    failed: bool = False

    @property
    def stage_exit_codes(self) -> list[int] | None:
        codes = [int(stage) for stage in self.stages.split() if stage.isdecimal() and len(stage) < 4]
        # Shells leave the stages of an earlier pipeline in place after a command that has none.
        return codes if len(codes) > 1 and self.status in codes else None


class Close(End):
    # False when the terminal was hung up, or the shell was killed.
    by_itself: bool = False
    # Nobody saw how it ended, as with a tmux pane. The last command has to tell.
    unseen: bool = False


class Enter(msgspec.Struct):
    """The running command has turned out to be a shell with our hooks."""

    hidden: bool = False
    # False if no typed command started it, but a key binding or a prompt.
    by_command: bool = False
    depth: _Depth | None = None


class Leave(msgspec.Struct):
    pass


class Hint(msgspec.Struct):
    """It was shown after the command that has just ended."""

    fingerprint: Annotated[int, msgspec.Meta(ge=-(1 << 63), le=(1 << 63) - 1)]
    evidence: _Positive | None = None
    note: _Positive | None = None


class Gap(msgspec.Struct):
    pass


class Damage(msgspec.Struct):
    pass


Event = Open | Start | End | Close | Enter | Leave | Resize | Hint | Gap | Damage
_TYPES: dict[int, type[Event]] = {
    frames.OPEN: Open,
    frames.START: Start,
    frames.END: End,
    frames.CLOSE: Close,
    frames.RESIZE: Resize,
    frames.GAP: Gap,
    frames.ENTER: Enter,
    frames.LEAVE: Leave,
    frames.HINT: Hint,
}


def decode(frame: frames.Frame) -> Event:
    values = {
        name: value for name, value in fields.unpack(frame.payload).items() if value or name == "typing"
    }
    argv = [value for name, value in fields.unpack(frame.payload).items() if name.startswith("argv.")]
    try:
        nested = {"settings": values, "argv": argv or None}
        return msgspec.convert(values | nested, _TYPES.get(frame.kind, Damage), strict=False)
    except msgspec.ValidationError:
        return Damage()
