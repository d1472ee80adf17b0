"""The commands for lessons, links, feedback, recipes and cases."""

import click

from .remembering import mark, remember

COMMANDS: list[click.Command] = [remember, mark]
