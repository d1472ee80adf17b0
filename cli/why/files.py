"""Text from an editor."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ...core.errors import MwError, UsageError, describe
from ...core.paths import remove_if_present
from ..text_input import read_text

LARGEST_SUMMARY = 1 << 20


@contextmanager
def edited(text: str) -> Iterator[str]:
    """What the user made of the text. If that cannot be saved, the draft stays."""
    import subprocess
    import tempfile

    editor, on_terminal = os.environ.get("VISUAL") or os.environ.get("EDITOR"), os.isatty(0) and os.isatty(2)
    if not (editor or on_terminal):
        raise UsageError("with no terminal for an editor, --summary-file FILE is needed")
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", prefix="mw-why-", suffix=".md", delete=False
    ) as draft:
        draft.write(f"{text}\n")
    is_worth_keeping = False
    try:
        # With no terminal it may still be a script or open a window, but it has nothing to prompt on.
        ended = subprocess.run(
            ["/bin/sh", "-c", f'{editor or "vi"} "$1"', "sh", draft.name],
            stdin=None if on_terminal else subprocess.DEVNULL,
            stdout=2 if on_terminal else subprocess.DEVNULL,
            stderr=None if on_terminal else subprocess.DEVNULL,
            start_new_session=not on_terminal,
        )
        with open(draft.name, "rb") as file:
            is_worth_keeping = file.read().strip() not in (b"", text.encode())
        if ended.returncode:
            raise MwError(f"the editor ended with status {ended.returncode}, so nothing was saved")
        yield read_text(draft.name, LARGEST_SUMMARY)
        is_worth_keeping = False
    except MwError as error:
        if not is_worth_keeping:
            raise
        raise MwError(f"{describe(error)}; your text is in {draft.name}") from error
    finally:
        if not is_worth_keeping:
            remove_if_present(draft.name)
