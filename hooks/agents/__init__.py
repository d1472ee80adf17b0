"""Coding agents' hooks: what each client sends, and the answer that it understands."""
