# Reports each command line to the recorder with private marks (docs/protocol.md).
# Starts no program unless a command fails in tmux; fish itself keeps $status around event handlers.

set -q _mw_token; or set -g _mw_shell $fish_pid.(random)
set -g _mw_token $MW_TOKEN

function _mw_mark --argument-names code stages
    builtin printf '\e]7770;%s;D\037%s\037%s\037%s\037%s\a' $_mw_token $_mw_shell "$code" "$stages" \
        (string escape --style=url -- $PWD)
end

function _mw_done
    _mw_mark $argv >/dev/tty
end

function _mw_preexec --on-event fish_preexec
    test -n "$fish_private_mode"; and return
    builtin printf '\e]7770;%s;C\037%s\037\037\037%s\037\037%s\a' $_mw_token $_mw_shell \
        (string escape --style=url -- $PWD) (string escape --style=url -- "$argv[1]") >/dev/tty
end

function _mw_postexec --on-event fish_postexec
    set -l outcome $status $pipestatus
    set -l hints "$_mw_journal/$MW_SESSION/hints"
    # Only the recorder of a tmux pane has this FIFO: it cannot print the hint itself.
    if test "$outcome[1]$outcome[2]" = 00; or not test -p $hints
        _mw_done $outcome[1] "$outcome[2..]"
        return
    end
    # fish's `read` cannot time out, so sh waits, with a second writer for a timer.
    /bin/sh -c 'exec 3<>"$1"; { sleep 0.04; echo >&3; } >/dev/null & printf %s "$2"
        read -r hint <&3; kill $!; [ -z "$hint" ] || printf "%s\\n" "$hint"' \
        sh $hints (_mw_mark $outcome[1] "$outcome[2..]") >/dev/tty 2>/dev/null
end

function _mw_ready --on-event fish_prompt
    functions --erase _mw_ready
    _mw_done
end
