"""One editor for each format of settings file. Each changes only the text of the entry concerned."""
