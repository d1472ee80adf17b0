# Binds the picker's key at the first prompt, when the user's own bindings are known.

function _mw_pick
    set -lx MW_TYPED (commandline | string collect | string sub --length 512)
    # `read` waits for the picker's last process, which tidies the screen.
    command $_mw_run pick below </dev/tty | read --null --local picked
    test -z "$picked"; or commandline --replace -- $picked
    commandline --function repaint
end

function _mw_bind --on-event fish_prompt
    functions --erase _mw_bind
    test -r $_mw_scripts/picker; and read --local --delimiter ' ' key manner <$_mw_scripts/picker; or return 0
    set -l keys \cr
    test "$key" = ctrl-g; and set keys \cg
    test "$key" = alt-r; and set keys \er
    set -l verdict bound
    for mode in default insert
        if test "$manner" = replace; or not bind --user --mode $mode $keys >/dev/null 2>&1
            bind --mode $mode $keys _mw_pick
        else
            set verdict taken
        end
    end
    set -l note $_mw_scripts/picker-key.fish
    set -l noted
    test -r $note; and read noted <$note
    test "$noted" = $verdict -o ! -w $_mw_scripts; or echo $verdict >$note
end
