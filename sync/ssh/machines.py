"""Which machine a name stands for."""

import os
import re
import subprocess

import msgspec

from ...core.config import Config, load_config
from ...core.errors import UsageError
from ...core.paths import DataDir
from ...core.records import now_ms
from ...store.database import Store

ALL, LOCAL = "all", "local"
# ssh hands a host or user name to a shell, in a ProxyCommand or a `Match exec`.
_DESTINATION = re.compile(r"[\w\[][\w.@:%+=/\[\]-]{0,254}")


class Machine(msgspec.Struct, frozen=True):
    # As it follows the @ in an id.
    name: str
    # As ssh is given it.
    destination: str
    # Where mw is there, if it need not be looked for.
    program: str = ""
    # Seconds in which it must answer.
    timeout: int = 0


class Plan(msgspec.Struct):
    """Where a search looks."""

    # Whose rows in this store count, by the machine name that they carry. None stands for all.
    labels: list[str | None] = []
    remote: list[Machine] = []


def own_machine(data: DataDir) -> str:
    return os.environ.get("MW_MACHINE") or load_config(data.config).machine_name


def machine_named(store: Store, name: str) -> Machine:
    """By its name in config.toml, by the name that a synced machine gives itself, or as ssh knows it."""
    config = load_config(store.data.config)
    return _machine(config, _known(store, config, name) or name)


def is_here(store: Store, name: str) -> bool:
    config = load_config(store.data.config)
    return name.lower() in (LOCAL, own_machine(store.data).lower()) and not _known(store, config, name)


def plan(store: Store, names: list[str]) -> Plan:
    config, own = load_config(store.data.config), own_machine(store.data)
    planned, remote = Plan(), []
    for name in names:
        if name.lower() == ALL:
            planned.labels.append(None)
            remote += [
                *config.machines,
                *(host for (host,) in store.rows("SELECT host FROM ssh_hosts ORDER BY host")),
            ]
        elif is_here(store, name):
            planned.labels.append(own)
        else:
            known = _known(store, config, name)
            planned.labels.append(name)
            # A name that only imported rows have may be a colleague's machine, or one long gone.
            if known or not _has_rows(store, name) or _has_ssh_entry(name):
                remote.append(known or name)
    by_destination = {each.destination: each for each in [_machine(config, name) for name in remote][::-1]}
    planned.remote = list(by_destination.values())[::-1]
    return planned


def from_home(path: str, home: str) -> str:
    """With a ~ for the home directory, which lies elsewhere on another machine."""
    home = home.rstrip("/")
    return f"~{path.removeprefix(home)}" if home and f"{path}/".startswith(f"{home}/") else path


def note_host(store: Store, machine: Machine, label: str) -> None:
    """From now on it is one of `all`."""
    with store.writing():
        values = machine.destination, label, now_ms()
        store.execute("INSERT OR REPLACE INTO ssh_hosts VALUES (?, ?, ?)", *values)


def label_of(store: Store, machine: Machine) -> str | None:
    """What it called itself when it was last synced."""
    return store.value("SELECT machine FROM ssh_hosts WHERE host = ?", machine.destination)


def _has_rows(store: Store, label: str) -> bool:
    from ...recall.search import Scope, search

    return bool(search(store, "", limit=1, scope=Scope(machine=label)))


def _known(store: Store, config: Config, name: str) -> str | None:
    if name.lower() in config.machines:
        return name.lower()
    return store.value("SELECT host FROM ssh_hosts WHERE host = ?", name) or store.value(
        "SELECT host FROM ssh_hosts WHERE machine = ?1 COLLATE NOCASE AND ?1 != ?2 COLLATE NOCASE"
        " ORDER BY synced_at DESC",
        *(name, own_machine(store.data)),
    )


def _machine(config: Config, name: str) -> Machine:
    destination = config.machines.get(name.lower(), name)
    name = next(
        (own for own in (name.lower(), *config.machines) if config.machines.get(own) == destination), name
    )
    if not _DESTINATION.fullmatch(destination):
        raise UsageError(f"{destination[:60]!r} is not a host name; hosts look like box or ann@box.example")
    return Machine(name, destination, config.ssh.programs.get(name.lower(), ""), config.ssh.timeout)


def _has_ssh_entry(name: str) -> bool:
    """Whether ssh's settings for this name differ from those for a host that it has never heard of."""

    def settings(host: str) -> bytes:
        asked = subprocess.run(
            ["ssh", "-G", "--", host], stdin=subprocess.DEVNULL, capture_output=True, timeout=5
        )
        return asked.stdout.lower().replace(f" {host}\n".lower().encode(), b"")

    try:
        return bool(_DESTINATION.fullmatch(name)) and settings(name) != settings("unheard-of")
    except (OSError, subprocess.TimeoutExpired):
        return False
