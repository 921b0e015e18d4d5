"""From texts to tokens and hashed n-grams."""
