"""From texts to tokens, vectors and hashed n-grams."""
