"""What the hub's operations return."""

from datetime import datetime

import msgspec


class Synced(msgspec.Struct):
    sent: int = 0
    received: int = 0
    withdrawn: int = 0
    # Broken records in the hub, and ours that are too large for it.
    skipped: int = 0
    too_large: int = 0
    # In all: records that wait in the hub until mw is upgraded here.
    newer: int = 0
    # Whether the hub had been wiped or restored.
    was_refilled: bool = False
    read_only: bool = False
    # In the whole store.
    pending_notes: int = 0


class Preview(msgspec.Struct):
    """What would leave."""

    project: str
    with_output: bool
    # Whether that is more than is shared already.
    is_more: bool
    notes: int = 0
    commands: int = 0
    examples: list[str] = []


class Project(msgspec.Struct):
    name: str
    with_output: bool


class Machine(msgspec.Struct):
    role: str
    machine: str
    sent_at: datetime
    is_this_one: bool
    has_news: bool


class Status(msgspec.Struct):
    joined: bool
    hub: str | None = None
    role: str | None = None
    # Null unless the hub was asked, or answered.
    reachable: bool | None = None
    read_only: bool | None = None
    problem: str | None = None
    synced_at: datetime | None = None
    projects: list[Project] = []
    # Records not sent yet, and broken ones that have been passed over.
    waiting: int = 0
    skipped: int = 0
    newer: int = 0
    machines: list[Machine] = []
