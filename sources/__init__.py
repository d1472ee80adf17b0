"""Readers of other programs' files, one for each format."""
