"""How Copilot CLI words the end of a shell command, in its hooks and its transcripts alike."""

import re

from .outputs import saved_output, without_end

_ENDED = re.compile(r"<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,10})>")
_RUNNING = re.compile(r"<command (?:started in|with (?:shellId|id): \S+ is still running).*>")
_SAVED = re.compile(
    r"Output too large to read at once \([^)\n]*\)\. Saved to: (.*)\n"
    r".*\n\nPreview \(first (\d{1,6}) chars\):\n"
)
_SAVED_NAME = re.compile(r"/(?:[^/]+/)*\d{13}-copilot-tool-output-[\w-]+\.txt")
_SAVED_WITHIN_SECONDS = 10


def without_trailer(text: str) -> tuple[str, int | None]:
    output, _, last = text.rpartition("\n")
    if ended := _ENDED.fullmatch(last):
        return output, int(ended[1])
    return output if _RUNNING.fullmatch(last) else text, None


def whole(output: str, at: int | None) -> str:
    """The notice is only text, which a command could print. So the file has to bear it out."""
    notice = _SAVED.match(output)
    if not notice:
        return output
    path, preview = notice[1], output[notice.end() :]
    if at and _SAVED_NAME.fullmatch(path) and len(preview) >= 100:
        saved = saved_output(path, written_since=at / 1000 - _SAVED_WITHIN_SECONDS)
        # The preview may end in half a character.
        if saved and saved.startswith(preview[:-1]):
            return without_trailer(saved)[0]
    return without_end(preview)
