"""Each table, described once for both the terminal and the page."""
