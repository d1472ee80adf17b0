"""The memory offered to other programs."""
