"""What travels between stores, and the one merge.

    since = receiver_state(receiver, identity(sender), selection)     # small; `encode` it and send it over
    for batch in outgoing(sender, since, selection):                  # `encode` and `decode` each
        report.add(merge(receiver, batch))

The receiver keeps the cursor, and `merge` moves it, so a cut transfer resumes by itself. A cursor names a
random mark in the sender's store: after a restore from a backup the sender lacks it, and starts over.
`Since.holds` names the receiver's own marks, so that what came from there is not sent back.
`identity` differs between copies of one store, and is equal only if both ends are the same file.

A hub is no store. It keeps `batch.cursor` (a string) for each store and `Selection.key`, and passes
`Since(cursor, [HUB_ID])` to `outgoing`. It keeps each record as `encode(record)` beside its `kind_of`, `uid`
and `project`; `combined(old, new)` gives what to keep of two with one uid from one person. To receive:
`merge(store, Batch(records, mark=HUB_ID), teammate=NAME)`, with no `teammate` for the user's own records.
A teammate's notes arrive pending, their `machine` becomes NAME@machine, and they can change or delete only
what came from them. A `Tombstone` has no project, goes with every selection, and is to reach everyone.

`summary(store, since, selection)` tells what `outgoing` would send.
"""

from .cursors import identity, receiver_state
from .joining import combined
from .merging import merge
from .records import Batch, Record, Selection, Since, Tombstone, kind_of
from .report import Report
from .sending import Summary, outgoing, summary
from .wire import LARGEST_MESSAGE, decode, encode

__all__ = [
    "LARGEST_MESSAGE",
    "Batch",
    "Record",
    "Report",
    "Selection",
    "Since",
    "Summary",
    "Tombstone",
    "combined",
    "decode",
    "encode",
    "identity",
    "kind_of",
    "merge",
    "outgoing",
    "receiver_state",
    "summary",
]
