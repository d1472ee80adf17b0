"""A shell command's output as OpenCode gives it, to its plugins and in its transcripts alike."""

import re

from .outputs import saved_output, without_start

_SAVED_NAME = re.compile(r"/(?:[^/]+/)*tool-output/tool_\w+")
_PREVIEW_CUT, _PREVIEW_CHARACTERS = "...\n\n", 30_000


def shell_output(preview: str, saved_at: str) -> str:
    if _SAVED_NAME.fullmatch(saved_at) and (saved := saved_output(saved_at)):
        return saved
    if preview.startswith(_PREVIEW_CUT) and (saved_at or len(preview) > _PREVIEW_CHARACTERS // 2):
        return without_start(preview.removeprefix(_PREVIEW_CUT))
    return "" if preview == "(no output)" else preview
