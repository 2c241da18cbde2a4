"""What Python users call and hold: evaluate, cross_validate and their results."""
