"""Commands."""

import click

from .replay import export, play

COMMANDS: tuple[click.Command, ...] = (play, export)
