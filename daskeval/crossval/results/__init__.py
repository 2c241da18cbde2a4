"""What a search found: the winner and why, the result's document, and the winner's predictions."""
