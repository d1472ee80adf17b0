"""Enough of the shell's grammar to tell where a command ends, and whether lines are commands at all."""

import re
import shutil
from itertools import takewhile

# A command that has not ended after so many lines was given up at its first.
MOST_LINES = 200
_DEEPEST = 16
BASH_STAMP = re.compile(r"#(\d{9,11})\s*")
# Quick, and true of every line that does not end its command.
MAY_GO_ON = re.compile(r"""['"`({<\\]|[|&] *$|\b(?:if|for|while|until|select|case) """).search

_QUOTED = r"""\\.|\$'(?:\\.|[^'\\])*+'|'[^']*+'|"(?:\\.|[^"\\])*+"|`[^`]*+`"""
_TOKEN = re.compile(
    rf"""(?<![^\s;])\#[^\n]*|<<<|<<-?[ \t]*['"\\]?(?P<here>[A-Za-z_][\w.-]*)['"]?"""
    rf"""|{_QUOTED}|(?P<loose>['"`\\])"""
    r"|(?P<bracket>[(){}])|(?P<newline>\n)"
    r"|(?:^|(?<=[;&|(\n])|(?<=\bdo )|(?<=\bthen )|(?<=\belse )|(?<=\{ ))[ \t]*"
    r"(?P<keyword>if|for|while|until|select|case|fi|done|esac)(?![^\s;&|)])",
    re.DOTALL,
)
_OPENERS = {"(", "{", "if", "for", "while", "until", "select", "case"}

_COMMON = (
    "cd ls ll la pwd cat less vi vim nvim nano emacs code git make sudo ssh scp rsync docker kubectl npm "
    "npx yarn pnpm node python python3 pip pip3 uv pytest cargo go brew apt apt-get dnf curl wget grep rg "
    "find mv cp rm mkdir touch chmod echo export source exit clear history man tar ps kill top htop tmux "
    "systemctl mw tail alias unset which pushd popd fg jobs "
)
_PROGRAM = re.compile(r"(?:[A-Z_]+=\S* +)*(?:(?:\.\.?|~)/\S+|([a-z][\w.+-]*))(?: (?![=:(])|$)")
_LINES_JUDGED = 300


def lines_of_command(lines: list[str], at: int) -> int:
    """How many lines the command at `at` has. It does not reach across a time stamp."""
    if _end_of_command(f"{lines[at]}\n") is not None:
        return 1
    text = "\n".join(
        [*takewhile(lambda line: not BASH_STAMP.fullmatch(line), lines[at : at + MOST_LINES]), ""]
    )
    return text.count("\n", 0, _end_of_command(text) or 0) + 1


def _end_of_command(text: str) -> int | None:
    """Where the newline is that ends the first command."""
    opened, at, documents = [], 0, []
    while (token := _TOKEN.search(text, at)) and token.lastgroup != "loose" and len(opened) < _DEEPEST:
        at = token.end()
        if token.lastgroup == "here":
            documents.append(token["here"])
        elif token.lastgroup == "newline":
            goes_on = text[max(0, at - 40) : at].rstrip().endswith(("|", "&&"))
            while documents:
                if not (ending := re.compile(rf"(?m)^\t*{re.escape(documents.pop(0))} *\n").search(text, at)):
                    return None
                at = ending.end()
            if not opened and not goes_on:
                return at - 1
        elif token.lastgroup and token[token.lastgroup] in _OPENERS:
            opened.append(token[token.lastgroup])
        # In a `case`, a bracket ends a pattern.
        elif token.lastgroup and opened and (opened[-1], token[0]) != ("case", ")"):
            opened.pop()
    return None


def are_commands(text: str) -> bool:
    """Whether most lines begin with a program, as those of prose, tables and source code do not."""
    every, lines, at = text.splitlines(), [], 0
    while at < len(every) and len(lines) < _LINES_JUDGED:
        lines += [every[at]] * bool(every[at].strip())
        at += lines_of_command(every, at)
    common, starts = set(_COMMON.split()), filter(None, map(_PROGRAM.match, lines))
    programs = [start[1] for start in starts if not start[1] or start[1] in common or shutil.which(start[1])]
    # A script has the same words, and comments.
    is_script = text.startswith("#!") or sum(line.startswith("# ") for line in lines) * 10 > len(lines)
    return not is_script and len(programs) * 5 >= len(lines) * 3 and len(common.intersection(programs)) >= 3
