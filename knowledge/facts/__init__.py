"""Facts: notes that say when they were true, and that a later one can replace or contradict."""
