"""The hub's check. It tells how the last sync went, and does not use the network."""

from collections.abc import Iterator

from ...core.wording import counted
from ...sync.hub import HOW_TO_GET_EXTRA, has_extra
from ...sync.hub.membership import last_sync, membership
from ..call import Call
from .findings import Finding, failed, fine, warning


def check(call: Call) -> Iterator[Finding]:
    if (joined := membership(call.data)) is None:
        return
    if not has_extra():
        yield failed("this machine has joined a hub, but psycopg is not installed", HOW_TO_GET_EXTRA)
    elif problem := last_sync(call.data).problem:
        yield warning(f"the last sync failed: {problem}", "put that right, then run `mw hub sync`")
    else:
        yield fine(
            f"{joined.address.label} as {joined.role}, sharing {counted(len(joined.projects), 'project')}"
        )
