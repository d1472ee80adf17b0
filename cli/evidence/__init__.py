"""The commands that present recorded runs."""

import click

from . import ask, compare, digests, git_fix, replay, timeline

COMMANDS: list[click.Command] = [
    timeline.timeline,
    compare.compare,
    replay.replay,
    git_fix.git_fix,
    digests.context,
    digests.agent,
    ask.ask,
    digests.handoff,
    digests.github,
]
