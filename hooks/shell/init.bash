# Read before any of the user's own start-up code. Decides whether and how this shell is recorded.
# The lines above this one, written by mw, say where it is installed.

[[ $- == *i* && -z ${BASH_EXECUTION_STRING+given}${VSCODE_RESOLVING_ENVIRONMENT-}${MW_OFF-}${_mw_tried-} ]] || return 0
[[ -t 0 && -t 1 && -t 2 && ${TERM:-dumb} != dumb && -O $_mw_scripts && ! -e ~/.mw-off ]] || return 0
# A script, or a start-up file that was sourced by hand.
[[ ( ! -f $0 || $0 == *bash ) && $- != *s* ]] || return 0
_mw_tried=1
[[ ! -e $_mw_scripts/picker || ! -e $_mw_package ]] || builtin source "$_mw_scripts/picker.bash"

if [[ /dev/fd/0 -ef ${MW_TTY-} && -n ${MW_TOKEN-} ]] && kill -0 "${MW_TOKEN%%x*}" 2>/dev/null; then
    builtin source "$_mw_scripts/marks.bash"
    return 0
fi
# Uninstalled with pip.
[[ -e $_mw_package || ! -x $_mw_python ]] || return 0

_mw_reply=
if [[ -e $_mw_scripts/global ]]; then
    [[ -z ${TMUX-} ]] || _mw_reply=$(/bin/sh "$_mw_scripts/tmux.sh" $$ "$BASH" 2>/dev/null)
    [[ -n $_mw_reply ]] || _mw_reply=$(exec 2>/dev/null; exec "${_mw_run[@]}" wrap $$) || {
        (($? > 128)) && "${_mw_run[@]}" repair $$ 2>/dev/null
        _mw_reply=${_mw_reply:-failed}
    }
fi
if [[ -e $_mw_scripts/hooks && ${_mw_reply:-declined} == declined ]]; then
    _mw_reply=$("${_mw_run[@]}" spool $$ "$BASH" 2>/dev/null) || _mw_reply=failed
fi

# Split without a here-string, which needs room on the disk.
_mw_verb=${_mw_reply%% *} _mw_rest=${_mw_reply#* }
_mw_session=${_mw_rest%% *} _mw_rest=${_mw_rest#* }
_mw_tty=${_mw_rest%% *} _mw_rest=${_mw_rest#* }
case $_mw_verb in
# Plain `exit` would read ~/.bash_logout a second time.
exit) exec /bin/sh -c "exit $_mw_session" ;;
pane)
    export MW_RECORDING=1 MW_SESSION=$_mw_session MW_TTY=$_mw_tty MW_TOKEN=$_mw_rest
    builtin source "$_mw_scripts/marks.bash"
    ;;
spool)
    export MW_SESSION=$_mw_session MW_TTY=$_mw_tty
    unset MW_TOKEN
    _mw_spool=$_mw_rest
    builtin source "$_mw_scripts/spool.bash"
    ;;
problem) printf 'mw: %s\n' "${_mw_reply#problem }" >&2 ;;
failed) printf '%s\n' "$_mw_failure" >&2 ;;
esac
unset _mw_reply _mw_verb _mw_session _mw_tty _mw_rest
