"""Decisions: notes that say why a commit was made, and the way to them from a line of code."""
