# zsh finds this through ZDOTDIR, which is given back before any of the user's files is read.
builtin source "${ZDOTDIR:h}/marks.zsh"
if (( ${+MW_ZDOTDIR} )); then ZDOTDIR=$MW_ZDOTDIR; else unset ZDOTDIR; fi
unset MW_ZDOTDIR
if [[ -r ${ZDOTDIR-$HOME}/.zshenv ]]; then builtin source "${ZDOTDIR-$HOME}/.zshenv"; fi
