"""What there is to learn from: options -> columns -> dataset -> rows, and options -> folding -> splits."""
