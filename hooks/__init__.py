"""What makes shells and coding agents report their commands, and the wiring of it."""
