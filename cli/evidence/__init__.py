"""The commands that present recorded runs."""
