"""Tab completion. The scripts are written from the commands, so that a Tab starts no program."""
