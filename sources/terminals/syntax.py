"""Enough of the shell's grammar to tell where a command ends, and whether lines are commands at all."""

import re
import shutil

# A command that has not ended after so many lines was given up at its first.
MOST_LINES = 200
BASH_STAMP = re.compile(r"#(\d{9,11})\s*")
# Quick, and true of every line that does not end its command.
MAY_GO_ON = re.compile(r"""['"`({<\\]|[|&] *$|\b(?:if|for|while|until|select|case) """).search

_QUOTED = r"""\\.|\$'(?:\\.|[^'\\])*+'|'[^']*+'|"(?:\\.|[^"\\])*+"|`[^`]*+`"""
_TOKEN = re.compile(
    rf"""(?<![^\s;])\#[^\n]*|<<<|<<-?[ \t]*['"\\]?(?P<here>[A-Za-z_][\w.-]*)['"]?"""
    rf"""|{_QUOTED}|(?P<loose>['"`\\])"""
    r"|(?P<bracket>[(){}])"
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
    text, count = lines[at], 1
    while (awaited := _awaited(text)) is not None:
        # Reading it all again at each line would take long, so this goes on to one that may end it.
        while True:
            if count >= MOST_LINES or at + count >= len(lines) or BASH_STAMP.fullmatch(lines[at + count]):
                return 1
            count += 1
            if re.search(awaited, lines[at + count - 1]):
                break
        text = "\n".join(lines[at : at + count])
    return count


def _awaited(text: str) -> str | None:
    """A pattern for the line that may end the command, or None if it has ended."""
    depth = at = 0
    while token := _TOKEN.search(text, at):
        at = token.end()
        if token.lastgroup == "here":
            ending = rf"(?m)^\t*{re.escape(token['here'])}$"
            if not (body := re.compile(ending).search(text, at)):
                return ending
            at = body.end()
        elif token.lastgroup == "loose":
            return token[0].strip("\\")
        elif token.lastgroup:
            depth += 1 if token[token.lastgroup] in _OPENERS else -1
    if depth > 0:
        return r"[)}]|\b(?:fi|done|esac)\b"
    return "" if text.rstrip().endswith(("|", "&&")) else None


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
