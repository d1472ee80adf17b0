"""Cutting a stream of work into portions."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T")


def batches(
    items: Iterable[_T], size_of: Callable[[_T], int], full_size: int, most_items: int | None = None
) -> Iterator[list[_T]]:
    """A batch ends with the item that fills it. None is empty."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + size_of(item)) >= full_size or len(batch) == most_items:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
