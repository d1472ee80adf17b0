"""The user's clipboard and browser. Each function returns whether there was one."""

import os
import subprocess
import sys
import webbrowser
from contextlib import suppress

_CLIPBOARD_SECONDS = 5


def copy_to_clipboard(text: str) -> bool:
    tools = [
        (sys.platform == "darwin", ["env", "LC_ALL=en_US.UTF-8", "pbcopy"], "utf-8"),
        (os.environ.get("WSL_DISTRO_NAME"), ["clip.exe"], "utf-16-le"),
        (os.environ.get("WAYLAND_DISPLAY"), ["wl-copy"], "utf-8"),
        (os.environ.get("DISPLAY"), ["xclip", "-selection", "clipboard"], "utf-8"),
        (os.environ.get("DISPLAY"), ["xsel", "--clipboard", "--input"], "utf-8"),
    ]
    for argv, encoding in ((argv, encoding) for applies, argv, encoding in tools if applies):
        with suppress(OSError, subprocess.SubprocessError):
            # These stay behind to serve the selection, and would hold our pipes open.
            silent = subprocess.DEVNULL
            payload = text.encode(encoding)
            subprocess.run(
                argv, input=payload, stdout=silent, stderr=silent, timeout=_CLIPBOARD_SECONDS, check=True
            )
            return True
    return False


def open_browser(url: str) -> bool:
    # Over SSH it would fall back on a text browser, which takes the terminal and can run no chat.
    if sys.platform != "darwin" and not any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
        return False
    # A browser's chatter must not end up in the prompt or the JSON.
    ours = os.dup(1)
    try:
        os.dup2(2, 1)
        return webbrowser.open(url)
    finally:
        os.dup2(ours, 1)
        os.close(ours)
