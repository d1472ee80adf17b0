"""Exit codes that are nobody's fault."""

# What a shell reports for Ctrl-C, for a closed pipe, and for Ctrl-Z on macOS and on Linux.
STOPPED = (130, 141, 146, 148)
