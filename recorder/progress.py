"""How far a relay had come, in memory that outlives it. Its successor goes on from there."""

import mmap

_SIZE = 1 << 16
_SEPARATOR, _END = b"\x1f", b"\0"


class Progress:
    """Make it before the fork."""

    def __init__(self) -> None:
        self._shared = mmap.mmap(-1, _SIZE)

    @property
    def holds_bytes(self) -> bool:
        """Whether bytes have been read from the shell and are not yet in the journal."""
        return bool(self._shared[0])

    @holds_bytes.setter
    def holds_bytes(self, holds: bool) -> None:
        self._shared[0] = holds

    def save(self, place: int, history_number: int | None, shells: list[bytes]) -> None:
        number = b"" if history_number is None else b"%d" % history_number
        state = _SEPARATOR.join([b"%d" % place, number, *shells]) + _END
        self._shared[1 : 1 + len(state)] = state

    def load(self) -> tuple[int, int | None, list[bytes]] | None:
        if not (state := self._shared[1 : self._shared.find(_END, 1)]):
            return None
        place, number, *shells = state.split(_SEPARATOR)
        return int(place), int(number) if number else None, shells
