# Given to `bash --rcfile`: the user's own start-up file, then our marks.
_mw_token=$MW_TOKEN
unset MW_TOKEN
if [[ -r ~/.bashrc ]]; then builtin source ~/.bashrc; fi
builtin source "${BASH_SOURCE[0]%/*}/marks.bash"
