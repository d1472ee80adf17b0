# Tells a MemoryWhale recorder at the other end where each command starts and ends (OSC 133 and OSC 7).
# Put it at the end of ~/.bashrc (bash 4.4 or later) or ~/.zshrc. It needs no Python and starts no program.
case $- in *i*) [ "${TERM:-dumb}" = dumb ] || [ -n "${_mw_far-}${_mw_token-}" ] || _mw_far=new ;; esac
if [ "${_mw_far-}" = new ]; then
    _mw_far=loaded
    _mw_far_encode() {
        _mw_far_text=${1//\%/%25}
        _mw_far_text=${_mw_far_text//;/%3B}
        _mw_far_text=${_mw_far_text//$'\n'/%0A}
        _mw_far_text=${_mw_far_text//$'\t'/%09}
        _mw_far_text=${_mw_far_text//[[:cntrl:]]/%3F}
    }
    _mw_far_done() {
        local code=$? _mw_far_text
        _mw_far_encode "$PWD"
        printf '\e]133;D;%s\a\e]7;file://%s%s\a\e]133;A\a' "$code" "${HOSTNAME:-$HOST}" "$_mw_far_text" >/dev/tty
        [ -n "${ZSH_VERSION-}" ] || [[ $PS1 == *'133;B'* ]] || PS1+='\[\e]133;B\a\]'
        _mw_far_number=${HISTCMD-}
        return "$code"
    }
    _mw_far_start() {
        local line=${1-} _mw_far_text
        if [ -z "${ZSH_VERSION-}" ]; then
            # A line that the history did not take is read from the screen instead.
            [ "$HISTCMD" != "$_mw_far_number" ] || { printf '\e]133;C\a'; return; }
            line=$(HISTTIMEFORMAT= builtin history 1)
            line=${line#*[0-9][ *] }
        fi
        _mw_far_encode "$line"
        printf '\e]133;C;cmdline_url=%s\a' "$_mw_far_text"
    }
    if [ -n "${ZSH_VERSION-}" ]; then
        eval 'precmd_functions=(_mw_far_done $precmd_functions) preexec_functions+=(_mw_far_start)'
    else
        PROMPT_COMMAND=_mw_far_done$'\n'${PROMPT_COMMAND-}
        PS0=${PS0-}'$(_mw_far_start)'
    fi
fi
