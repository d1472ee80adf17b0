"""Reading output a page at a time, also while it is being written."""
