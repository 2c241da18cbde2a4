"""Small programs that the cases time or start."""
