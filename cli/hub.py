"""mw hub."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ..core.errors import MwError
from ..core.settings import daemon_allowed
from ..core.wording import counted, harmless
from ..ipc.client import ping
from ..ipc.starter import start_daemon
from ..recall.display import Display
from ..sync.hub import require_extra
from .call import Call, json_option
from .consent import agrees, dry_run_option, yes_option
from .printing import confirm, print_rows

if TYPE_CHECKING:
    from ..sync.hub.membership import Address
    from ..sync.hub.reports import Preview, Synced

# An unquoted `host=… password=…` arrives as several words, which click would quote in a complaint.
_dsn_argument = click.argument("words", nargs=-1, required=True, metavar="DSN")
_names_argument = click.argument("names", nargs=-1, required=True, metavar="PROJECT…")
_output_option = click.option("--with-output", is_flag=True, help="Send every command too, with its output.")


@click.group(
    invoke_without_command=True,
    epilog="Examples: mw hub join postgresql://alice@db.example.com/memory, mw hub share api",
)
@click.pass_context
def hub(context: click.Context) -> None:
    """Share memory among many machines, or a team, through a PostgreSQL database."""
    if context.invoked_subcommand is None:
        context.invoke(status)


@hub.command(epilog="Example: mw hub join postgresql://alice@db.example.com/memory --project api")
@_dsn_argument
@click.option("--project", "names", multiple=True, metavar="NAME", help="Share it, as `mw hub share` does.")
@_output_option
@yes_option
@json_option
@click.pass_obj
def join(
    call: Call, words: tuple[str, ...], names: tuple[str, ...], with_output: bool, yes: bool, as_json: bool
) -> None:
    """Join a hub and receive what it holds. Nothing is sent until a project is named."""
    require_extra()
    from ..sync.hub import joining, syncing

    if with_output and not names:
        raise click.UsageError("--with-output needs a --project")
    store = call.current_store()
    previews = joining.preview(store, names, with_output)
    joined = joining.join(store, _address(words))
    if not as_json:
        call.print(harmless(f"joined {joined.address.label} as {joined.role}"))
    if daemon_allowed() and not ping(call.data):
        start_daemon(call.data)
    if previews:
        _share(call, previews, yes, as_json)
    synced = syncing.sync(store)
    if as_json:
        return call.print_json(
            {"hub": joined.address.label, "role": joined.role, "shared": previews} | _of(synced)
        )
    _print_synced(call, synced)
    if not previews and not joined.projects and not synced.read_only:
        call.print("nothing leaves this machine until you name a project: `mw hub share NAME`")
    return None


@hub.command(epilog="Example: mw hub init postgresql://admin@db.example.com/memory")
@_dsn_argument
@json_option
@click.pass_obj
def init(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Make the hub's tables, as its administrator, without joining."""
    require_extra()
    from ..sync.hub import joining

    label = joining.set_up(_address(words))
    confirm(call, {"hub": label}, f"the hub's tables are ready in {harmless(label)}", as_json)


@hub.command(epilog="Example: mw hub share api --dry-run")
@_names_argument
@_output_option
@dry_run_option
@yes_option
@json_option
@click.pass_obj
def share(
    call: Call, names: tuple[str, ...], with_output: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Send these projects' approved notes and fixes, past and future."""
    require_extra()
    from ..sync.hub import joining

    previews = joining.preview(call.current_store(), names, with_output)
    if not dry_run:
        _share(call, previews, yes, as_json)
        _sync_if_possible(call, {"shared": previews}, as_json)
    elif as_json:
        call.print_json({"shared": previews})
    else:
        _print_previews(call, previews)


@hub.command(epilog="Example: mw hub unshare api")
@_names_argument
@json_option
@click.pass_obj
def unshare(call: Call, names: tuple[str, ...], as_json: bool) -> None:
    """Stop sending these projects, and take what was sent of them out of the hub."""
    require_extra()
    from ..sync.hub import joining

    dropped = joining.unshare(call.data, names)
    if not as_json:
        call.print(f"no longer sharing {harmless(', '.join(dropped))}; other machines keep what they have")
    _sync_if_possible(call, {"unshared": dropped}, as_json)


@hub.command(epilog="Example: mw hub sync")
@json_option
@click.pass_obj
def sync(call: Call, as_json: bool) -> None:
    """Send and receive now. The daemon does this by itself."""
    require_extra()
    from ..sync.hub import syncing

    synced = syncing.sync(call.current_store())
    call.print_json(synced) if as_json else _print_synced(call, synced)


@hub.command(epilog="Example: mw hub status")
@click.option("--offline", is_flag=True, help="Do not ask the hub.")
@json_option
@click.pass_obj
def status(call: Call, offline: bool, as_json: bool) -> None:
    """Show the hub, the shared projects, what waits to be sent, and the other machines."""
    require_extra()
    from ..sync.hub.status import status_of

    found, display = status_of(call.current_store(), ask_hub=not offline), Display(call.caller)
    if as_json:
        return call.print_json(found)
    if not found.joined:
        return call.print("no hub; `mw hub join DSN` joins one")
    rows = [("hub", f"{found.hub} as {found.role}{', read-only' * bool(found.read_only)}")]
    rows += [("problem", found.problem)] if found.problem else []
    rows.append(("last sync", display.time(found.synced_at) if found.synced_at else "never"))
    rows += [("sharing", f"{each.name}: {_extent(each.with_output)}") for each in found.projects]
    rows += [("sharing", "nothing; `mw hub share NAME` names a project")] * (not found.projects)
    rows.append(("to send", counted(found.waiting, "record")))
    rows += [("skipped", counted(found.skipped, "broken record"))] * bool(found.skipped)
    rows += [("to read", _too_new(found.newer))] * bool(found.newer)
    for each in found.machines:
        note = ", this one" if each.is_this_one else ", has news" * each.has_news
        rows.append(("machine", f"{each.role}@{each.machine}, last sent {display.time(each.sent_at)}{note}"))
    for label, text in rows:
        call.print(f"{display.paint(label.ljust(9), 'dim')}  {harmless(text)}")
    return None


@hub.command(epilog="Example: mw hub leave --withdraw")
@click.option("--withdraw", is_flag=True, help="First take what this machine sent out of the hub.")
@json_option
@click.pass_obj
def leave(call: Call, withdraw: bool, as_json: bool) -> None:
    """Stop syncing, and forget the hub's address and password. What was received stays."""
    require_extra()
    from ..sync.hub import joining

    label, withdrawn, undone = joining.leave(call.current_store(), withdraw=withdraw)
    if undone:
        call.warn(f"the hub still holds what was deleted or unshared since the last sync; {undone}")
    rest = f"withdrew {counted(withdrawn, 'record')}" if withdraw else "what this machine sent stays there"
    confirm(call, {"left": label, "withdrawn": withdrawn}, f"left {harmless(label)}; {rest}", as_json)


def _address(words: Sequence[str]) -> "Address":
    from getpass import getpass

    from ..sync.hub.address import parse
    from ..sync.hub.link import needs_password

    address = parse(" ".join(words))
    if os.isatty(0) and os.isatty(2) and needs_password(address):
        try:
            address.parameters["password"] = getpass("Password for the hub: ")
        except EOFError:
            raise MwError("no password was given") from None
    return address


def _share(call: Call, previews: "list[Preview]", yes: bool, as_json: bool) -> None:
    from ..sync.hub import joining
    from ..sync.hub.membership import required_membership

    label = harmless(required_membership(call.data).address.label)
    if not as_json:
        _print_previews(call, previews)
    widened = "; ".join(f"{each.project} ({_amounts(each)})" for each in previews if each.is_more)
    if widened and not yes:
        sending = f"send {harmless(widened)} to {label}"
        if not agrees(
            f"This will {sending}, and go on sending. All its members can read that. Go on?", sending
        ):
            raise MwError("nothing was shared")
    joining.share(call.data, previews)


def _sync_if_possible(call: Call, result: dict[str, object], as_json: bool) -> None:
    """The choice has been saved, so being offline is no failure."""
    from ..sync.hub import syncing

    try:
        synced = syncing.sync(call.store())
    except MwError as error:
        call.warn(f"saved, and the next sync will carry it out; {error}")
        synced = None
    if as_json:
        call.print_json(result | {"synced": synced is not None} | (_of(synced) if synced else {}))
    elif synced:
        _print_synced(call, synced)


def _of(synced: "Synced") -> dict[str, object]:
    return {name: getattr(synced, name) for name in synced.__struct_fields__}


def _extent(with_output: bool) -> str:
    return "approved notes, and every command with its output" if with_output else "approved notes and fixes"


def _too_new(count: int) -> str:
    return f"{counted(count, 'record')} from a newer mw will arrive once you upgrade this one"


def _amounts(preview: "Preview") -> str:
    output = "with their output" if preview.with_output else "no output"
    return f"{counted(preview.notes, 'note')}, {counted(preview.commands, 'command')}, {output}"


def _print_previews(call: Call, previews: "list[Preview]") -> None:
    for each in previews:
        call.print(f"{harmless(each.project)}: {_amounts(each)}")
        if each.examples:
            print_rows(call, [(" ", example) for example in each.examples], "")
        else:
            call.print("   nothing yet; a project is `project:NAME` in the notes, or a git repository's name")


def _print_synced(call: Call, synced: "Synced") -> None:
    if synced.was_refilled:
        call.print("the hub had lost records of this machine, so they were sent again")
    parts = [f"sent {counted(synced.sent, 'record')}", f"received {synced.received:,}"]
    parts += [f"withdrew {synced.withdrawn:,}"] * bool(synced.withdrawn)
    parts += [f"skipped {synced.skipped:,} broken"] * bool(synced.skipped)
    parts += [f"kept back {synced.too_large:,} of over 64 MiB"] * bool(synced.too_large)
    call.print(", ".join(parts) + "; this role may only read" * synced.read_only)
    if synced.newer:
        call.print(_too_new(synced.newer))
    if synced.received and synced.pending_notes:
        call.print(f"to review: {counted(synced.pending_notes, 'pending note')}; see `mw memory pending`")
