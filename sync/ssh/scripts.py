"""What the other machine's login shell is asked to run.

Each is `sh -c '…'` on one line, with no quote, backslash or `!` inside, which every shell reads alike.
Start-up files may print before it, so its own lines begin with `MARK`.
"""

from ...core.version import PEER_MARK as MARK


def _for_any_shell(script: str) -> str:
    line = " ".join(script.split())
    assert not set(line) & set("'\\!")
    return f"sh -c '{line}'"


# The first line of input is a path, in which `~` is that machine's home.
_READ_PATH = """
    IFS= read -r path;
    case $path in "~") path=$HOME;; "~/"*) path=$HOME/${path#??};; esac;
"""
_RUST_STORE = """
    for store in "${MEMORYWHALE_DATA_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/MemoryWhale}"
        "$HOME/Library/Application Support/MemoryWhale" ""; do
        [ -f "$store/memorywhale.sqlite3" ] && break;
    done;
"""

# Other programs are called `mw` too, so each that is found is asked first.
SERVE = _for_any_shell(f"""
    {_READ_PATH}
    try() {{
        [ -f "$1" ] && [ -x "$1" ] || return;
        case $("$1" --peer-check </dev/null 2>/dev/null) in *{MARK}*) exec "$1" --peer;; esac;
        other=${{other:-$1}};
    }};
    ask() {{
        "${{SHELL:-sh}}" "$@" -c "echo; command -v mw" </dev/null 2>/dev/null | grep -m 1 "^/.*/mw$";
    }};
    other=;
    if [ -n "$path" ]; then try "$path"; else
        for each in "$(command -v mw)" "$HOME/.local/bin/mw" /opt/homebrew/bin/mw /usr/local/bin/mw; do
            try "$each";
        done;
        try "$(ask -l)"; try "$(ask -l -i)"; try "$(ask -i)";
    fi;
    {_RUST_STORE}
    echo;
    [ -z "$store" ] || echo "{MARK} database $store/memorywhale.sqlite3";
    echo "{MARK} missing $other"
""")

# A database comes with its write-ahead log, and MemoryWhale's with its session logs too.
# The sums show whether it was written to meanwhile.
FETCH = _for_any_shell(f"""
    {_READ_PATH}
    echo;
    case $path in /*) ;; *) path=$PWD/$path;; esac;
    [ -r "$path" ] || {{ echo "{MARK} missing"; exit; }};
    if [ "$path" -ef "$HOME" ] || [ "$path" -ef / ]; then echo "{MARK} everything"; exit; fi;
    [ -f "$path" ] && [ -L "$path" ] && path=$(readlink -f "$path");
    path=${{path%/}}; cd "${{path%/*}}/" || exit;
    set -- "./${{path##*/}}";
    [ -f "$1-wal" ] && set -- "$1" "$1-wal";
    [ "$1" = ./memorywhale.sqlite3 ] && [ -d sessions ] && set -- "$@" ./sessions;
    sums() {{
        find -H "$@" -type f "(" -path "$1" -o -name "*.sqlite3" -o -name "*-wal" ")" -exec cksum {{}} +;
    }};
    before=$(sums "$@");
    echo "{MARK} archive $(uname -n)";
    COPYFILE_DISABLE=1 tar -chf - "$@" || exit;
    [ "$before" = "$(sums "$@")" ] || exit 75
""")
CHANGED_MEANWHILE = 75
