# Binds the picker's key just before the first prompt, when the user's own bindings are known.

_mw_pick() {
    emulate -L zsh
    local picked
    picked=$(MW_TYPED=${BUFFER[1,512]} exec $_mw_run pick below </dev/tty)
    if [[ -n $picked ]]; then
        BUFFER=$picked
        CURSOR=$#BUFFER
    fi
    zle reset-prompt
}

_mw_bind() { {
    emulate -L zsh
    local key manner keys keymap verdict=taken noted note=$_mw_scripts/picker-key.zsh
    local -a stock bound
    IFS=' ' builtin read -r key manner <$_mw_scripts/picker || return 0
    case $key in
    ctrl-g) keys='^G' stock=(send-break list-expand) ;;
    alt-r) keys='^[r' ;;
    *) keys='^R' stock=(history-incremental-{,pattern-}search-backward redisplay redo) ;;
    esac
    stock+=(undefined-key self-insert)
    zle -N _mw_pick
    bound=(${(f)"$(for keymap in emacs viins vicmd main; builtin bindkey -M $keymap $keys)"})
    for keymap in emacs viins vicmd main; do
        if [[ $manner == replace ]] || (( $stock[(Ie)${bound[1]#* }] )); then
            builtin bindkey -M $keymap $keys _mw_pick
            [[ $keymap != main ]] || verdict=bound
        fi
        shift bound
    done
    builtin read -r noted <$note
    [[ $noted == $verdict ]] || builtin print $verdict >|$note
} 2>/dev/null }

builtin zmodload zsh/sched && builtin sched +0 _mw_bind
