"""The commands that present recorded runs."""

import click

COMMANDS: list[click.Command] = []
