"""Assets: versioned notes that say which agents may use some content, and how it reaches them."""
