"""`stack`, the default method: linear models on hashed n-grams."""
