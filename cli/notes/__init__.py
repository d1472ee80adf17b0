"""The commands for lessons, links, feedback, recipes and cases."""
