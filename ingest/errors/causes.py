"""What a message says of its own cause. These tables read gists, whichever tool printed them."""

from .tables import Table, compiled

_NAME = r"(?<![^\s,;:()])(?P<subject>[^\s,;:()]+)"
_ERRNO = r"(?:no such file or directory|permission denied|is a directory|not a directory|file exists|read-only file system)"

# Cues and pattern. `subject` is what the error is about. Where a row has a `core`, the rest of the message is
# advice or circumstance, and is left out of the gist.
_CAUSES = Table(
    ("command not found", rf"(?P<core>{_NAME}: command not found)"),
    ("unbound variable", rf"(?P<core>{_NAME}: unbound variable)"),
    ("or not set", rf"(?P<core>{_NAME}: parameter null or not set)"),
    ("does not name a", rf"^{_NAME} .*does not name a (?:template )?type"),
    ("outside a module|#error", r"cannot use import statement outside a module|^#error "),
    ("no module named", rf"(?P<core>no module named {_NAME})"),
    ("cannot import name", r"(?P<core>cannot import name \w+ from (?:partially initialized module )?(?P<subject>[\w.]+))"),
    ("has no attribute", rf"^(?P<core>.*module {_NAME} has no attribute \w+)"),
    ("is not defined", rf"^(?P<core>.*?{_NAME} is not defined)"),
    ("json serializable", rf"(?P<core>object of type {_NAME} is not json serializable)"),
    ("main module|go.mod file", r"(?P<core>cannot find main module|go\.mod file not found)"),
    ("load key", r"load key (?:\S*/)?(?P<core>(?P<subject>[^\s/:]+): bad permissions)"),
    (" format", r"(?P<core>not in (?P<subject>\w+) format)"),
    ("not compatible", r"(?P<core>not compatible with your version of (?P<subject>node))"),
    ("or later|or newer|or higher", r"(?P<core>requires [a-z]+ ?v?\d[\d.]* or (?:later|newer|higher))"),
    ("in @inc", r"(?P<core>cant locate (?P<subject>\S+) in @inc)"),
    ("not fully merged", r"branch \S+ (?P<core>is not fully merged)"),
    ("no matching distribution", r"(?P<core>no matching distribution found for (?P<subject>[\w.-]+)\S*)"),
    ("cannot find module|cannot find package", rf"(?P<core>cannot find (?:module|package) {_NAME}(?<!\w\.))"),
    ("cannot find name", rf"(?P<core>cannot find name {_NAME}(?<!\.))"),
    ("declaration file", rf"(?P<core>could not find a declaration file for module {_NAME}(?<!\.))"),
    ("missing script", r"missing script: (?P<subject>\S+)"),
    ("enoent|eacces", rf"(?P<core>e(?:noent|acces): [a-z ]+, \w+ {_NAME})"),
    ("eaddrinuse|econnrefused|enotfound", r"\b(?P<core>\w+ e(?:addrinuse(?:: address already in use)?|connrefused|notfound) \S*?(?P<subject>[\w.-]+)(?!\S))"),
    ("undefined reference", r"(?P<core>undefined reference to (?P<subject>[^\s(]+).*)"),
    ("multiple definition", rf"(?P<core>multiple definition of {_NAME})"),
    ("cannot find -l", r"(?P<core>cannot find -l(?P<subject>[^\s:]+))"),
    ("shared object", rf"(?P<core>{_NAME}: cannot open shared object file)"),
    ("undeclared", rf"(?P<core>{_NAME} undeclared)"),
    ("of function|unknown type", rf"(?:implicit declaration of function|unknown type name) {_NAME}"),
    ("is not a member of", rf"{_NAME} is not a member of"),
    ("no rule to make", rf"(?P<core>no rule to make target {_NAME}(?<!\.))"),
    ("configuration file provided", rf"(?P<core>could not find a package configuration file provided by {_NAME})"),
    ("could not find", rf"(?P<core>could not find {_NAME}) \(missing"),
    ("could not find", rf"(?P<core>could not find {_NAME}: found unsuitable version .*?)(?: \(found|$)"),
    ("cmakelists.txt", r"(?P<core>does not appear to contain (?P<subject>cmakelists\.txt))"),
    ("cmakecache", r"(?P<core>the current (?P<subject>cmakecache\.txt) directory) \S+ is different"),
    ("to generate cache", r"(?P<core>does not match the source \S+ used to generate cache)"),
    ("cargo.toml", r"(?P<core>could not find (?P<subject>cargo\.toml)) in"),
    ("unresolved import|crate |package named", rf"(?:unresolved imports?|(?:find|undeclared|unlinked) (?:module or )?crate(?: for| or module)?|no matching package named) {_NAME}"),
    ("in this scope", rf"cannot find [a-z ,]+ {_NAME} in this scope"),
    ("provides package|sum entry", rf"(?P<core>(?:no required module provides|missing go.sum entry for module providing) package {_NAME})"),
    ("is not in std|is not in goroot", rf"(?P<core>package {_NAME} is not in \w+)"),
    ("undefined: ", rf"^undefined: {_NAME}"),
    ("does not exist", rf"\b(?:package|repository|directory|relation|database|role) {_NAME} does not exist"),
    ("main class|classnotfound|noclassdef", rf"(?:main class|classnotfoundexception:|noclassdeffounderror:) {_NAME}"),
    ("fixture", rf"fixture {_NAME} not found"),
    ("locate package|installation candidate", rf"(?:unable to locate package|^package) {_NAME}"),
    ("could not get lock", rf"(?P<core>could not get lock {_NAME}(?<!\.))"),
    ("pathspec|refspec|remote ref", rf"(?:pathspec|refspec|remote ref) {_NAME}"),
    ("not a git repository", r"(?P<core>not a git repository) \(or any"),
    ("dubious ownership", r"(?P<core>detected dubious ownership in repository)"),
    ("auto-detect email", r"(?P<core>unable to auto-detect email address)"),
    ("resolve host", rf"could not resolve host(?:name|:) {_NAME}"),
    ("port is already", r"(?P<core>bind for \S*:(?P<subject>\d+) failed: port is already allocated)"),
    ("already in use", r"(?P<core>(?:listen tcp\d?|bind host port(?: for)?) \S*:(?P<subject>\d+)\S* .*address already in use)"),
    ("already in use", rf"(?P<core>the container name {_NAME} is already in use)"),
    ("pull access denied|manifest for", r"(?P<core>(?:pull access denied|manifest) for (?P<subject>[^\s,]+)(?: not found)?)"),
    ("not found in $path", rf"(?P<core>{_NAME}: executable file not found in \$path)"),
    ("docker daemon", r"(?P<core>(?:cannot|permission denied while trying to) connect to the (?P<subject>docker) daemon)"),
    ("directory: |denied: |exists: |system: ", rf"{_ERRNO}: {_NAME}"),
    ("directory|denied|exists|read-only", rf"(?!message:){_NAME}(?: failed|: cannot \w+)?: {_ERRNO}"),
    (" port ", r"(?:host|to) (?P<subject>[\w.-]+) port \d+"),
    ("checksum of ref|cache key", rf"(?:of ref \S+|cache key:) (?P<core>{_NAME}: not found)"),
    ("not found - get", r"(?P<core>not found - get \S+?/(?P<subject>[^/\s]+))(?!\S)"),
    ("no matching version", r"no matching version found for (?P<subject>@?[^\s@]+)"),
    ("not found", rf"package {_NAME}(?:, required by \S+)? (?:was )?not found"),
)  # fmt: skip
_ADVICE = r"(?:[;.,]| -)? \(?(?:did you mean|while parsing near|do you need to|perhaps you|maybe you meant|see \S+ --help)\b.*| \[-[wf][\w=,+-]+\]$|\. stop$"
# Read in the message as it was printed, since only the capitals tell a variable from any other key.
_VARIABLE = r"(?<![\w-])(?:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+(?![\w-])|(?<=KeyError: ')[A-Z]{2,}(?=')|[A-Z]{3,}(?= (?:is not set|must be set|environment)))"
_ABOUT_A_VARIABLE = r"keyerror|not set|unset|environment|env var|must be set|is required|missing"
_VAGUE = (
    r"^(?:[\w.]*\.)?(?:assert|syntax|indentation|tab|index|key|type|value|attribute|zerodivision|recursion|range"
    r"|unboundlocal|overflow|notimplemented|stopiteration|nullpointer|arrayindex|stringindex|classcast|arithmetic"
    r"|illegal|numberformat|stackoverflow|jsondecode|unicode\w+error|timeouterror|connection(?:refused|reset)error|brokenpipe)"
    r"|^expected|\bunexpected|syntax error|parse error|mismatched types|incompatible types|not assignable|cannot use|segmentation fault"
    r"|out of (?:range|bounds)|nil pointer|nil map|deadlock|import cycle|conver[st]|no match for|core dumped|missing separator|\bassertion|on a none value|on an err value"
    r"|^(?:[\w.-]+: )?(?:permission denied|no such file or directory|connection refused|timed out|killed|aborted)$"
    r"|something went wrong|unknown error|internal (?:server )?error|(?:exit|exited with) (?:status|code)|usage:"
)
_IDENTIFIER = r"""['"`\u2018][A-Za-z_]|\b[A-Za-z][a-z]+[A-Z_][a-z]|not used: """
_FEWEST_TELLING_WORDS, _FEWEST_DISTINCT_WORDS = 3, 8
_ANY_BUG = r"assert|expect|out of (?:range|bounds)|none|undefined|null|nil |invalid syntax|indent"
_ANY_FAILURE = (
    r"\*\*\* |^fail: |fail(?:ed|ures?)?(?:$| @ |, )|segmentation fault|core dumped|timed out|connection re"
    r"|something went wrong|unknown error|internal (?:server )?error|(?:exit|exited with) (?:status|code)|usage:"
)


def cause_in(gist: str, message: str) -> tuple[str, tuple[str, ...], bool]:
    """The gist cut down to what identifies the error, its subjects, and whether it names a known cause."""
    gist = compiled(_ADVICE).sub("", gist)
    for _, match in _CAUSES.matches(gist):
        parts = match.groupdict()
        return parts.get("core") or gist, (parts["subject"],) if "subject" in parts else (), True
    if compiled(_ABOUT_A_VARIABLE).search(gist):
        names = tuple(dict.fromkeys(name.lower() for name in compiled(_VARIABLE).findall(message)))
        return gist, names, bool(names)
    return gist, (), False


def names_something(message: str) -> bool:
    """Whether a compiler's message quotes a name from the code, or has one that is plainly no English."""
    return bool(compiled(_IDENTIFIER).search(message))


def says_much(gist: str) -> bool:
    """Whether a vague message still tells one bug of a project from the next, wherever it is raised."""
    return len(gist.split()) >= _FEWEST_DISTINCT_WORDS and not compiled(_ANY_BUG).search(gist)


def fits_any_bug(gist: str) -> bool:
    """Whether unrelated faults print it word for word, so that it says nothing outside its own project."""
    return bool(compiled(f"(?<!un)(?:{_ANY_BUG})|{_ANY_FAILURE}").search(gist))


def is_vague(gist: str) -> bool:
    """For a message without a subject."""
    words = compiled(r"[^\s-]+").findall(gist)
    return len(words) < _FEWEST_TELLING_WORDS or bool(compiled(_VAGUE).search(gist))
