"""Earlier commands, for the Ctrl-R picker."""
