"""mw config."""

import os
from contextlib import suppress
from typing import Any

import click
import msgspec

from ..core.errors import MwError
from ..core.wording import counted, harmless
from .call import Call, json_option
from .consent import require_consent, yes_option

# A pattern may well start with a dash.
_ANY_VALUE = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


@click.group(epilog="Examples: mw config show, mw config set retention.max_size 2GB")
def config() -> None:
    """Show or change the settings in config.toml. Changes apply at once, in open terminals too."""


@config.command(epilog="Examples: mw config show, mw config show retention.max_size")
@click.argument("key", default="", metavar="[KEY]")
@json_option
@click.pass_obj
def show(call: Call, key: str, as_json: bool) -> None:
    """Print every setting, defaults included, or one section, or the value of one."""
    from ..core.config import load_config
    from ..core.config_edit import section_of, settings_of, value_of

    current = load_config(call.data.config)
    section = section_of(current, key) if key else current
    if as_json:
        call.print_json(section or value_of(current, key))
    elif section is None:
        value = value_of(current, key)
        call.print(harmless(value if isinstance(value, str) else _as_toml(value)))
    else:
        call.print(harmless(f"# {call.data.config}"))
        for name, value in settings_of(section, f"{key.lower()}." if key else "").items():
            call.print(harmless(f"{name} = {_as_toml(value)}"))


@config.command(
    "set",
    context_settings=_ANY_VALUE,
    epilog="Examples: mw config set retention.max_size 2GB, mw config set 'capture.paths.~/private' off",
)
@click.argument("key")
@click.argument("value")
@yes_option
@json_option
@click.pass_obj
def set_command(call: Call, key: str, value: str, yes: bool, as_json: bool) -> None:
    """Give KEY a value. A list takes a TOML array, or its only item."""
    from ..core.config_edit import resolve_key, set_value

    section, _, name = resolve_key(key)[0].partition(".")
    if section == "retention" and not yes and (preview := _what_a_limit_removes(call, name, value)):
        require_consent(preview)
    if section == "profile" and name in ("provider", "sync_root") and value:
        _move_profile(call, **{name: value})
    else:
        set_value(call.data.config, key, value)
    _confirm(call, key, as_json)


@config.command(epilog="Example: mw config unset capture.hosts.prod-db")
@click.argument("key")
@json_option
@click.pass_obj
def unset(call: Call, key: str, as_json: bool) -> None:
    """Put KEY back to its default, or take an entry out of a table."""
    from ..core.config_edit import unset_value

    unset_value(call.data.config, key)
    _confirm(call, key, as_json)


@config.command(context_settings=_ANY_VALUE, epilog="Example: mw config add redact.patterns 'ACME-[0-9]+'")
@click.argument("key")
@click.argument("item")
@json_option
@click.pass_obj
def add(call: Call, key: str, item: str, as_json: bool) -> None:
    """Add ITEM to the list KEY."""
    from ..core.config_edit import add_item

    add_item(call.data.config, key, item)
    _confirm(call, key, as_json)


@config.command(
    context_settings=_ANY_VALUE, epilog="Example: mw config remove capture.no_output 'terraform output'"
)
@click.argument("key")
@click.argument("item")
@json_option
@click.pass_obj
def remove(call: Call, key: str, item: str, as_json: bool) -> None:
    """Take ITEM out of the list KEY."""
    from ..core.config_edit import remove_item

    remove_item(call.data.config, key, item)
    _confirm(call, key, as_json)


def _confirm(call: Call, key: str, as_json: bool) -> None:
    """The value as it will be read back."""
    from ..core.config import load_config
    from ..core.config_edit import value_of

    current, value = load_config(call.data.config), None
    # An entry that was taken out has no value, nor has a misspelt key.
    with suppress(MwError):
        value = value_of(current, key)
    if as_json:
        call.print_json({"key": key, "value": value})
    else:
        call.print(harmless(f"{key} is not set" if value is None else f"{key} = {_as_toml(value)}"))


def _move_profile(call: Call, provider: str | None = None, sync_root: str | None = None) -> None:
    from ..knowledge.profile import updating
    from .profile import chosen_folder, report_merges

    if update := updating.relocate(call.store(), *chosen_folder(call, provider, sync_root)):
        report_merges(call, update)
        call.warn(f"the profile is {update.path}")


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
    if limits.max_age and any(old := retention.older_than(store, parse_age(value))):
        kinds = {"command": old.run_ids, "session": old.session_ids, "conversation": old.conversation_ids}
        amounts = ", ".join(counted(len(ids), noun) for noun, ids in kinds.items() if ids)
        return f"remove {amounts} older than {value} now, and others as they reach that age"
    if retention.is_too_large(store, limits):
        size = size_in_words(store.used_bytes())
        return f"drop the oldest output, then the oldest commands, to bring {size} under {value}"
    return ""


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_toml(key)} = {_as_toml(each)}" for key, each in value.items()) + "}"
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
