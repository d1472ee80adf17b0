"""The commands for lessons, links, feedback, recipes and cases."""

import click

from . import cases, contradictions, feedback, links, memory, recipes, remembering

COMMANDS: list[click.Command] = [
    remembering.remember,
    remembering.mark,
    memory.memory,
    feedback.feedback,
    links.link,
    links.list_links,
    links.unlink,
    contradictions.contradictions,
    recipes.recipe,
    cases.case,
]
