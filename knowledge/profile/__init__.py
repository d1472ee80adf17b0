"""One Markdown file about the user, in a cloud folder, that every agent loads."""
