# Has tmux copy this pane's output to a recorder, so that no second PTY is needed.
# Takes the shell's pid and name; without them, only says whether this terminal is a pane.
# Prints nothing if it is not one: a window opened from a pane inherits $TMUX too.

terminal=$(tty) || exit 0
state=$(tmux display-message -p -t "$TMUX_PANE" '#{pane_tty} #{pane_pipe}')
[ "${state% *}" = "$terminal" ] || exit 0
[ $# -gt 0 ] || { echo "in a pane"; exit 0; }
# A pane has room for one pipe, and the user's comes first.
[ "${state#* }" = 0 ] || { echo declined; exit 0; }
[ -x "$_mw_python" ] || { echo failed; exit 0; }

pid=$1 shell=${2##*/}
set -- $(od -An -N20 -tx4 /dev/urandom)
session=$1$2$3 token=${pid}x$4$5
tmux pipe-pane -O -t "$TMUX_PANE" \
    "exec $_mw_run_in_tmux pane $session $token $terminal #{pane_id} $shell #{q:pane_current_path}" &&
    echo "pane $session $terminal $token"
