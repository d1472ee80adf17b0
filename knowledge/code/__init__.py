"""Which function calls which: names and places, read with tree-sitter."""
