"""Failures, the attempts that followed them, and the files edited in between."""
