# Commands without their output: each start and end is appended to $_mw_spool (docs/protocol.md).

function _mw_note --argument-names kind clock code stages line
    test -f $_mw_spool; or return
    # fish has no clock of its own, so the file that has just been written to tells the time.
    builtin printf '%s\037' $kind >>$_mw_spool
    builtin printf '%s\037%s\037%s\037%s\037%s\037%s\036\n' \
        (path mtime $_mw_spool) $clock "$code" "$stages" $PWD "$line" >>$_mw_spool
end

function _mw_spool_start --on-event fish_preexec
    test -n "$fish_private_mode" -o -e (path dirname $_mw_spool)/paused -o -e $_mw_scripts/../paused; and return
    string match -q ' *' -- "$argv[1]"; or _mw_note C 0 '' '' "$argv[1]" 2>/dev/null
end

function _mw_spool_done --on-event fish_postexec
    _mw_note D $CMD_DURATION $status "$pipestatus" 2>/dev/null
end
