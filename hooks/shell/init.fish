# Read before any of the user's own start-up code. Decides whether and how this shell is recorded.
# The lines above this one, written by mw, say where it is installed.

function _mw_act --argument-names reply
    set -l words (string split --max 3 ' ' -- "$reply")
    switch "$words[1]"
        case exit
            exec /bin/sh -c "exit $words[2]"
        case pane
            set -gx MW_RECORDING 1
            set -gx MW_SESSION $words[2]
            set -gx MW_TTY $words[3]
            set -gx MW_TOKEN $words[4]
            source $_mw_scripts/marks.fish
            _mw_done
        case spool
            set -gx MW_SESSION $words[2]
            set -gx MW_TTY $words[3]
            set -e MW_TOKEN
            set -g _mw_spool $words[4]
            source $_mw_scripts/spool.fish
        case problem
            printf 'mw: %s\n' "$words[2..]" >&2
        case failed
            printf '%s\n' $_mw_failure >&2
    end
end

function _mw_init
    status is-interactive; and test -z "$VSCODE_RESOLVING_ENVIRONMENT$MW_OFF$_mw_tried"; or return 0
    test -t 0 -a -t 1 -a -t 2 -a -n "$TERM" -a "$TERM" != dumb -a -O $_mw_scripts -a ! -e ~/.mw-off; or return 0
    # A start-up file that was sourced by hand.
    status stack-trace | string match -q '*during startup*'; or return 0
    set -g _mw_tried 1
    test -e $_mw_scripts/picker -a -e $_mw_package; and source $_mw_scripts/picker.fish

    if test -n "$MW_TOKEN" -a "$MW_TTY" = (command tty); and command kill -0 (string split x $MW_TOKEN)[1] 2>/dev/null
        source $_mw_scripts/marks.fish
        return 0
    end
    if not test -x $_mw_python
        test -e $_mw_scripts/global -o -e $_mw_scripts/hooks; and _mw_act failed
        return 0
    end
    # Uninstalled with pip.
    test -e $_mw_package; or return 0

    set -g _mw_reply declined
    if test -e $_mw_scripts/global
        test -z "$TMUX"; or set _mw_reply (/bin/sh $_mw_scripts/tmux.sh 2>/dev/null)
        if test "$_mw_reply" != "in a pane"
            set _mw_reply (command $_mw_run wrap $fish_pid 2>/dev/null)
            test $status -gt 128; and command $_mw_run repair $fish_pid 2>/dev/null
            test -n "$_mw_reply"; or set _mw_reply failed
            _mw_act $_mw_reply
        end
    end

    # fish does not tell whether it was given a command. Only a shell that was not reaches a prompt.
    function _mw_first_prompt --on-event fish_prompt
        functions --erase _mw_first_prompt
        if test "$_mw_reply" = "in a pane"
            _mw_act (/bin/sh $_mw_scripts/tmux.sh $fish_pid fish 2>/dev/null)
        else if test "$_mw_reply" = declined -a -e $_mw_scripts/hooks
            _mw_act (command $_mw_run spool $fish_pid fish 2>/dev/null; or echo failed)
        end
    end
end

_mw_init
