"""Launchers and commands: parse, call, print."""
