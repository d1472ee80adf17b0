"""The scripts that make a shell report its commands."""
