import json
import os
from pathlib import Path

import pytest
from memorywhale.core.config import Config, load_config
from memorywhale.core.config_edit import add_item, remove_item, set_value, settings_of, unset_value
from memorywhale.core.errors import MwError


def test_a_setting_is_written_through_a_link_and_keeps_the_comments(direct):
    kept = direct.write("dotfiles/mw.toml", "# mine\nengine = 'x'\n[Redact]\npatterns = [\n  'a', # why\n]\n")
    direct.data.create()
    os.symlink(kept, direct.data.config)
    direct.text("mw", "config", "add", "redact.patterns", "--pin \\d+")
    direct.text("mw", "config", "set", "capture.paths.~/My.Dir", "off")
    assert os.path.islink(direct.data.config)
    assert (kept.stat().st_mode & 0o777, os.listdir(kept.parent)) == (0o600, ["mw.toml"])
    assert kept.read_text().startswith("# mine\nengine = 'x'\n[Redact]\npatterns = [\n  'a', # why\n")
    shown = json.loads(direct.text("mw", "config", "show", "--json"))
    assert shown["redact"]["patterns"] == ["a", "--pin \\d+"]
    assert 'capture.paths = {"~/My.Dir" = "off"}\n' in direct.text("mw", "config", "show")
    assert direct.text("mw", "config", "show", "capture.paths.~/My.Dir") == "off\n"
    assert "unknown setting" in direct.refusal("mw", "config", "set", "nonsense", "1", status=2)


@pytest.mark.parametrize(
    ("key", "given", "stored"),
    [
        ("machine", "123", "123"),
        ("capture.password-managers", "off", False),
        ("redact.patterns", "[0-9]{9}", ("[0-9]{9}",)),
        ("redact.patterns", "[1]", ("[1]",)),
        ("capture.no_output", '["a b", "c"]', ("a b", "c")),
        ("capture.hosts", '{"*.prod" = "off"}', {"*.prod": "off"}),
        ("retention.max_size", "1.5GiB", "1.5GiB"),
    ],
)
def test_each_kind_of_value_can_be_set_and_unset(box, key, given, stored):
    path = box.data.config
    set_value(path, key, given)
    assert settings_of(load_config(path))[key.replace("-", "_")] == stored
    unset_value(path, key)
    assert load_config(path) == Config()


@pytest.mark.parametrize(
    "start",
    ["", "capture.hosts.a = 'off'\n", "capture = {hosts = {a = 'off'}}\n", "[capture.hosts]\na = 'off'"],
)
def test_entries_and_items_come_and_go_however_the_file_is_laid_out(box, start):
    box.configure(start)
    path = box.data.config
    before = load_config(path)
    set_value(path, "capture.hosts.db.example.org", "commands-only")
    add_item(path, "capture.no_output", "env")
    add_item(path, "capture.no_output", "env")
    capture = load_config(path).capture
    assert (capture.hosts["db.example.org"], capture.no_output) == ("commands-only", ("env",))
    unset_value(path, "capture.hosts.db.example.org")
    remove_item(path, "capture.no_output", "env")
    assert load_config(path) == before


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("redact.patterns", "(", "not valid"),
        ("redact.patterns", '["a"', "not a TOML array"),
        ("capture.paths.relative", "off", "must start with"),
        ("capture.paths", "off", "name an entry"),
        ("capture.hosts.a", "never", "not full"),
        ("capture.password_managers", "maybe", "true or false"),
        ("retention.max_size", "500", "below the least"),
        ("retention.max_age", "6M", "not an age"),
    ],
)
def test_a_bad_value_is_named_and_changes_nothing(box, key, value, cause):
    box.configure("machine = 'kept'\n")
    with pytest.raises(MwError, match=cause):
        set_value(box.data.config, key, value)
    assert Path(box.data.config).read_text() == "machine = 'kept'\n"


def test_a_misspelt_key_can_be_taken_out(box):
    box.configure("[redact]\npattern = ['a']\n")
    with pytest.raises(MwError, match="mend that first"):
        set_value(box.data.config, "machine", "x")
    unset_value(box.data.config, "redact.pattern")
    assert load_config(box.data.config) == Config()


def test_the_manual_names_every_setting():
    manual = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    assert [key for key in settings_of(Config()) if f"`{key}`" not in manual] == []
