"""Takes out of a text whatever differs between two occurrences of one error.

Every step is local, so the gist of a sentence that quotes an error contains the gist of that error.
A number stays unless it is known to be incidental: it may be a port, a version or a status.
"""

import re

from .tables import Table, compiled

SEPARATOR = " @ "
_WITHOUT_QUOTES = str.maketrans("", "", "'\"`\u2018\u2019\u201c\u201d\u00ab\u00bb")
_WORD = r"(?<![^\s(\[<=,])(?![<=,])"
_NAME = rf"{_WORD}([^\s:(]+)"
_PATH = rf"{_WORD}([^\s:(]*/[^\s:]*[^\s:.,])"
_ZSH = rf"{_WORD}(?:zsh|[^\s:]+(?::\w+)?:\d+): "
_MISSING = "no such file or directory"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_SOURCE = r"\.(?:[chm]|cc|[ch]pp|cxx|rs|go|py|[cm]?[jt]sx?|java|kt|rb|php|sh|mk|txt|json|ya?ml|toml|cmake)"
_HEADER_OR_PACKAGE = r"(?![./~]).*\.(?:h|hh|hpp|hxx)$|@|[\w-]+(?:\.[\w-]+)+(?::\d+)?/"
_IN_A_PACKAGE = r"(?:.*/)?((?:node_modules|site-packages|dist-packages)/(?:@[^/]+/)?[^/.@][^/]*)/[^/]"


def _short_path(match: re.Match[str]) -> str:
    """A file's base name. Slashes stay in other names: `sys/io.h`, `@types/node`, `origin/main`."""
    path = match[0].rstrip(".")
    name = path.rstrip("/").rpartition("/")[2]
    if installed := compiled(_IN_A_PACKAGE).match(path):
        # Every package has an `index.js`.
        return f"{installed[1]}/{name}{match[0][len(path) :]}"
    is_file = path.startswith(("/", ".", "~/")) or compiled(r"\w\.[a-z]\w*$").search(name)
    if not is_file or not name or compiled(_HEADER_OR_PACKAGE).match(path):
        return match[0]
    return name + match[0][len(path) :]


# Cues, pattern, replacement. They apply in order, to lower-case text without quotes.
_REWRITES = Table(
    # One wording for what shells and compilers say in several.
    ("cd:", r"\bcd:(?:\d+:)? no such file or directory: (\S+)", rf"cd: \1: {_MISSING}"),
    ("cd:", r"\bcd: (?:cant cd to (\S+)|the directory (\S+) does not exist)", rf"cd: \1\2: {_MISSING}"),
    ("denied: |directory: ", rf"{_ZSH}(permission denied|{_MISSING}): (\S+)", r"\2: \1"),
    ("unknown command", r"(?:fish: )?unknown command\. (\S+) exists but is not an executable file", r"\1: permission denied"),
    ("unknown command", r"fish: unknown command:? ([^\s,]*[^\s,.])", r"\1: command not found"),
    ("not found: ", r"(?:^|(?<=zsh: )|(?<=\d: )|(?<=[^:] ))command not found: ([^\s,]*[^\s,.])", r"\1: command not found"),
    ("not found", r"\bcommand (\S+) not found(?:, but can be installed with|, did you mean)?", r"\1: command not found"),
    (": not found", r"(: \d+: |sh: )(?:exec: )?([^\s:]+): not found", r"\1\2: command not found"),
    (": no such", rf"\b(?:g?make(?:\[\d+\])?|env|xargs|nohup): ([\w.+-]+): {_MISSING}", r"\1: command not found"),
    ("not found|unknown command", rf"{_PATH}: command not found", rf"\1: {_MISSING}"),
    ("parameter not set", r"parameter not set", "unbound variable"),
    ("file not found", rf"{_NAME}(?<=[hpx]) file not found", rf"\1: {_MISSING}"),
    ("undeclared identifier", r"use of undeclared identifier (\w+)", r"\1 undeclared"),
    ("in this", r" (?:undeclared \(first use in this function\)|was not declared in this scope)", " undeclared"),
    ("undefined symbol", r"(?<=error: )undefined symbol: ", "undefined reference to "),
    ("find library", r"unable to find library -l", "cannot find -l"),
    ("no module named", r"\b(?:modulenotfound|import)error: (?=no module named)", ""),
    ("assert ", r"\bassertionerror: (?=assert )", ""),
    ("could not find a version", r"could not find a version that satisfies the requirement", "no matching distribution found for"),
    ("not providing", r"by not providing find(\S+)\.cmake", r"could not find a package configuration file provided by \1"),
    ("sh:|: line ", rf"{_WORD}(?:\S+(?=: line \d+: )|\S+\.sh(?=: \d+: )|(?:-|\S*/)?(?:ba|z|da|k|fi)?sh)(?::\d+)?:(?: -c:| eval:)?(?: (?:line )?\d+:)? ?", ""),
    # Names that do not bear on the cause.
    ("current branch", r"current branch \S+ (?=has no upstream|does not have any)", "current branch "),
    ("rejected]", r"rejected\] \S+ -> \S+", "rejected]"),
    ("refs/remotes/", r"\brefs/remotes/[^\s:;,]+", "refs/remotes/<name>"),
    ("import cycle", r"\bimports \S+(?: from \S+)?: (?=import cycle)", ""),
    ("create|touch", rf"\b(create(?: regular file| directory)?|touch) (\S*\w)/[^\s/]+(?=: {_MISSING})", r"\1 in ./\2"),
    # Times.
    (":", rf"\b(?:(?:mon|tue|wed|thu|fri|sat|sun),? )?(?:{_MONTH} +\d+|\d+[ /]{_MONTH}[ /]\d{{4}})[ :](?=\d\d:\d\d)", ""),
    ("-|/", r"(?<![\w.-])\d{4}[-/]\d\d[-/]\d\d(?:[t _]\d\d[:_-]\d\d[\d:_.,]*(?:z| ?[+-]\d\d:?\d\d| utc)?)?", "<time>"),
    (":", r"(?<![\w:.])\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?[ap]m\b| utc| gmt)?(?![\w:])", "<time>"),
    ("", r"(?<![\w.-])(?:\d+h)?(?:\d+m)?\d+(?:\.\d+)?(?: ?(?:[mn\u00b5]s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?)|s)\b", "<time>"),
    ("ib|bytes|kb|mb|gb", r"(?<![\w.-])\d+(?:\.\d+)? ?(?:[kmg]i?b|bytes)\b", "<size>"),
    # Places in files.
    ("(at ", r" \(at (?:[^\s()]+:\d+|<unknown>)\)", ""),
    (":", rf"(?<=\*\*\* \[)[^\s:]+:\d+: |{_WORD}[^\s:(\[]+(?:{_SOURCE}|makefile)(?::\d+){{1,2}}(?::|\b)", ""),
    ("):", rf"{_WORD}[^\s(]+\(\d+,\d+\):", ""),
    (" line ", r" at \S+\.\w+ line \d+", ""),
    (": error: ", rf"{_WORD}[^\s:]+{_SOURCE}: (?=error: )", ""),
    ("line|col|char|position|offset|entry", r"\b(malformed entry|line|column|col|char|position|offset):? \d+", r"\1 <n>"),
    (".o: ", rf"{_WORD}[^\s:]+\.o: ", ""),
    (" /", r"\b(in|at|under|inside) /\S*/[^\s./:,)]+/?(?![^\s:,)])", r"\1 <directory>"),
    ("://", r"\b(?:file|unix)://(?=/)|(?<=://)[^\s/]*@", ""),
    ("?", r"(?<=\w)\?\w+=[^\s)]*[^\s):,.]", ""),
    ("/", rf"{_WORD}(?<!://)[^\s:(),<>\[\]=/]*/[^\s:(),<>\[\]]*", _short_path),
    # Names and numbers that are made up anew each time.
    ("tmp|temp", r"\b(?:tmp[a-z0-9_]{8}|tmp\.[a-z0-9]{10}|te?mp[-_.]?(?=[a-z]*\d)[a-z0-9]{4,})\b", "<temp>"),
    ("cc|pip-|go-build", r"\bcc\w{6}(?=\.[os]\b)|\bpip-[a-z-]+-\w{8}\b|\bgo-build\d+", "<temp>"),
    ("0x", r"\b0x[0-9a-f]{5,}\b|(?<=\+)0x[0-9a-f]+", "<address>"),
    ("-", r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<id>"),
    ("", r"(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{7,}(?![a-z0-9])", "<id>"),
    ("id|process|thread|routine|attempt|retry", r"\b([pt]id|process|thread|goroutine|attempt|retry)[ =:#]+\d+(?:/\d+)?", r"\1 <n>"),
    ("request|trace", r"\b((?:request|trace)[ _-]?id)[ =:]+[\w-]+", r"\1 <id>"),
    ("]", r"(?<=[a-z])\[\d+\](?=:)", ""),
    ("->", r"(?<=\d):\d+(?=->)", ""),
    ("the len is", r"the len is \d+ but the index is \d+", "the len is <n> but the index is <n>"),
    ("with length", r"\[-?\d+\] with length \d+", "[<n>] with length <n>"),
    ("for length", r"index -?\d+ out of bounds for length \d+", "index <n> out of bounds for length <n>"),
    # Labels, which tools and interfaces put in front of a message.
    ("error|fatal", r"(?<!\S)(?<!syntax )(?<!runtime )(?<!parse )(?:fatal error|error|fatal)(?:: |\[e\d+\]: | ts\d+: | \[\w+\]: )", ""),
    ("[errno", r"\[errno -?\d+\] ", ""),
)  # fmt: skip


def gist_of(text: str) -> str:
    """Any text, such as a lesson or a part of an error line, in the form that a gist has."""
    text = " ".join(text.lower().translate(_WITHOUT_QUOTES).split())
    for _, pattern, replacement in _REWRITES.rows_for(text):
        text = compiled(pattern).sub(replacement, text)
    return " ".join(text.split()).replace(SEPARATOR, " at ").rstrip(".:, ") or text.strip()
