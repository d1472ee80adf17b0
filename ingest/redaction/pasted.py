"""A private key that was pasted at a prompt. Each line became a command, and none alone looks secret."""

import re

import msgspec

IN_A_KEY = "lines of a private key"

_OPENS_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?!.*-----END)", re.DOTALL).search
# A shell that takes the whole paste as one command still complains of each line.
_IS_KEY = re.compile(r"\s*-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----\s*\n").match
_KEY_HEADER = re.compile(r"[A-Z][\w-]+: .*").fullmatch
_KEY_LINE = re.compile(r"""([A-Za-z0-9+/=]+)['"]?""").fullmatch
_FULL_KEY_LINE = 40


class PastedKeys(msgspec.Struct):
    # Inside a key: how long its previous line was.
    previous: int | None = None

    def include(self, command: str) -> bool:
        """Ask this of every command, in order."""
        if self.previous is None and "PRIVATE KEY" not in command:
            return False
        previous, self.previous, found = self.previous, None, _KEY_LINE(command.strip())
        if _OPENS_KEY(command) or (previous == 0 and _KEY_HEADER(command)):
            self.previous = 0
        elif previous is not None and found and max(previous, len(found[1])) >= _FULL_KEY_LINE:
            self.previous = len(found[1])
        return bool(self.previous or _IS_KEY(command))
