"""The ways in which tools print an error. The first row that matches a line decides what it is."""

from enum import IntEnum
from typing import NamedTuple

from . import context as read
from .tables import Table


class Rank(IntEnum):
    """Only the errors of the best rank in an output count."""

    # In a tool's own format for errors.
    CAUSE = 0
    # Labelled as an error, or worded as a tool's known complaint.
    LIKELY = 1
    # Sounds like one. From here on, an output gives a single error.
    GUESS = 2
    # Says only that something else failed.
    WRAPPER = 3
    NOISE = 4


class Format(NamedTuple):
    cues: str
    # Its groups: `message` (the whole line if there is none), `file`, `row`, and what the reader asks for.
    pattern: str
    rank: Rank
    reader: read.Reader = read.nothing
    # Counts even if the command did not fail.
    sure: bool = False
    # It is about the code at one place, so it is specific only if it has a subject.
    local: bool = False


CAUSE, LIKELY, GUESS, WRAPPER, NOISE = Rank
_PLACE = r"""(?P<file>[^\s:"'][^:"']*)"""
_EXCEPTION = r"(?:[\w$]+\.)*[\w$]*(?:Error|Exception)(?<!\bError)(?: \[\w+\])?(?:: .*|:?$)"
_SHELL = r"(?:\S*\b(?:ba|z|da|k|fi)?sh|\S+(?=: (?:line )?\d+: |:\d+: ))(?::\w+)?(?::\d+)?: (?:-c: |eval: )?(?:(?:line )?\d+: )?"
_MAKE = r"g?make(?:\[\d+\])?: "
_NPM = r"^npm (?:error|ERR!)"
_ERRNO = (
    "no such file or directory|permission denied|not a directory|is a directory|file exists|no space left on device"
    "|connection refused|connection timed out|operation not permitted|address already in use|read-only file system"
    "|directory not empty|too many open files|no route to host|network is unreachable|exec format error"
)
_SIGNALS = "segmentation fault|bus error|illegal instruction|floating point exception|killed"
_COMPLAINTS = (
    "error|fatal|fail|cannot|can't|could not|couldn't|unable to|not found|no such|denied|refused|invalid|missing"
    "|timed out|not set|must be|is required|unknown|unrecognized|unsupported|does not exist|not installed|not allowed"
    "|not in gzip format|already in use|already exists|unexpected|illegal|forbidden|unauthorized|out of memory|expired"
)

# For a line whose cue is only the heading of its traceback.
ANY_EXCEPTION = Format("", "", CAUSE, read.stack, sure=True)
LAST_WORDS = Format("", "", GUESS, local=True)

FORMATS = Table(
    # Not errors.
    Format("", r"^(?:\d+ +\||\||\+\+\+ \||[>$+] |File \"|at .*[\d)]$|-->|Node\.js v\d|\(Use `node |\d+: +\S+::)", NOISE),
    Format("warn|note|hint|help|info|debug", r"(?i)^(?!.*\berror(?::| ts))(?:.*?:\d+: |[\w./-]+: |npm |= |\[)?(?:\w*warn(?:ing)?|note|notice|hint|help|info|debug)\b(?!.*cannot find -l)(?!.*undefined reference)(?!: unprotected)", NOISE),
    Format("warning: |note: ", r"^[^:]+(?::\d+)+: (?:\w*[wW]arning|note): ", NOISE),
    Format("interrupt|sigint", r"KeyboardInterrupt|\] Interrupt|SIGINT|signal: interrupt", NOISE),
    Format("cancel", r"Operation cancelled by user|CancelledError", NOISE),
    Format("npm ", rf"{_NPM}(?: +(?:syscall|path|errno|cwd|A complete log|Log files|To see|Run |Usage|This is|command |workspace|location|[-\[/]).*|\s*\w*)$", NOISE),
    Format("error|fail", r"(?i)^(?:-- )?(?:performing test|looking for|checking) |^(?:for more information|some errors have|see also|try )|^\W*(?:errors|failures)\W*$|(?:\.\.\.|::\S+) (?:ok|passed)\b", NOISE),
    Format("0 error|no error", r"(?i)^(?!.*error: ).*\b(?:0|no) errors?\b", NOISE),
    # Wrappers, and summaries.
    Format("aborted", r"^(?:\S+: line \d+: +\d+ )?(?P<message>Aborted)(?:$| +\(core dumped\))", WRAPPER, read.line_above),
    Format("***", rf"^(?P<message>{_MAKE}\*\*\* \[.*\] Error \d+)$", WRAPPER, read.line_above, sure=True),
    Format("***|(ignored)|not remade", rf"^{_MAKE}(?:\*\*\* (?:Waiting|Deleting)|.*\(ignored\)$|Target .* not remade)", NOISE),
    Format("failed |error ", r"^(?:FAILED|ERROR) (?P<file>[^\s:]+(?=::)|\S+\.py)(?:::(?P<test>.+?))? - (?P<message>.+)", LIKELY, read.named_test, sure=True),
    Format("failed |error ", r"^(?:FAILED|ERROR) (?P<file>\S+\.py)(?:::\S+)?$", WRAPPER, sure=True),
    Format("ld returned|linker command|linking with|symbol(s) not", r"ld returned \d+ exit status|linker command failed|linking with .* failed|symbol\(s\) not found", WRAPPER, read.line_above, sure=True),
    Format("error: ", r"^error: (?:could not compile|aborting due to|test failed, to rerun|failed to run custom build|\d+ targets? failed|failed to push some refs|could not apply|process didn't exit)", WRAPPER, sure=True),
    Format("error: ", r"(?i)^error: (?:subprocess-exited|metadata-generation|legacy-install|failed-wheel|command .* failed with exit|command errored|failed (?:building wheel|to build)|could not build wheels|resolutionimpossible|exception:$)", WRAPPER, sure=True),
    Format("fatal: ", r"^fatal: (?:Could not read from remote|[Tt]he remote end hung up|early EOF|Exiting because of)", WRAPPER, read.line_above, sure=True),
    Format("did not complete|non-zero code", r"(?P<message>process .* did not complete successfully.*|The command .* returned a non-zero code.*)", WRAPPER, sure=True),
    Format("e: ", r"^E: (?:Sub-process|Unable to (?:fetch some|correct problems|acquire the dpkg|lock dir)|Some index files|The list of sources|The package lists or|Unmet dependencies|Broken packages|Couldn't find any package by)", WRAPPER, sure=True),
    Format("npm |gyp err", rf"{_NPM} (?:code \S+$|\w+ Unsupported engine$|Lifecycle script|Failed at|Exit status|gyp (?!ERR! stack Error))|^gyp ERR! (?!stack Error)", WRAPPER, sure=True),
    Format("error|fail", r"(?i)^\W*(?:found )?\d+ (?:errors?|failed)\b|^\W*(?:\d+ \w+(?:,| and) )+\d+ (?:errors?|failed)|^test result:|^tests?(?: suites)?: +\d|^failed \(\w+=|\.\.\. (?:failed|fail|error)$|^_+ .* _+$|^\S+\.py:\d+: \w+$|^(?:error|fail): \w+ \([\w.]+\)$|^fail(?:\s+\S+\s+(?:\[.*\]|[\d.]+s))?$|interrupted: \d+ error", NOISE),
    Format("error|fail|stopped|terminating", r"(?i)configuring incomplete|^\W*(?:build|compilation) fail|ninja: build stopped|^failed: |automatic merge failed|exiting (?:with failure|now)|error is not recoverable|did not run successfully|finished with status|encountered error while|^failed to build |while importing test module|too many errors emitted|no input files$|final link failed|could not create the java virtual|a fatal exception has occ|terminating, \d+ bad conf|^error: exit code \d+$|^error command failed", WRAPPER, read.line_above),
    Format("collected |collect", r"^collected \d+ items? / \d+ errors?|^\W*Interrupted: \d+ errors? during collection", WRAPPER),
    Format("calledprocesserror", r"^subprocess\.CalledProcessError: ", WRAPPER, read.stack, sure=True),
    # Compilers, linkers and build tools.
    Format("undefined reference|multiple definition", r"^(?:= note: +)?(?:\S*\bld[.\w]*: )?(?:(?:(?P<file>[^\s:(]+)|\(\S+?\)):(?:\S* |.*?: )){0,2}?(?P<message>(?:undefined reference to|multiple definition of) .*)", CAUSE, sure=True),
    Format("referenced from", r'^"_?(?P<message>.+)", referenced from:', CAUSE, sure=True),
    Format("ld: |lld: |gold: ", r"^(?:= note: +)?\S*\b(?:ld|lld|gold)(?:\.\w+)?: (?!.*in function|.*warning)(?P<message>.*)", CAUSE, sure=True),
    Format("error", rf"^{_PLACE}:(?P<row>\d+)(?::\d+)?(?::| -) (?P<message>(?:fatal )?(?:[Ee]rror)(?: TS\d+|\[\w+\])?: .+)", CAUSE, read.excerpt, sure=True, local=True),
    Format("error", rf"^{_PLACE}\((?P<row>\d+)(?:,\d+)?\): (?P<message>(?:fatal )?error \w+: .+)", CAUSE, read.excerpt, sure=True, local=True),
    Format("[error]", r"^\[ERROR\] (?P<file>\S+):\[(?P<row>\d+),\d+\] (?P<message>.+)", CAUSE, read.excerpt, sure=True, local=True),
    Format(".go:", r"^(?:vet: )?(?P<file>\S+\.go):(?P<row>\d+):\d+: (?P<message>\S.+)", CAUSE, sure=True, local=True),
    Format("--- fail", r"^--- (?P<message>FAIL: \S+)", LIKELY, read.line_below, sure=True, local=True),
    Format("panic: |fatal error: ", r"^(?P<message>panic: .+?|fatal error: (?:all goroutines|concurrent map).+?)(?: \[recovered.*\])?$", CAUSE, read.go_stack, sure=True),
    Format("go: ", r"^go: (?!downloading|finding|found|added|upgraded|creating|to add|extracting)(?P<message>.+)", LIKELY),
    Format("error[e", r"^error\[E\d+\]: .+", CAUSE, read.labelled, sure=True, local=True),
    Format("panicked at", r"^thread '(?P<thread>.*?)' (?:\(\d+\) )?panicked at (?:'(?P<said>.*)', )?(?P<file>[^:]+):\d+", CAUSE, read.rust_panic, sure=True),
    Format("***", rf"^(?:{_MAKE}|(?P<file>[^\s:]+):\d+: )\*\*\* (?:\[.*?\] )?(?P<message>.+)", CAUSE, sure=True),
    Format("cmake error", r"^CMake Error(?: (?:at|in) (?P<file>.+?)(?::\d+)?(?: \((?P<command>\w+)\))?)?:\s*(?P<said>.+)?$", CAUSE, read.paragraph, sure=True),
    # Exceptions.
    Format("assertion", r"^\S+: (?P<file>[^\s:]+):\d+: .*?: (?P<message>Assertion .* failed)", CAUSE, sure=True, local=True),
    Format("terminate called", r"^terminate called after throwing", CAUSE, read.line_below, sure=True, local=True),
    Format("error|exception|e   ", rf"^E {{3,}}(?P<message>{_EXCEPTION}|assert .+|fixture .* not found|Failed: .+|Exception\b.*|(?:\w+\.)+[A-Z]\w+: .+)", CAUSE, read.failed_test, sure=True),
    Format("error|exception", rf'^(?:Exception in thread ".*?" |Caused by: |Uncaught |\w+Warning: )?(?P<message>{_EXCEPTION})', CAUSE, read.stack, sure=True),
    Format("no module named|can't open file", r"^\S*python[\d.]*: (?P<message>.+)", CAUSE, sure=True),
    Format("import file mismatch", r"^import file mismatch", CAUSE, sure=True),
    # The shells, and the loader.
    Format("not found|unknown command", r"^(?:(?:\S+: )+(?:line \d+: )?(?:\S+: command not found|command not found: \S+)|\S+: (?:\d+: )?(?:exec: )?\S+: not found|fish: Unknown command.+|Command '\S+' not found.*|\S+: command not found)$", CAUSE, sure=True),
    Format(f"{_ERRNO}|syntax error|parse error|unbound variable|parameter n|bad |can't cd|unexpected|no matches found", rf"^-?{_SHELL}(?i:.*(?:{_ERRNO}|syntax error|parse error|unbound variable|parameter n|bad (?:subst|interp)|can't cd|unexpected|no matches found))", CAUSE, sure=True),
    Format("does not exist", r"^cd: The directory .* does not exist", CAUSE, sure=True),
    Format("shared libraries|glibc", r"(?P<message>error while loading shared libraries: .+|version .GLIBC\S+ not found)", CAUSE, sure=True),
    Format(_SIGNALS, rf"(?i)^(?:\S+: (?:line \d+: +)?\d* *|\[\d+\][ +]+\d+ )?(?P<message>{_SIGNALS})(?:$|:? \d+$| +\(core dumped\)|  +\S)", LIKELY, sure=True, local=True),
    # git, ssh, apt, docker and npm.
    Format("conflict (", r"^CONFLICT \(.+?\): .*?(?P<file>\S+)$", CAUSE, sure=True),
    Format("rejected]", r"^! (?P<message>\[(?:remote )?rejected\] .+)", CAUSE, sure=True),
    Format("not a git command", r"^git: .* is not a git command", CAUSE, sure=True),
    Format("ssh: |bad |load key|negotiate|kex_|has changed", r"^(?:ssh: (?:connect|Could)|Bad owner or permissions|Load key |Unable to negotiate|kex_exchange|Host key for \S+ has changed)|^\S+:? line \d+: (?P<message>Bad .*)", CAUSE, sure=True),
    Format("key verification|too open|permission denied (", r"^(?:\S+: Permission denied \(|Host key verification failed|Permissions \d+ for .* are too open)", LIKELY, sure=True),
    Format("curl: (", r"^curl: \(\d+\) ", LIKELY, sure=True),
    Format("e: ", r"^E: (?P<message>[A-Z].+)", CAUSE, sure=True),
    Format("depends: ", r"^(?:\S+ : )(?:Pre)?Depends: .+ but .+", CAUSE, sure=True),
    Format("daemon|docker api", r"^(?:docker: |ERROR: )?(?:Error response from daemon: |(?=(?:Got p|Cannot|p|failed to).* [Dd]ocker (?:daemon|API)))(?P<message>.+)", CAUSE, sure=True),
    Format("failed to solve", r"^(?:ERROR: )?(?:failed to build: )?failed to solve: (?P<message>.+)", CAUSE, sure=True),
    Format("eresolve", rf"{_NPM} (?P<message>ERESOLVE .+)", LIKELY, read.peer_dependency, sure=True, local=True),
    Format("npm ", rf"{_NPM} (?:(?:enoent|notarget|network|404|engine|notsup|JSON\.parse|gyp ERR! stack) +)?(?P<message>.+)", GUESS, sure=True),
    # Any program.
    Format("error|fatal", r"^(?:Uncaught )?(?P<message>(?:[\w./+-]+: )?(?:fatal error|error(?: TS\d+)?|fatal|Error(?: \[\w+\])?): .+)", CAUSE, read.labelled, sure=True),
    Format("error: ", r"^ERROR: (?:Could not|No matching|Cannot (?:un)?install|Invalid requirement|Package .* requires|file or directory|.* is not a (?:valid|supported)).+", CAUSE, sure=True),
    Format(_ERRNO, rf"^(?:\S*/)?(?P<message>[\w.+\[\]-]+: .*(?i:{_ERRNO})(?: \(os error \d+\))?)$", LIKELY, sure=True),
    Format("error|fatal|critical|severe", r"^(?:\[\d+\] |[\w.]+ - )?\[?(?:ERROR|FATAL|CRITICAL|SEVERE|Fatal|error)\]?(?::[\w.]+:(?! )|[: -]+)(?P<message>.+)", LIKELY, read.stack),
    Format(_COMPLAINTS, rf"(?i)(?<![\w./=-])(?<!\b0 )(?<!\bno )(?<!without )(?:{_COMPLAINTS})(?:ed|ure)?(?![\w/=-]|\.\w|: 0\b)", GUESS),
)  # fmt: skip

# Where Python has to look. It must match somewhere in each line that a row above is meant for.
SIGNS = (
    rf"(?i:{_COMPLAINTS}|{_ERRNO}|{_SIGNALS}|aborted|terminate called|exception|panic|undefined reference|multiple definition|referenced from"
    r"|no module named|unbound variable|parameter n|bad (?:subst|interp|owner|config|ssh|key|port)|no matches found|rejected\]|too open"
    r"|import file mismatch|not a git command|has changed|load key|kex_exchange|build stopped|did not run succ|non-zero code)"
    r"|\*\*\* |Traceback \(most|\.go:\d+:\d+: |CONFLICT \(|Depends: .* but |npm ERR!|gyp ERR!|\bE(?::|  ) |\b(?:go|ssh|ld|curl): "
)
# For an output with too many such lines.
SURE_SIGNS = (
    r"(?:\berror|Error|Exception|ERROR|fatal|panic)(?:\[E\d+\]| TS\d+)?: |undefined reference to|command not found|: not found|--- FAIL"
    r"|CMake Error|Traceback \(most|panicked at|\*\*\* |\bE   +assert|\.go:\d+:\d+: |\bld: |npm error"
)
