"""The completion script of each shell. bash and fish find the command by walking over the words typed."""

import re
from collections.abc import Iterator
from shlex import quote

from ...hooks.shells import fish_quote
from .offers import Offer, Values, offers_of

MARK = "# Written by `mw completions`."

_BASH = """\
NAME() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD-1]} path=PROGRAM each offered= kind=
    # bash makes three words of --name=value.
    [[ $word == = ]] && word=
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD-2]}
    for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ PATHS == *"|$path $each|"* ]] && path+=" $each"
    done
    [[ $word == -* ]] && option=-
    case "$path:$option" in
CASES
    esac
    COMPREPLY=()
    for each in $offered; do [[ $each == "$word"* ]] && COMPREPLY+=("$each"); done
    if [[ $kind ]]; then
        [[ $kind == hostname ]] || compopt -o filenames
        while IFS= read -r each; do COMPREPLY+=("$each"); done < <(compgen -A "$kind" -- "$word")
    fi
    [[ $kind != command ]] || compopt -o default
}
complete -F NAME PROGRAM"""
_BASH_KINDS = {
    "words": "",
    "files": "file",
    "directories": "directory",
    "commands": "command",
    "hosts": "hostname",
}

_FISH = """\
# Asked once for each command at every Tab, so the answer is kept.
function NAME_at
    commandline -cp | read -lz typed
    if test "$typed" != "$NAME_typed"
        set -g NAME_typed $typed
        set -g NAME_path PROGRAM
        for word in (commandline -opc)[2..]
            contains -- "$NAME_path $word" PATHS; and set NAME_path "$NAME_path $word"
        end
    end
    test "$NAME_path" = "$argv"
end
complete -c PROGRAM -e
complete -c PROGRAM -f"""
_FISH_KINDS = {
    "files": "-F",
    "directories": "-f -a '(__fish_complete_directories)'",
    "commands": "-f -a '(__fish_complete_subcommand)'",
    "hosts": "-f -a '(__fish_print_hostnames)'",
}
_ZSH_KINDS = {"files": "_files", "directories": "_files -/", "commands": "_normal", "hosts": "_hosts"}


def script(shell: str, program: str) -> str:
    lines = {"bash": _bash, "zsh": _zsh, "fish": _fish}[shell](program, offers_of(program))
    return "\n".join([*[f"#compdef {program}"] * (shell == "zsh"), MARK, *lines, ""])


def _function(path: str) -> str:
    return "_" + path.replace(" ", "__").replace("-", "_")


def _filled(template: str, **parts: str) -> str:
    return re.sub("|".join(parts), lambda found: parts[found[0]], template)


def _bash(program: str, offers: list[Offer]) -> Iterator[str]:
    def case(patterns: str, values: Values, *more: str) -> str:
        words, kind = " ".join([*more, *values.words]), _BASH_KINDS[values.kind]
        return f"    {patterns}) {f'offered={quote(words)} ' * bool(words)}{f'kind={kind} ' * bool(kind)};;"

    cases = []
    for path, subcommands, options, arguments in offers:
        cases.append(case(quote(f"{path}:-"), Values(), *(name for each in options for name in each.names)))
        for names, _, values in options:
            if values is not None:
                cases.append(case("|".join(quote(f"{path}:{name}") for name in names), values))
        cases.append(case(quote(f"{path}:") + "*", arguments, *subcommands))
    paths = quote("|" + "".join(f"{each.path}|" for each in offers))
    yield _filled(
        _BASH, NAME=f"_complete{_function(program)}", PROGRAM=program, PATHS=paths, CASES="\n".join(cases)
    )


def _fish(program: str, offers: list[Offer]) -> Iterator[str]:
    def offered(values: Values) -> str:
        return _FISH_KINDS.get(values.kind) or f"-f -a {fish_quote(' '.join(values.words))}"

    name = _function(program)
    yield _filled(_FISH, NAME=name, PROGRAM=program, PATHS=" ".join(fish_quote(each.path) for each in offers))
    for path, subcommands, options, arguments in offers:
        start = f"complete -c {program} -n '{name}_at {path}'"
        for subcommand, summary in subcommands.items():
            yield f"{start} -a {subcommand} -d {fish_quote(summary)}"
        for names, text, values in options:
            flags = " ".join(f"-l {each[2:]}" if each[1] == "-" else f"-s {each[1:]}" for each in names)
            yield f"{start} {flags} -d {fish_quote(text)}" + (
                "" if values is None else f" -r {offered(values)}"
            )
        if arguments != Values():
            yield f"{start} {offered(arguments)}"


def _zsh(program: str, offers: list[Offer]) -> Iterator[str]:
    def action(values: Values) -> str:
        return _ZSH_KINDS.get(values.kind) or f"({' '.join(values.words)})"

    for path, subcommands, options, arguments in offers:
        specs = []
        for names, text, values in options:
            described = "[{}]".format(re.sub(r"[][\\:]", r"\\\g<0>", text))
            for name in names:
                joint, value = "=" if name[1] == "-" else "+", values and f":value:{action(values)}"
                specs.append(f"*{name}{joint}{described}{value}" if value else f"{name}{described}")
        # With two colons, the words after the options count as a command line of their own.
        rest = "*::" if arguments.kind == "commands" else "*:"
        specs += (
            ["(-)1: :->first", "(-)*:: :->rest"] if subcommands else [f"{rest}argument:{action(arguments)}"]
        )
        yield f"{_function(path)}() {{"
        yield "    local curcontext=$curcontext state state_descr line; local -A opt_args"
        yield ("    _arguments -C -S " + "-A '-*' " * (rest == "*::") + " ".join(map(quote, specs)))
        if subcommands:
            listed = " ".join(quote(f"{name}:{summary}") for name, summary in subcommands.items())
            yield f"    local status_so_far=$? inner={_function(path)}__${{words[1]//-/_}} named=({listed})"
            yield "    [[ -n $state ]] || return status_so_far"
            yield "    if [[ $state == rest ]] && (( $+functions[$inner] )); then $inner; return; fi"
            yield "    [[ $state == first ]] && _describe command named && status_so_far=0"
            if arguments.kind in _ZSH_KINDS:
                yield f"    {action(arguments)} && status_so_far=0"
            yield "    return status_so_far"
        yield "}"
    # Loaded from fpath, the file is the body of the function's first call.
    name = _function(program)
    yield f"compdef {name} {program}"
    yield f'if [[ $funcstack[1] == _{program} ]]; then {name} "$@"; fi'
