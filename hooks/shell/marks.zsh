# Reports each command line to the recorder with private marks (docs/protocol.md).
# Starts no program, and leaves $?, $_, $pipestatus and history alone.

(( ! ${+_mw_token} )) || return 0
# After `exec zsh` the pid is the same and the second half is not.
typeset -g +x _mw_token=$MW_TOKEN _mw_shell=$$.$RANDOM

_mw_report() {
    builtin printf '\e]7770;%s;D\037%s\037%s\037%s\037%s\a' \
        $_mw_token $_mw_shell $1 "$2" "${(qqqq)PWD}" >/dev/tty
}

# The inner braces keep `set -x` quiet.
_mw_precmd() { {
    local code=$? stages="${(j: :)pipestatus[@]}"
    emulate -L zsh -o no_xtrace
    local hint hints=$_mw_journal/$MW_SESSION/hints
    # Only the recorder of a tmux pane has this FIFO: it cannot print the hint itself.
    if [[ $code${stages%% *} == *[1-9]* && -p $hints ]]; then
        { _mw_report $code "$stages" && builtin read -r -t 0.045 hint } <>$hints
        [[ -z $hint ]] || builtin print -r -- $hint >/dev/tty
    else
        _mw_report $code "$stages"
    fi
    # Last, so that what other hooks print does not count as the command's output.
    preexec_functions=(${preexec_functions:#_mw_preexec} _mw_preexec)
} 2>/dev/null }

_mw_preexec() { {
    emulate -L zsh -o no_xtrace
    precmd_functions=(_mw_precmd ${precmd_functions:#_mw_precmd})
    # zsh pads an unfinished line before any hook runs. The padding starts with this variable.
    local output_end=$'%{\e]7770;'$_mw_token$';E\a%}'
    if [[ $PROMPT_EOL_MARK != $output_end* ]]; then
        typeset -g +x PROMPT_EOL_MARK=$output_end${PROMPT_EOL_MARK-%B%S%#%s%b}
    fi
    builtin printf '\e]7770;%s;C\037%s\037\037\037%s\037\037%s\a' \
        $_mw_token $_mw_shell "${(qqqq)PWD}" "${(qqqq)${1:-$3}}" >/dev/tty
} 2>/dev/null }

# Runs just before the first prompt, even if a start-up file replaces the hook arrays.
builtin zmodload zsh/sched && builtin sched +0 _mw_precmd
