"""Files as other languages, editors and programs leave them."""

import json
from contextlib import closing

import pytest
from memory_tools import decision
from memorywhale.core.errors import MwError
from memorywhale.store.database import Store
from memorywhale.sync.imports import Probe, import_path, recognise
from recorded import mw

TIME, BODY = "2026-05-28 10:00:00+00:00", "one\r\ntwo\r\n"
FIELDS = '[COMMAND="make" TERM="xterm"]'
LOG = f'Script started on {TIME} {FIELDS}\n{BODY}\nScript done on {TIME} [COMMAND_EXIT_CODE="2"]\n'
CAST = '{"version": 2, "width": 80, "height": 24}\n[0.5, "o", "one"]\n'


@pytest.fixture
def bring(direct):
    with closing(Store(direct.data)) as store:
        yield lambda text, name="file": import_path(store, str(direct.write(f"in/{name}", text)))


@pytest.mark.parametrize(
    "log",
    [
        LOG.replace("\r", ""),
        f'Skript {TIME} почато {FIELDS}\n{BODY}\nSkript {TIME} кінець [COMMAND_EXIT_CODE="2"]\n',
        f"Začátek\xa0{TIME} {FIELDS}\n{BODY}\nKonec\xa0{TIME} [NÁVRATOVÝ_KÓD=„2“]\n",
    ],
    ids=["without CR", "words after the time", "translated exit code"],
)
def test_a_script_log_reads_the_same(direct, bring, log):
    bring(log)
    assert direct.sql("SELECT command, exit_code, started_at FROM runs") == [("make", 2, 1_779_962_400_000)]
    assert direct.stored_text() == b"one\ntwo\n"


def test_a_timing_file_may_have_blank_lines(direct, bring):
    direct.write("in/log", LOG)
    bring("0.5 5\n \n1.0 5\n\n")
    assert direct.sql("SELECT duration_ms FROM runs") == [(1000,)]


def test_bare_cr_is_read_in_a_history_and_named_in_a_recording(bring):
    assert bring("- cmd: ls\r  when: 1700000000\r- cmd: pwd\r  when: 1700000001\r").added == {"commands": 2}
    for text in (CAST, LOG, "0.5 5\n1.0 5\n"):
        with pytest.raises(MwError, match="its lines end with a bare CR"):
            bring(text.replace("\n", "\r"))


def test_a_row_of_hash_signs_does_not_stall_recognition(direct):
    assert not recognise(Probe(str(direct.write("file", CAST.replace("\n[0.5", "\n" + "#" * 80 + "\n?")))))


@pytest.mark.parametrize("indent", [None, 2])
def test_half_a_surrogate_pair_does_not_cost_an_export(bring, indent):
    export = {"schemaVersion": 1, "memories": [decision(1, why="cut \ud83d"), decision(2)]}
    assert bring(json.dumps(export, indent=indent)).added == {"decisions": 2}


def test_a_damaged_export_of_one_line_is_refused(bring):
    with pytest.raises(MwError, match="trailing comma"):
        bring(json.dumps({"schemaVersion": 1, "memories": [decision(1)]})[:-1] + ",}\n")


@pytest.mark.parametrize(
    "recording",
    [
        LOG.replace(TIME, "9999-12-31 23:59:59-12:00"),
        LOG.replace(TIME, "0001-01-01 00:00:00+12:00"),
        '{"version": 3, "term": {"cols": 80}}\n' + '[4e9, "o", ""]\n' * 80 + '[0, "o", "one"]\n',
        CAST.replace("24", "-9").replace("one", "\\u001b[2Jone"),
    ],
    ids=["too late", "too early", "too long", "negative height"],
)
def test_an_impossible_time_or_size_leaves_the_history_readable(direct, bring, recording):
    assert bring(recording).added == {"sessions": 1, "commands": 1}
    assert [len(json.loads(mw(direct, each, "--json").output)) for each in ("history", "list")] == [1, 1]


def test_a_long_line_is_not_searched_again_from_each_cd(bring):
    assert bring(f"#1700000000\n{'cd ' * 100_000}\n").added == {"commands": 1}
