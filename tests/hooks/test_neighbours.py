"""H2: beside other tools' real hooks, loaded before ours and after."""

import pytest
from sandbox import eventually

# What a shell reports is the same whoever saves it, and a daemon for each test costs much.
pytestmark = pytest.mark.usefixtures("direct")

RC = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
ATUIN = 'auto_sync = false\nupdate_check = false\nsync_address = "http://127.0.0.1:9"\n'
STARSHIP = """add_newline = false
format = "${status}ready${custom.count}> "
status = { disabled = false, format = "failed$status " }
custom.count = { when = true, shell = ["sh"], format = "$output", command = "echo >>~/n; wc -l <~/n" }
command_timeout = 10000
"""


@pytest.mark.parametrize("ours_first", [True, False], ids=["ours first", "ours last"])
def test_beside_starship_direnv_and_atuin(box, shell, need, ours_first):
    need("starship", "direnv", "atuin")
    box.write(".config/atuin/config.toml", ATUIN)
    box.write(".config/starship.toml", STARSHIP)
    box.write("project/.envrc", "export FROM_DIRENV=yes\n")
    box.write(".bash_history", "from an earlier day\n")
    box.text("direnv", "allow", "project")
    tools = [f"atuin init {shell}", f"starship init {shell}", f"direnv hook {shell}"]
    loads = (f"{tool} | source\n" if shell == "fish" else f'eval "$({tool})"\n' for tool in tools)
    box.write(RC[shell], "".join(loads), append=True)
    if ours_first:
        box.text("mw", "global", "on")
    terminal = box.shell(shell, recorded=not ours_first, env={"HISTCONTROL": "ignoreboth"})
    lines = ["cd project", "echo $FROM_DIRENV", "sh -c 'exit 3'", "sh -c 'exit 3'", "echo last"]
    shown = [terminal.run(line) for line in lines]
    runs = box.runs(5)
    assert [(run["command"], run["exit_code"]) for run in runs] == [
        (line, 3 * ("exit" in line)) for line in lines
    ]
    assert [box.output(runs[n]) for n in (1, 4)] == ["yes\n", "last\n"]
    assert b"failed3" in shown[2]

    def theirs():
        listed = box.text("atuin", "search", "--format", "{command}:{exit}", env={"ATUIN_SESSION": "0" * 32})
        expected = {"cd project:0", "echo $FROM_DIRENV:0", "sh -c 'exit 3':3", "echo last:0"}
        return set(listed.splitlines()) == expected

    eventually(theirs)
