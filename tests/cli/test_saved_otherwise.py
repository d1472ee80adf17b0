"""Users' files in another encoding, with accents apart, or with what a chat leaves around them."""

import json
from pathlib import Path

import pytest
from commandline import Mw
from memory_tools import decision
from memorywhale.cli.text_input import read_start
from memorywhale.core.config import Capture
from memorywhale.core.errors import MwError
from memorywhale.hooks.integrations.own_files import read_skill
from memorywhale.ingest.exclusions import judge
from memorywhale.knowledge.decisions.summary import parse
from memorywhale.knowledge.profile.document import gist_of
from memorywhale.recall.forgetting import spellings

JOINED, APART = "caf\xe9", "cafe\u0301"
LOG = 'Script started on 2026-05-28 10:00:00+00:00 [COMMAND="make"]\none\r\ntwo\r\n'
TIMING = "0.500000 5\n1.000000 5\n"


@pytest.fixture
def mw(direct):
    mw = Mw(direct)
    yield mw
    mw.store.close()


def test_standard_input_is_read_or_refused_but_not_garbled(direct):
    direct.text("mw", "remember", "-", stdin=f"the {JOINED} key\r\nis here\r\n".encode("utf-16"))
    assert direct.sql("SELECT text FROM notes") == [(f"the {JOINED} key\nis here",)]
    refusal = direct.refusal("mw", "forget", "--yes", stdin=f"{JOINED} key".encode("cp1252"))
    assert "line 1 of standard input is not UTF-8" in refusal


def test_a_character_that_the_limit_cuts_is_no_error(box):
    assert read_start(str(box.write("text", "a" + "\U0001f433" * 99)), 10) == "a" + "\U0001f433" * 11


def test_turns_in_another_encoding_are_named(direct):
    line = f'{{"direction": "user", "text": "{JOINED}"}}\n'
    assert "UTF-16" in direct.refusal("mw", "turns", "--session", "s", stdin=line.encode("utf-16"))
    done = direct.call("mw", "turns", "--session", "s", stdin=line.encode("cp1252"))
    assert (done.returncode, b"line 1 is not UTF-8" in done.stderr) == (0, True)


def test_a_session_may_be_utf16(mw):
    text = json.dumps(
        {"session_id": 1, "messages": [{"role": "user", "content": JOINED}]}, ensure_ascii=False
    )
    assert "is not UTF-8" in mw.refusal("chat", "import", mw.box.write("s", text.encode("cp1252")))
    mw("chat", "import", mw.box.write("s", text.encode("utf-16")))
    assert JOINED.encode() in mw.box.stored_text()


@pytest.mark.parametrize(("written", "other"), [(JOINED, APART), (APART, JOINED)])
def test_accents_match_joined_or_apart(written, other):
    assert judge(Capture(paths={f"/srv/{written}": "off"}), f"/srv/{other}/src").mode == "off"
    assert other.encode() in spellings(written)
    assert gist_of(f"- {written}") == gist_of(other)


def test_a_locale_that_is_not_utf8_keeps_the_rules_and_the_wiring(direct):
    direct.configure(f'[capture.paths]\n"~/{JOINED}" = "off"\n')
    directory = direct.write(f"{JOINED}/file", "").parent
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert direct.json("audit", env=env, cwd=directory)["mode"] == "off"
    # They are written in the locale's encoding, along with paths.
    assert all(path.read_bytes().isascii() for path in Path(__file__).parents[2].glob("hooks/shell/*.*"))


def test_what_is_around_json_is_named(mw):
    export = json.dumps([decision(1)], indent=1)
    texts = {f"```json\n{export}\n```\n": "code fence", f"// mine\n{export}": "// comment", "": "is empty"}
    for command in (["import"], ["why", "import"], ["chat", "import"]):
        for text, cause in texts.items():
            assert cause in mw.refusal(*command, mw.box.write("file", text))
    assert "JSON is damaged" in mw.refusal("why", "import", mw.box.write("file", export[:-1] + ",]"))


def test_a_fence_around_a_whole_summary_is_taken_off():
    text = "Decision: Drop it\nWhy: It is slow"
    assert parse(f"```markdown\n{text}\n```\n") == parse(text)
    for code in ("```\nmake\n```", f"```\n{text}\n```\nand\n```\nmake\n```"):
        assert parse(code).summary == code


@pytest.mark.parametrize(
    ("line", "cause"),
    [("description:\xa0x", "line 3 has a no-break space"), ("description: \x1b", "line 3: .* control")],
)
def test_what_cannot_be_seen_in_yaml_is_named(box, line, cause):
    with pytest.raises(MwError, match=cause):
        read_skill(box.write("SKILL.md", f"---\nname: a\n{line}\n---\n"))


@pytest.mark.parametrize("opening", ["\ufeff", "\n"])
def test_a_log_and_its_timing_may_open_with_a_bom_or_a_blank_line(mw, opening):
    mw.box.write("in/timing", opening + TIMING)
    assert mw.call("import", mw.box.write("in/log", opening + LOG)).errors == []
    assert mw.box.sql("SELECT command, duration_ms FROM runs") == [("make", 1000)]


def test_a_timing_file_that_no_longer_fits_is_named(mw):
    mw.box.write("in/timing", TIMING)
    converted = mw.box.write("in/log", LOG.replace("\r", ""))
    assert "timing does not fit" in mw.json("import", "--dry-run", converted)[0]["warnings"][0]
    mw.box.write("in/its-own", LOG)
    assert mw.json("import", converted)[0]["warnings"] == []


def test_a_casts_numbers_may_be_spelt_otherwise(mw):
    mw("import", mw.box.write("cast", '{"version": 2.0, "width": "80"}\n["0.5", "o", "one"]\n'))
    assert mw.box.stored_text().strip() == b"one"


def test_an_import_says_what_was_not_utf8(mw):
    history = mw.box.write(".bash_history", f"echo {JOINED}\nls\n".encode("cp1252"))
    assert "in 1 command" in mw.json("import", history)[0]["warnings"][0]
    mw("remember", JOINED)
    mw("export", "--output", bundle := mw.box.home / "bundle")
    text = (bundle / "memory.json").read_text("utf-8").encode("cp1252", "replace")
    (reason,) = mw.json("import", "--dry-run", mw.box.write("resaved", text))[0]["skipped"]
    assert reason.startswith("not in UTF-8")
