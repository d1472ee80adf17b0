# Binds the picker's key at the first prompt, when the user's own bindings are known.

_mw_pick() {
    local picked
    # bash has cleared the line, so the picker starts in its row.
    picked=$(MW_TYPED=${READLINE_LINE:0:512} exec "${_mw_run[@]}" pick here </dev/tty) || picked=
    [[ -z ${_mw_token-} ]] || builtin printf '\e]7770;%s;P\a' "$_mw_token" >/dev/tty
    [[ -z $picked ]] || READLINE_LINE=$picked READLINE_POINT=$((${#picked} * 4))
}

_mw_bind() {
    local code=$? key manner keys stock keymap current free= verdict=taken noted=
    local note=$_mw_scripts/picker-key.bash
    [[ -z ${_mw_bound-} ]] || return $code
    _mw_bound=1
    # Before 5.1 the hooks share one string, and this one has to stay in it.
    [[ ${PROMPT_COMMAND[7771]-} != *_mw_bind* ]] || unset 'PROMPT_COMMAND[7771]'
    IFS=' ' builtin read -r key manner <"$_mw_scripts/picker" || return $code
    case $key in
    ctrl-g) keys='\C-g' stock=abort ;;
    alt-r) keys='\er' stock=revert-line ;;
    *) keys='\C-r' stock=reverse-search-history ;;
    esac
    [[ $manner == replace ]] || free=$(_mw_free_keys)
    [[ -o vi ]] && current=vi-insert || current=emacs
    for keymap in emacs vi-insert vi-command; do
        if [[ $manner == replace || ${free%%"<$keymap>"*} == *"\"$keys\""* ]]; then
            builtin bind -m $keymap -x "\"$keys\": _mw_pick"
            [[ $keymap != "$current" ]] || verdict=bound
        fi
        free=${free#*"<$keymap>"}
    done
    builtin read -r noted <"$note" || :
    [[ $noted == "$verdict" ]] || builtin printf '%s\n' $verdict >|"$note" || :
    return $code
}

# For each keymap, keys that are as bash made them, then its name.
_mw_free_keys() {
    local listing
    for keymap in emacs vi-insert vi-command; do
        if [[ $key == ctrl-r ]]; then
            builtin bind -m $keymap -q $stock
        else
            # `bind -q` cannot tell a key that is unbound from one that is taken.
            listing=$(builtin bind -m $keymap -psX)
            [[ $listing =~ \"("$keys"|"${keys/\\e/\\M-}")\":?\ ([^$'\n']*) &&
                ${BASH_REMATCH[2]} != "$stock" && ${BASH_REMATCH[2]} != self-insert ]] ||
                builtin printf '"%s"' "$keys"
        fi
        builtin printf '<%s>' $keymap
    done
}

if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
    PROMPT_COMMAND[7771]=$'{\n_mw_bind\n} 2>/dev/null'
else
    PROMPT_COMMAND=${PROMPT_COMMAND-}$'\n{ ${_mw_run+_mw_bind}; } 2>/dev/null'
fi
