# Commands without their output: each start and end is appended to $_mw_spool (docs/protocol.md).

if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)); then
    _mw_note() {
        local IFS=' ' now=${EPOCHREALTIME-}
        [[ -n $now ]] || builtin printf -v now '%(%s)T' -1
        builtin printf '%s\037%s\037\037%s\037%s\037%s\037' "$1" "$now" "$2" "${*:3}" "$PWD"
    }

    # Runs in a subshell of PS0, the one place that sees every line before it runs.
    _mw_spool_start() {
        local kind=H
        # An unchanged history means a repeat or a hidden command. Only the settings can tell which.
        if ((HISTCMD == _mw_number + _mw_count)); then
            kind=B
        elif [[ -o history && $_mw_count == 1 && -z ${HISTIGNORE-} && ${HISTCONTROL-} == *dups* ]]; then
            [[ $HISTCONTROL == *ignorespace* || $HISTCONTROL == *ignoreboth* ]] || kind=B
        fi
        [[ ! -e ${_mw_spool%/*}/paused && ! -e ${_mw_scripts%/*}/paused ]] || kind=H
        [[ ! -f $_mw_spool ]] || {
            _mw_note $kind "$@"
            [[ $kind == H ]] || HISTTIMEFORMAT= builtin history 1
            builtin printf '\036\n'
        } >>"$_mw_spool"
    }

    _mw_spool_done() {
        [[ $_mw_count == 0 || ! -f $_mw_spool ]] || { _mw_note D "$@" && builtin printf '\036\n'; } >>"$_mw_spool" || :
        _mw_count=0 _mw_number=$HISTCMD
        [[ ${PS0-} == *_mw_spool_start* ]] || PS0=${PS0-}$_mw_start
        # At the first prompt bash-preexec is not yet last in line, and we have used up its cue.
        [[ -n ${_mw_prompted-} || -z ${__bp_imported-} ]] || __bp_interactive_mode force || :
        _mw_prompted=1
        return "$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501 ? 0 : $1))"
    }

    _mw_count=0 _mw_number=0
    _mw_start='${_mw_spool+${_mw_spool:0:++_mw_count*0}$({ _mw_spool_start "$?" "${PIPESTATUS[@]}"; } 2>/dev/null)}'
    _mw_hook=$'{\n_mw_spool_done "$?" "${PIPESTATUS[@]}"\n} 2>/dev/null'
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
        PROMPT_COMMAND[7770]=$_mw_hook
    else
        PROMPT_COMMAND=$_mw_hook$'\n'${PROMPT_COMMAND-}
    fi
fi
