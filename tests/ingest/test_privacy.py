"""Planted secrets, and a search of every file for them. Names start with their row in docs/recording.md."""

import os
import stat
from pathlib import Path

import pytest
from memorywhale.ipc import frames
from memorywhale.recorder.writer import JournalWriter
from sandbox import eventually

SECRET = "zq7planted9Secret4Value2"
TOKEN = f"ghp_{SECRET}"


def assert_nowhere(box, text=SECRET):
    eventually(lambda: not box.files_holding(text), 6)
    assert text.encode() not in box.stored_text()
    assert box.json("search", text) == []


def test_p1_a_password_typed_at_a_prompt_is_stored_nowhere(direct):
    terminal = direct.shell()
    terminal.send("read -s -p Pass''word: word\r")
    terminal.until("Password:")
    terminal.run(SECRET)
    # No daemon has emptied the journal, so this looks at the raw bytes too.
    assert not direct.files_holding(SECRET)
    assert direct.output(1) == "Password:"


def test_p3_secrets_leave_the_journal_while_the_terminal_stays_open(box, shell):
    box.write(".env", f'DB_PASSWORD="two {SECRET}"\nPORT=80\n')
    terminal = box.shell(shell, "--notes", f"token={SECRET}", env={"API_KEY": SECRET})
    terminal.run("env")
    terminal.run("cat .env")
    terminal.run(f"echo -H 'Authorization: Bearer {SECRET}' https://me:{SECRET}@example.com/ --fail")
    terminal.send("cat .env; printenv API_KEY | sed 's/^/ghp_/' | tr -d '\\n'; sleep 100\r")
    terminal.until(TOKEN)
    runs = box.runs(3)
    assert_nowhere(box)
    assert "API_KEY=[REDACTED]\n" in box.output(runs[0])
    assert box.output(runs[1]) == 'DB_PASSWORD="[REDACTED]"\nPORT=80\n'
    assert (
        runs[2]["command"]
        == "echo -H 'Authorization: Bearer [REDACTED]' https://me:[REDACTED]@example.com/ --fail"
    )


def test_p3_every_field_of_a_remembered_command(direct):
    run_id = direct.remember(
        *("tool", "--password", f"two {SECRET}", "--fast"),
        cwd=f"/tmp/{TOKEN}",
        stdout=f'{{"token": "{SECRET}"}}',
        stderr=f"{TOKEN[:9]}\x1b[31m{TOKEN[9:]}",
        notes=f"secret={SECRET[:5]}\x1b[1m{SECRET[5:]}",
        capture_kind=TOKEN,
    )
    assert direct.json("show", f"c:{run_id}")["argv"] == ["tool", "--password", "[REDACTED]", "--fast"]
    assert_nowhere(direct, SECRET[5:])


def test_p3_with_no_daemon_the_next_command_empties_the_journal(direct):
    direct.shell().run(f"echo {TOKEN}")
    assert direct.files_holding(SECRET)
    eventually(lambda: direct.runs() and not direct.files_holding(SECRET))


def test_p3_redaction_can_be_turned_off_for_one_capture_while_a_daemon_runs(box):
    box.daemon()
    box.text("mw-run", "echo", TOKEN, env={"MEMORYWHALE_NO_REDACT": "1"})
    box.text("mw-run", "echo", TOKEN)
    assert [box.output(n) for n in (1, 2)] == [f"{TOKEN}\n", "[REDACTED]\n"]


@pytest.mark.parametrize(
    "config", ["[redact]\npatterns = ['zq7\\w+']\n", "\ufeff\r\n[Redact]\r\nPATTERNS = ['zq7\\w+']\r\n"]
)
def test_p3_the_users_patterns_apply_from_the_next_capture(box, config):
    box.remember("first")
    box.configure(config)
    assert box.output(box.remember("echo", SECRET, stdout=f"a {SECRET} b")) == "a [REDACTED] b"
    assert_nowhere(box)


def test_p4_a_token_that_arrives_in_halves_never_reaches_the_store(box):
    box.write("halves", f"printf 'got {TOKEN[:14]}'; read -s; echo '{TOKEN[14:]} ok'")
    terminal = box.shell()
    terminal.send("bash halves\r")
    eventually(lambda: box.runs() and box.output(1) == "got ")
    assert all(name.endswith((".carry", ".seg")) for name in box.files_holding(TOKEN[4:14]))
    box.json("daemon", "restart")
    terminal.run("")
    assert box.output(box.runs(1)[0]) == "got [REDACTED] ok\n"
    assert_nowhere(box, TOKEN[4:14])
    assert_nowhere(box, TOKEN[14:])


def test_p4_a_real_key_painted_numbered_and_beheaded(box, need):
    need("ssh-keygen")
    box.text("ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-N", "", "-f", "key")
    terminal = box.shell(size=(10, 50))
    lines = ["cat key", "cat -n key", "grep --color=always -n -e A -e '$' key", "tail -7 key", "head -7 key"]
    for line in [*lines, "while read line; do echo $line; sleep 0.04; done <key"]:
        terminal.run(line)
    box.runs(6)
    stored = box.stored_text()
    assert not [line for line in (box.home / "key").read_bytes().splitlines()[1:-1] if line[-12:] in stored]


def test_p4_the_cap_cannot_cut_a_secret_free_of_its_label(direct):
    for cap in range(90, 150, 20):
        direct.env["MEMORYWHALE_MAX_CAPTURE_BYTES"] = str(cap)
        direct.remember(
            "x", stdout="a" * 500 + f" password={SECRET * 3}", notes="a" * 500 + f" password={SECRET * 3}"
        )
    assert SECRET[-8:].encode() not in direct.stored_text()
    assert not direct.files_holding(SECRET[-8:])


@pytest.mark.parametrize("filler", [10, 300_000], ids=["small", "large"])
@pytest.mark.parametrize("words", [["c:1"], ["1"]], ids=["command", "session"])
def test_p5_removed_means_gone_from_every_file(box, words, filler):
    box.write("bare", f"{SECRET}\n")
    terminal = box.shell()
    terminal.child.searchwindowsize = 4096
    terminal.run(f"cat bare; seq {filler} # {SECRET}")
    box.runs(1)
    box.remember("echo", "neighbour")
    # The index is lower case, and keeps a word without the start that it shares with the one before.
    eventually(lambda: box.indexed())
    assert {"store.db", "store.db-wal"} & set(box.files_holding(SECRET))
    box.text("mw", "rm", *words)
    assert not box.files_holding(SECRET[3:])
    assert_nowhere(box)
    assert box.json("search", "neighbour")


def test_p5_a_command_leaves_a_segment_that_is_still_being_written(direct):
    writer = JournalWriter(direct.data, {"terminal": 1}, 1 << 20)

    def run(word):
        writer.event(frames.START, {"command": f"echo {word}"})
        writer.output(f"{word}\r\n".encode())
        writer.event(frames.END, {"status": 0})

    run(SECRET)
    direct.text("mw", "rm", "c:1")
    assert not direct.files_holding(SECRET[3:])
    run("next")
    writer.close()
    assert [(run["command"], direct.output(run)) for run in direct.runs()] == [("echo next", "next\n")]


def test_p5_looking_at_a_run_leaves_no_copy_of_it(box):
    box.remember("mint", stdout=SECRET)
    terminal = box.shell()
    for line in ("mw show c:1", "mw show c:1 | grep zq7"):
        assert SECRET.encode() in terminal.run(line)
    terminal.run("mw rm c:1")
    assert_nowhere(box)


def test_p5_a_running_command_that_is_removed_stays_removed(box):
    box.write("bare", SECRET)
    terminal = box.shell()
    terminal.send("cat bare; read; cat bare\r")
    eventually(lambda: [name for name in box.files_holding(SECRET) if name.endswith(".carry")])
    box.text("mw", "rm", "c:1")
    terminal.run("")
    terminal.run("echo next")
    assert [(run["id"], run["command"]) for run in box.runs(1)] == [(2, "echo next")]
    assert_nowhere(box)


@pytest.mark.parametrize("daemon", ["0", "1"], ids=["daemon", "no daemon"])
def test_p5_discard_takes_the_past_and_the_future(box, daemon):
    box.env["MEMORYWHALE_NO_DAEMON"] = daemon
    terminal = box.shell("bash", "--notes", SECRET)
    terminal.run(f"echo {SECRET}")
    assert b"discarded" in terminal.run("mw discard")
    terminal.run(f"echo {SECRET} again")
    assert not box.files_holding(SECRET)
    assert terminal.exit() == 0
    assert (box.json("list"), box.runs()) == ([], [])
    eventually(lambda: not os.listdir(box.data.journal))
    assert "not being recorded" in box.refusal("mw", "discard")


@pytest.mark.usefixtures("cold")
def test_p6_nothing_is_open_to_other_accounts_whatever_the_umask(box):
    os.mkdir(box.data.root, 0o755)
    terminal = box.shell(preexec_fn=lambda: os.umask(0))
    terminal.send("printf 'half a wor'; sleep 100\r")
    eventually(lambda: list(Path(box.data.root).rglob("*.carry")))
    paths = [Path(box.data.root), *Path(box.data.root).rglob("*")]
    assert {"store.db-wal", "store.db-shm", "daemon.log", "requests"} <= {path.name for path in paths}
    for path in paths:
        if path.suffix != ".seg":
            assert stat.S_IMODE(path.stat().st_mode) == (0o600 if path.is_file() else 0o700), path


@pytest.mark.parametrize("bracketed", [False, True])
def test_a_private_key_pasted_at_the_prompt_is_stored_nowhere(direct, shell, bracketed):
    body = [f"MIIE{letter * 12}{SECRET}{SECRET}" for letter in "abc"] + [SECRET[:14]]
    lines = ["-----BEGIN RSA " + "PRIVATE KEY-----", *body, "-----END RSA PRIVATE KEY-----"]
    terminal = direct.shell(shell)
    for typed in ["\x1b[200~" + "\n".join(lines) + "\x1b[201~"] if bracketed else lines:
        terminal.run(typed)
    terminal.run("echo afterwards")
    terminal.exit()
    assert "echo afterwards" in [run["command"] for run in direct.runs()]
    assert_nowhere(direct, SECRET[:14])


def test_light_hooks_keep_no_pasted_key_either(direct):
    direct.text("mw", "hooks", "install")
    terminal = direct.shell(recorded=False)
    for typed in ("-----BEGIN RSA " + "PRIVATE KEY-----", f"MIIE{SECRET}{SECRET}", "echo afterwards"):
        terminal.run(typed)
        direct.runs()
    terminal.exit()
    assert "echo afterwards" in [run["command"] for run in direct.runs()]
    assert_nowhere(direct)
