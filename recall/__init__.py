"""Reading the memory: history, search, following, removal."""
