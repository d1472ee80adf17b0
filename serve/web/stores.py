"""A current store for each request."""

from collections.abc import Callable

from starlette.requests import Request

from ...core.paths import DataDir
from ...store.database import Store
from ..memory import Memory, Result


class Memories(Memory):
    """One connection for each request at work, so that a slow one holds up no other."""

    def __init__(self, data: DataDir) -> None:
        super().__init__(data)
        self._idle: list[Memory] = []

    def use(self, work: Callable[[Store], Result]) -> tuple[Result, list[str]]:
        with self._lock:
            # The one used last has the warmest cache.
            memory = self._idle.pop() if self._idle else Memory(self._data)
        try:
            return memory.use(work)
        finally:
            self._idle.append(memory)


def with_store(request: Request, work: Callable[[Store], Result]) -> tuple[Result, list[str]]:
    """What `work` returns, and warnings to show with it.

    It blocks, so call it from a plain `def` handler, which starlette runs in a thread. The store is
    another request's once `work` returns.
    """
    return request.app.state.memories.use(work)
