# Reports each command line to the recorder with private marks (docs/protocol.md).
# Starts no program; fish itself keeps $status around event handlers.

set -q _mw_token; or set -g _mw_shell $fish_pid.(random)
set -g _mw_token $MW_TOKEN

function _mw_done --argument-names code stages
    builtin printf '\e]7770;%s;D\037%s\037%s\037%s\037%s\a' $_mw_token $_mw_shell "$code" "$stages" \
        (string escape --style=url -- $PWD) >/dev/tty
end

function _mw_preexec --on-event fish_preexec
    test -n "$fish_private_mode"; and return
    builtin printf '\e]7770;%s;C\037%s\037\037\037%s\037\037%s\a' $_mw_token $_mw_shell \
        (string escape --style=url -- $PWD) (string escape --style=url -- "$argv[1]") >/dev/tty
end

function _mw_postexec --on-event fish_postexec
    _mw_done $status "$pipestatus"
end

function _mw_ready --on-event fish_prompt
    functions --erase _mw_ready
    _mw_done
end
