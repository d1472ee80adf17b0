"""What the commands that make digests share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import MwError
from ..call import Call

if TYPE_CHECKING:
    from ...store.database import Store


def budget_option(default: int) -> Callable[[Any], Any]:
    return click.option(
        "--budget",
        type=click.IntRange(400, 1_000_000),
        default=default,
        metavar="TOKENS",
        show_default=True,
        help="Fit into this many tokens, by an estimate that errs high.",
    )


def current_session(call: Call, store: "Store") -> int:
    """This terminal's, or else this machine's newest."""
    from ...recall import history

    if own := history.session_id_of(store, call.caller.session or ""):
        return own
    if newest := history.newest_session_here(store):
        return newest
    raise MwError("there are no sessions yet; `mw` opens a recorded shell")
