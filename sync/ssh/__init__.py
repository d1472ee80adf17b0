"""Searching, reading and syncing other machines over the user's own `ssh`.

The remote command line is a fixed script (`scripts`). All else goes over its input, as frames (`wire`).
"""
