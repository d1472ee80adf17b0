"""mw fix and hint."""

import click

COMMANDS: list[click.Command] = []
