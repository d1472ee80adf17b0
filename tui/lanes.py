"""Work on the store, kept off the thread that answers keys."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from ..core.paths import DataDir
from ..store.database import Store

if TYPE_CHECKING:
    from ..serve.memory import Memory

Result = TypeVar("Result")


class ReadingLane:
    """A thread and a connection of its own. Cancelling the caller stops the work, even inside SQLite."""

    def __init__(self, data: DataDir) -> None:
        self._data, self._thread = data, ThreadPoolExecutor(1)
        self._store: Store | None = None

    async def read(self, work: Callable[[Store], Result]) -> Result:
        is_over = False

        def attempt() -> Result:  # pyright: ignore[reportReturnType]
            if self._store is None or self._store.was_replaced():
                self._store = Store(self._data)
            with self._store.abandoning(lambda: is_over), self._store.reading():
                return work(self._store)

        try:
            return await asyncio.wrap_future(self._thread.submit(attempt))
        finally:
            is_over = True

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


class CurrentLane:
    """For changes, and for noticing others'. It first has the journals saved, which can take a moment."""

    def __init__(self, data: DataDir) -> None:
        self._data, self._thread = data, ThreadPoolExecutor(1)
        self._memory: Memory | None = None

    async def use(self, work: Callable[[Store], Result]) -> tuple[Result, list[str]]:
        """What has been asked for is done, even if the user quits meanwhile."""
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(self._use, work)))

    def _use(self, work: Callable[[Store], Result]) -> tuple[Result, list[str]]:
        from ..serve.memory import Memory

        self._memory = self._memory or Memory(self._data)
        return self._memory.use(work)

    def close(self) -> None:
        self._thread.shutdown()
