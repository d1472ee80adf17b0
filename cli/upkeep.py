"""The commands that look after the memory: its settings, its size and what it should not hold."""

import click

from .config import config
from .inventory import audit, retention
from .removal import forget, prune

COMMANDS: tuple[click.Command, ...] = (config, retention, audit, prune, forget)
