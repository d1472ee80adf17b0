"""What the user's environment says about escape codes."""

import os


def wants_colour(*, on_terminal: bool) -> bool:
    """NO_COLOR wins over the variables that force colour, and they win over the kind of output."""
    if os.environ.get("NO_COLOR"):
        return False
    if any(os.environ.get(name, "") not in ("", "0", "false") for name in ("FORCE_COLOR", "CLICOLOR_FORCE")):
        return True
    return on_terminal and os.environ.get("TERM") != "dumb"


def can_redraw(descriptor: int) -> bool:
    return os.isatty(descriptor) and os.environ.get("TERM") != "dumb"
