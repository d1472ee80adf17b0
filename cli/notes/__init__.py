"""The commands for lessons, links, feedback, recipes and cases."""

import click

COMMANDS: list[click.Command] = []
