"""Other tools, doing the same work in the fastest form found for them."""
