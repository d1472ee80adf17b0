"""mw config."""

import os
from typing import Any

import click
import msgspec

from ..core.wording import counted, harmless
from .call import Call, json_option
from .consent import require_consent, yes_option

# A pattern may well start with a dash.
_ANY_VALUE = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


@click.group(epilog="Examples: mw config show, mw config set retention.max_size 2GB")
def config() -> None:
    """Show or change the settings in config.toml. Changes apply at once, in open terminals too."""


@config.command(epilog="Examples: mw config show, mw config show retention.max_size")
@click.argument("key", required=False)
@json_option
@click.pass_obj
def show(call: Call, key: str | None, as_json: bool) -> None:
    """Print every setting, defaults included, or the value of one."""
    from ..core.config import load_config
    from ..core.config_edit import settings_of, value_of

    current = load_config(call.data.config)
    if as_json:
        call.print_json(value_of(current, key) if key else current)
    elif key:
        value = value_of(current, key)
        call.print(harmless(value if isinstance(value, str) else _as_toml(value)))
    else:
        call.print(harmless(f"# {call.data.config}"))
        for name, value in settings_of(current).items():
            call.print(harmless(f"{name} = {_as_toml(value)}"))


@config.command(
    "set",
    context_settings=_ANY_VALUE,
    epilog="Examples: mw config set retention.max_size 2GB, mw config set 'capture.paths.~/private' off",
)
@click.argument("key")
@click.argument("value")
@yes_option
@click.pass_obj
def set_command(call: Call, key: str, value: str, yes: bool) -> None:
    """Give KEY a value. A list takes a TOML array, or its only item."""
    from ..core.config_edit import resolve_key, set_value

    section, _, name = resolve_key(key)[0].partition(".")
    if section == "retention" and not yes and (preview := _what_a_limit_removes(call, name, value)):
        require_consent(preview)
    set_value(call.data.config, key, value)


@config.command(epilog="Example: mw config unset capture.hosts.prod-db")
@click.argument("key")
@click.pass_obj
def unset(call: Call, key: str) -> None:
    """Put KEY back to its default, or take an entry out of a table."""
    from ..core.config_edit import unset_value

    unset_value(call.data.config, key)


@config.command(context_settings=_ANY_VALUE, epilog="Example: mw config add redact.patterns 'ACME-[0-9]+'")
@click.argument("key")
@click.argument("item")
@click.pass_obj
def add(call: Call, key: str, item: str) -> None:
    """Add ITEM to the list KEY."""
    from ..core.config_edit import add_item

    add_item(call.data.config, key, item)


@config.command(
    context_settings=_ANY_VALUE, epilog="Example: mw config remove capture.no_output 'terraform output'"
)
@click.argument("key")
@click.argument("item")
@click.pass_obj
def remove(call: Call, key: str, item: str) -> None:
    """Take ITEM out of the list KEY."""
    from ..core.config_edit import remove_item

    remove_item(call.data.config, key, item)


def _what_a_limit_removes(call: Call, name: str, value: str) -> str:
    from ..core.amounts import parse_age, size_in_words
    from ..core.config import Retention
    from ..store import retention

    try:
        limits = Retention(**{name: value})
    except ValueError:
        return ""  # the writer refuses it
    if not os.path.exists(call.data.store):
        return ""
    store = call.store()
    if limits.max_age and (old := retention.older_than(store, parse_age(value)).run_ids):
        return (
            f"remove {counted(len(old), 'command')} older than {value} now, and others as they reach that age"
        )
    if retention.is_too_large(store, limits):
        size = size_in_words(store.used_bytes())
        return f"drop the oldest output, then the oldest commands, to bring {size} under {value}"
    return ""


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_toml(key)} = {_as_toml(each)}" for key, each in value.items()) + "}"
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
