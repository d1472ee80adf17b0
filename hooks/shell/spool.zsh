# Commands without their output: each start and end is appended to $_mw_spool (docs/protocol.md).

builtin zmodload zsh/datetime zsh/sched

_mw_note() {
    [[ ! -f $_mw_spool ]] || builtin printf '%s\037%s\037\037%s\037%s\037%s\037%s\036\n' \
        $1 $EPOCHREALTIME "$2" "$3" $PWD "$4" >>$_mw_spool
}

_mw_spool_done() { {
    local code=$? stages="${(j: :)pipestatus[@]}"
    emulate -L zsh -o no_xtrace
    [[ -z $_mw_running ]] || _mw_note D $code "$stages"
    typeset -g _mw_running=
    preexec_functions=(${preexec_functions:#_mw_spool_start} _mw_spool_start)
} 2>/dev/null }

_mw_spool_start() { {
    emulate -L zsh -o no_xtrace
    precmd_functions=(_mw_spool_done ${precmd_functions:#_mw_spool_done})
    [[ $1 == ' '* || -e ${_mw_spool:h}/paused || -e ${_mw_scripts:h}/paused ]] && return
    _mw_note C '' '' "${1:-$3}"
    _mw_running=1
} 2>/dev/null }

builtin sched +0 _mw_spool_done
