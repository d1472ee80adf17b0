"""A private key that was pasted at a prompt. Each line became a command, and none alone looks secret."""

import re

IN_A_KEY = "lines of a private key"

_OPENS_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?!.*-----END)", re.DOTALL).search
_KEY_HEADER = re.compile(r"[A-Z][\w-]+: .*").fullmatch
_KEY_LINE = re.compile(r"""([A-Za-z0-9+/=]+)['"]?""").fullmatch
_FULL_KEY_LINE = 40


class PastedKeys:
    def __init__(self) -> None:
        # Inside a key: how long its previous line was.
        self._previous: int | None = None

    def include(self, command: str) -> bool:
        """Ask this of every command, in order."""
        if self._previous is None and "PRIVATE KEY" not in command:
            return False
        previous, self._previous, found = self._previous, None, _KEY_LINE(command.strip())
        if _OPENS_KEY(command) or (previous == 0 and _KEY_HEADER(command)):
            self._previous = 0
        elif previous is not None and found and max(previous, len(found[1])) >= _FULL_KEY_LINE:
            self._previous = len(found[1])
        return bool(self._previous)
