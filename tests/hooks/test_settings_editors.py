"""An entry goes into a settings file and out again, and the user's text stays as it was."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from memorywhale.core.errors import MwError
from memorywhale.hooks.integrations.drafts import Draft
from memorywhale.hooks.integrations.pieces import settings_in

ENTRY = {"command": '/a b/"é"\\: #x', "args": [], "env": {"K": "yes"}}
KEYS = ("servers", "ours")

LAYOUTS = {
    "jsonc": [
        "",
        "// only a comment",
        "{}",
        "{ }\n",
        "{\n}\n",
        '{"a":1}',
        '{"servers": null}',
        '{"servers": {}, "url": "http://x/*y*/"}',
        '{\n\t"servers": {\n\t\t// none yet\n\t}\n}\n',
        '/* top */\n{\n    "servers": {\n        "a": {"x": [1, 2,],}, // why\n    },\n}',
        '{\n  "servers": {\n    "a": 1 // why, }\n    // "b": 2\n  }\n  // end\n}\n',
        '{ "a": 1 // why\n}',
        '{"a": 1e3, "b": 1.50, "c": "\\u00e9", "d": 12345678901234567890123}',
    ],
    "toml": [
        "",
        "# only a comment",
        'model = "x"',
        'model = "x"\n\n\n',
        "[servers]\n",
        '[servers.a] # why\ncommand = "a"\n\n# about b\n[b]\nx = 1\n\n[servers.c]\n',
        'servers = { a = { command = "a" } }\n',
        "servers = {}\n",
        'servers.a.command = "a"\n[b]\n',
        '[servers]\na.command = "a"\nb = { command = "b" }\n[c]\n',
        "text = '''\n[servers.ours]\n'''\n",
    ],
    "yaml": [
        "",
        "# only a comment",
        "model: x",
        "---\nmodel:   'x'   # why\nlist:\n    - ~\n",
        "servers:\n",
        "servers: # none\nmodel: x\n",
        "servers: null\n",
        "servers: {}\nmodel: x\n",
        "servers: {a: {command: a}}\n",
        "servers:\n    # about a\n    a:\n        args:\n        - x\n\n# about b\nb: &b 1\nc: *b\n",
        "prompt: |\n  servers:\n    ours: 1\n",
        "model: x\n...\n",
        '{"model": "x"}',
    ],
}


def opened(tmp_path, kind, text):
    (tmp_path / "file").write_bytes(text.encode())
    return settings_in(Draft(tmp_path / "file", None), kind)


def is_within(original, edited):
    """Whether the edit only added characters."""
    rest = iter(edited)
    return all(character in rest for character in original)


def round_trip(settings, kind, keys):
    draft = settings.draft
    settings.insert(keys, ENTRY)
    assert settings_in(draft, kind).get(*keys) == ENTRY
    edited = draft.content
    settings_in(draft, kind).withdraw(keys)
    assert draft.content == draft.original
    return edited


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind in LAYOUTS for text in LAYOUTS[kind]])
def test_only_our_entry_is_added_and_reverting_restores_every_byte(tmp_path, kind, text):
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r\n", 1)):
        edited = round_trip(opened(tmp_path, kind, saved), kind, KEYS).decode()
        assert is_within(saved.replace("null", ""), edited)
        if "\n" in text and saved.startswith("\ufeff"):
            assert edited.startswith("\ufeff") and not re.search("(?<!\r)\n", edited)


GAPS = st.sampled_from(["", " ", "\n", "\n  ", " // a, ] }\n", '/* " */', "\n\t/*\n*/\n"])
VALUES = st.recursive(
    st.sampled_from([1, None, "//", ",]", '"/*', "\\"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(st.lists(VALUES, max_size=3), VALUES, st.data())
def test_json_in_any_spacing(tmp_path_factory, handlers, other, data):
    def written(value):
        def gap():
            return data.draw(GAPS)

        if isinstance(value, dict):
            members, ends = [f'"{key}"{gap()}:{written(each)}' for key, each in value.items()], "{}"
        elif isinstance(value, list):
            members, ends = list(map(written, value)), "[]"
        else:
            return gap() + json.dumps(value) + gap()
        comma = "," * (bool(members) and data.draw(st.booleans()))
        return gap() + ends[0] + ",".join(gap() + each for each in members) + comma + gap() + ends[1] + gap()

    text = written({"hooks": handlers, "other": other})
    for keys in (KEYS, ("hooks", len(handlers))):
        settings = opened(tmp_path_factory.getbasetemp(), "jsonc", text)
        assert is_within(text, round_trip(settings, "jsonc", keys).decode())


@pytest.mark.parametrize(
    ("kind", "text", "left"),
    [
        (
            "toml",
            "[servers.ours]\nx = 1\n\n[servers.ours.env]\nK = 1\n\n# about b\n[b]\n\n[servers.ours.a.b]\n",
            "\n# about b\n[b]\n",
        ),
        ("yaml", "servers:\n  ours:\n    x: [1]\n  # about b\n  b: 1\n", "servers:\n  # about b\n  b: 1\n"),
        ("yaml", "servers:\n  ours:\n    x:\nb: 1\n", "b: 1\n"),
        (
            "jsonc",
            '{"servers": {\n  // mine\n  "ours": 1, "b": 2\n}}',
            '{"servers": {\n  // mine\n   "b": 2\n}}',
        ),
        ("jsonc", '{"servers": {\n  "ours": 1 // mine\n}}', '{"servers": { // mine\n}}'),
    ],
)
def test_what_the_user_wrote_around_our_entry_outlives_it(tmp_path, kind, text, left):
    settings = opened(tmp_path, kind, text)
    settings.withdraw(KEYS)
    assert settings.draft.text == left


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("json", '{"a": 1,\n// why\n}', "line 2: this client allows no comments"),
        ("json", '{"a": 1,\n}', "comma"),
        ("jsonc", '{"a": {"b": 1, "b": 2}}', "'b' is there twice"),
        ("jsonc", '{"a": 1} /* open', "line 1"),
        ("jsonc", "[]", "top level is not a table"),
        ("jsonc", '{"servers": []}', "servers is not a table"),
        ("jsonc", "[" * 100_000, "recursion"),
        ("toml", "a = 1\na = 2\n", "line 2"),
        ("yaml", "key: secret\nkey: secret\n", 'line 2: found duplicate key "key"$'),
        ("yaml", "a: 1\n---\nb: 2\n", "line 2"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_understood_is_refused(tmp_path, kind, text, cause):
    with pytest.raises(MwError, match=cause):
        opened(tmp_path, kind, text).insert(KEYS, ENTRY)
