# Given to `bash --rcfile`: the user's own start-up file, then our marks.
if [[ -r ~/.bashrc ]]; then builtin source ~/.bashrc; fi
builtin source "${BASH_SOURCE[0]%/*}/marks.bash"
