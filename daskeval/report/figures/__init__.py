"""Each figure, described once for both the page and matplotlib."""
