"""The progress bar of long work. It is drawn only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from ..core.colour import can_redraw

_BAR_STEPS = 1000


@contextmanager
def progress_bar(label: str = "reading") -> Iterator[Callable[[int, int], None]]:
    with click.progressbar(length=_BAR_STEPS, label=label, file=sys.stderr, hidden=not can_redraw(2)) as bar:
        yield lambda done, total: bar.update(_BAR_STEPS * done // max(total, 1) - bar.pos)
        bar.update(_BAR_STEPS - bar.pos)
