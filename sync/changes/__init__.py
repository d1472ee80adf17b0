"""What travels between stores, and the one merge."""
