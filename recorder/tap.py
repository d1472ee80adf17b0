"""Watches a shell's output go by: journals each command's share, and takes our marks out."""

import os
import time
from collections.abc import Callable

from ..hooks import marks
from ..hooks.marks import Mark, MarkScanner
from ..ipc import frames
from .adviser import Adviser
from .progress import Progress
from .writer import JournalWriter

# Where the shell is. Only RUNNING output is journalled: not the prompt, nor the typing at it.
STARTING, AT_PROMPT, RUNNING, UNRECORDED = range(4)

_MOST_HELD_BYTES = 1 << 16
# The rest of a mark is already on its way, so a wait this long means it was none.
_MARK_WAIT, _OPEN_MARK_WAIT = 0.05, 1.0
# After Enter is pressed, a shell that still reports nothing has no working hooks.
_HOOK_WAIT = 1.0


class Tap:
    def __init__(
        self,
        writer: JournalWriter,
        token: str,
        shell: dict[str, object],
        adviser: Adviser,
        on_prompt: Callable[[bytes], bytes],
        progress: Progress,
    ) -> None:
        """`shell` describes a transcript's run. `on_prompt` gets the directory, and returns text to show."""
        self._adviser, self._progress = adviser, progress
        self.place = STARTING
        self._writer, self._shell, self._on_prompt = writer, shell, on_prompt
        self._scanner = MarkScanner(token)
        self._hooks_due: float | None = None
        # What was shown since the last command, and where in it the prompt ended.
        self._shown = bytearray()
        self._typing_from: int | None = None
        self._history_number: int | None = None
        self._commands_since_prompt = 0
        # The shells that report here, outermost first.
        self._shells: list[bytes] = []
        self._pause_flags = (writer.journal.pause_flag, writer.data.pause_flag)
        self._was_paused = False

    def resume(self) -> bool:
        """Take up where a killed predecessor left off. False if there is nothing to take up."""
        if not (saved := self._progress.load()):
            return False
        self.place, self._history_number, self._shells = saved
        if self._progress.holds_bytes:
            self._writer.event(frames.GAP, {})
            # The lost bytes may have held a mark. The store knows whether a command is open.
            self.place = RUNNING if self.place == AT_PROMPT else self.place
            self._save_progress()
            self._progress.holds_bytes = False
        return True

    def feed(self, data: bytes) -> bytes:
        """Returns what the screen should get. It is in the journal by then."""
        screen = []
        for piece in self._scanner.feed(data):
            if isinstance(piece, Mark):
                screen.append(self._mark(piece))
                self._save_progress()
            else:
                self._text(piece)
                screen.append(piece)
        return b"".join(screen)

    def begin_transcript(self) -> None:
        """Record everything as one run, for want of marks."""
        self._writer.event(frames.START, self._shell | {"capture_kind": "transcript"})
        self.place, self._hooks_due = RUNNING, None
        self._save_progress()
        if self._shown and not self._is_paused():
            self._writer.output(bytes(self._shown))
        self._shown.clear()

    def enter_pressed(self) -> None:
        self._hooks_due = self._hooks_due or time.monotonic() + _HOOK_WAIT

    @property
    def patience(self) -> float | None:
        """How long the shell may be quiet before `on_quiet` has to be called."""
        if self._scanner.held:
            return _OPEN_MARK_WAIT if self._scanner.inside_mark else _MARK_WAIT
        return None if self._hooks_due is None else max(0.0, self._hooks_due - time.monotonic())

    def on_quiet(self) -> bytes:
        """Returns what had been held back from the screen."""
        held = self._scanner.give_up()
        self._text(held)
        return held

    def _save_progress(self) -> None:
        self._progress.save(self.place, self._history_number, self._shells)

    def _text(self, data: bytes) -> None:
        if self.place == RUNNING:
            paused = self._is_paused()
            if paused and not self._was_paused:
                self._writer.event(frames.GAP, {})
            elif data and not paused:
                self._writer.output(data)
                self._adviser.see(data)
            self._was_paused = paused
        elif self.place != UNRECORDED:
            self._shown += data
            overflows = len(self._shown) > _MOST_HELD_BYTES
            if self.place == STARTING:
                if overflows or (self._hooks_due and time.monotonic() >= self._hooks_due):
                    self.begin_transcript()
            elif overflows:
                self._shown.clear()
                self._typing_from = None

    def _is_paused(self) -> bool:
        return os.access(self._pause_flags[0], os.F_OK) or os.access(self._pause_flags[1], os.F_OK)

    def _change_shell(self, shell: bytes) -> None:
        shells = self._shells
        self._adviser.begin(None)
        if shell in shells:
            while shells[-1] != shell:
                shells.pop()
                self._writer.event(frames.LEAVE, {})
            self.place, self._history_number = UNRECORDED, None
            return
        if shells and shells[-1].partition(b".")[0] == shell.partition(b".")[0]:
            shells.pop()  # `exec`: the command never ends, so it has no status
            self._writer.event(frames.END, {})
        elif shells:
            how = {"hidden": int(self.place == UNRECORDED), "by_command": int(self.place == RUNNING)}
            self._writer.event(frames.ENTER, how | {"depth": len(shells) - 1})
        elif self.place != STARTING:
            shells.append(shell)
            return
        shells.append(shell)
        self.place, self._history_number = STARTING, None

    def _mark(self, mark: Mark) -> bytes:
        if mark.shell and [mark.shell] != self._shells[-1:]:
            self._change_shell(mark.shell)
        if mark.kind == marks.TYPING:
            self._typing_from = len(self._shown) if self.place == AT_PROMPT else self._typing_from
        elif mark.kind == marks.PICKED:
            # bash draws its line again, so the picker's screen need not reach the journal.
            self._shown.clear()
            self._typing_from = None
        elif mark.kind == marks.OUTPUT_END:
            self.place = UNRECORDED if self.place == RUNNING else self.place
        elif mark.kind == marks.DONE:
            return self._done(mark)
        elif mark.kind == marks.START:
            self._start(mark)
        return b""

    def _done(self, mark: Mark) -> bytes:
        if self.place == AT_PROMPT and mark.history_number == self._history_number:
            # An empty line or a redrawn prompt. The redrawing builds on what is on screen, so that stays.
            return self._adviser.end(mark, at_line_start=True)
        self._end(mark)
        # zsh has ended the line by now.
        hint = self._adviser.end(mark, at_line_start=self.place == UNRECORDED)
        self.place, self._hooks_due, self._history_number = AT_PROMPT, None, mark.history_number
        self._shown.clear()
        self._typing_from, self._commands_since_prompt = None, 0
        return hint + self._on_prompt(mark.cwd)

    def _end(self, mark: Mark) -> None:
        if self.place in (RUNNING, UNRECORDED):
            self._writer.event(frames.END, {"status": mark.status, "stages": mark.stages})

    def _start(self, mark: Mark) -> None:
        # bash runs the lines of a paste with no prompt between them.
        self._end(mark)
        values: dict[str, object] = {"command": mark.line, "cwd": mark.cwd}
        if self._shells:
            values["depth"] = len(self._shells) - 1
        hidden = not mark.line or mark.line.startswith(b" ") or self._is_paused()
        if mark.history_number is not None and mark.history_number - 1 != self._history_number:
            # The history has not grown, so the line is the previous command's. The echo has to confirm it.
            if self._typing_from is None:
                hidden = True
            else:
                prompt, typing = self._shown[: self._typing_from], self._shown[self._typing_from :]
                values |= {
                    "prompt": bytes(prompt),
                    "typing": bytes(typing),
                    "nth": self._commands_since_prompt,
                }
        self._history_number, self._hooks_due = mark.history_number, None
        self._commands_since_prompt += 1
        self._was_paused = False
        self.place = UNRECORDED if hidden else RUNNING
        self._adviser.begin(None if hidden else mark)
        if not hidden:
            self._writer.event(frames.START, values)
