"""Checking, setting up and removing an installation. It spans every room, so it stands on the top floor."""
