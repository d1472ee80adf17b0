"""The Ctrl-R picker. Only `commands` and `rows` may load more than the interpreter starts with."""
