"""Asking before something is deleted in bulk, or run."""

import os
from contextlib import suppress

import click

from ..core.errors import MwError

yes_option = click.option("--yes", is_flag=True, help="Do not ask.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")


def require_consent(preview: str) -> None:
    if not agrees(f"This will {preview}.\nIt cannot be undone. Go on?", preview):
        raise MwError("nothing was changed")


def agrees(question: str, preview: str) -> bool:
    """Asks on the terminal itself, since standard input and output may be carrying data."""
    answer = None
    if os.isatty(2):
        with suppress(OSError), open("/dev/tty", "r+b", buffering=0) as terminal:
            terminal.write(f"{question} [y/N] ".encode())
            answer = terminal.readline()
    if answer is None:
        raise MwError(f"this would {preview}; with no terminal to ask on, it needs --yes")
    return answer.strip().lower() in (b"y", b"yes")
