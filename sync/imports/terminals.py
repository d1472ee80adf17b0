"""The formats of terminals: recordings, atuin's database and the shells' history files."""

from .job import Format

FORMATS: tuple[Format, ...] = ()
