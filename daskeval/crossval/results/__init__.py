"""What a search found: the verdict, the result's document and the winner's predictions."""
