import pytest
from memorywhale.core.config import Capture
from memorywhale.ingest.exclusions import judge


@pytest.mark.parametrize(
    "line",
    [
        "pass show mail",
        "/usr/bin/op read op://vault/item",
        "make && sudo -u deploy env A=1 gpg2 --quiet -d key.gpg | head",
        'echo "$(gh auth token)"',
        "bash -c 'bw get password mail'",
        "aws --profile a secretsmanager get-secret-value --secret-id b",
        "kubectl get secrets db -o yaml",
        "./mint --new token",
    ],
)
def test_commands_whose_output_is_never_kept(line):
    assert judge(Capture(no_output=("mint tok*",)), "/", line).mode == "commands-only"


@pytest.mark.parametrize(
    "line",
    [
        "grep pass log",
        "echo op",
        "passwd",
        "gpg --list-keys",
        "kubectl get secrets",
        "python <<E\nif a:\n  pass\nE",
    ],
)
def test_their_neighbours_are_kept(line):
    assert judge(Capture(), "/", line).mode == "full"


def test_the_defaults_can_be_turned_off():
    assert judge(Capture(password_managers=False), "/", "pass show a").mode == "full"


def test_the_nearest_file_wins_then_the_deepest_path(box):
    for name, text in {
        "a": 'capture = "off"',
        "a/b": "\ufeff# why\r\n\r\nCapture=FULL\r\n",
        "a/b/c": "# none",
    }.items():
        box.write(f"{name}/.mwignore", text)
    (box.home / "link").symlink_to("a")
    paths = {f"{box.home}/a/b": "off", f"{box.home}/x": "none", f"{box.home}/x/y": "commands_only"}
    expected = {
        "a/z": "off",
        "link": "off",
        "a/b/c": "full",
        "x/z": "off",
        "x/y/z": "commands-only",
        "xy": "full",
    }
    assert {name: judge(Capture(paths=paths), f"{box.home}/{name}").mode for name in expected} == expected


@pytest.mark.parametrize("text", ['capture = "of"', "*.log", 'capture = "off"'.encode("utf-16")])
def test_a_broken_rule_stops_the_recording_and_is_named(direct, text):
    direct.write(".mwignore", text)
    done = direct.call("mw-run", "echo", "ran")
    assert (done.stdout, done.stderr.count(b"\n"), b".mwignore" in done.stderr) == (b"ran\n", 1, True)
    assert direct.runs() == []


def test_each_command_of_a_shell_is_judged_by_itself(box):
    box.write("private/.mwignore", 'capture = "off"')
    box.write("quiet/file", "")
    box.write("pass", "#!/bin/sh\necho bare''secret").chmod(0o755)
    box.configure('[capture.paths]\n"~/quiet" = "commands-only"')
    terminal = box.shell()
    for line in (
        "./pass show mail",
        "cd private",
        "echo baresecret",
        "cd ../quiet",
        "cat ../pass",
        "cd",
        "echo kept",
    ):
        terminal.run(line)
    assert [(run["command"], run["capture_kind"], box.output(run)) for run in box.runs(5)] == [
        ("./pass show mail", "commands-only", ""),
        ("cd private", "full", ""),
        ("cat ../pass", "commands-only", ""),
        ("cd", "commands-only", ""),
        ("echo kept", "full", "kept\n"),
    ]
    assert b"bare" not in box.stored_text()
    assert "capture is off" in box.refusal("mw-remember", "--cwd", "private", "x")
