# Reports each command line to the recorder with private marks (docs/protocol.md).
# Starts no program, and leaves $?, $_, PIPESTATUS and history alone.

if [[ -z ${_mw_token-} ]] && ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) && shopt -q promptvars; then
    _mw_token=$MW_TOKEN
    # After `exec bash` the pid is the same and the second half is not.
    _mw_shell=$$.$SECONDS$RANDOM
    # Prompt strings. They expand to nothing in a child shell that inherits them.
    _mw_outcome='$_mw_shell\037$?\037${PIPESTATUS[@]}\037${PWD@Q}\037${HISTCMD-}'
    # Only a subshell can fetch the line in every case. It is kept in an array slot just long
    # enough to quote it, since @Q works on variables alone.
    _mw_start='${_mw_token+\e]7770;$_mw_token;C\037'$_mw_outcome'${_mw_separator#"${_mw_lines[\#]:=$('
    _mw_start+='{ HISTTIMEFORMAT= builtin history 1; } 2>/dev/null)}"}${_mw_lines[\#]@Q}\a}'
    _mw_typing='${_mw_token+\[\e]7770;$_mw_token;B\a\]}'
    _mw_done=
    _mw_separator=$'\037'
    _mw_lines=()

    # Other tools rewrite the prompts at will, so ours are put back before each one.
    _mw_arm() {
        _mw_lines=()
        local before=${PS0-} prompt=${PS1-}
        before=${before//"$_mw_start"/}
        prompt=${prompt//"$_mw_typing"/}
        [[ -z $_mw_done ]] || prompt=${prompt//"$_mw_done"/}
        # Prompts go to the shell's stderr (9 here), and marks must not land in a file.
        if [[ -t 9 ]] && shopt -q promptvars; then
            before+=$_mw_start
            prompt=$_mw_done$prompt
            # With these set, only the echoed line tells a repeated command from a hidden one.
            [[ -z ${HISTCONTROL-}${HISTIGNORE-} ]] || prompt+=$_mw_typing
        fi
        PS0=$before PS1=$prompt
    }

    _mw_report() {
        builtin printf '\e]7770;%s;D\037%s\037%s\037%s\037%s\037%s\a' \
            "$_mw_token" "$_mw_shell" "$1" "${*:2}" "${PWD@Q}" "${HISTCMD-}" >/dev/tty || :
    }

    _mw_prompt() {
        local IFS=' ' slot hint= hints=${_mw_journal-}/${MW_SESSION-}/hints
        # Only the recorder of a tmux pane has this FIFO: it cannot print the hint itself.
        if [[ $1${2-} == *[1-9]* && -p $hints ]]; then
            { _mw_report "$@" && builtin read -r -t 0.045 hint || hint=; } <>"$hints" || :
            [[ -z $hint ]] || builtin printf '%s\n' "$hint" >/dev/tty || :
        else
            _mw_report "$@"
        fi
        if [[ ${PROMPT_COMMAND[_mw_slot]-} != *_mw_prompt* ]]; then
            # Another tool has renumbered the array. A second copy at its end would upset bash-preexec.
            for slot in "${!PROMPT_COMMAND[@]}"; do
                [[ ${PROMPT_COMMAND[slot]} != *_mw_prompt* ]] || _mw_slot=$slot
            done
        fi
        _mw_arm
        # At the first prompt bash-preexec is not yet last in line, and we have used up its cue.
        [[ -n ${_mw_prompted-} || ${PROMPT_COMMAND[*]-} != *__bp_interactive_mode* ]] ||
            __bp_interactive_mode force || :
        _mw_prompted=1
    }

    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
        # Each element sees the command's own status, and a high slot outlives `PROMPT_COMMAND=...`.
        _mw_slot=7770
        # On a line of its own, bash-preexec knows the call for a hook and not a typed command.
        _mw_hook=$'{\n_mw_prompt "$?" "${PIPESTATUS[@]}"\n} 9>&2 2>/dev/null'
        PROMPT_COMMAND[_mw_slot]=$_mw_hook
        # If the whole array is replaced, the next command puts it back. This expands to nothing.
        _mw_start+='${_mw_token+${_mw_hook#"${PROMPT_COMMAND[_mw_slot]:=$_mw_hook}"}}'
        PS0=${PS0-}$_mw_start
    else
        # One string is shared by all hooks, so only PS1 still sees the command's status.
        _mw_done='${_mw_token+\[\e]7770;$_mw_token;D\037'$_mw_outcome'\a\]}'
        PROMPT_COMMAND=${PROMPT_COMMAND-}$'\n{ ${_mw_token+_mw_arm}; } 9>&2 2>/dev/null'
    fi
    # Undoes `set -a`.
    export -n "${!_mw_@}"
    export -fn _mw_arm _mw_prompt _mw_report
fi
