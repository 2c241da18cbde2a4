"""The user's estimators: finding them, listing the candidates, and what can be known of one before it is fitted."""
