# Read before any of the user's own start-up code. Decides whether and how this shell is recorded.
# The lines above this one, written by mw, say where it is installed.

[[ -o interactive && -z ${ZSH_EXECUTION_STRING+given}${ZSH_SCRIPT-}${VSCODE_RESOLVING_ENVIRONMENT-}${MW_OFF-}${_mw_tried-} ]] || return 0
[[ -t 0 && -t 1 && -t 2 && ${TERM:-dumb} != dumb && -O $_mw_scripts && ! -e ~/.mw-off ]] || return 0
# A start-up file that was sourced by hand.
[[ $ZSH_EVAL_CONTEXT != toplevel* ]] || return 0
typeset -g _mw_tried=1
[[ ! -e $_mw_scripts/picker || ! -e $_mw_package ]] || builtin source "$_mw_scripts/picker.zsh"

if [[ /dev/fd/0 -ef ${MW_TTY-} && -n ${MW_TOKEN-} ]] && kill -0 "${MW_TOKEN%%x*}" 2>/dev/null; then
    builtin source "$_mw_scripts/marks.zsh"
    return 0
fi
# Uninstalled with pip.
[[ -e $_mw_package || ! -x $_mw_python ]] || return 0

() {
    emulate -L zsh
    local reply_line= verb session terminal rest
    if [[ -e $_mw_scripts/global ]]; then
        [[ -z $TMUX ]] || reply_line=$(/bin/sh $_mw_scripts/tmux.sh $$ zsh 2>/dev/null)
        [[ -n $reply_line ]] || reply_line=$(exec 2>/dev/null; exec $_mw_run wrap $$) || {
            (( $? > 128 )) && $_mw_run repair $$ 2>/dev/null
            reply_line=${reply_line:-failed}
        }
    fi
    if [[ -e $_mw_scripts/hooks && ${reply_line:-declined} == declined ]]; then
        reply_line=$(exec 2>/dev/null; $_mw_run spool $$ zsh) || reply_line=failed
    fi

    # Split without a here-string, which needs room on the disk.
    local words=(${(s: :)reply_line})
    verb=$words[1] session=$words[2] terminal=$words[3] rest=${reply_line#* * * }
    case $verb in
    # Plain `exit` would read ~/.zlogout a second time.
    exit) exec /bin/sh -c "exit $session" ;;
    pane)
        export MW_RECORDING=1 MW_SESSION=$session MW_TTY=$terminal MW_TOKEN=$rest
        builtin source $_mw_scripts/marks.zsh
        ;;
    spool)
        export MW_SESSION=$session MW_TTY=$terminal
        unset MW_TOKEN
        typeset -g _mw_spool=$rest
        builtin source $_mw_scripts/spool.zsh
        ;;
    problem) print -r "mw: ${reply_line#problem }" >&2 ;;
    failed) print -r $_mw_failure >&2 ;;
    esac
}
